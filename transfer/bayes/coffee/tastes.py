"""The odds of whole orders in a population: a mixture of taste groups with independent slots."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from dialogym.agents.coffee.baristas import even_odds, tally
from dialogym.arrays import Array
from dialogym.envs.coffee.menu import Menu

GROUPS = (1, 4, 12)
FOLDS = 4
ROUNDS = 25
SHRINKAGE = 2.0  # A group starts with this many orders at the population's own odds.
UNIFORM_PSEUDOCOUNT = 4.0  # Uniform odds start with this many orders in their favour.
FAVOURITES = 32
LEAST_SHARE = 1e-4
LEAST_CHANCE = 1e-80  # Keeps a product of three such chances in range, on any menu.


@dataclass(frozen=True)
class Tastes:
    """Each group's share and, by value and group, its odds. `seen` are orders known to occur."""

    menu: Menu
    shares: Array
    odds: Array
    seen: Array

    @classmethod
    def even(cls, menu: Menu) -> "Tastes":
        return cls(menu, np.ones(1), even_odds(menu)[:, None], np.zeros((0, len(menu)), np.int64))

    def chance(self, orders: Array, slots: Array | slice = slice(None)) -> Array:
        """Of each of these orders, or of its values in some slots."""
        by_group = self.shares[None].repeat(len(orders), axis=0)
        for values in (orders + self.menu.offsets).T[slots]:
            by_group *= self.odds[values]
        chances: Array = by_group.sum(axis=1)
        return chances.clip(LEAST_CHANCE)

    @cached_property
    def marginals(self) -> Array:
        marginals: Array = self.odds @ self.shares
        return marginals

    @cached_property
    def outline(self) -> tuple[Array, Array, Array]:
        """For the planner: the likeliest orders, the weight that each has beyond independent slots,
        and the weight that this leaves to each value."""
        orders = self.seen[np.argsort(-self.chance(self.seen), kind="stable")[:FAVOURITES]]
        chances, beyond, left = self.chance(orders), np.zeros(len(orders)), self.marginals
        for _ in range(ROUNDS):
            rest = 1 - beyond.sum()
            beyond = (chances - rest * (left / rest)[orders + self.menu.offsets].prod(1)).clip(0)
            left = self.marginals - tally(self.menu, orders, beyond)
        return orders, beyond, left


def fit_tastes(menu: Menu, orders: Array, weights: Array, customers: Array, seed: int) -> Tastes:
    """Fit mixtures of several sizes, and blend them by how well they predict other customers.

    Where the customers have nothing in common, the blend is close to even odds.
    """
    rng, even = np.random.default_rng(seed), Tastes.even(menu)
    folds = np.unique(customers, return_inverse=True)[1] % FOLDS
    different, which = np.unique(orders, axis=0, return_inverse=True)
    predicted = np.tile(even.chance(orders), (1 + len(GROUPS), 1))
    mixtures = [(0, 1.0, even)]
    for fold in range(FOLDS):
        held = folds == fold
        known = np.bincount(which[~held], weights[~held], len(different))
        for size, groups in enumerate(GROUPS, 1):
            mixture = _fit_groups(menu, different[known > 0], known[known > 0], groups, rng)
            predicted[size, held] = mixture.chance(different)[which[held]]
            mixtures.append((size, 1 / FOLDS, mixture))
    blend = fit_shares(predicted.T, weights, UNIFORM_PSEUDOCOUNT * np.eye(len(predicted))[0])
    shares = np.concatenate([blend[size] * part * fit.shares for size, part, fit in mixtures])
    odds = np.hstack([fit.odds for _, _, fit in mixtures])
    kept = (shares > LEAST_SHARE) | (np.arange(len(shares)) == 0)
    return Tastes(menu, shares[kept] / shares[kept].sum(), odds[:, kept], different)


def fit_shares(likelihoods: Array, weights: Array, pseudocounts: Array) -> Array:
    """The shares of a mixture by EM, from each case's likelihood under each part.

    `pseudocounts` is the number of imagined cases that each part starts with.
    """
    shares = np.full(len(pseudocounts), 1 / len(pseudocounts))
    for _ in range(8 * ROUNDS):
        shares = shares * ((weights / (likelihoods @ shares)) @ likelihoods) + pseudocounts
        shares /= shares.sum()
    return shares


def _fit_groups(
    menu: Menu, orders: Array, weights: Array, groups: int, rng: np.random.Generator
) -> Tastes:
    values = (orders + menu.offsets).ravel()
    starts = np.arange(0, len(values) + 1, len(menu))
    has = sparse.csr_array((np.ones(len(values)), values, starts), (len(orders), sum(menu.sizes)))
    common = (has.T @ weights + SHRINKAGE * even_odds(menu)) / (weights.sum() + SHRINKAGE)
    members = rng.dirichlet(np.full(groups, 0.3), len(orders))
    for _ in range(ROUNDS if groups > 1 else 1):
        members *= (weights / members.sum(axis=1))[:, None]
        sizes = members.sum(axis=0) + SHRINKAGE
        odds = (has.T @ members + SHRINKAGE * common[:, None]) / sizes
        fits = has @ np.log(odds)
        members = sizes * np.exp(fits - fits.max(axis=1, keepdims=True))
    return Tastes(menu, sizes / sizes.sum(), odds, orders)
