"""Results from several places as one list, unless they cannot be compared."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from dialogym import checks, files
from dialogym.benchmarks.store import Store
from dialogym.benchmarks.units import Setup, Unit
from dialogym.errors import InputError

Placed = tuple[str, Unit]  # With the name of the place that it came from.


def load_results(*folders: files.PathLike) -> list[Unit]:
    """The latest results in these folders. A unit that several hold counts once."""
    return join((str(folder), unit) for folder in folders for unit in Store(folder).latest())


def join(placed: Iterable[Placed]) -> list[Unit]:
    tracks: dict[str, Placed] = {}
    methods: dict[tuple[str, str], list[Placed]] = {}
    for place, unit in placed:
        track, method = unit.setup.track_label, unit.setup.method_label
        _compare(track, tracks.setdefault(track, (place, unit)), (place, unit), _of_track)
        own = methods.setdefault((track, method), [])
        own.append((place, unit))
        _compare(f"{method} on {track}", own[0], own[-1], _of_method)
    return [
        unit
        for (track, method), own in methods.items()
        for unit in _once_each(f"{method} on {track}", own)
    ]


def _of_track(setup: Setup) -> dict[str, Any]:
    return {"--seed": setup.seed, **setup.track, "synthetic": setup.synthetic}


def _of_method(setup: Setup) -> dict[str, Any]:
    return setup.settings


def _compare(what: str, one: Placed, other: Placed, settings: Any) -> None:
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
    """Other code is let in only where a seed that both have run shows the same figures."""
    kept: dict[int, Placed] = {}
    alike: list[tuple[str, str]] = []
    for place, unit in placed:
        first_place, first = kept.setdefault(unit.replicate, (place, unit))
        if (first.users, first.curves) != (unit.users, unit.curves):
            cause = _cause(first, unit, first_place, place)
            raise InputError(
                f"cannot join results of {what}, as seed {unit.replicate} has other figures in "
                f"{first_place} than in {place}: {cause}"
            )
        alike.append((first.setup.code, unit.setup.code))
    trusted = {placed[0][1].setup.code}
    for _ in {code for _, code in alike}:
        trusted |= {code for pair in alike if trusted.intersection(pair) for code in pair}
    for place, unit in placed:
        if unit.setup.code not in trusted:
            raise InputError(
                f"cannot join results of {what}, as its code differs between {placed[0][0]} and "
                f"{place}, and no seed that both have run shows the same figures"
            )
    return [kept[replicate][1] for replicate in sorted(kept)]


def _cause(one: Unit, other: Unit, here: str, there: str) -> str:
    if one.error or other.error:
        return f"it failed in {here if one.error else there}"
    made_by = [{"its code": u.setup.code, **u.setup.versions} for u in (one, other)]
    causes = [f"{key} is {first} and {second}" for key, first, second in _differences(*made_by)]
    return "; ".join(causes) or "its code is the same, so it does not depend on its seed alone"
