"""Learning the prior: play with the sources at random, and cluster those that are similar."""

import numpy as np

from dialogym.agents.protocol import Step, Turn
from dialogym.arrays import Array
from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.observation import Block, NegotiationLayout
from dialogym.transfer.bayes.negotiation.belief import NO_SOURCES, UserPrior, first_beliefs
from dialogym.transfer.bayes.negotiation.exchanges import EXCHANGE, before_turn, endings
from dialogym.transfer.bayes.negotiation.patience import common_patience
from dialogym.transfer.bayes.negotiation.pooling import pool_recognition, pool_reply_models
from dialogym.transfer.bayes.negotiation.update import update
from dialogym.transfer.sources import Sources, share_out

PASSES = 3
MAX_SOURCES = 2000
_ODDS = {Action.ACCEPT: 0.35, Action.REPEAT: 0.1, Action.NEXT_BEST: 0.43, Action.INSIST: 0.12}


def learn_prior(sources: Sources, seed: int, layout: NegotiationLayout, trust: float) -> UserPrior:
    """`trust` is the prior's greatest strength, in replies, for each kind and system act."""
    count = min(len(sources), MAX_SOURCES)
    if not sources.remaining[:count].any():
        return NO_SOURCES
    exchanges = probe(sources, count, layout, np.random.default_rng(seed))
    prior = NO_SOURCES._replace(recognition=pool_recognition(exchanges, count))
    labels = None
    # The true offers are hidden, so each pass infers them under the previous pass's prior.
    for _ in range(PASSES):
        beliefs = first_beliefs(prior, count, layout.slots)
        update(beliefs, prior, exchanges)
        kinds, weights, labels = pool_reply_models(beliefs.counts, trust, labels)
        prior = UserPrior(kinds, weights, prior.recognition, common_patience(beliefs.patience))
    return prior


class Prober:
    """A batched agent that acts at random, never ends a dialogue, and records every exchange."""

    def __init__(self, lanes: int, layout: NegotiationLayout, rng: np.random.Generator) -> None:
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


def probe(
    sources: Sources, count: int, layout: NegotiationLayout, rng: np.random.Generator
) -> Array:
    """Spend the first sources' budgets, and return the exchanges, source by source and in order."""
    users, dialogues = share_out(np.arange(count), sources.remaining[:count], MAX_SOURCES // count)
    prober = Prober(len(users), layout, rng)
    sources.play(prober, dialogues, users)
    exchanges = np.concatenate(prober.exchanges, dtype=EXCHANGE)
    exchanges = exchanges[np.argsort(exchanges["user"], kind="stable")]
    exchanges["user"] = users[exchanges["user"]]
    return exchanges
