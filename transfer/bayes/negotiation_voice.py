"""A user's voice: how often it is misheard, and what a recognition score says about that.

The belief is a mixture. Each component has a normal belief about the two centres of the score's
logit, and a beta belief about the error rate.
"""

import math
from typing import NamedTuple

import numpy as np

from dialogym.envs.negotiation.rules import SCORE_SPREAD
from dialogym.jit import Array, Record, rule

WRONG, RIGHT = 0, 1
VOICE = np.dtype(
    [
        ("weight", "f8"),
        ("centre", "f8", 2),  # These three have an entry for WRONG and for RIGHT hearings.
        ("variance", "f8", 2),
        ("times", "f8", 2),
    ]
)
# With nothing to go by, only this: most hearings are right, and those tend to score higher.
UNHEARD_OF = np.array([(1, (-1, 1), (9, 9), (1, 2))], VOICE)
NOISE = SCORE_SPREAD**2
NEGLIGIBLE = 1e-4
LEAST_WEIGHT = 1e-20  # No hypothesis is ruled out for good.
_LEAST_DENSITY = 1e-12  # No score is impossible.


class Hearing(NamedTuple):
    """The likelihood of a hearing, if the user said that very slot, or else a given other one."""

    right: float
    wrong: float


@rule
def _density(voice: Record, truth: int, logit: float) -> float:
    variance = voice.variance[truth] + NOISE
    bell = math.exp(-0.5 * (logit - voice.centre[truth]) ** 2 / variance) / math.sqrt(variance)
    return float(_share(voice, truth) * (bell + _LEAST_DENSITY))


@rule
def _share(voice: Record, truth: int) -> float:
    return float(voice.times[truth] / (voice.times[WRONG] + voice.times[RIGHT]))


@rule
def weigh(voices: Array, logit: float, slots: int) -> Hearing:
    right = wrong = 0.0
    for voice in voices:
        right += voice.weight * _density(voice, RIGHT, logit)
        wrong += voice.weight * _density(voice, WRONG, logit)
    return Hearing(right, wrong / (slots - 1))


@rule
def calibrate(voices: Array, logit: float, confidence: float) -> None:
    """Learn from a hearing that, by all the evidence, was right with this probability."""
    own = weigh(voices, logit, 2)
    for voice in voices:
        # The score's own part in the confidence is replaced by this component's view of it.
        right = confidence * _density(voice, RIGHT, logit) / own.right
        wrong = (1 - confidence) * _density(voice, WRONG, logit) / own.wrong
        voice.weight = max(voice.weight * (right + wrong), LEAST_WEIGHT)
        _move_centre(voice, RIGHT, logit, right / (right + wrong))
        _move_centre(voice, WRONG, logit, wrong / (right + wrong))


@rule
def _move_centre(voice: Record, truth: int, logit: float, share: float) -> None:
    """A Kalman step that applies with probability `share`, matched in mean and variance."""
    gain = voice.variance[truth] / (voice.variance[truth] + NOISE)
    step = gain * (logit - voice.centre[truth])
    voice.centre[truth] += share * step
    voice.variance[truth] *= 1 - share * gain
    voice.variance[truth] += share * (1 - share) * step**2
    voice.times[truth] += share


@rule
def foresee(voices: Array, slots: int) -> tuple[Hearing, Hearing]:
    """The chances of a coming hearing whose score looks right, and of one that looks wrong."""
    right = wrong = right_mistaken = wrong_mistaken = 0.0
    for voice in voices:
        if voice.weight > NEGLIGIBLE:
            gap = abs(voice.centre[RIGHT] - voice.centre[WRONG])
            mistaken = 0.5 * math.erfc(gap / math.sqrt(8 * NOISE))
            errs = _share(voice, WRONG)
            right += voice.weight * (1 - errs)
            wrong += voice.weight * errs / (slots - 1)
            right_mistaken += voice.weight * (1 - errs) * mistaken
            wrong_mistaken += voice.weight * errs / (slots - 1) * mistaken
    good = Hearing(right - right_mistaken, wrong_mistaken)
    return good, Hearing(right_mistaken, wrong - wrong_mistaken)
