"""Results from several places as one list, unless two of one name disagree."""

from collections.abc import Iterator, Mapping
from typing import Any

from dialogym import checks, files
from dialogym.benchmarks.run.results import Run
from dialogym.benchmarks.run.store import Store
from dialogym.errors import InputError

Placed = tuple[str, Run]  # With the name of the place that it came from.


def load_results(*folders: files.PathLike) -> list[Run]:
    """Read the latest stored runs, for `write_report`.

    Args:
        folders: Those that `bench` wrote as `out`. A run that several of them hold counts once.

    Raises:
        InputError: A file is damaged, or two folders disagree about a method of one name.
    """
    placed = [(str(folder), run) for folder in folders for run in Store(folder).latest()]
    runs = join(placed)
    for (_, what), row in _by_method(placed).items():
        _check_code(what, row)
    return runs


def join(placed: list[Placed]) -> list[Run]:
    return [run for (_, what), row in _by_method(placed).items() for run in _once_each(what, row)]


def _by_method(placed: list[Placed]) -> dict[tuple[str, str], list[Placed]]:
    methods: dict[tuple[str, str], list[Placed]] = {}
    for place, run in placed:
        what = f"{run.config.method_label} on {run.config.track_label}"
        methods.setdefault((run.config.track_key, what), []).append((place, run))
    return methods


def _compare(what: str, left: Placed, right: Placed) -> None:
    found = [
        f"{key} is {first} in {left[0]} but {second} in {right[0]}"
        for key, first, second in _differences(left[1].config.settings, right[1].config.settings)
    ]
    if found:
        raise InputError(f"cannot join results of {what}, as settings differ: {'; '.join(found)}")


def _differences(
    left: Mapping[str, Any], right: Mapping[str, Any], prefix: str = ""
) -> Iterator[tuple[str, str, str]]:
    for key in {**left, **right}:
        if isinstance(left.get(key), dict) and isinstance(right.get(key), dict):
            yield from _differences(left[key], right[key], f"{prefix}{key}.")
        elif left.get(key, ...) != right.get(key, ...):
            first, second = (checks.shown(s[key]) if key in s else "not set" for s in (left, right))
            yield prefix + key, first, second


def _once_each(what: str, placed: list[Placed]) -> list[Run]:
    kept: dict[int, Placed] = {}
    for place, run in placed:
        _compare(what, placed[0], (place, run))
        first_place, first = kept.setdefault(run.replicate, (place, run))
        if (first.users, first.curves) != (run.users, run.curves):
            raise InputError(
                f"cannot join results of {what}, as seed {run.replicate} has other figures in "
                f"{first_place} than in {place}: {_cause(first, run, first_place, place)}"
            )
    return [kept[replicate][1] for replicate in sorted(kept)]


def _check_code(what: str, placed: list[Placed]) -> None:
    """Runs of different code are joined only if they share a seed, on which they agree."""
    seeds: dict[str, set[int]] = {}
    for _, run in placed:
        seeds.setdefault(run.config.code, set()).add(run.replicate)
    for place, run in placed:
        if seeds[run.config.code].isdisjoint(seeds[placed[0][1].config.code]):
            raise InputError(
                f"cannot join results of {what}, as its code differs between {placed[0][0]} and "
                f"{place}, and no seed that both have run shows the same figures"
            )


def _cause(run: Run, other: Run, here: str, there: str) -> str:
    if run.error or other.error:
        return f"it failed in {here if run.error else there}"
    ours, theirs = ({"its code": r.config.code, **r.config.versions} for r in (run, other))
    causes = [f"{key} is {first} and {second}" for key, first, second in _differences(ours, theirs)]
    return "; ".join(causes) or "its code is the same, so it does not depend on its seed alone"
