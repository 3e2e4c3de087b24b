"""`bayes` for the negotiation game."""
