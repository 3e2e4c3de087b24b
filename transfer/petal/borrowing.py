"""Starting from one source's model, which is chosen while the target is being served."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np

from dialogym.agents.petal.model import Learning
from dialogym.agents.petal.replay import Recording, RecordingBaristas
from dialogym.arrays import Array
from dialogym.jit import kernel
from dialogym.transfer.clustered.selection import UCB1
from dialogym.transfer.petal.training import SourceModels

# Until it has settled, an agent keeps its dialogues so as to learn them again from another start.
MAX_KEPT = 60


class Chooser(Protocol):
    """Picks a source model for each lane, after each of the first `dialogues` dialogues."""

    dialogues: int
    chosen: Array
    trying: bool  # Source models are being tried as they are, without what the target has taught.

    def update(self, lanes: Array, choices: Array, returns: Array) -> None: ...


class OnlyOne:
    dialogues, trying = 0, False

    def __init__(self, lanes: int) -> None:
        self.chosen = np.zeros(lanes, np.int64)

    def update(self, lanes: Array, choices: Array, returns: Array) -> None:
        """There is nothing to choose."""


class MostSimilar:
    """The source whose order frequencies have the highest cosine with the target's so far.

    Before the first order, that is the source most like all of them together.
    """

    dialogues, trying = MAX_KEPT, False

    def __init__(self, choices: Array, lanes: int) -> None:
        self._sources = choices / np.maximum(np.linalg.norm(choices, axis=1, keepdims=True), 1)
        self.chosen = np.full(lanes, self._nearest(self._sources.sum(axis=0)))

    def update(self, lanes: Array, choices: Array, returns: Array) -> None:
        for lane in lanes[choices[lanes].any(axis=1)]:
            self.chosen[lane] = self._nearest(choices[lane])

    def _nearest(self, choices: Array) -> int:
        made = np.flatnonzero(choices)
        return int((self._sources[:, made] @ choices[made]).argmax())


class Ucb1:
    """Tries sources by `UCB1`, and then keeps the one of the best mean return."""

    def __init__(self, arms: int, seeds: Sequence[int], dialogues: int) -> None:
        self.dialogues, self.trying = min(dialogues, MAX_KEPT), True
        # No more arms can be tried than there are dialogues, so each lane draws that many.
        orders = [np.random.default_rng(seed).permutation(arms)[: self.dialogues] for seed in seeds]
        self._arms = np.array(orders)
        self._bandit = UCB1(np.indices(self._arms.shape)[1])
        self._pulled, self._rounds = self._bandit.choose(), 0
        self.chosen = self._arms[:, 0].copy()

    def update(self, lanes: Array, choices: Array, returns: Array) -> None:
        self._bandit.update(self._pulled, returns)
        self._rounds += 1
        self.trying = self._rounds < self.dialogues
        self._pulled = self._bandit.choose() if self.trying else self._bandit.best()
        self.chosen[lanes] = self._arms[lanes, self._pulled[lanes]]


class Borrowers(RecordingBaristas):
    """Each lane has its source's model, trained further on all of the target's dialogues.

    After each dialogue the model goes `pull` of the way back to the source's.
    """

    def __init__(
        self,
        source_models: SourceModels,
        seeds: Sequence[int],
        learning: Learning,
        chooser: Chooser,
        pull: float = 0,
    ) -> None:
        super().__init__(replace(source_models.model, learning=learning), seeds)
        self._source_models, self._chooser, self._pull = source_models, chooser, pull
        self._kept: list[Recording] = []
        self._dialogues = 0
        self._borrow(np.ones(len(seeds), bool))

    def review(self, latest: Recording) -> None:
        chooser = self._chooser
        self._pull_back(latest.lanes, self._pull)
        self._dialogues += 1
        if self._dialogues <= chooser.dialogues:
            self._kept.append(latest)
            before, tried = chooser.chosen.copy(), chooser.trying
            chooser.update(latest.lanes, self.choices, latest.totals())
            changed = np.zeros(len(before), bool)
            changed[latest.lanes] = ((chooser.chosen != before) | tried)[latest.lanes]
            self._borrow(changed)
            if changed.any() and not chooser.trying:
                self._learn_again(changed)

    def _borrow(self, lanes: Array) -> None:
        self._pull_back(np.flatnonzero(lanes), 1)
        self.seen[lanes] = self._source_models.seen[self._chooser.chosen[lanes]] + self._dialogues

    def _learn_again(self, lanes: Array) -> None:
        for recording in self._kept:
            selected = recording.of(lanes)
            self.replay(selected, self.backup)
            self._pull_back(selected.lanes, self._pull)

    def _pull_back(self, lanes: Array, share: float) -> None:
        if share:
            for stacks in zip(self.weights, self._source_models.weights, strict=True):
                models, priors = (stack.reshape(len(stack), -1) for stack in stacks)
                _pull(models, priors, lanes, self._chooser.chosen, np.float32(share))


@kernel
def _pull(models: Array, priors: Array, lanes: Array, chosen: Array, share: np.float32) -> None:
    """`Weights.pull` for one part of these lanes' models."""
    kept = np.float32(1) - share
    for lane in lanes:
        numbers, goals = models[lane], priors[chosen[lane]]
        for index in range(len(numbers)):
            numbers[index] = kept * numbers[index] + share * goals[index]
