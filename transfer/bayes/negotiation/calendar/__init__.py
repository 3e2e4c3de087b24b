"""Negotiating with a user whose costs stay much the same from one dialogue to the next."""
