"""Tangrams: pick the figure that a recorded speaker describes."""
