"""The negotiation paper's tables and figures."""
