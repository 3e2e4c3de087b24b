"""What is believed about each lane's customer, from the orders that it has paid for."""

from typing import NamedTuple

import numpy as np

from dialogym.agents.coffee.plan import Beliefs
from dialogym.arrays import Array
from dialogym.envs.coffee.habits import TIMES
from dialogym.envs.coffee.rules import NONE
from dialogym.transfer.bayes.coffee.filter import Usuals, predict_usuals, update_usuals
from dialogym.transfer.bayes.coffee.tastes import LEAST_CHANCE, Tastes

MAX_ROWS = 40  # Past so many different orders, the least used is forgotten.
DECAY = 0.99  # of the counts of earlier orders and values, at each visit
MAX_PATTERNS = 24
LEAST_WEIGHT = 0.002  # Lighter patterns reach the planner only as the odds of their values.


class CustomerPrior(NamedTuple):
    """What is believed about a new customer.

    Attributes:
        temperaments: The customer types, as records of loyalty, change, repeats, mixes and timed.
        shares: Their probabilities.
        usuals: The distribution of usuals.
        random_orders: The distribution of the orders that owe nothing to a customer's past.
        by_time: The slots whose usual depends on the time of day, in a timed type.
        novelty: By slot, how many visits the population's odds count for beside a customer's own.
    """

    temperaments: Array
    shares: Array
    usuals: Tastes
    random_orders: Tastes
    by_time: Array
    novelty: Array


class Forecast(NamedTuple):
    """The chances of the ways in which today's order may come about, by lane. They sum to 1."""

    whole: Array  # by row: that very order
    partial: Array  # by row: a usual that agrees with it where the time does not matter
    new_usual: Array
    mixed: Array  # each slot by the customer's own shares
    random: Array  # by the population's odds


class Posterior:
    """`fits` is the log-likelihood of each lane's orders under each customer type."""

    def __init__(self, prior: CustomerPrior, lanes: int) -> None:
        self.prior, self._menu = prior, prior.usuals.menu
        types, by_row = prior.temperaments, (lanes, MAX_ROWS)
        chains = lanes, len(types), len(TIMES) if types["timed"].any() else 1
        self._log_shares, self._timed = np.log(prior.shares), types["timed"].any()
        self._offsets, self._sizes = np.array(self._menu.offsets), np.array(self._menu.sizes)
        self.fits = np.zeros((lanes, len(types)))
        self.orders = np.full((*by_row, len(self._menu)), NONE, np.int16)
        self._counts = np.zeros(by_row)
        self._value_counts = np.zeros((lanes, sum(self._menu.sizes)))
        self._visits = np.zeros(lanes)
        self._usuals = Usuals(
            types,
            np.zeros(lanes, np.int64),
            np.zeros(by_row, np.int64),
            np.ones(by_row),
            np.zeros((*chains, MAX_ROWS)),
            np.ones(chains),
            *np.zeros((3, MAX_ROWS)),
        )

    def type_chances(self, lanes: Array | slice = slice(None)) -> Array:
        """The probability of each customer type, by lane."""
        fits = self.fits[lanes] + self._log_shares
        chances: Array = np.exp(fits - fits.max(axis=1, keepdims=True))
        chances /= chances.sum(axis=1, keepdims=True)
        return chances

    def update(self, lanes: Array, orders: Array, times: Array) -> Array:
        """Learn from an order in each of these lanes. Returns the chance that it was random."""
        rows = self._rows_for(lanes, orders)
        values = lanes[:, None], orders + self._offsets
        counts, visits, novelty = self._counts[lanes], self._visits[lanes, None], self.prior.novelty
        repeated = self._counts[lanes, rows] / counts.sum(axis=1).clip(LEAST_CHANCE)
        shares = (
            self._value_counts[values] + novelty * self.prior.random_orders.marginals[values[1]]
        )
        mixed = (shares / (visits + novelty)).prod(axis=1)
        repeats, mixes, random_orders = self._route_chances(lanes)
        random_orders *= self.prior.random_orders.chance(orders)[:, None]
        likelihoods = repeats * repeated[:, None] + mixes * mixed[:, None] + random_orders
        update_usuals(
            self._usuals, lanes, times, rows, self.prior.usuals.chance(orders), likelihoods
        )
        self.fits[lanes] += np.log(likelihoods)
        for tallies in (self._counts, self._value_counts, self._visits):
            tallies[lanes] *= DECAY
        self._counts[lanes, rows] += 1
        self._value_counts[values] += 1
        self._visits[lanes] += 1
        chance: Array = (self.type_chances(lanes) * random_orders / likelihoods).sum(axis=1)
        return chance

    def forecast(self, times: Array) -> Forecast:
        chances, counts = self.type_chances(), self._counts
        repeat, mixed, random = (
            (chances * route).sum(axis=1) for route in self._route_chances(slice(None))
        )
        whole = counts * (repeat / counts.sum(axis=1).clip(LEAST_CHANCE))[:, None]
        partial, new_usual = np.zeros_like(whole), np.zeros_like(random)
        loyal = chances * self.prior.temperaments["loyalty"]
        predict_usuals(self._usuals, times, loyal, whole, partial, new_usual)
        return Forecast(whole, partial, new_usual, mixed, random)

    def beliefs(self, times: Array) -> Beliefs:
        """The forecast as the planner takes it: the heaviest patterns, and odds for the rest."""
        prior, forecast = self.prior, self.forecast(times)
        patterns, weights = [self.orders], [forecast.whole]
        if self._timed:
            patterns.append(np.where(prior.by_time, NONE, self.orders))
            weights.append(forecast.partial)
        novelty = prior.novelty.repeat(self._sizes)
        odds = self._value_counts + novelty * prior.random_orders.marginals
        odds *= forecast.mixed[:, None] / (self._visits[:, None] + novelty)
        for tastes, weight in [
            (prior.usuals, forecast.new_usual),
            (prior.random_orders, forecast.random),
        ]:
            favourites, beyond, left = tastes.outline
            patterns.append(favourites[None].astype(np.int16).repeat(len(times), axis=0))
            weights.append(weight[:, None] * beyond)
            odds += weight[:, None] * left
        return self._heaviest(np.concatenate(patterns, 1), np.concatenate(weights, 1), odds)

    def _heaviest(self, patterns: Array, weights: Array, odds: Array) -> Beliefs:
        lanes = np.arange(len(weights))[:, None]
        kept = lanes, np.argsort(-weights, axis=1, kind="stable")[:, : MAX_PATTERNS + 1]
        heaviest, heavy = patterns[kept], weights[kept] * (weights[kept] >= LEAST_WEIGHT)
        heaviest[:, -1], heavy[:, -1] = NONE, 0
        weights[kept] -= heavy
        lane, row, slot = np.nonzero((weights > 0)[:, :, None] & (patterns != NONE))
        values = patterns[lane, row, slot] + self._offsets[slot]
        np.add.at(odds, (lane, values), weights[lane, row])
        odds /= np.add.reduceat(odds, self._offsets, axis=1).repeat(self._sizes, axis=1)
        heavy[:, -1] = 1 - heavy.sum(axis=1)
        return Beliefs(heaviest, heavy, odds)

    def _route_chances(self, lanes: Array | slice) -> tuple[Array, Array, Array]:
        """By lane and type, the chances of the three ways not to order the usual."""
        types, visits = self.prior.temperaments, self._visits[lanes, None]
        unusual = 1 - types["loyalty"]
        # A short past has few orders to repeat.
        repeats = unusual * types["repeats"] * visits / (visits + 2)
        mixes = unusual * types["mixes"] * (visits > 0)
        return repeats, mixes, unusual - repeats - mixes

    def _rows_for(self, lanes: Array, orders: Array) -> Array:
        """The row of each order. A new one takes the place of the least used."""
        usuals, shared = self._usuals, ~self.prior.by_time
        same = (self.orders[lanes] == orders[:, None]).all(axis=2)
        new = ~same.any(axis=1)
        rows: Array = np.where(new, self._counts[lanes].argmin(axis=1), same.argmax(axis=1))
        if not new.any():
            return rows
        lanes, places, orders = lanes[new], rows[new], orders[new]
        taken = places < usuals.rows[lanes]
        usuals.mass[lanes[taken], :, :, places[taken]] = 0
        usuals.rows[lanes] += ~taken
        self.orders[lanes, places], self._counts[lanes, places] = orders, 0
        if self._timed:
            usuals.base_chance[lanes, places] = self.prior.usuals.chance(orders, shared)
            same_base = np.ones((len(lanes), MAX_ROWS, MAX_ROWS), bool)
            for slot in np.flatnonzero(shared):
                same_base &= self.orders[lanes, :, None, slot] == self.orders[lanes, None, :, slot]
            usuals.bases[lanes] = same_base.argmax(axis=2)
        return rows
