"""PETAL's Q-function over words."""
