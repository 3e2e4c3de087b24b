"""The methods of reply ranking. Each learns from a `Training` and yields a scorer per target."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.naive_bayes import MultinomialNB

from dialogym import checks
from dialogym.agents.petal.logged import TURN
from dialogym.agents.petal.qfunction import Script
from dialogym.arrays import Array
from dialogym.benchmarks.ranking.learner import NEGATIVES, Learner, RankingSettings, Scorer
from dialogym.benchmarks.ranking.split import Training
from dialogym.benchmarks.run.naming import named_methods

MAX_ARMS = 500
MAX_POSITIONS = 12  # Later turns count as the same.


def from_all(
    training: Training, settings: RankingSettings, shuffled: bool = False
) -> Iterator[Scorer]:
    learner = Learner(training, settings)
    prior = learner.from_all()
    for target in training.targets:
        # Targets are in random order, so the next target is an unrelated user.
        owner = (target + shuffled) % len(training.targets)
        yield learner.scorer(learner.adapted(prior, target), owner)


def from_none(training: Training, settings: RankingSettings) -> Iterator[Scorer]:
    learner = Learner(training, settings)
    for target in training.targets:
        yield learner.scorer(learner.adapted(learner.start, target), target)


def from_one(
    training: Training, settings: RankingSettings, choose: Callable[[Learner], Array]
) -> Iterator[Scorer]:
    learner = Learner(training, settings)
    for target, source in enumerate(choose(learner)):
        yield learner.scorer(learner.adapted(learner.from_one(source), target), target)


def most_similar(learner: Learner) -> Array:
    """For each target, the source whose choices have the highest cosine similarity."""
    training = learner.training
    sources = training.preferences[training.sources]
    sources /= np.linalg.norm(sources, axis=1, keepdims=True) + 1e-9
    normalised = csr_array(sources)
    nearest = [(normalised @ training.preferences[target]).argmax() for target in training.targets]
    return np.array(training.sources)[nearest]


def least_surprised(learner: Learner) -> Array:
    """For each target, the source whose model has the least squared TD error on its dialogues."""
    training = learner.training
    arms = sorted(training.sources, key=lambda user: -len(training.turns[user]))[:MAX_ARMS]
    each = [training.turns[target] for target in training.targets]
    turns = np.concatenate(each, dtype=TURN)
    owners = np.repeat(training.targets, [len(part) for part in each])
    negatives = np.random.default_rng(training.seed).choice(
        training.replies, (len(turns), NEGATIVES)
    )
    errors = []
    for source in arms:
        values = learner.scorer(learner.from_one(source), source)(training.script, turns, negatives)
        ahead = np.roll(values.max(axis=1), -1) * ~turns["last"]
        error = turns["reward"] + learner.settings.discount * ahead - values[:, 0]
        errors.append(np.bincount(owners, error**2))
    chosen: Array = np.array(arms)[np.argmin(errors, axis=0)]
    return chosen


def turn_position(training: Training, settings: RankingSettings) -> Iterator[Scorer]:
    """Prefers replies whose words are typical of the turn's position. It ignores the history."""

    def bags(script: Script, replies: Array) -> csr_array:
        words = [script.tokens[line["start"] : line["split"]] for line in script.lines[replies]]
        starts = np.cumsum([0, *map(len, words)])
        shape = len(words), len(training.vocabulary)
        return csr_array((np.ones(starts[-1]), np.concatenate(words), starts), shape)

    def position(turns: Array) -> Array:
        found: Array = np.minimum((turns["reply"] - turns["first"]) // 2, MAX_POSITIONS - 1)
        return found

    seen = np.concatenate(training.turns, dtype=TURN)
    model = MultinomialNB(alpha=0.3).fit(bags(training.script, seen["reply"]), position(seen))

    def values(script: Script, turns: Array, negatives: Array) -> Array:
        replies = np.column_stack([turns["reply"], negatives])
        lines, rows = np.unique(replies, return_inverse=True)
        column = np.minimum(position(turns), model.classes_[-1])[:, None]
        chances: Array = model.predict_log_proba(bags(script, lines))[rows, column]
        return chances

    yield from (values for _ in training.targets)


class Ranker(NamedTuple):
    scorers: Callable[[Training, RankingSettings], Iterator[Scorer]]
    settings: RankingSettings
    least_targets: int = 0  # that have training dialogues
    least_sources: int = 0

    def applies(self, training: Training) -> bool:
        targets = len(training.targets) * training.has_users
        return targets >= self.least_targets and len(training.sources) >= self.least_sources


_sim = partial(from_one, choose=most_similar)
_ALONE = RankingSettings(rate=0.01, target_rate=0.1, target_passes=10)
_PETAL = RankingSettings(personal_rate=0.003)
_RANKED = replace(_PETAL, rate=0.05, target_rate=0.1, ranking=0.2)
METHODS = {
    "petal": Ranker(from_all, _PETAL),
    "petal-sgd": Ranker(from_all, replace(_PETAL, preference_rate=0.1), 1),
    "petal-ranked": Ranker(from_all, _RANKED),
    "none-tl": Ranker(from_none, replace(_ALONE, target_passes=5), 1),
    "sim": Ranker(_sim, _ALONE, 1, 1),
    "bandit": Ranker(partial(from_one, choose=least_surprised), _ALONE, 1, 1),
    "prior-sim": Ranker(_sim, replace(_ALONE, pull=0.1), 1, 1),
    "prior-all": Ranker(from_all, RankingSettings(pull=0.1), 1, 1),
    "all": Ranker(from_all, RankingSettings()),
    "turn-position": Ranker(turn_position, RankingSettings()),
    "shuffled-users": Ranker(partial(from_all, shuffled=True), _RANKED, 2),
}
CONTROLS = ("turn-position", "shuffled-users")


def parse_methods(texts: Iterable[str]) -> dict[str, Ranker]:
    """The methods, by label, that texts such as "petal,rate=0.01" or "petal,all" name."""
    methods = {}
    for named in (named for text in texts for named in named_methods(text)):
        method = METHODS[checks.choice("method", named.name, METHODS)]
        checks.known_keys("a ranking method", named.settings, list(vars(method.settings)))
        methods[named.label()] = method._replace(
            settings=replace(method.settings, **named.settings)
        )
    return methods
