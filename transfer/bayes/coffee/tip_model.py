"""How customers tip: a Gaussian copula with a few factors, which are a customer's tastes.

Each tip is replaced by the normal score of its rank among all the sources' tips, so nothing is
assumed about their scale or shape. The scores are fitted by probabilistic PCA with missing entries.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, softmax
from scipy.stats import betabinom

from dialogym.agents.coffee.tries import TipBook
from dialogym.arrays import Array

MAX_FACTORS = 8
TIPS_PER_FACTOR = 10  # for each drink, or else there are fewer factors
EM_ROUNDS = 30
LEAST_NOISE = 0.01
SCORES = np.linspace(-3.5, 3.5, 141)
STRENGTHS = np.geomspace(0.5, 200, 20)  # of the Beta prior on openness
_NODES = np.linspace(-4, 4, 25)
_WEIGHTS = softmax(-(_NODES**2) / 2)


class TipModel(NamedTuple):
    """A drink's score is its mean + its loadings · the customer's tastes + N(0, `noise`)."""

    quantiles: Array  # the tips at `SCORES`
    means: Array
    loadings: Array  # by drink and factor
    noise: float
    openness: tuple[float, float]  # imagined tries that were accepted, and refused

    @classmethod
    def uninformed(cls, drinks: int) -> "TipModel":
        return cls(ndtr(SCORES), np.zeros(drinks), np.zeros((drinks, 1)), 1.0, (1.0, 1.0))

    def scores(self, tips: Array) -> Array:
        """A tip that many gave gets the mean score of their ranks."""
        tips_at, which = np.unique(self.quantiles, return_inverse=True)
        density = np.exp(-(SCORES**2) / 2)
        means = np.bincount(which, density * SCORES) / np.bincount(which, density)
        scores = np.interp(tips, tips_at, means)
        return np.where(np.isnan(tips), np.nan, scores)

    def tastes(self, scores: Array) -> tuple[Array, Array]:
        """The posterior mean and covariance for each row of scores, of which NaN are unseen."""
        loadings, factors = self.loadings, self.loadings.shape[1]
        evidence = (~np.isnan(scores) @ _squares(loadings)).reshape(-1, factors, factors)
        covariance = np.linalg.inv(np.eye(factors) + evidence / self.noise)
        pull = np.nan_to_num(scores - self.means) @ loadings / self.noise
        return (covariance @ pull[:, :, None])[:, :, 0], covariance

    def gains(self, tips: Array, usual_tips: Array, visits: Array) -> Array:
        """By customer and drink, what having it today adds to the tips of today and of so many
        later visits. Those gain only if it beats the usual: its expected improvement."""
        tastes, covariance = self.tastes(self.scores(tips))
        centre = self.means + tastes @ self.loadings.T
        spread = np.sqrt(covariance.reshape(len(tips), -1) @ _squares(self.loadings).T + self.noise)
        gains = np.zeros(centre.shape)
        for node, weight in zip(_NODES, _WEIGHTS, strict=True):
            lead = np.interp(centre + node * spread, SCORES, self.quantiles) - usual_tips[:, None]
            gains += weight * (lead + visits[:, None] * np.maximum(lead, 0))
        return gains


def fit_tip_model(book: TipBook, seed: int) -> TipModel:
    seen, drinks = ~np.isnan(book.tips), book.tips.shape[1]
    model = TipModel.uninformed(drinks)
    if not seen.any():
        return model
    factors = np.clip(seen.sum() // (TIPS_PER_FACTOR * drinks), 1, MAX_FACTORS)
    model = model._replace(
        quantiles=np.quantile(book.tips[seen], ndtr(SCORES)),
        loadings=np.random.default_rng(seed).normal(0, 0.1, (drinks, factors)),
        openness=_fit_openness(book.accepted, book.tries),
    )
    scores = model.scores(book.tips)
    for _ in range(EM_ROUNDS):
        model = _refit(model, scores)
    return model


def _refit(model: TipModel, scores: Array) -> TipModel:
    """A round of EM, in which a drink's mean is its loading on a taste that is 1 for everyone."""
    seen, known = ~np.isnan(scores), np.nan_to_num(scores)
    tastes, covariance = model.tastes(scores)
    tastes = np.column_stack([tastes, np.ones(len(tastes))])
    width = tastes.shape[1]
    moments = _squares(tastes) + np.pad(covariance, [(0, 0), (0, 1), (0, 1)]).reshape(-1, width**2)
    by_drink, pull = seen.T @ moments, known.T @ tastes
    ridge = model.noise * width * np.eye(width)  # Scores have variance 1, to share among these.
    fitted = np.linalg.solve(by_drink.reshape(-1, width, width) + ridge, pull[:, :, None])[:, :, 0]
    error = (known**2).sum() - 2 * (fitted * pull).sum() + (by_drink * _squares(fitted)).sum()
    # Standardising the tastes changes no fit, and spares EM hundreds of rounds of creeping there.
    scale = np.linalg.cholesky(moments.mean(axis=0).reshape(width, width)[:-1, :-1])
    noise = max(error / seen.sum(), LEAST_NOISE)
    return model._replace(means=fitted[:, -1], loadings=fitted[:, :-1] @ scale, noise=noise)


def _fit_openness(accepted: Array, tries: Array) -> tuple[float, float]:
    mean = (accepted.sum() + 1) / (tries.sum() + 2)
    fits = betabinom.logpmf(
        accepted[:, None], tries[:, None], mean * STRENGTHS, (1 - mean) * STRENGTHS
    )
    strength = STRENGTHS[fits.sum(axis=0).argmax()]
    return mean * strength, (1 - mean) * strength


def _squares(rows: Array) -> Array:
    """Each row's outer product with itself, flat."""
    squares: Array = (rows[:, :, None] * rows[:, None]).reshape(len(rows), -1)
    return squares
