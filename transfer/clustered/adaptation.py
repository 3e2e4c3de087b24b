"""The adaptation process of the paper's section 3, with one new user in each lane."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from dialogym import checks
from dialogym.agents.negotiation.explorer import Explorer, exploration
from dialogym.agents.negotiation.fitted_q import FittedQ, join
from dialogym.agents.protocol import Step, Turn
from dialogym.arrays import Array
from dialogym.transfer.clustered.database import Source
from dialogym.transfer.clustered.selection import UCB1, select_instances


@dataclass(frozen=True)
class Schedule:
    """The phases of adaptation. The defaults are those of the paper's section 5.4.

    Attributes:
        bandit: Dialogues in which UCB1 chooses among the arms.
        batch: Dialogues between two fits.
        radius: η, the radius of instance selection.
        explore: Follow the paper's ε(b). Without it every batch is greedy.
    """

    bandit: int = 25
    batch: int = 25
    radius: float = 0.3
    explore: bool = True

    def __post_init__(self) -> None:
        checks.integer("bandit", self.bandit, 0)
        checks.integer("batch", self.batch, 1)
        checks.number("radius", self.radius, 0)
        checks.flag("explore", self.explore)


class Adaptation:
    """A batched agent that transfers from the best source to each new user.

    A bandit first chooses among the sources. After that, the agent refits its policy before each
    batch of dialogues, on the chosen source's samples and the target's.

    Args:
        arms: The sources to choose among. If there are none, the first phase is played at random.
        seeds: One seed for each lane.
        schedule: The lengths of the phases. By default, the paper's.
        bandit: Builds the source selector from each lane's order of arms, as `UCB1` does.
        select: The instance selector, called like `select_instances`. It receives only the source
            samples that it has kept so far, and the target's newest samples.
    """

    def __init__(
        self,
        arms: Sequence[Source],
        seeds: Sequence[int],
        schedule: Schedule | None = None,
        bandit: Callable[[Array], UCB1] = UCB1,
        select: Callable[[Array, Array, float], Array] = select_instances,
    ) -> None:
        self._arms, self._schedule, self._select = arms, schedule or Schedule(), select
        self._explorer = Explorer(seeds)
        orders = [np.random.default_rng(seed).permutation(len(arms)) for seed in seeds]
        self._bandit = bandit(np.array(orders))
        self._lanes = np.arange(len(seeds))
        self._pulled: Array | None = None
        self._scores = np.zeros(len(seeds))
        self._samples = [join() for _ in seeds]
        self._transferred: list[Array] | None = None
        self._dialogues = 0
        self._testing = False

    def act(self, turn: Turn) -> Array:
        if turn.first.any():
            self._begin_dialogue(bool(turn.learning[0]))
        return self._explorer.act(turn)

    def observe(self, step: Step) -> None:
        self._explorer.observe(step)
        self._scores += step.reward

    def sources(self) -> list[Source]:
        """Each lane's adapted policy and the target's samples, to be added to a database."""
        systems = self._fit()
        return list(map(Source, systems, self._samples))

    def _begin_dialogue(self, learning: bool) -> None:
        if not learning:
            if not self._testing:
                self._explorer.follow(self._fit(), self._lanes, epsilon=0)
            self._testing = True
            return
        schedule = self._schedule
        batch, within = divmod(self._dialogues - schedule.bandit, schedule.batch)
        if batch < 0 and self._arms:
            self._credit_arm()
            self._pulled = self._bandit.choose()
            self._explorer.follow([arm.system for arm in self._arms], self._pulled, epsilon=0)
        elif batch >= 0 and (within == 0 or self._testing):
            epsilon = exploration(batch + 1) * schedule.explore
            self._explorer.follow(self._fit(), self._lanes, epsilon)
        self._dialogues += 1
        self._testing = False

    def _credit_arm(self) -> None:
        if self._pulled is not None:
            self._bandit.update(self._pulled, self._scores)
        self._pulled, self._scores = None, np.zeros(len(self._lanes))

    def _fit(self) -> list[FittedQ]:
        self._credit_arm()
        fresh = self._explorer.take()
        self._samples = list(map(join, self._samples, fresh))
        if not self._arms:
            return [FittedQ.fit(samples) for samples in self._samples]
        if self._transferred is None or self._dialogues <= self._schedule.bandit:
            self._transferred = [self._arms[arm].samples for arm in self._bandit.best()]
            fresh = self._samples
        # A dropped sample stays dropped, so only the target's new samples need to be compared.
        self._transferred = [
            self._select(kept, new, self._schedule.radius)
            for kept, new in zip(self._transferred, fresh, strict=True)
        ]
        return [FittedQ.fit(both) for both in map(join, self._transferred, self._samples)]
