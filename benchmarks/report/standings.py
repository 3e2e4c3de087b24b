"""One track's results, as the report's tables and plots ask for them."""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from dialogym.arrays import Array
from dialogym.benchmarks.estimates import Estimate
from dialogym.benchmarks.metrics import metrics_named
from dialogym.benchmarks.report.document import Cell
from dialogym.benchmarks.run import scoring
from dialogym.benchmarks.run.results import Run
from dialogym.benchmarks.run.scoring import Comparison, Results
from dialogym.envs.game import Game
from dialogym.envs.games import GAMES

Stages = dict[str, range]  # Ranges of dialogue numbers, by their names.


class Standings:
    """A track's methods, by label.

    Attributes:
        ranked: Those that finished, best first.
        errors: Those that failed, with the first cause.
        forgetting: For a method in `ranked`, its run with a fresh agent in every dialogue.
        finished: Both `ranked` and the forgetting runs.
        entered: Those that ran, except the references and the forgetting runs.
        yours: Those of `entered` that the report is about. See `standings`.
        superseded: The report also has a later version of this track.
    """

    def __init__(self, results: Results, label: str = "") -> None:
        self.results, self.config = results, scoring.config_of(results)
        self.label: str = label or self.config.track_label
        self.game: str = self.config.track["game"]
        self.definition = GAMES.get(self.game) or Game(self.game, "unknown")
        measured = [run.metrics for runs in results.values() for run in runs if not run.error]
        names = [*self.definition.metrics, *(name for metrics in measured for name in metrics)]
        common = metrics_named(n for n in names if all(n in metrics for metrics in measured))
        self.metrics = {metric.name: metric for metric in common}
        self.headings = {
            name: self.definition.headings.get(name) or metric.heading or name
            for name, metric in self.metrics.items()
        }
        self.overall = [metric.name for metric in common if metric.in_rows]
        failures = ((name, run.error) for name, runs in results.items() for run in runs[::-1])
        self.errors = {name: error for name, error in failures if error}
        in_order = scoring.in_order(results)
        self.forgetting = {
            method: name
            for name in in_order
            if (method := results[name][0].config.method) != name
            and method in in_order
            and self.published(method) == self.published(name)
        }
        self.ranked = [name for name in in_order if name not in self.forgetting.values()]
        self.entered = [name for name in [*self.ranked, *self.errors] if not self.role(name)]
        self.finished = [*self.ranked, *self.forgetting.values()]
        self.generic, self.informed = self._best("generic"), self._best("informed")
        self.yours: list[str] = []
        self.superseded = False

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

    def published(self, name: str) -> bool:
        return scoring.is_published(self.results[name])

    def named(self, name: str) -> Cell:
        if role := self.role(name):
            return Cell(name, "reference", hint=f"{role} reference")
        return Cell(name, "yours" if name in self.yours and self.yours != self.entered else "name")

    def keys(self, name: str) -> dict[str, Any]:
        """The columns that say whose figures a line of a CSV file holds."""
        track = {"track": self.label, "synthetic": self.config.synthetic}
        return track | {"method": name, "published": self.published(name)}

    def mean(self, name: str, measure: str = "score") -> float:
        return float(np.mean([run.mean(measure) for run in self.results[name]]))

    def normalized(self, name: str) -> float | None:
        return scoring.normalized(self.results[name], self.results)

    def halfway(self, name: str) -> int | None:
        return scoring.halfway(self.results[name], self.results)

    def halfway_cell(self, name: str) -> Cell:
        if self.role(name) or self.normalized(name) is None:
            return Cell("")
        count = self.halfway(name)
        # A 0 would read as instant adaptation, though such a method may have no memory at all.
        return Cell("starts above" if count == 0 else str(count or "never"))

    def seeds(self, name: str) -> list[int]:
        return [run.replicate for run in self.results[name]]

    def estimate(self, name: str, measure: str = "score") -> Estimate:
        return scoring.measured(self.results[name], measure)

    def compare(self, name: str, other: str, measure: str = "score") -> Comparison | None:
        if other == name:
            return None
        return scoring.compare(self.results[name], self.results[other], measure)

    def by_stage(self, name: str, measure: str, stages: Stages) -> Array:
        """The means in each stage, with a row for each seed."""
        return np.array([_staged(run, measure, stages) for run in self.results[name]])

    def means(self, name: str, measure: str, stages: Stages) -> list[float]:
        return list(map(float, self.by_stage(name, measure, stages).mean(axis=0)))

    def _best(self, role: str) -> str | None:
        runs = scoring.reference(self.results, role)
        return runs[0].config.method_label if runs else None


def standings(runs: Sequence[Run]) -> list[Standings]:
    """Each track's standings. `yours` are the user's methods, or else all that were run here."""
    tracks = [Standings(results, label) for label, results in scoring.by_track(runs).items()]
    earlier = scoring.superseded(runs)
    any_outside = any(not (run.config.built_in or run.config.role) for run in runs)
    for track in tracks:
        track.superseded = track.config.track_key in earlier
        for name in track.entered:
            built_in = track.results[name][0].config.built_in
            if not (track.published(name) or (built_in and any_outside)):
                track.yours.append(name)
    return tracks


def edited(runs: Iterable[Run]) -> bool:
    """Whether the runs come from more than one version of their method's code."""
    codes = {run.config.method_code or run.config.code for run in runs}
    return len(codes - {scoring.PUBLISHED}) > 1


def stages_between(edges: Sequence[int]) -> Stages:
    """The dialogues between each edge and the next, named by their numbers from 1."""
    spans = [range(start, stop) for start, stop in pairwise(edges) if start < stop]
    return {f"{span[0] + 1}–{span.stop}" if span[1:] else str(span.stop): span for span in spans}


def even_stages(dialogues: int, size: int, most: int) -> Stages:
    """Stages of `size` dialogues, or of a multiple of it if there would be more than `most`."""
    size *= max(1, math.ceil(dialogues / size / most))
    return stages_between([*range(0, dialogues, size), dialogues])


def _staged(run: Run, measure: str, stages: Stages) -> Array:
    users = np.array(run.curves["users"])
    starts, stops = np.array([(stage.start, stage.stop) for stage in stages.values()]).T
    sums, counts = (np.r_[0, part.cumsum()] for part in (users * run.curves[measure], users))
    return np.asarray((sums[stops] - sums[starts]) / (counts[stops] - counts[starts]))
