"""`bayes` for coffee: a prior from the sources, a posterior for each customer, and a plan.

Every paid dialogue reveals its order whatever was asked, so the best plan for today's belief is
also the best for the days to come. Only with tips is there anything to explore.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dialogym import checks
from dialogym.agents.coffee.baristas import OfferingPlanner
from dialogym.agents.coffee.plan import Beliefs
from dialogym.agents.coffee.tries import Trying, cost_of_refusal, with_usual_drinks
from dialogym.agents.protocol import Step, Task, Turn
from dialogym.arrays import Array
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.rules import DRINK, NONE
from dialogym.transfer.bayes.coffee.posterior import CustomerPrior, Posterior
from dialogym.transfer.bayes.coffee.prior import learn_prior, uninformed_prior
from dialogym.transfer.bayes.coffee.storing import pack_prior, unpack_prior
from dialogym.transfer.bayes.coffee.tip_model import TipModel, fit_tip_model
from dialogym.transfer.order_histories import (
    OrderTaker,
    histories_of,
    sample_dialogues,
    take_orders,
)
from dialogym.transfer.sources import Sources

MAX_VISITS = 200  # of one source
MAX_ORDERS = 40_000  # Past this many, an evenly spaced sample of the sources is served.


class BayesianBarista(OfferingPlanner):
    def __init__(self, task: Task, lanes: int, prior: CustomerPrior) -> None:
        super().__init__(task, lanes)
        self.posterior = Posterior(prior, lanes)

    def expect(self, turn: Turn) -> tuple[Beliefs, Array]:
        times = self.layout.time(turn.observation)
        return self.posterior.beliefs(times), np.arange(len(times))

    def observe(self, step: Step) -> None:
        lanes, orders = self.paid(step)
        if len(lanes):
            self.posterior.update(lanes, orders, self.layout.time(step.observation[lanes]))


class ExploringBarista(Trying, BayesianBarista):
    """Tries the drink that promises most, while that outweighs the risk of a refusal."""

    def __init__(
        self, task: Task, lanes: int, prior: CustomerPrior, model: TipModel, greedy: bool
    ) -> None:
        super().__init__(task, lanes, prior)
        self._model, self._greedy = model, greedy

    def expect(self, turn: Turn) -> tuple[Beliefs, Array]:
        beliefs, held = super().expect(turn)
        return with_usual_drinks(self.menu, beliefs, self.book.usuals), held

    def drinks_to_try(self, lanes: Array, untried: Array) -> Array:
        book, (accepted, refused) = self.book, self._model.openness
        later = self.later_visits(lanes) * (not self._greedy)
        gains = self._model.gains(book.tips[lanes], book.usual_tips[lanes], later)
        gains[~untried] = -np.inf
        odds = (accepted + book.accepted[lanes]) / (refused + (book.tries - book.accepted)[lanes])
        pays = odds * gains.max(axis=1) > cost_of_refusal(self)
        return np.where(pays, gains.argmax(axis=1), NONE)


class Taster(Trying, OrderTaker):
    """Tries drinks on the sources at random, so that the tips seen are an unbiased sample."""

    def __init__(self, task: Task, users: Array, seed: int) -> None:
        super().__init__(task, users)
        self._rng = np.random.default_rng(seed)

    def drinks_to_try(self, lanes: Array, untried: Array) -> Array:
        drinks: Array = (untried + self._rng.random(untried.shape)).argmax(axis=1)
        return drinks


class CoffeeBayes:
    """Plans each dialogue on a posterior over the customer's usual, loyalty and rate of change.

    Args:
        task: What every method is told about the track.
        seed: Seeds the fitting of the prior.
        greedy: With tips, try a drink only if that pays today.
    """

    action_mode = "factored"

    def __init__(self, task: Task, seed: int, greedy: bool = False) -> None:
        self._task, self._seed, self._greedy = task, seed, checks.flag("greedy", greedy)
        self.prior = uninformed_prior(task.layout.menu, task.layout.context)
        self.tip_model = TipModel.uninformed(task.layout.menu.sizes[DRINK])

    def pretrain(self, sources: Sources) -> None:
        dialogues = sample_dialogues(sources, MAX_VISITS, MAX_ORDERS)
        if self._task.layout.tips:
            users = np.flatnonzero(dialogues)
            taster = Taster(self._task, users, self._seed)
            sources.play(taster, dialogues[users], users)
            self.tip_model = fit_tip_model(taster.book, self._seed)
            histories = histories_of(taster.notes)
        else:
            histories = take_orders(self._task, sources, dialogues)
        self.prior = learn_prior(self.prior, histories, self._seed)

    def learned(self) -> tuple[dict[str, Array], dict[str, Any]]:
        return pack_prior(self.prior), {}

    def restore(self, arrays: Mapping[str, Array], header: Mapping[str, Any]) -> None:
        """Take what `learned` gave, on the header's menu, in place of `pretrain`."""
        self.prior = unpack_prior(arrays, Menu(header["menu"]), self._task.menu)

    def new_agents(self, seeds: Sequence[int]) -> BayesianBarista:
        common = self._task, len(seeds), self.prior
        if self._task.layout.tips:
            return ExploringBarista(*common, self.tip_model, self._greedy)
        return BayesianBarista(*common)
