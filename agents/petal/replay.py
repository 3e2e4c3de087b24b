"""Baristas who remember their dialogues, so as to learn from them again."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dialogym.agents.petal.baristas import Baristas
from dialogym.agents.petal.live import Backup, LiveTurn, Seating
from dialogym.agents.petal.model import Model
from dialogym.agents.protocol import Step
from dialogym.arrays import Array


class Recording(NamedTuple):
    """A dialogue in each of some lanes, one whole dialogue after another."""

    seating: Seating  # as it was when they began
    turns: LiveTurn

    @property
    def lanes(self) -> Array:
        first: Array = self.turns.lane[self.turns.turn == 0]
        return first

    def totals(self, least: float = -np.inf) -> Array:
        """Each lane's sum of rewards, none of which counts for less than `least`."""
        rewards = np.maximum(self.turns.reward, least) * (self.turns.turn > 0)
        return np.bincount(self.turns.lane, rewards, len(self.seating.model_of))

    def of(self, lanes: Array) -> "Recording":
        """Only the dialogues in the lanes of this mask."""
        rows = lanes[self.turns.lane]
        return Recording(self.seating, LiveTurn(*(column[rows] for column in self.turns)))


class RecordingBaristas(Baristas):
    """Calls `review` whenever the dialogues of all lanes have ended."""

    def __init__(
        self, model: Model, seeds: Sequence[int] | Array, model_of: Array | None = None
    ) -> None:
        super().__init__(model, seeds, model_of)
        self._moves: list[LiveTurn] = []

    def play(self, move: LiveTurn, learning: bool = True) -> None:
        if learning:
            if not self._moves:
                self._seating = Seating(self.model_of, self.preferences.copy())
            self._moves.append(move)
        super().play(move, learning)

    def observe(self, step: Step) -> None:
        super().observe(step)
        if not (step.active & ~step.terminated & ~step.truncated).any():
            columns = [np.concatenate(column) for column in zip(*self._moves, strict=True)]
            by_lane, self._moves = np.argsort(columns[0], kind="stable"), []
            self.review(Recording(self._seating, LiveTurn(*(part[by_lane] for part in columns))))

    def review(self, latest: Recording) -> None:
        raise NotImplementedError

    def replay(self, recording: Recording, backup: Backup) -> None:
        """Learn M, W and w_p from these dialogues again."""
        self._take(*recording, backup, self.rates()._replace(preference=0.0), learning=True)
