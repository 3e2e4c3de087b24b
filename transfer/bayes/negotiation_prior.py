"""Learning the prior: probe the sources at random, and pool those that are alike."""

import numpy as np
from scipy.special import gammaln

from dialogym.agents.protocol import Step, Turn
from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.observation import Block, Layout
from dialogym.jit import Array
from dialogym.transfer.bayes.negotiation_belief import Belief, Prior, first_beliefs, update
from dialogym.transfer.bayes.negotiation_conduct import (
    ANY_STAGE,
    IGNORANCE,
    TABLE,
    WHICH_OFFER,
    WHICH_REPLY,
)
from dialogym.transfer.bayes.negotiation_exchanges import News, before_turn, endings
from dialogym.transfer.bayes.negotiation_voice import NOISE, RIGHT, UNHEARD_OF, VOICE, WRONG
from dialogym.transfer.sources import Sources

NO_SOURCES = Prior(np.zeros((1, *TABLE)), np.ones(1), UNHEARD_OF, 0.5)
PASSES = 2
SWEEPS = 3
MOST_KINDS = 24
MOST_VOICES = 10
MOST_LANES = 2000
_ODDS = {Action.ACCEPT: 0.35, Action.REPEAT: 0.1, Action.NEXT_BEST: 0.43, Action.INSIST: 0.12}
_LEAST_VARIANCE = 0.01


def learn_prior(sources: Sources, seed: int, layout: Layout, trust: float) -> Prior:
    """`trust` is the most replies that a kind's record of any one cue counts for."""
    rng = np.random.default_rng(seed)
    exchanges = probe(sources, layout, rng)
    prior = NO_SOURCES._replace(voices=pool_voices(exchanges, len(sources)))
    patience = common_patience(_replay(prior, exchanges, len(sources), layout).talk)
    prior = prior._replace(patience=patience)
    # Who said what is uncertain, so each pass reads the dialogues in the light of the last: EM.
    for _ in range(PASSES):
        counts = _replay(prior, exchanges, len(sources), layout).counts
        kinds, weights = pool_conduct(counts, trust)
        prior = prior._replace(kinds=kinds, weights=weights)
    return prior


class Prober:
    """A batched agent that acts at random, but never gives up, and keeps every exchange."""

    def __init__(self, lanes: int, layout: Layout, rng: np.random.Generator) -> None:
        self._layout, self._rng = layout, rng
        self._actions = np.zeros(lanes, np.int64)
        self.exchanges: list[Array] = []

    def act(self, turn: Turn) -> Array:
        self.exchanges.append(before_turn(turn, self._actions, self._layout))
        actions = self._rng.choice(list(_ODDS), len(self._actions), p=list(_ODDS.values()))
        heard = turn.observation[:, self._layout.block(Block.HEARD)].any(axis=1)
        self._actions = np.where(heard | (actions != Action.ACCEPT), actions, Action.NEXT_BEST)
        return self._actions

    def observe(self, step: Step) -> None:
        self.exchanges.append(endings(step, self._layout))


def probe(sources: Sources, layout: Layout, rng: np.random.Generator) -> Array:
    """Spend the sources' budgets, and return the exchanges, source by source and in order."""
    left, each = sources.remaining, max(1, MOST_LANES // len(sources))
    users, place = np.divmod(np.arange(each * len(sources)), each)
    prober = Prober(len(users), layout, rng)
    sources.play(prober, left[users] // each + (place < left[users] % each), users)
    exchanges = np.concatenate(prober.exchanges, dtype=prober.exchanges[0].dtype)
    exchanges = exchanges[np.argsort(exchanges["user"], kind="stable")]
    exchanges["user"] = users[exchanges["user"]]
    return exchanges


def _replay(prior: Prior, exchanges: Array, sources: int, layout: Layout) -> Belief:
    beliefs = first_beliefs(prior, sources, layout.slots)
    update(beliefs, prior, exchanges)
    return beliefs


def common_patience(talks: Array) -> float:
    """The middle of the span of patience that the most sources' rewards allow."""
    lows, highs = np.sort(talks["least_patience"]), np.sort(talks["most_patience"])
    ruled_out = np.searchsorted(highs, lows - 1e-6)
    best = (np.arange(len(lows)) - ruled_out).argmax()
    return float(lows[best] + highs[ruled_out[best]]) / 2


def pool_voices(exchanges: Array, sources: int) -> Array:
    """Groups of sources with like scores. An accepted hearing shows whether it was right."""
    accepted = (exchanges["action"] == Action.ACCEPT) & (exchanges["news"] >= News.AGREED)
    ends = np.flatnonzero(accepted)
    users, logits = exchanges["user"][ends], exchanges["logit"][ends - 1].astype(float)
    truth = np.where(exchanges["news"][ends] == News.AGREED, RIGHT, WRONG)
    times, sums = np.zeros((2, sources, 2))
    np.add.at(times, (users, truth), 1)
    np.add.at(sums, (users, truth), logits)
    known = np.flatnonzero(times[:, RIGHT])
    if not len(known):
        return UNHEARD_OF
    known = known[np.argsort(sums[known, RIGHT] / times[known, RIGHT], kind="stable")]
    groups = np.array_split(known, min(MOST_VOICES, len(known)))
    voices = np.tile(UNHEARD_OF, len(groups) + 1)
    for voice, group in zip(voices, groups, strict=False):
        voice["weight"], voice["times"] = len(group), _error_belief(times[known])
        for side in (WRONG, RIGHT):
            if len(seen := group[times[group, side] > 0]):
                centres = sums[seen, side] / times[seen, side]
                voice["centre"][side] = centres.mean()
                doubt = NOISE / times[seen, side].sum()
                voice["variance"][side] = centres.var() + doubt + _LEAST_VARIANCE
    voices["weight"] /= voices["weight"].sum()
    return voices.astype(VOICE)


def _error_belief(times: Array) -> Array:
    """A beta belief with the mean and spread of the sources' error rates."""
    totals = times.sum(axis=1)
    rates = times[:, WRONG] / totals
    mean = (times[:, WRONG].sum() + 1) / (totals.sum() + 2)
    spread = rates.var() - (rates * (1 - rates) / np.maximum(totals - 1, 1)).mean()
    strength = np.clip(mean * (1 - mean) / max(spread, 1e-9) - 1, 2, 2 + len(times))
    return np.array([mean, 1 - mean]) * strength


def pool_conduct(counts: Array, trust: float) -> tuple[Array, Array]:
    """Kinds and their weights. The stranger, who comes last, weighs as much as one source."""
    labels = group_alike(counts[:, :ANY_STAGE])
    kinds = np.zeros((labels.max() + 2, *TABLE))
    np.add.at(kinds, labels, counts)
    for part in (kinds[..., WHICH_OFFER], kinds[..., WHICH_REPLY]):
        part *= trust / np.maximum(part.sum(axis=-1, keepdims=True), trust)
    weights = np.append(np.bincount(labels), 1)
    return kinds, weights / weights.sum()


def group_alike(counts: Array) -> Array:
    """Label each source. In turn, each joins the group that predicts it best, or founds one.

    This climbs the posterior of a Dirichlet process mixture, so the data set the number of groups.
    """
    labels, sizes = np.full(len(counts), -1), np.zeros(MOST_KINDS)
    base = np.broadcast_to(IGNORANCE + 1e-9, counts.shape[1:])
    pooled = np.tile(base, (MOST_KINDS, 1, 1, 1))
    for _ in range(SWEEPS):
        for source, own in enumerate(counts):
            if (label := labels[source]) >= 0:
                pooled[label], sizes[label] = (
                    np.maximum(pooled[label] - own, base),
                    sizes[label] - 1,
                )
            choices = np.union1d(np.flatnonzero(sizes), sizes.argmin())
            used = own.any(axis=-1)
            rows = pooled[choices][:, used]
            fits = sum(
                _log_evidence(rows[..., part], own[used, part])
                for part in (WHICH_OFFER, WHICH_REPLY)
            )
            label = labels[source] = choices[(fits + np.log(sizes[choices].clip(1))).argmax()]
            pooled[label] += own
            sizes[label] += 1
    return np.unique(labels, return_inverse=True)[1]


def _log_evidence(pooled: Array, own: Array) -> Array:
    """The Dirichlet-multinomial likelihood of a source's counts, under each group's."""
    totals = pooled.sum(axis=-1)
    cells = (gammaln(pooled + own) - gammaln(pooled)).sum(axis=-1)
    evidence: Array = (cells + gammaln(totals) - gammaln(totals + own.sum(axis=-1))).sum(axis=-1)
    return evidence
