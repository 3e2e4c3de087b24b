"""The game's constants, a speaker's recorded trials, and the order in which they are played."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

import numpy as np

from dialogym import checks

FIGURES = tuple("ABCDEFGHIJKL")
MORE = len(FIGURES)  # The action that asks for more. Those before it pick a figure.
COST_OF_MORE = 0.1
MAX_REQUESTS = 5
MAX_TRIALS = 100_000


class RecordedTrial(TypedDict):
    figure: str  # its letter
    messages: list[str]  # what the speaker typed, in order
    picks: list[str]  # the letter that each person who listened picked; the env does not need it


def trials_of(speaker: Any) -> Sequence[RecordedTrial]:
    """The trials of a speaker that is given as `{"trials": [...]}`, checked."""
    trials = speaker.get("trials") if isinstance(speaker, Mapping) else None
    if not (isinstance(trials, list) and 1 <= len(trials) <= MAX_TRIALS):
        allowed = f'a dict whose "trials" are a list of 1 to {MAX_TRIALS:,} trials'
        raise checks.validation_error("speaker", allowed, speaker)
    for number, trial in enumerate(trials):
        name = f"speaker.trials[{number}]"
        if not isinstance(trial, Mapping):
            raise checks.validation_error(name, 'a dict with "figure" and "messages"', trial)
        checks.choice(f"{name}.figure", trial.get("figure"), FIGURES)
        messages = trial.get("messages")
        if not (isinstance(messages, list) and set(map(type, messages)) == {str}):
            raise checks.validation_error(f"{name}.messages", "a list of texts", messages)
    return trials


def interleave(trials: Sequence[RecordedTrial], rng: np.random.Generator) -> list[RecordedTrial]:
    """Shuffle the figures, against picks by elimination. Each figure's trials keep their order."""
    queues = {
        figure: iter([trial for trial in trials if trial["figure"] == figure]) for figure in FIGURES
    }
    return [next(queues[trials[place]["figure"]]) for place in rng.permutation(len(trials))]


def invented_speaker() -> dict[str, Any]:
    """A synthetic speaker, so that the env can be tried without the records."""
    names = "swan skater ghost rabbit monk dancer camel chimney waiter sailboat fox candle"
    trials = []
    for wording in ("it looks a bit like a {} to me", "the {} again", "{}"):
        for figure, name in zip(FIGURES, names.split(), strict=True):
            trials.append({"figure": figure, "messages": [wording.format(name), f"think {name}"]})
    return {"label": "synthetic", "trials": trials}
