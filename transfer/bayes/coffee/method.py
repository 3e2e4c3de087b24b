"""`bayes` for coffee: a prior from the sources, a posterior for each customer, and a plan.

Every paid dialogue reveals its order whatever was asked, so there is nothing to explore: the best
plan for today's belief is also the best for the days to come.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dialogym.agents.coffee.baristas import Planner
from dialogym.agents.coffee.plan import Beliefs
from dialogym.agents.protocol import Step, Task, Turn
from dialogym.arrays import Array
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.rules import MAX_TURNS
from dialogym.transfer.bayes.coffee.posterior import CustomerPrior, Posterior
from dialogym.transfer.bayes.coffee.prior import learn_prior, uninformed_prior
from dialogym.transfer.bayes.coffee.storing import pack_prior, unpack_prior
from dialogym.transfer.order_histories import take_orders
from dialogym.transfer.sources import Sources

MAX_VISITS = 200  # of one source
MAX_ORDERS = 40_000  # Past this many, an evenly spaced sample of the sources is served.


class BayesianBarista(Planner):
    def __init__(self, task: Task, lanes: int, prior: CustomerPrior) -> None:
        super().__init__(task, lanes)
        self.posterior = Posterior(prior, lanes)

    def expect(self, turn: Turn) -> tuple[Beliefs, Array]:
        times = self.layout.time(turn.observation)
        return self.posterior.beliefs(times), np.arange(len(times))

    def decide(self, turn: Turn) -> tuple[Array, Array]:
        actions, sure = super().decide(turn)
        # With more slots than turns, only an offer leads to payment, and so to anything learned.
        if len(self.menu) >= MAX_TURNS:
            actions[turn.first, 0] = self.menu.offer
        return actions, sure

    def observe(self, step: Step) -> None:
        lanes, orders = self.paid(step)
        if len(lanes):
            self.posterior.update(lanes, orders, self.layout.time(step.observation[lanes]))


class CoffeeBayes:
    """Plans each dialogue on a posterior over the customer's usual, loyalty and rate of change."""

    action_mode = "factored"

    def __init__(self, task: Task, seed: int) -> None:
        self._task, self._seed = task, seed
        self.prior = uninformed_prior(task.layout.menu, task.layout.context)

    def pretrain(self, sources: Sources) -> None:
        dialogues = np.minimum(sources.remaining, MAX_VISITS)
        stride = -(-dialogues.sum() // MAX_ORDERS)
        dialogues[np.arange(len(sources)) % stride > 0] = 0
        self.prior = learn_prior(
            self.prior, take_orders(self._task, sources, dialogues), self._seed
        )

    def learned(self) -> tuple[dict[str, Array], dict[str, Any]]:
        return pack_prior(self.prior), {}

    def restore(self, arrays: Mapping[str, Array], header: Mapping[str, Any]) -> None:
        """Take what `learned` gave, on the header's menu, in place of `pretrain`."""
        self.prior = unpack_prior(arrays, Menu(header["menu"]), self._task.menu)

    def new_agents(self, seeds: Sequence[int]) -> BayesianBarista:
        return BayesianBarista(self._task, len(seeds), self.prior)
