"""Results from several places as one list, unless they cannot be compared."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from dialogym import checks, files
from dialogym.benchmarks.report.document import Record
from dialogym.benchmarks.store import Store
from dialogym.benchmarks.units import Setup, Unit
from dialogym.errors import InputError

Placed = tuple[str, Unit]  # With the name of the place that it came from.


def load_results(*folders: files.PathLike) -> list[Unit]:
    """The latest results in these folders. A unit that several hold counts once."""
    placed = [(str(folder), unit) for folder in folders for unit in Store(folder).latest()]
    units = join(placed)
    for what, own in _by_method(placed).items():
        _check_code(what, own)
    return units


def join(placed: list[Placed]) -> list[Unit]:
    tracks: dict[str, Placed] = {}
    for one in placed:
        label = one[1].setup.track_label
        _compare(label, tracks.setdefault(label, one), one, _of_track)
    return [unit for what, own in _by_method(placed).items() for unit in _once_each(what, own)]


def _by_method(placed: list[Placed]) -> dict[str, list[Placed]]:
    methods: dict[str, list[Placed]] = {}
    for place, unit in placed:
        what = f"{unit.setup.method_label} on {unit.setup.track_label}"
        methods.setdefault(what, []).append((place, unit))
    return methods


def _of_track(setup: Setup) -> dict[str, Any]:
    return {"--seed": setup.seed, **setup.track, "synthetic": setup.synthetic}


def _compare(what: str, one: Placed, other: Placed, settings: Callable[[Setup], Record]) -> None:
    found = [
        f"{key} is {first} in {one[0]} but {second} in {other[0]}"
        for key, first, second in _differences(settings(one[1].setup), settings(other[1].setup))
    ]
    if found:
        raise InputError(f"cannot join results of {what}, as settings differ: {'; '.join(found)}")


def _differences(
    one: Mapping[str, Any], other: Mapping[str, Any], prefix: str = ""
) -> Iterator[tuple[str, str, str]]:
    for key in {**one, **other}:
        if isinstance(one.get(key), dict) and isinstance(other.get(key), dict):
            yield from _differences(one[key], other[key], f"{prefix}{key}.")
        elif one.get(key, ...) != other.get(key, ...):
            first, second = (checks.shown(s[key]) if key in s else "not set" for s in (one, other))
            yield prefix + key, first, second


def _once_each(what: str, placed: list[Placed]) -> list[Unit]:
    kept: dict[int, Placed] = {}
    for place, unit in placed:
        _compare(what, placed[0], (place, unit), lambda setup: setup.settings)
        first_place, first = kept.setdefault(unit.replicate, (place, unit))
        if (first.users, first.curves) != (unit.users, unit.curves):
            raise InputError(
                f"cannot join results of {what}, as seed {unit.replicate} has other figures in "
                f"{first_place} than in {place}: {_cause(first, unit, first_place, place)}"
            )
    return [kept[replicate][1] for replicate in sorted(kept)]


def _check_code(what: str, placed: list[Placed]) -> None:
    """Other code is let in only if a seed that both have run has shown the same figures."""
    seeds: dict[str, set[int]] = {}
    for _, unit in placed:
        seeds.setdefault(unit.setup.code, set()).add(unit.replicate)
    for place, unit in placed:
        if seeds[unit.setup.code].isdisjoint(seeds[placed[0][1].setup.code]):
            raise InputError(
                f"cannot join results of {what}, as its code differs between {placed[0][0]} and "
                f"{place}, and no seed that both have run shows the same figures"
            )


def _cause(one: Unit, other: Unit, here: str, there: str) -> str:
    if one.error or other.error:
        return f"it failed in {here if one.error else there}"
    ours, theirs = ({"its code": u.setup.code, **u.setup.versions} for u in (one, other))
    causes = [f"{key} is {first} and {second}" for key, first, second in _differences(ours, theirs)]
    return "; ".join(causes) or "its code is the same, so it does not depend on its seed alone"
