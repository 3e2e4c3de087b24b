"""`bayes` for the coffee game."""
