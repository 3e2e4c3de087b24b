"""One track's results, as the report's tables and plots ask for them."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from dialogym.arrays import Array
from dialogym.benchmarks import scoring
from dialogym.benchmarks.metrics import Metric, metrics_named
from dialogym.benchmarks.report.document import Cell, Series
from dialogym.benchmarks.run.results import Run
from dialogym.benchmarks.scoring import Estimate, Results
from dialogym.envs.game import Game
from dialogym.envs.games import GAMES

Stages = dict[str, range]  # By name, runs of dialogue numbers.


class Standings:
    """A track's methods by label.

    Attributes:
        ranked: Those that finished, best first.
        errors: Those that failed, with the first cause.
        forgetting: For a method in `ranked`, its run with a fresh agent in every dialogue.
        finished: Both of these.
        replayed: It is a shop's history.
    """

    def __init__(self, results: Results) -> None:
        self.results = results
        self.config = next(iter(results.values()))[0].config
        self.label: str = self.config.track_label
        self.game: str = self.config.track["game"]
        self.definition = GAMES.get(self.game) or Game(self.game, "unknown")
        names = (name for runs in results.values() for run in runs for name in run.metrics)
        metrics = metrics_named([*self.definition.metrics, *names])
        had = [set(run.metrics) for runs in results.values() for run in runs if not run.error]
        self.metrics = {one.name: one for one in metrics if all(one.name in own for own in had)}
        self.headings = {name: _heading(one, self.definition) for name, one in self.metrics.items()}
        self.overall = [name for name, one in self.metrics.items() if one.in_rows]
        self.replayed = scoring.replayed(self.config)
        failures = ((name, run.error) for name, own in results.items() for run in own[::-1])
        self.errors = {name: error for name, error in failures if error}
        finished = {name: own[0].config for name, own in results.items() if name not in self.errors}
        self.forgetting = {
            config.method: name
            for name, config in finished.items()
            if config.forget and config.method in finished
        }
        listed = [name for name in finished if name not in self.forgetting.values()]
        self.ranked = sorted(listed, key=lambda name: (-self.mean(name), name))
        self.finished = [*self.ranked, *self.forgetting.values()]
        self.generic, self.informed = self._best("generic"), self._best("informed")
        self.leader = next((name for name in self.ranked if self.role(name) != "informed"), None)

    @property
    def dialogues(self) -> int:
        """The most that any target had, test dialogues included."""
        return len(self.results[self.ranked[0]][0].curves["users"])

    @property
    def learning(self) -> int:
        budgets = self.config.track["budgets"]
        return int(budgets["learning"]) if budgets else self.dialogues

    def role(self, name: str) -> str:
        return self.results[name][0].config.role

    def named(self, name: str) -> Cell:
        role = self.role(name)
        return Cell(name, "reference", hint=f"{role} reference") if role else Cell(name, "name")

    def keys(self, name: str) -> dict[str, Any]:
        """How a line of a CSV file says whose figures it holds."""
        return {"track": self.label, "synthetic": self.config.synthetic, "method": name}

    def mean(self, name: str, measure: str = "score") -> float:
        return float(np.mean([run.mean(measure) for run in self.results[name]]))

    def normalized(self, name: str) -> float | None:
        return scoring.normalized(self.results[name], self.results)

    def estimate(self, name: str, measure: str = "score") -> Estimate:
        return scoring.measured(self.results[name], measure)

    def gap(self, name: str, other: str | None) -> Estimate | None:
        """The paired difference of scores."""
        if other is None or other == name:
            return None
        return scoring.paired(self.results[name], self.results[other])

    def series(self, name: str, measure: str, stages: Stages) -> Series:
        """Means over runs of dialogues, with standard errors over the seeds."""
        means = np.array([_staged(run, measure, stages) for run in self.results[name]])
        margins = np.zeros(len(stages))
        if (count := len(means)) > 1 and not self.replayed:
            margins = means.std(axis=0, ddof=1) / math.sqrt(count)
        return Series(name, self.role(name), means.mean(axis=0).tolist(), margins.tolist())

    def _best(self, role: str) -> str | None:
        return next((name for name in self.ranked if self.role(name) == role), None)


def _heading(metric: Metric, game: Game) -> str:
    return game.headings.get(metric.name) or metric.heading or metric.name


def stages_between(edges: Sequence[int]) -> Stages:
    """The dialogues between each edge and the next, named as people count them."""
    spans = [range(start, stop) for start, stop in pairwise(edges)]
    return {f"{s.start + 1}" + f"–{s.stop}" * (len(s) > 1): s for s in spans if s}


def _staged(run: Run, measure: str, stages: Stages) -> Array:
    users = np.array(run.curves["users"])
    starts, stops = np.array([(stage.start, stage.stop) for stage in stages.values()]).T
    sums, counts = (np.r_[0, part.cumsum()] for part in (users * run.curves[measure], users))
    return np.asarray((sums[stops] - sums[starts]) / (counts[stops] - counts[starts]))
