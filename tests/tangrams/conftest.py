"""Invented speakers. Each has a private label for every figure, and all share a weak hint."""

import numpy as np
import pytest

from dialogym import make_track

FIGURES = "ABCDEFGHIJKL"
HINTS = "swan skater ghost rabbit monk dancer camel chimney waiter sailboat fox candle".split()  # noqa: SIM905


def invented_speaker(rng, repetitions=4):
    labels = ["".join(rng.choice(list("bdgklmnprstaeiou"), 7)) for _ in FIGURES]
    trials = []
    for _ in range(repetitions):
        for place in rng.permutation(12):
            hint = HINTS[place if rng.random() < 0.5 else rng.integers(12)]
            messages = [f"{labels[place]} {hint}"]
            if rng.random() < 0.15:  # This speaker says something useful only when asked.
                messages = ["hmm okay", f"{labels[place]} {HINTS[place]}"]
            pick = FIGURES[place if rng.random() < 0.9 else place - 1]
            trials.append({"figure": FIGURES[place], "messages": messages, "picks": [pick]})
    return {"trials": trials}


@pytest.fixture
def invented_track():
    def build(seed=0, speakers=16, repetitions=4, **more):
        rng = np.random.default_rng(seed)
        people = [invented_speaker(rng, repetitions) for _ in range(speakers)]
        population = {"type": "speakers", "speakers": people, "synthetic": True, **more}
        return make_track({"name": "few", "game": "tangrams", "seeds": 1, "population": population})

    return build
