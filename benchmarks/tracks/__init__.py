"""Tracks: who is met, how often, and which dialogues count."""

from dialogym.benchmarks.tracks.built_in import BUILT_IN
from dialogym.benchmarks.tracks.loading import load_track, make_track
from dialogym.benchmarks.tracks.track import Track

__all__ = ["BUILT_IN", "Track", "load_track", "make_track"]
