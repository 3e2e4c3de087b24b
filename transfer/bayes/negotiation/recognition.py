"""The recognition model: how often a user is misheard, and what a score says about that.

The belief is a mixture. Each component has a normal belief about the two centres of the score's
logit, and a beta belief about the error rate.
"""

import math
from typing import NamedTuple

import numpy as np

from dialogym.arrays import Array, Record
from dialogym.envs.negotiation.rules import SCORE_SPREAD
from dialogym.jit import rule

WRONG, RIGHT = 0, 1
RECOGNITION_MODEL = np.dtype(
    [
        ("weight", "f8"),
        ("centre", "f8", 2),  # These three have an entry for WRONG and for RIGHT hearings.
        ("variance", "f8", 2),
        ("times", "f8", 2),
    ]
)
# Without data, assume only that most hearings are right, and that those tend to score higher.
UNINFORMED = np.array([(1, (-1, 1), (9, 9), (1, 2))], RECOGNITION_MODEL)
NOISE = SCORE_SPREAD**2
NEGLIGIBLE = 1e-4
LEAST_WEIGHT = 1e-20  # No hypothesis is ever ruled out.
_LEAST_DENSITY = 1e-12  # No score is impossible.


class Hearing(NamedTuple):
    """The likelihood of a hearing if the user said that slot, and if they said a given other."""

    right: float
    wrong: float


@rule
def _density(model: Record, truth: int, logit: float) -> float:
    variance = model.variance[truth] + NOISE
    bell = math.exp(-0.5 * (logit - model.centre[truth]) ** 2 / variance) / math.sqrt(variance)
    return float(_share(model, truth) * (bell + _LEAST_DENSITY))


@rule
def _share(model: Record, truth: int) -> float:
    return float(model.times[truth] / (model.times[WRONG] + model.times[RIGHT]))


@rule
def score_likelihood(recognition: Array, logit: float, slots: int) -> Hearing:
    right = wrong = 0.0
    for model in recognition:
        right += model.weight * _density(model, RIGHT, logit)
        wrong += model.weight * _density(model, WRONG, logit)
    return Hearing(right, wrong / (slots - 1))


@rule
def calibrate(recognition: Array, logit: float, confidence: float) -> None:
    """Learn from a hearing whose posterior probability of being right is `confidence`."""
    mixture = score_likelihood(recognition, logit, 2)
    for model in recognition:
        # In the confidence, replace the mixture's likelihood of the score with this component's.
        right = confidence * _density(model, RIGHT, logit) / mixture.right
        wrong = (1 - confidence) * _density(model, WRONG, logit) / mixture.wrong
        model.weight = max(model.weight * (right + wrong), LEAST_WEIGHT)
        _move_centre(model, RIGHT, logit, right / (right + wrong))
        _move_centre(model, WRONG, logit, wrong / (right + wrong))


@rule
def _move_centre(model: Record, truth: int, logit: float, share: float) -> None:
    """A Kalman step that applies with probability `share`, matched in mean and variance."""
    gain = model.variance[truth] / (model.variance[truth] + NOISE)
    step = gain * (logit - model.centre[truth])
    model.centre[truth] += share * step
    model.variance[truth] *= 1 - share * gain
    model.variance[truth] += share * (1 - share) * step**2
    model.times[truth] += share


@rule
def predict_hearing(recognition: Array, slots: int) -> tuple[Hearing, Hearing]:
    """The probabilities that the next hearing's score looks right, and that it looks wrong."""
    right = wrong = right_mistaken = wrong_mistaken = 0.0
    for model in recognition:
        if model.weight > NEGLIGIBLE:
            gap = abs(model.centre[RIGHT] - model.centre[WRONG])
            mistaken = 0.5 * math.erfc(gap / math.sqrt(8 * NOISE))
            errs = _share(model, WRONG)
            right += model.weight * (1 - errs)
            wrong += model.weight * errs / (slots - 1)
            right_mistaken += model.weight * (1 - errs) * mistaken
            wrong_mistaken += model.weight * errs / (slots - 1) * mistaken
    good = Hearing(right - right_mistaken, wrong_mistaken)
    return good, Hearing(right_mistaken, wrong - wrong_mistaken)
