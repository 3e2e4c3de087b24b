"""From runs to the leaderboard's rows: means, intervals, normalised scores, paired differences."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from dialogym import checks
from dialogym.arrays import Array
from dialogym.benchmarks.metrics import OVERALL, metrics_named
from dialogym.benchmarks.run.results import Run, RunConfig

LEAST_SPAN = 0.03  # References closer than this would only magnify noise.
Row = dict[str, Any]
Results = dict[str, list[Run]]  # One track's, by method.


class Estimate(NamedTuple):
    """A mean with its 95% t-interval, which one value cannot give."""

    mean: float
    low: float | None
    high: float | None

    def text(self, sign: str = "") -> str:
        interval = "" if self.low is None else f" [{self.low:{sign}.3f}, {self.high:{sign}.3f}]"
        return f"{self.mean:{sign}.3f}{interval}"

    @property
    def clear(self) -> bool:
        """Its interval excludes 0."""
        return self.low is not None and self.high is not None and (self.low > 0 or self.high < 0)


def estimate(values: Sequence[float] | Array) -> Estimate:
    mean, count = float(np.mean(values)), len(values)
    if count < 2:
        return Estimate(mean, None, None)
    margin = float(stdtrit(count - 1, 0.975) * np.std(values, ddof=1)) / math.sqrt(count)
    return Estimate(mean, mean - margin, mean + margin)


def ratio(totals: Array, weights: Array) -> Estimate:
    """sum(totals) / sum(weights), with a t-interval over the entries by the delta method."""
    mean = totals.sum() / weights.sum()
    return estimate(mean + (totals - mean * weights) / weights.mean())


def replayed(config: RunConfig) -> bool:
    """Every seed meets the same recorded orders, so intervals must be over customers instead."""
    return config.track.get("budgets", {}) is None


def totals(runs: Sequence[Run], measure: str) -> Array:
    """On a replayed track, each customer's sum over their visits."""
    means = np.mean([run.users[measure] for run in runs], axis=0)
    return np.asarray(means * runs[0].users["dialogues"])


def measured(runs: Sequence[Run], measure: str = "score") -> Estimate:
    if replayed(runs[0].config):
        return ratio(totals(runs, measure), np.array(runs[0].users["dialogues"]))
    return estimate([run.mean(measure) for run in runs])


def by_track(runs: Iterable[Run]) -> dict[str, Results]:
    """Runs by track label and method label, in the order of their replicates."""
    tracks: dict[str, Results] = {}
    for run in runs:
        results = tracks.setdefault(run.config.track_label, {})
        results.setdefault(run.config.method_label, []).append(run)
    for results in tracks.values():
        for own in results.values():
            own.sort(key=lambda run: run.replicate)
    return tracks


def method_label(name: str | None, configs: Iterable[RunConfig]) -> str | None:
    """The label that `--against name` means: a method that only ran with `forget` has another."""
    configs = list(configs)
    labels = {s.method: s.method_label for s in configs}
    labels |= {s.method_label: s.method_label for s in configs}
    return None if name is None else labels[checks.choice("against", name, sorted(labels))]


def paired(one: Sequence[Run], other: Sequence[Run], measure: str = "score") -> Estimate | None:
    """`one` minus `other`, over the replicates that both have; None if either failed."""
    if any(run.error for run in [*one, *other]):
        return None
    theirs = {run.replicate: run for run in other}
    one = [run for run in one if run.replicate in theirs]
    other = [theirs[run.replicate] for run in one]
    if not one:
        return None
    if replayed(one[0].config):
        gaps = totals(one, measure) - totals(other, measure)
        return ratio(gaps, np.array(one[0].users["dialogues"]))
    return estimate([a.mean(measure) - b.mean(measure) for a, b in zip(one, other, strict=True)])


def reference(results: Results, role: str) -> list[Run]:
    """The runs of the best method in this role, or none."""
    candidates = [
        runs
        for runs in results.values()
        if runs[0].config.role == role and not any(run.error for run in runs)
    ]
    return max(candidates, key=lambda runs: np.mean([u.mean() for u in runs]), default=[])


def normalized(runs: Sequence[Run], results: Results) -> float | None:
    """0 at the generic reference and 1 at the informed one, on this method's own replicates."""
    generic, informed = reference(results, "generic"), reference(results, "informed")
    replicates = {run.replicate for run in runs}
    span = paired([run for run in informed if run.replicate in replicates], generic)
    gain = paired(runs, generic)
    if span is None or gain is None or span.mean < LEAST_SPAN:
        return None
    return gain.mean / span.mean


def rows(runs: Iterable[Run], against: str | None = None) -> list[Row]:
    """A row for each track and method, best first. `against` adds paired differences from it."""
    table: list[Row] = []
    for results in by_track(runs).values():
        own = [_row(runs, results, against) for runs in results.values()]
        table += sorted(own, key=lambda row: (-row.get("score", -math.inf), row["method"]))
    return table


def _row(runs: list[Run], results: Results, against: str | None) -> Row:
    config = runs[0].config
    row: Row = {"track": config.track["name"], "method": config.method, "seeds": len(runs)}
    if errors := [run.error for run in runs if run.error]:
        row["error"] = errors[0]
    else:
        row["score"], row["low"], row["high"] = measured(runs)
        row["normalized"] = normalized(runs, results)
        shown = [one.name for one in metrics_named(runs[0].metrics) if one.in_rows]
        for measure in dict.fromkeys([*OVERALL[1:], *shown[1:]]):
            has = measure in runs[0].users
            row[measure] = float(np.mean([run.mean(measure) for run in runs])) if has else None
        if against in results and (gap := paired(runs, results[against])):
            row["against"] = against
            row["difference"], row["difference_low"], row["difference_high"] = gap
    marks = {"forget": config.forget, "targets": config.targets, "note": config.note}
    marks["interval"] = "customers" * replayed(config)
    return row | {"synthetic": config.synthetic} | {key: on for key, on in marks.items() if on}
