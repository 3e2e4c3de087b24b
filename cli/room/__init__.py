"""The negotiation game for two people in browsers."""
