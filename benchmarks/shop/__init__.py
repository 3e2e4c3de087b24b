"""Tracks from a shop's order history."""
