"""What the oracle knows of a recorded customer: every order but today's."""

import numpy as np

from dialogym.agents.coffee.baristas import tally
from dialogym.agents.coffee.plan import Beliefs
from dialogym.arrays import Array
from dialogym.envs.coffee.habits import EVENING, NOON, CustomerKind
from dialogym.envs.coffee.lanes import CoffeeLanes
from dialogym.envs.coffee.rules import NONE

PRIOR_WEIGHT = 3  # The sources' pooled frequencies count as this many orders.
MAX_WHOLE = 512  # Rarer orders than these are known only by their values' shares.


class OtherOrders:
    """Leave-one-out counts of each lane's recorded orders, smoothed with the sources' frequencies.

    Where the game shows the time of day, only the orders of that time count, if there are others.
    """

    def __init__(self, lanes: CoffeeLanes, pooled: Beliefs) -> None:
        self._lanes, pool = lanes, lanes.state.pool
        customers = pool.customers[lanes.state.lanes["user"]]
        # A kNN customer draws from its record, which is its model and not today's answer.
        self._replayed = customers["kind"] == CustomerKind.REPLAY
        prior = PRIOR_WEIGHT * pooled.weights / pooled.weights.sum(axis=1, keepdims=True)
        self._rare_weight, self._rare_odds = prior[:, -1], pooled.odds

        # Each distinct order gets an id. Ties are broken by it, which says nothing about today.
        orders = np.vstack([pool.orders, *pooled.patterns[:, :-1]])
        self._orders, ids = np.unique(orders, axis=0, return_inverse=True)
        self._visit_ids, prior_ids = np.split(ids.ravel(), [len(pool.orders)])
        prior_ids = prior_ids.reshape(len(prior), -1)
        times = np.digitize(pool.visits["hour"], (NOON, EVENING))

        tables = {}
        for lane, customer in enumerate(customers):
            visits = customer["first_visit"] + np.arange(customer["visits"])
            for time in range(len(prior)):
                at_time = visits[times[visits] == time]
                counted = at_time if lanes.layout.context and len(at_time) > 1 else visits
                tables[lane, time] = _table(self._visit_ids[counted], prior_ids[time], prior[time])
        width = max(map(len, tables.values()))
        self._tables = np.zeros((len(customers), len(prior), width), _ROW)
        self._tables["id"] = NONE
        for place, table in tables.items():
            self._tables[place][: len(table)] = table

    def beliefs(self, times: Array) -> Beliefs:
        """Each lane's belief about the dialogue that it has just begun, at these times of day."""
        menu, count = self._lanes.menu, len(times)
        rows = self._tables[np.arange(count), times]
        today = self._visit_ids[self._lanes.state.lanes["visit"]]
        is_today = (rows["id"] == today[:, None]) & self._replayed[:, None]
        weights = (rows["count"] - is_today) + rows["prior"]
        heaviest = np.argsort(-weights, axis=1, kind="stable")
        ids = np.take_along_axis(rows["id"], heaviest, axis=1)
        weights = np.take_along_axis(weights, heaviest, axis=1)

        rare_weight = self._rare_weight[times] + weights[:, MAX_WHOLE:].sum(axis=1)
        odds = self._rare_weight[times, None] * self._rare_odds[times]
        for lane in np.flatnonzero(weights[:, MAX_WHOLE:].any(axis=1)):
            rare = self._orders[ids[lane, MAX_WHOLE:]].clip(min=0)
            odds[lane] += tally(menu, rare, weights[lane, MAX_WHOLE:])
        anything = np.full((count, 1, len(menu)), NONE, np.int16)
        return Beliefs(
            np.hstack([self._orders[ids[:, :MAX_WHOLE]], anything]),
            np.column_stack([weights[:, :MAX_WHOLE], rare_weight]),
            odds / rare_weight[:, None],
        )


_ROW = np.dtype([("id", "i4"), ("count", "i4"), ("prior", "f8")])


def _table(ids: Array, prior_ids: Array, prior: Array) -> Array:
    """A row for each order that the customer made or that the prior has, sorted by id."""
    distinct, rows = np.unique(np.concatenate([ids, prior_ids]), return_inverse=True)
    table = np.zeros(len(distinct), _ROW)
    table["id"] = distinct
    table["count"] = np.bincount(rows[: len(ids)], minlength=len(table))
    table["prior"] = np.bincount(rows[len(ids) :], prior[:-1], len(table))
    return table
