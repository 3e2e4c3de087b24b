"""From units to the leaderboard's rows: means, intervals, normalised scores, paired differences."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from dialogym import checks
from dialogym.benchmarks.units import Setup, Unit
from dialogym.jit import Array

LEAST_SPAN = 0.03  # References closer than this would only magnify noise.
Row = dict[str, Any]
Results = dict[str, list[Unit]]  # One track's, by method.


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


def replayed(setup: Setup) -> bool:
    """Every seed meets the same recorded orders, so intervals must be over customers instead."""
    return bool(setup.track.get("population", {}).get("type") == "history")


def totals(units: Sequence[Unit], measure: str) -> Array:
    """On a replayed track, each customer's sum over their visits."""
    means = np.mean([unit.users[measure] for unit in units], axis=0)
    return np.asarray(means * units[0].users["dialogues"])


def measured(units: Sequence[Unit], measure: str = "score") -> Estimate:
    if replayed(units[0].setup):
        return ratio(totals(units, measure), np.array(units[0].users["dialogues"]))
    return estimate([unit.mean(measure) for unit in units])


def by_track(units: Iterable[Unit]) -> dict[str, Results]:
    """Units by track label and method label, in the order of their replicates."""
    tracks: dict[str, Results] = {}
    for unit in units:
        results = tracks.setdefault(unit.setup.track_label, {})
        results.setdefault(unit.setup.method_label, []).append(unit)
    for results in tracks.values():
        for own in results.values():
            own.sort(key=lambda unit: unit.replicate)
    return tracks


def method_label(name: str | None, setups: Iterable[Setup]) -> str | None:
    """The label that `--against name` means: a method that only ran with `forget` has another."""
    setups = list(setups)
    labels = {s.method: s.method_label for s in setups}
    labels |= {s.method_label: s.method_label for s in setups}
    return None if name is None else labels[checks.choice("against", name, sorted(labels))]


def paired(one: Sequence[Unit], other: Sequence[Unit], measure: str = "score") -> Estimate | None:
    """`one` minus `other`, over the replicates that both have; None if either failed."""
    if any(unit.error for unit in [*one, *other]):
        return None
    theirs = {unit.replicate: unit for unit in other}
    one = [unit for unit in one if unit.replicate in theirs]
    other = [theirs[unit.replicate] for unit in one]
    if not one:
        return None
    if replayed(one[0].setup):
        gaps = totals(one, measure) - totals(other, measure)
        return ratio(gaps, np.array(one[0].users["dialogues"]))
    return estimate([a.mean(measure) - b.mean(measure) for a, b in zip(one, other, strict=True)])


def reference(results: Results, role: str) -> list[Unit]:
    """The units of the best method in this role, or none."""
    candidates = [
        units
        for units in results.values()
        if units[0].setup.role == role and not any(unit.error for unit in units)
    ]
    return max(candidates, key=lambda units: np.mean([u.mean() for u in units]), default=[])


def normalized(units: Sequence[Unit], results: Results) -> float | None:
    """0 at the generic reference and 1 at the informed one, on this method's own replicates."""
    generic, informed = reference(results, "generic"), reference(results, "informed")
    replicates = {unit.replicate for unit in units}
    span = paired([unit for unit in informed if unit.replicate in replicates], generic)
    gain = paired(units, generic)
    if span is None or gain is None or span.mean < LEAST_SPAN:
        return None
    return gain.mean / span.mean


def rows(units: Iterable[Unit], against: str | None = None) -> list[Row]:
    """A row for each track and method, best first. `against` adds paired differences from it."""
    table: list[Row] = []
    for results in by_track(units).values():
        own = [_row(units, results, against) for units in results.values()]
        table += sorted(own, key=lambda row: (-row.get("score", -math.inf), row["method"]))
    return table


def _row(units: list[Unit], results: Results, against: str | None) -> Row:
    setup = units[0].setup
    row: Row = {"track": setup.track["name"], "method": setup.method, "seeds": len(units)}
    if errors := [unit.error for unit in units if unit.error]:
        row["error"] = errors[0]
    else:
        row["score"], row["low"], row["high"] = measured(units)
        row["normalized"] = normalized(units, results)
        for measure in ("success", "length", "effort"):
            has = measure in units[0].users
            row[measure] = float(np.mean([unit.mean(measure) for unit in units])) if has else None
        if against in results and (gap := paired(units, results[against])):
            row["against"] = against
            row["difference"], row["difference_low"], row["difference_high"] = gap
    marks = {"forget": setup.forget, "targets": setup.targets, "note": setup.note}
    marks["interval"] = "customers" * replayed(setup)
    return row | {"synthetic": setup.synthetic} | {key: on for key, on in marks.items() if on}
