"""Inferring the user's patience and the user's cost from a reward."""

import numpy as np

from dialogym.arrays import Array, Record
from dialogym.jit import rule

PATIENCE = np.dtype(
    [
        ("usual", "f8"),  # among the sources
        ("least", "f8"),  # bounds from this user's delayed rewards
        ("most", "f8"),
        ("rewards", "f8"),
    ]
)
_SLACK = 3.0  # After n delayed rewards, the lower bound is seldom off by more than this / n.
_TINY = 1e-100
_ROUNDING = 1e-6


@rule
def likely_patience(patience: Record) -> float:
    """The sources' usual patience, clipped to the bounds that this user's rewards set."""
    most = min(patience.most, patience.least + _SLACK / max(patience.rewards, 1))
    return float(max(min(patience.usual, most), patience.least))


@rule
def users_cost(patience: Record, reward: float, best: float, delay: int) -> float:
    """Solve reward = (best − cost) × patience ^ delay. A cost in [0, 1] also bounds patience."""
    if delay:
        nearer, farther = (best - 1, best) if best > 0 else (best, best - 1)
        patience.rewards += 1
        patience.least = max(patience.least, (reward / farther) ** (1 / delay))
        if nearer != 0:
            patience.most = min(patience.most, (reward / nearer) ** (1 / delay))
    return float(min(max(best - reward / max(likely_patience(patience) ** delay, _TINY), 0.0), 1.0))


def common_patience(patiences: Array) -> float:
    """The middle of the interval that lies within the bounds of the most users."""
    lows, highs = np.sort(patiences["least"]), np.sort(patiences["most"])
    ruled_out = np.searchsorted(highs + _ROUNDING, lows).clip(max=len(highs) - 1)
    best = (np.arange(len(lows)) - ruled_out).argmax()
    return float(lows[best] + highs[ruled_out[best]]) / 2
