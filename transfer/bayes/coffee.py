"""`bayes` for coffee: a prior from the sources, a posterior for each customer, and a plan.

Every paid dialogue reveals its order whatever was asked, so there is nothing to explore: the best
plan for today's belief is also the best for the days to come.
"""

from collections.abc import Sequence

import numpy as np

from dialogym.agents.coffee_baristas import Planner
from dialogym.agents.coffee_plan import Beliefs
from dialogym.agents.protocol import Step, Task, Turn
from dialogym.envs.coffee.rules import MOST_TURNS
from dialogym.jit import Array
from dialogym.transfer.bayes.coffee_posterior import Posterior, Prior
from dialogym.transfer.bayes.coffee_prior import learn_prior, open_mind
from dialogym.transfer.coffee_diaries import take_orders
from dialogym.transfer.sources import Sources

MOST_VISITS = 200  # of one source
MOST_ORDERS = 40_000  # Past this many, an evenly spaced sample of the sources is served.


class BayesianBarista(Planner):
    def __init__(self, task: Task, lanes: int, prior: Prior) -> None:
        super().__init__(task, lanes)
        self.posterior = Posterior(prior, lanes)

    def expect(self, turn: Turn) -> tuple[Beliefs, Array]:
        times = self.layout.time(turn.observation)
        return self.posterior.beliefs(times), np.arange(len(times))

    def decide(self, turn: Turn) -> tuple[Array, Array]:
        actions, sure = super().decide(turn)
        # With more slots than turns, only an offer leads to payment, and so to anything learned.
        if len(self.menu) >= MOST_TURNS:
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
        self.prior = open_mind(task.layout.menu, task.layout.context)

    def pretrain(self, sources: Sources) -> None:
        dialogues = np.minimum(sources.remaining, MOST_VISITS)
        stride = -(-dialogues.sum() // MOST_ORDERS)
        dialogues[np.arange(len(sources)) % stride > 0] = 0
        self.prior = learn_prior(
            self.prior, take_orders(self._task, sources, dialogues), self._seed
        )

    def new_agents(self, seeds: Sequence[int]) -> BayesianBarista:
        return BayesianBarista(self._task, len(seeds), self.prior)
