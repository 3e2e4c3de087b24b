"""Stable-Baselines3 on the games."""
