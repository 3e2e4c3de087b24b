"""A folder of results: a file for each finished unit, and an index of the latest setups.

A unit's path holds digests of its settings and code, so results of different setups can neither be
mixed nor overwrite each other.
"""

import re
from dataclasses import asdict
from pathlib import Path
from typing import Any

from dialogym import files
from dialogym.benchmarks.units import Setup, Unit
from dialogym.errors import InputError
from dialogym.fingerprint import digest

UNIT, INDEX = ("result", 1), ("result-index", 1)


class Store:
    def __init__(self, folder: files.PathLike) -> None:
        self.folder = Path(folder)
        self._index = self.folder / "index.json"

    def path(self, setup: Setup, replicate: int) -> Path:
        track, method = _folders(setup)
        return self.folder / track / method / f"{replicate}.json"

    def save(self, unit: Unit) -> None:
        content = {**vars(unit), "setup": asdict(unit.setup)}
        checked = {**content, "checksum": digest(content)}
        files.save_json(self.path(unit.setup, unit.replicate), *UNIT, checked)

    def load(self, setup: Setup, replicate: int) -> Unit | None:
        """The stored unit, or None. One that is damaged raises an error that names its file."""
        path = self.path(setup, replicate)
        if not path.exists():
            return None
        unit = _read_unit(path)
        if self.path(unit.setup, unit.replicate) != path:
            raise InputError(f"{path}: holds another result than its name says")
        return unit

    def announce(self, setups: list[Setup]) -> None:
        """Make these the setups that `latest` gives. Other results stay, to be reused."""
        try:
            index = self._read_index()
        except InputError:
            index = {}
        for setup in setups:
            track, method = _folders(setup)
            if index.get(setup.track_label, {}).get("folder") != track:
                index[setup.track_label] = {"folder": track, "methods": {}}
            index[setup.track_label]["methods"][setup.method_label] = method
        files.save_json(self._index, *INDEX, {"tracks": index})

    def latest(self) -> list[Unit]:
        """Every stored unit of each track's and method's latest setup."""
        return [
            _read_unit(path)
            for track in self._read_index().values()
            for method in track["methods"].values()
            for path in sorted((self.folder / track["folder"] / method).glob("[0-9]*.json"))
        ]

    def _read_index(self) -> dict[str, Any]:
        index: dict[str, Any] = files.load_json(self._index, *INDEX).get("tracks", {})
        return index


def _read_unit(path: Path) -> Unit:
    content = files.load_json(path, *UNIT)
    if content.pop("checksum", None) != digest(content):
        raise InputError(f"{path}: damaged, since its checksum does not match")
    return Unit(**{**content, "setup": Setup(**content["setup"])})


def _folders(setup: Setup) -> tuple[str, str]:
    of_track = digest([setup.track, setup.seed, setup.targets])
    return _named(setup.track_label, of_track), _named(setup.method_label, digest(asdict(setup)))


def _named(label: str, key: str) -> str:
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', label).strip('-')[-40:]}-{key[:10]}".lstrip("-")
