"""A folder of results: a file for each finished unit, and an index of the latest setups.

A unit's path holds digests of its settings and code, so results of different setups can neither be
mixed nor overwrite each other.
"""

import copy
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from dialogym import files
from dialogym.benchmarks.units import Setup, Unit
from dialogym.errors import InputError
from dialogym.fingerprint import digest

UNIT, INDEX = ("result", 3), ("result-index", 3)


class Store:
    def __init__(self, folder: files.PathLike) -> None:
        self.folder = Path(folder)
        self._index = self.folder / "index.json"

    def path(self, setup: Setup, replicate: int) -> Path:
        track, method = _folders(setup)
        return self.folder / track / method / f"{replicate}.json"

    def save(self, unit: Unit) -> None:
        """Failures are kept too, lest a report average only the seeds that went well."""
        content = {field.name: getattr(unit, field.name) for field in fields(unit)}
        path = self.path(unit.setup, unit.replicate)
        _save(path, UNIT, {**content, "setup": asdict(unit.setup)})

    def load(self, setup: Setup, replicate: int) -> Unit | None:
        """The stored unit, or None. One that is damaged raises an error that names its file."""
        path = self.path(setup, replicate)
        # Path.exists would raise in a folder that cannot be entered.
        return self._read_unit(path) if os.path.exists(path) else None  # noqa: PTH110

    def announce(self, setups: list[Setup]) -> None:
        """Make these the setups that `latest` gives. Other results stay, to be reused."""
        try:
            before = _load(self._index, INDEX)
        except InputError:
            before = {"tracks": {}, "methods": {}}
        index = copy.deepcopy(before)
        for setup in setups:
            track, method = _folders(setup)
            index["tracks"][setup.track_label] = track
            index["methods"].setdefault(track, {})[setup.method_label] = method
        if index != before:
            _save(self._index, INDEX, index)

    def latest(self, on_damage: Callable[[InputError], None] | None = None) -> list[Unit]:
        """Every stored unit of each track's and method's latest setup.

        A damaged unit is an error. With `on_damage`, that is told, and its method is left out.
        """
        units: list[Unit] = []
        for folder in self._latest_folders():
            try:
                own = [self._read_unit(p) for p in folder.glob("*.json") if p.stem.isdecimal()]
                units += sorted(own, key=lambda unit: unit.replicate)
            except InputError as error:
                if on_damage is None:
                    raise InputError(f"{error}; `dialogym bench` runs it again") from error
                on_damage(error)
        return units

    def _latest_folders(self) -> Iterator[Path]:
        try:
            index = _load(self._index, INDEX)
        except InputError as error:
            advice = "a folder of results is one that `dialogym bench --out` wrote"
            raise InputError(f"{error}; {advice}") from error
        for track in index["tracks"].values():
            yield from (self.folder / track / method for method in index["methods"][track].values())

    def _read_unit(self, path: Path) -> Unit:
        content = _load(path, UNIT)
        unit = Unit(**{**content, "setup": Setup(**content["setup"])})
        if self.path(unit.setup, unit.replicate) != path:
            raise InputError(f"{path}: holds another result than its name says")
        return unit


def _save(path: Path, kind: tuple[str, int], content: dict[str, Any]) -> None:
    files.save_json(path, *kind, {**content, "checksum": digest(content)})


def _load(path: Path, kind: tuple[str, int]) -> dict[str, Any]:
    content = files.load_json(path, *kind)
    if content.pop("checksum", None) != digest(content):
        raise InputError(f"{path}: damaged, since its checksum does not match")
    return content


def _folders(setup: Setup) -> tuple[str, str]:
    of_track = digest([setup.track, setup.seed, setup.targets, setup.versions.get("dialogym")])
    of_method = digest([getattr(setup, field.name) for field in fields(setup) if field.compare])
    return _named(setup.track_label, of_track), _named(setup.method_label, of_method)


def _named(label: str, key: str) -> str:
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', label).strip('-')[-40:]}-{key[:10]}".lstrip("-")
