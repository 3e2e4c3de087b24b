"""Learning from the sources' orders what a new customer may be like: empirical Bayes, by EM."""

from itertools import product

import numpy as np
from scipy.stats import rankdata

from dialogym.arrays import Array
from dialogym.envs.coffee.habits import TIMES
from dialogym.envs.coffee.menu import Menu
from dialogym.transfer.bayes.coffee.posterior import CustomerPrior, Posterior
from dialogym.transfer.bayes.coffee.tastes import Tastes, fit_shares, fit_tastes
from dialogym.transfer.order_histories import OrderHistories

CUSTOMER_TYPE = np.dtype(
    [
        ("loyalty", "f8"),  # the chance of ordering the usual
        ("change", "f8"),  # the chance of a new usual after each visit
        ("repeats", "f8"),  # Of the other orders, the share that repeat an earlier one,
        ("mixes", "f8"),  # and the share that are put together from earlier values.
        ("timed", "?"),  # has a usual for each time of day
    ],
    align=True,
)
NEVER = 1e-6  # Not 0, so that no usual is ever ruled out.
LOYALTIES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.98)
CHANGES = (NEVER, 0.02, 0.05, 0.12, 0.3)
REPEATS_AND_MIXES = ((0.45, 0.0), (0.0, 0.97), (0.45, 0.45), (0.8, 0.15))
NOVELTIES = np.geomspace(1 / 8, 64, 19)
PASSES = 3
IMAGINED_SOURCES = 1.0  # This many imagined sources are spread over all types.
_LANES = 500
_LAGS, _BLOCK, _SIGNIFICANT = 5, 20, 3.0


def customer_types(context: bool) -> Array:
    """A fine grid of plain regulars, and a coarse one of customers who reuse their past orders."""
    plain = [(0.0, NEVER), *product(LOYALTIES, CHANGES)]
    coarse = [(0.0, NEVER), *product((0.3, 0.6, 0.85), (NEVER, 0.04))]
    types = [(*habit, 0.0, 0.0) for habit in plain]
    types += [(*habit, *reuse) for habit in coarse for reuse in REPEATS_AND_MIXES]
    timed = [(*kind, True) for kind in types if context and kind[0] > 0 and kind[1] <= 0.05]
    return np.array([(*kind, False) for kind in types] + timed, CUSTOMER_TYPE)


def uninformed_prior(menu: Menu, context: bool) -> CustomerPrior:
    """The prior before any source has been met."""
    types, even = customer_types(context), Tastes.even(menu)
    shares, slots = np.full(len(types), 1 / len(types)), len(menu)
    return CustomerPrior(types, shares, even, even, np.ones(slots, bool), np.ones(slots))


def learn_prior(prior: CustomerPrior, histories: OrderHistories, seed: int) -> CustomerPrior:
    """EM: filter every source's orders as a target's, refit the prior to that, and repeat."""
    if not len(histories.orders):
        return prior
    menu, pseudocounts = prior.usuals.menu, IMAGINED_SOURCES * prior.shares
    customers = np.unique(histories.customers, return_inverse=True)[1]
    histories = histories._replace(customers=customers)
    prior = prior._replace(by_time=slots_by_time(histories), novelty=slots_novelty(menu, histories))
    for _ in range(PASSES):
        parts = [
            _run_filter(prior, histories, first) for first in range(0, customers[-1] + 1, _LANES)
        ]
        fits, random, owners, usuals, weights = map(np.concatenate, zip(*parts, strict=True))
        likelihoods = np.exp(fits - fits.max(axis=1, keepdims=True))
        prior = prior._replace(
            shares=fit_shares(likelihoods, np.ones(len(fits)), pseudocounts),
            usuals=fit_tastes(menu, usuals, weights, owners, seed),
            random_orders=fit_tastes(menu, histories.orders, random, customers, seed),
        )
    return prior


def _run_filter(prior: CustomerPrior, histories: OrderHistories, first: int) -> tuple[Array, ...]:
    """For a batch of customers: their fits; each order's chance of being random; and their likely
    usuals in the end, as owners, orders and weights."""
    batch = slice(*np.searchsorted(histories.customers, [first, first + _LANES]))
    lanes, orders, times = (
        histories.customers[batch] - first,
        histories.orders[batch],
        histories.times[batch],
    )
    visits = _earlier_equals(lanes)
    posterior, random = Posterior(prior, lanes[-1] + 1), np.zeros(len(lanes))
    for visit in range(visits.max() + 1):
        now = np.flatnonzero(visits == visit)
        random[now] = posterior.update(lanes[now], orders[now], times[now])
    shown = range(len(TIMES) if times.any() else 1)
    weights = np.mean([posterior.forecast(np.full(lanes[-1] + 1, t)).whole for t in shown], axis=0)
    owners, rows = np.nonzero(weights > 0.01)
    usuals = posterior.orders[owners, rows]
    return posterior.fits, random, first + owners, usuals, weights[owners, rows]


def slots_novelty(menu: Menu, histories: OrderHistories) -> Array:
    """For each slot, the concentration of the Pólya urn that best predicts a customer's values."""
    customers, novelty = histories.customers, np.ones(len(menu))
    visits = _earlier_equals(customers)[:, None]
    for slot, (values, size) in enumerate(zip(histories.orders.T, menu.sizes, strict=True)):
        earlier = _earlier_equals(customers * size + values)[:, None]
        # Each customer's values count once, and its own not at all, so that no odds are hindsight.
        takers = np.bincount(values[earlier[:, 0] == 0], minlength=size)
        odds = ((takers[values] - 0.5) / (takers.sum() + size / 2))[:, None]
        fits = np.log((earlier + NOVELTIES * odds) / (visits + NOVELTIES)).sum(axis=0)
        novelty[slot] = NOVELTIES[np.argmax(fits - np.log(NOVELTIES) ** 2 / 4)]  # near 1, in doubt
    return novelty


def _earlier_equals(keys: Array) -> Array:
    counts: Array = rankdata(keys, "ordinal") - rankdata(keys, "min")
    return counts.astype(np.int64)


def slots_by_time(histories: OrderHistories) -> Array:
    """The slots in which a customer's nearby orders clearly agree more often when they were made at
    the same time of day. If there is none, the sources do not say, and any slot may be one."""
    customers, orders, times = histories
    later = np.arange(len(orders)).repeat(_LAGS)
    earlier = later - np.tile(np.arange(1, _LAGS + 1), len(orders))
    paired = (earlier >= 0) & (customers[earlier.clip(0)] == customers[later])
    later, earlier = later[paired], earlier[paired]
    # A block is a stretch of one customer's orders, so that customers are not compared.
    blocks = np.unique(customers[later] + later // _BLOCK, return_inverse=True)[1]
    same_time = 1.0 * (times[later] == times[earlier])
    same_time -= (np.bincount(blocks, same_time) / np.bincount(blocks))[blocks]
    agree = orders[later] == orders[earlier]
    gaps = np.array([np.bincount(blocks, same_time * slot) for slot in agree.T])
    clear: Array = gaps.sum(axis=1) > _SIGNIFICANT * np.linalg.norm(gaps, axis=1) + 1e-9
    return clear | ~clear.any()
