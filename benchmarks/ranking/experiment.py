"""PETAL's offline experiment: how well does each method rank the true reply among random ones?"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from dialogym import checks
from dialogym.arrays import Array
from dialogym.benchmarks.estimates import estimate
from dialogym.benchmarks.ranking.corpora import Dialogue
from dialogym.benchmarks.ranking.learner import NEGATIVES
from dialogym.benchmarks.ranking.methods import CONTROLS, METHODS, Ranker, parse_methods
from dialogym.benchmarks.ranking.split import Training, divide
from dialogym.errors import DialogymError

NOT_APPLICABLE = "not applicable: it needs more users with two dialogues or more"
Slots = Mapping[str, Sequence[str]]


class Trial:
    """One seed's division of a corpus, and the negatives of each test turn."""

    def __init__(
        self, corpus: Sequence[Dialogue], seed: int, replicate: int, menu: Slots | None = None
    ) -> None:
        rng = np.random.default_rng([seed, replicate])
        self.split = split = divide(corpus, rng)
        self.training = Training(split.sources, split.targets, menu, int(rng.integers(1 << 31)))
        tests = [dialogue for dialogues in split.tests for dialogue in dialogues]
        tested = sum(len(dialogue.rewards) for dialogue in tests)
        # Negatives are test replies too, or a model could recognise them from training.
        self._pool = tests if tested > NEGATIVES else tests + self.training.dialogues
        self.script, turns = self.training.encode(self._pool)
        self.turns = turns[:tested]
        others = rng.integers(len(turns) - 1, size=(tested, NEGATIVES))
        self.negatives = turns["reply"][others + (others >= np.arange(tested)[:, None])]
        self._dialogue_of = self.turns["taste"]
        self._target_of = np.repeat(np.arange(len(split.tests)), list(map(len, split.tests)))

    def values(self, name: str, method: Ranker) -> Array:
        """For each test turn, the method's value of the true reply and then of each negative."""
        owners, found = self._target_of[self._dialogue_of], []
        edges = np.searchsorted(owners, np.arange(len(self.split.tests) + 1))
        try:
            for target, scorer in enumerate(method.scorers(self.training, method.settings)):
                rows = slice(edges[target], edges[target + 1])
                found.append(scorer(self.script, self.turns[rows], self.negatives[rows]))
        except DialogymError as error:
            raise DialogymError(f"{name}: {error}") from error
        return np.concatenate(found)

    def auc(self, values: Array) -> float:
        """The share of negatives below the true reply (ties count half), by dialogue, then user."""
        by_turn = (1 + np.sign(values[:, :1] - values[:, 1:])).mean(axis=1) / 2
        return float(_means(self._target_of, _means(self._dialogue_of, by_turn)).mean())

    @property
    def texts(self) -> list[str]:
        """The text of each line of `script`."""
        return [text for dialogue in self._pool for text in dialogue.texts]


def _means(groups: Array, values: Array) -> Array:
    means: Array = np.bincount(groups, values) / np.bincount(groups)
    return means


def rank(
    corpus: Sequence[Dialogue],
    methods: Iterable[str] = (),
    seeds: int = 5,
    seed: int = 0,
    menu: Slots | None = None,
    against: str | None = None,
    jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> list[dict[str, Any]]:
    """Measure how well each method ranks the true reply above random replies.

    Args:
        corpus: Dialogues from `read_corpus`.
        methods: Names, with any settings, as in "petal,rate=0.01". By default, all methods. Both
            controls always run.
        seeds: The number of replicates.
        seed: The root of all randomness.
        menu: The choice sets of the personal part. By default they come from the corpus.
        against: Also give each method's paired difference from this method.
        jobs: The number of threads. By default, one for each core.
        progress: Called with (done, total).

    Returns:
        A row for each `method`, with its `auc` in a 95% interval over seeds from `low` to `high`.
    """
    seeds, seed = checks.integer("seeds", seeds, 1), checks.integer("seed", seed, 0)
    chosen = parse_methods([*(list(methods) or METHODS), *CONTROLS])
    if against is not None:
        checks.choice("against", against, chosen)
    done = count(1)

    def run(replicate: int) -> dict[str, float]:
        trial, scores = Trial(corpus, seed, replicate, menu), {}
        for name, method in chosen.items():
            if method.applies(trial.training):
                scores[name] = trial.auc(trial.values(name, method))
            if progress:
                progress(next(done), seeds * len(chosen))
        return scores

    if progress:
        progress(0, seeds * len(chosen))
    # Threads will do, since the kernels release the GIL.
    with threadpool_limits(1):
        runs = Parallel(jobs or -1, prefer="threads")(map(delayed(run), range(seeds)))
    scores = {name: np.array([run[name] for run in runs]) for name in runs[0]}
    return [_row(name, scores, seeds, against) for name in chosen]


def _row(name: str, scores: dict[str, Array], seeds: int, against: str | None) -> dict[str, Any]:
    row: dict[str, Any] = {"method": name, "seeds": seeds, "auc": None, "low": None, "high": None}
    if name not in scores:
        return row | {"note": NOT_APPLICABLE}
    row["auc"], row["low"], row["high"] = estimate(scores[name])
    if against in scores:
        gap = estimate(scores[name] - scores[against])
        row["against"] = against
        row["difference"], row["difference_low"], row["difference_high"] = gap
    return row


@dataclass(frozen=True)
class Case:
    """One test turn. The true reply is the first candidate, and `values` are by method."""

    history: list[str]  # The user's and the agent's texts alternate. The first may be empty.
    candidates: list[str]
    values: dict[str, list[float]]


def case(
    corpus: Sequence[Dialogue],
    turn: int,
    methods: Iterable[str] = (),
    seed: int = 0,
    menu: Slots | None = None,
) -> Case:
    """Show one test turn of the first replicate, like the paper's Table 2.

    Args:
        corpus: Dialogues from `read_corpus`.
        turn: The number of the test turn, from 1.
        methods: As for `rank`. By default, `all`, `petal` and `petal-ranked`.
        seed: The root of all randomness.
        menu: As for `rank`.

    Returns:
        The `history`, the `candidates` with the true reply first, and each method's `values`.
    """
    chosen = parse_methods(list(methods) or ["all", "petal", "petal-ranked"])
    trial = Trial(corpus, checks.integer("seed", seed, 0), 0, menu)
    row = checks.integer("the turn to show", turn, 1, len(trial.turns)) - 1
    texts, shown = trial.texts, trial.turns[row]
    with threadpool_limits(1):
        values = {
            name: trial.values(name, method)[row].tolist()
            for name, method in chosen.items()
            if method.applies(trial.training)
        }
    candidates = [texts[line] for line in (shown["reply"], *trial.negatives[row])]
    return Case(texts[shown["first"] : shown["reply"]], candidates, values)
