"""Clustering similar sources into reply models, and into recognition models."""

import numpy as np
from scipy.special import gammaln

from dialogym.arrays import Array
from dialogym.envs.negotiation.kernels import Action
from dialogym.transfer.bayes.negotiation.exchanges import DEALS, Event
from dialogym.transfer.bayes.negotiation.recognition import NOISE, RIGHT, UNINFORMED, WRONG
from dialogym.transfer.bayes.negotiation.reply_model import (
    ANY_STAGE,
    BASE_RATES,
    TABLE,
    WHICH_OFFER,
    WHICH_REPLY,
)

MAX_KINDS = 20
MAX_SWEEPS = 5
MAX_RECOGNITION_MODELS = 10
_PARTS = (WHICH_OFFER, WHICH_REPLY)
_TYPICAL_REPLIES = 2.0  # what a new group is assumed to share with the whole population
_LEAST_VARIANCE = 0.01


def pool_reply_models(
    counts: Array, trust: float, labels: Array | None
) -> tuple[Array, Array, Array]:
    """The kinds, their weights, and each source's label. The unseen kind counts as one source."""
    labels = np.arange(len(counts)) % MAX_KINDS if labels is None else labels
    labels = group_alike(counts[:, :ANY_STAGE], labels)
    kinds = np.zeros((labels.max() + 2, *TABLE))
    np.add.at(kinds, labels, counts)
    weights = np.append(np.bincount(labels), 1)
    return _at_most(trust, kinds), weights / weights.sum(), labels


def _at_most(replies: float, counts: Array) -> Array:
    """The counts, scaled down wherever a distribution's total exceeds `replies`."""
    parts = [counts[..., part] for part in _PARTS]
    totals = [part.sum(axis=-1, keepdims=True).clip(replies) for part in parts]
    return np.concatenate([replies * p / t for p, t in zip(parts, totals, strict=True)], axis=-1)


def group_alike(counts: Array, start: Array) -> Array:
    """Label each source, by hill climbing on the posterior of a Dirichlet process mixture.

    Single sources move first, and then whole groups, so the data decide the number of groups.
    """
    groups = _Groups(counts, start)
    for _ in range(MAX_SWEEPS):
        before = groups.labels.copy()
        for source in range(len(counts)):
            groups.move(np.array([source]))
        if (groups.labels == before).all():
            break
    for label in np.unique(groups.labels):
        groups.move(np.flatnonzero(groups.labels == label))
    return np.unique(groups.labels, return_inverse=True)[1]


class _Groups:
    def __init__(self, counts: Array, labels: Array) -> None:
        self._counts, self.labels = counts, labels.copy()
        self._sizes = np.bincount(labels, minlength=MAX_KINDS)
        self._base = _at_most(_TYPICAL_REPLIES, counts.sum(axis=0) + BASE_RATES)
        self._pooled = np.zeros((MAX_KINDS, *self._base.shape))
        np.add.at(self._pooled, labels, counts)

    def move(self, members: Array) -> None:
        """Move these members of one group to the group that predicts them best, or to a new one."""
        counts, label = self._counts[members].sum(axis=0), self.labels[members[0]]
        self._pooled[label] -= counts
        self._sizes[label] -= len(members)
        choices = np.union1d(np.flatnonzero(self._sizes), self._sizes.argmin())
        sizes, used = self._sizes[choices], counts.any(axis=-1)
        rows = self._pooled[:, used][choices].clip(0) + self._base[used]
        fits = sum(_log_evidence(rows[..., part], counts[used, part]) for part in _PARTS)
        label = choices[(fits + gammaln(sizes + len(members)) - gammaln(sizes.clip(1))).argmax()]
        self.labels[members] = label
        self._pooled[label] += counts
        self._sizes[label] += len(members)


def _log_evidence(pooled: Array, counts: Array) -> Array:
    """The Dirichlet-multinomial likelihood of a source's rows of counts, under each group's."""
    seen, totals = counts > 0, pooled.sum(axis=-1)
    cells = gammaln(pooled[:, seen] + counts[seen]) - gammaln(pooled[:, seen])
    rows = gammaln(totals + counts.sum(axis=-1)) - gammaln(totals)
    evidence: Array = cells.sum(axis=-1) - rows.sum(axis=-1)
    return evidence


def pool_recognition(exchanges: Array, sources: int) -> Array:
    """Group sources with similar scores. An accepted hearing shows whether it was right."""
    accepted = (exchanges["action"] == Action.ACCEPT) & np.isin(exchanges["event"], DEALS)
    ends = np.flatnonzero(accepted)
    truths = np.where(exchanges["event"][ends] == Event.AGREED, RIGHT, WRONG)
    times, sums = np.zeros((2, sources, 2))
    np.add.at(times, (exchanges["user"][ends], truths), 1)
    np.add.at(sums, (exchanges["user"][ends], truths), exchanges["logit"][ends - 1])
    centres, known = sums / times.clip(1), np.flatnonzero(times[:, RIGHT])
    if not len(known):
        return UNINFORMED
    known = known[np.argsort(centres[known, RIGHT], kind="stable")]
    groups = np.array_split(known, min(MAX_RECOGNITION_MODELS, len(known)))
    recognition = np.tile(UNINFORMED, len(groups) + 1)
    recognition["weight"] = np.array([*map(len, groups), 1]) / (len(known) + 1)
    recognition["times"][:-1] = _error_belief(times[times.any(axis=1)])
    for model, group in zip(recognition, groups, strict=False):
        for truth in (WRONG, RIGHT):
            if len(seen := group[times[group, truth] > 0]):
                doubt = NOISE / times[seen, truth].sum() + _LEAST_VARIANCE
                model["centre"][truth] = centres[seen, truth].mean()
                model["variance"][truth] = centres[seen, truth].var() + doubt
    return recognition


def _error_belief(times: Array) -> Array:
    """A beta belief with the mean and the spread of the sources' error rates."""
    totals = times.sum(axis=1)
    rates, mean = times[:, WRONG] / totals, (times[:, WRONG].sum() + 1) / (totals.sum() + 2)
    spread = rates.var() - (rates * (1 - rates) / (totals - 1).clip(1)).mean()
    strength = np.clip(mean * (1 - mean) / max(spread, 1e-9) - 1, 2, 2 + len(times))
    belief: Array = np.array([mean, 1 - mean]) * strength
    return belief
