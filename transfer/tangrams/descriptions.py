"""What the source speakers say about each figure, found out by listening to them."""

from typing import NamedTuple

import numpy as np

from dialogym.agents.protocol import Step, Turn
from dialogym.arrays import Array
from dialogym.envs.tangrams.env import OUT_OF_WORDS, RIGHT_FIGURE
from dialogym.envs.tangrams.speakers import MAX_REQUESTS, MORE
from dialogym.transfer.sources import Sources


class Description(NamedTuple):
    """One trial. `texts` holds all that had been heard after each of its messages."""

    figure: int
    texts: list[str]


class Hearing:
    """The trial under way in each lane. Every listener begins with this."""

    def __init__(self, lanes: int) -> None:
        self.texts: list[list[str]] = [[] for _ in range(lanes)]

    def hear(self, turn: Turn) -> Array:
        """Take in the speakers' words, and return the lanes in which asking could bring more."""
        out_of_words = turn.observation[:, OUT_OF_WORDS] > 0
        for lane in np.flatnonzero(turn.active & ~out_of_words):
            message, texts = turn.text[lane], self.texts[lane]
            self.texts[lane] = [message] if turn.first[lane] else [*texts, f"{texts[-1]} {message}"]
        return ~out_of_words & np.array([len(texts) < MAX_REQUESTS for texts in self.texts])

    def finished(self, step: Step) -> dict[int, Description]:
        """The trials that this step has ended, by lane."""
        figures = step.next_observation[:, RIGHT_FIGURE].argmax(axis=1).tolist()
        lanes = np.flatnonzero(step.active & step.terminated).tolist()
        return {lane: Description(figures[lane], self.texts[lane]) for lane in lanes}


class _Collector(Hearing):
    """Hears every message, and then picks any figure to be told the right one."""

    def __init__(self, lanes: int) -> None:
        super().__init__(lanes)
        self.speakers: list[list[Description]] = [[] for _ in range(lanes)]

    def act(self, turn: Turn) -> Array:
        return np.where(self.hear(turn), MORE, 0)

    def observe(self, step: Step) -> None:
        for lane, description in self.finished(step).items():
            self.speakers[lane].append(description)


def collect(sources: Sources) -> list[list[Description]]:
    """Each source's descriptions, in order."""
    collector = _Collector(len(sources))
    sources.play(collector)
    return collector.speakers
