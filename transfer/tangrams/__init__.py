"""Listeners for the tangram game."""
