"""One track's results, as the report's tables and plots ask for them."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from dialogym.arrays import Array
from dialogym.benchmarks.estimates import Estimate, Quotient
from dialogym.benchmarks.methods import METHODS, SCALE
from dialogym.benchmarks.metrics import Metric, metrics_named
from dialogym.benchmarks.report.document import Cell, Series
from dialogym.benchmarks.run import scoring
from dialogym.benchmarks.run.results import Run
from dialogym.benchmarks.run.scoring import Results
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
        entered: Those that ran, but for the references and the forgetting runs.
        styles: The report's own number for the look of each method.
        replayed: It is a shop's history.
    """

    def __init__(self, results: Results, label: str = "") -> None:
        self.results, self.config = results, scoring.config_of(results)
        self.label: str = label or self.config.track_label
        self.styles: dict[str, int] = {}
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
        self.ranked = [n for n in scoring.in_order(results) if n not in self.forgetting.values()]
        self.entered = [name for name in [*self.ranked, *self.errors] if not self.role(name)]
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

    def summary(self, name: str) -> str:
        """What the method does, in a line. Results of the first release do not hold one."""
        config = self.results[name][0].config
        entry = METHODS.get(config.method.partition(",")[0])
        return (config.summary or (entry.summary if entry else "")).rstrip(".")

    def keys(self, name: str) -> dict[str, Any]:
        """How a line of a CSV file says whose figures it holds."""
        return {"track": self.label, "synthetic": self.config.synthetic, "method": name}

    def mean(self, name: str, measure: str = "score") -> float:
        return float(np.mean([run.mean(measure) for run in self.results[name]]))

    def normalized(self, name: str) -> float | None:
        return scoring.normalized(self.results[name], self.results)

    def scaled(self, name: str, minus: str | None = None) -> Quotient | None:
        return scoring.scaled(self.results[name], self.results, self.results.get(minus or "", ()))

    def halfway(self, name: str) -> int | None:
        return scoring.halfway(self.results[name], self.results)

    def halfway_cell(self, name: str) -> Cell:
        if self.role(name) or self.normalized(name) is None:
            return Cell("")
        return Cell("never" if (count := self.halfway(name)) is None else str(count))

    def seeds(self, name: str) -> list[int]:
        return [run.replicate for run in self.results[name]]

    def scale_seeds(self, name: str) -> int:
        """On how many seeds it can be set beside the references."""
        ends = (scoring.reference(self.results, role) for role in SCALE)
        return len(scoring.shared(self.results[name], *ends)[0])

    def estimate(self, name: str, measure: str = "score") -> Estimate:
        return scoring.measured(self.results[name], measure)

    def gap(self, name: str, other: str | None) -> Estimate | None:
        """The paired difference of scores."""
        if other is None or other == name:
            return None
        return scoring.paired(self.results[name], self.results[other])

    def series(self, name: str, measure: str, stages: Stages) -> Series:
        """Means over runs of dialogues, with standard errors over the seeds."""
        return self._series(name, [_staged(run, measure, stages) for run in self.results[name]])

    def regret(self, name: str, stages: Stages) -> Series | None:
        """All that it has earned less than the informed reference, by the end of each stage."""
        pairs = zip(
            *scoring.shared(self.results[name], self.results[self.informed or name]), strict=True
        )
        ends = [stage.stop - 1 for stage in stages.values()]
        sums = [
            np.cumsum(np.subtract(b.curves["score"], a.curves["score"]))[ends] for a, b in pairs
        ]
        return self._series(name, sums) if sums else None

    def _series(self, name: str, by_seed: list[Array]) -> Series:
        means = np.array(by_seed)
        margins = np.zeros(means.shape[1])
        if (count := len(means)) > 1 and not self.replayed:
            margins = means.std(axis=0, ddof=1) / math.sqrt(count)
        return Series(
            name,
            self.role(name),
            means.mean(axis=0).tolist(),
            margins.tolist(),
            self.styles.get(name, 0),
        )

    def _best(self, role: str) -> str | None:
        runs = scoring.reference(self.results, role)
        return runs[0].config.method_label if runs else None


def share_styles(tracks: list[Standings]) -> None:
    """Give each method one look on all tracks. Neighbours in rank get different colours."""
    roles = {name: track.role(name) for track in tracks for name in track.ranked}
    styles = {
        name: [*roles.values()][:place].count(roles[name]) for place, name in enumerate(roles)
    }
    for track in tracks:
        track.styles = styles


def edited(runs: Iterable[Run]) -> bool:
    """They come from more than one version of their method's code."""
    codes = {run.config.method_code or run.config.code for run in runs}
    return len(codes - {scoring.PUBLISHED}) > 1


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
