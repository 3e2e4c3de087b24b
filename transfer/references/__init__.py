"""Simple rules, and the references that set each track's scale."""
