"""Fitted-Q negotiators."""
