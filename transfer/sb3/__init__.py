"""Stable-Baselines3 algorithms as methods."""
