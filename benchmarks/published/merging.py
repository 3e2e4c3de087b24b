"""Runs that were made here, beside the published ones."""

import math
from collections.abc import Iterable
from dataclasses import replace

from dialogym.benchmarks.published.archive import runs_for
from dialogym.benchmarks.run.results import Run
from dialogym.benchmarks.run.scoring import PUBLISHED, TOLERANCE

_RowKey = tuple[str, str]  # a track's key and a method's label


def beside(runs: Iterable[Run]) -> list[Run]:
    """These runs, and the published rows of their tracks that they do not repeat.

    A row is either run here or published, and never takes seeds from both. If a method here has a
    published method's name but is the user's, or has other figures, then the published one is
    called "NAME (published)" on every track.
    """
    runs = list(runs)
    published = runs_for(run.config for run in runs)
    agreement = _agreement(runs, published)
    namesakes = {
        run.config.method
        for run in runs
        if not (run.config.built_in and agreement.get(_row(run), True))
    }
    references = {_row(run) for run in runs if run.config.role}
    taken = set(map(_row, runs))
    for run in published:
        config = run.config
        if config.method in namesakes and _row(run) not in references:
            run = replace(run, config=replace(config, method=f"{config.method} ({PUBLISHED})"))
        if _row(run) not in taken:
            runs.append(run)
    return runs


def reproduced(runs: Iterable[Run]) -> tuple[int, int]:
    """How many published rows these runs agree with on every seed, and how many they repeat."""
    runs = list(runs)
    agreement = _agreement(runs, runs_for(run.config for run in runs))
    return sum(agreement.values()), len(agreement)


def agree(run: Run, other: Run) -> bool:
    """Whether two runs have the same means."""
    if run.error or other.error:
        return False
    names = set(run.metrics) & set(other.metrics)
    return all(math.isclose(run.mean(name), other.mean(name), abs_tol=TOLERANCE) for name in names)


def _agreement(runs: list[Run], published: list[Run]) -> dict[_RowKey, bool]:
    """For each published row that built-in methods have repeated, whether the figures agree."""
    originals = {(*_row(run), run.replicate): run for run in published}
    found: dict[_RowKey, bool] = {}
    for run in runs:
        if run.config.built_in and (original := originals.get((*_row(run), run.replicate))):
            found[_row(run)] = found.get(_row(run), True) and agree(run, original)
    return found


def _row(run: Run) -> _RowKey:
    return run.config.track_key, run.config.method_label
