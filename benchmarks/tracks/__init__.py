"""Tracks: who is met, how often, and which dialogues count."""

from dialogym.benchmarks.tracks import built_in  # noqa: F401 (Importing it registers the tracks.)
