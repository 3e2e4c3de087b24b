"""Agents for the negotiation game: Fitted-Q, and a threshold rule."""
