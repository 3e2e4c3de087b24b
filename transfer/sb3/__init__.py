"""Stable-Baselines3 algorithms as methods."""

from dialogym.transfer.sb3.method import Sb3Method

__all__ = ["Sb3Method"]
