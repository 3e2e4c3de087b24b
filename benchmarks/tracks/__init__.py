"""Tracks: who is met, how often, and which dialogues count."""
