"""Tracks, scoring, results, reports, corpora and speed."""
