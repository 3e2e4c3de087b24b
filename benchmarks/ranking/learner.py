"""Fitting PETAL's Q-function to the training part of a corpus."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dialogym import checks
from dialogym.agents.petal import logged
from dialogym.agents.petal.logged import Loss
from dialogym.agents.petal.qfunction import RUNAWAY, Diverged, Rates, Script, Weights
from dialogym.arrays import Array
from dialogym.benchmarks.ranking.split import Training

NEGATIVES = 10
MAX_PASSES = 1000

# Takes a script, some of its turns and their negatives. Returns the value of each candidate reply.
Scorer = Callable[[Script, Array, Array], Array]


@dataclass(frozen=True)
class RankingSettings:
    """The settings that may follow a method's name, as in `petal,rate=0.01`.

    Attributes:
        rate: The learning rate with the sources. Each rate decays linearly to 0 over its passes.
        personal_rate: The learning rate of w_p. At 0 there is no personal part.
        preference_rate: The learning rate of p_u. At 0, p_u is counted instead.
        pull: How far a model moves back to its prior after each pass over a target.
        dropout: The share of words left out of each pass over all sources.
        ranking: The weight of the ranking loss, which is added to the paper's loss.
        sharpness: The factor of Q in the ranking loss's softmax.
    """

    rate: float = 0.4
    passes: int = 10
    target_rate: float = 0.03
    target_passes: int = 5
    personal_rate: float = 0.0
    preference_rate: float = 0.0
    pull: float = 0.0
    dropout: float = 0.0
    discount: float = 0.9
    ranking: float = 0.0
    sharpness: float = 5.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name.endswith("passes"):
                checks.integer(name, value, 0, MAX_PASSES)
            elif name in ("pull", "discount"):
                checks.probability(name, value)
            else:
                checks.number(name, value, 0, 0.9 if name == "dropout" else 1e6)


class Learner:
    """PETAL's Q-function on one training part."""

    def __init__(self, training: Training, settings: RankingSettings) -> None:
        if not training.has_users:
            settings = replace(settings, personal_rate=0, preference_rate=0)
        self.training, self.settings = training, settings
        self.start = Weights.untrained(training.vectors, settings.personal_rate > 0)
        ceiling = _highest_return(training, settings.discount)
        self._loss = Loss(
            *map(float, (settings.discount, settings.ranking, settings.sharpness, ceiling))
        )
        self._by_gradient = settings.preference_rate > 0
        self._preferences = training.preferences * np.float32(not self._by_gradient)

    def from_all(self) -> Weights:
        """The model of all sources. Methods with the same source settings share it."""
        settings, training = self.settings, self.training
        key = replace(settings, target_rate=0, target_passes=0, pull=0)
        if key not in training.fitted:
            training.fitted[key] = self._fit(
                self.start, training.sources, settings.rate, settings.passes, settings.dropout
            )
        return training.fitted[key]

    def from_one(self, source: int) -> Weights:
        return self._fit(self.start, [source], self.settings.rate, self.settings.passes)

    def adapted(self, prior: Weights, target: int) -> Weights:
        rate, passes = self.settings.target_rate, self.settings.target_passes
        return self._fit(prior, [target], rate, passes, pull=self.settings.pull)

    def scorer(self, weights: Weights, user: int) -> Scorer:
        """A scorer that uses the preferences of `user`."""

        def values(script: Script, turns: Array, negatives: Array) -> Array:
            turns = turns.copy()
            turns["taste"] = user
            found = logged.reply_values(weights, self._preferences, script, turns, negatives)
            if not (np.abs(found) < RUNAWAY).all():
                rate = max(self.settings.rate, self.settings.target_rate)
                raise Diverged(rate, self.settings.preference_rate)
            return found

        return values

    def _fit(
        self,
        prior: Weights,
        users: Sequence[int],
        rate: float,
        passes: int,
        dropout: float = 0,
        pull: float = 0,
    ) -> Weights:
        training, settings, weights = self.training, self.settings, prior.copy()
        if not users:
            return weights
        rng = np.random.default_rng([training.seed, users[0], len(users)])
        turns = np.concatenate([training.turns[user] for user in users], dtype=logged.TURN)
        tastes = training.counted
        if self._by_gradient:  # A user then has one row of preferences, which starts empty.
            tastes = self._preferences
            turns["taste"] = np.repeat(users, [len(training.turns[user]) for user in users])
        full = np.array([rate, rate, settings.personal_rate, settings.preference_rate])
        for done in range(passes):
            rates = Rates(*(full * (1 - done / passes)).tolist())
            negatives = rng.choice(training.replies, (len(turns), NEGATIVES))
            order = turns[rng.permutation(len(turns))]
            script = _with_dropout(training.script, dropout, rng) if dropout else training.script
            if not logged.train_on_turns(
                weights, tastes, script, order, negatives, self._loss, rates
            ):
                raise Diverged(rate, settings.preference_rate)
            if pull:
                weights.pull(prior, pull)
        return weights


def _highest_return(training: Training, discount: float) -> float:
    highest, ahead = -np.inf, 0.0
    for turns in training.turns:
        for reward, last in turns[["reward", "last"]][::-1].tolist():
            ahead = reward + discount * ahead * (not last)
            highest = max(highest, ahead)
    return highest


def _with_dropout(script: Script, share: float, rng: np.random.Generator) -> Script:
    """The script with a random share of its words left out, and the rest scaled up."""
    lines = script.lines.copy()
    words_end = np.repeat(lines["split"], lines["stop"] - lines["start"])
    kept = (rng.random(len(words_end)) >= share) | (np.arange(len(words_end)) >= words_end)
    before = np.concatenate([[0], np.cumsum(kept)])
    for edge in ("start", "split", "stop"):
        lines[edge] = before[lines[edge]]
    lines["weight"] /= 1 - share
    return Script(lines, script.tokens[kept], script.set_of)
