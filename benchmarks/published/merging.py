"""One's own runs beside the published ones."""

import math
from collections.abc import Iterable
from dataclasses import replace

from dialogym.benchmarks.published.archive import runs_for
from dialogym.benchmarks.run.results import Run
from dialogym.benchmarks.run.scoring import PUBLISHED

TOLERANCE = 1e-5  # Published figures of single users are rounded.
_Row = tuple[str, str]  # a track's key and a method's label


def beside(runs: Iterable[Run]) -> list[Run]:
    """These runs, and the published ones of their tracks that they do not repeat.

    A method whose figures differ from the published ones anywhere is not blended with them: those
    then stand as "NAME (published)".
    """
    runs = list(runs)
    published = runs_for(run.config for run in runs)
    agreement = _agreement(runs, published)
    differing = {run.config.method for run in runs if agreement.get(_row(run)) is False}
    own = {(*_row(run), run.replicate) for run in runs}
    for run in published:
        config = run.config
        if config.role:  # A scale has one reference of each name.
            if not agreement.get(_row(run), True):
                continue
        elif config.method in differing:
            run = replace(run, config=replace(config, method=f"{config.method} ({PUBLISHED})"))
        if (*_row(run), run.replicate) not in own:
            runs.append(run)
    return runs


def reproduced(runs: Iterable[Run]) -> tuple[int, int]:
    """How many published rows these runs agree with on every seed, of how many that they repeat."""
    runs = list(runs)
    agreement = _agreement(runs, runs_for(run.config for run in runs))
    return sum(agreement.values()), len(agreement)


def agree(one: Run, other: Run) -> bool:
    """They have the same means."""
    if one.error or other.error:
        return False
    names = set(one.metrics) & set(other.metrics)
    return all(math.isclose(one.mean(n), other.mean(n), abs_tol=TOLERANCE) for n in names)


def _agreement(runs: list[Run], published: list[Run]) -> dict[_Row, bool]:
    theirs = {(*_row(run), run.replicate): run for run in published}
    found: dict[_Row, bool] = {}
    for run in runs:
        if other := theirs.get((*_row(run), run.replicate)):
            found[_row(run)] = found.get(_row(run), True) and agree(run, other)
    return found


def _row(run: Run) -> _Row:
    return run.config.track_key, run.config.method_label
