"""A folder of results: a file for each finished run, and an index of the latest run configs.

A run's path holds digests of its settings and code, so results of different configs can neither be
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
from dialogym.benchmarks.run.results import Run, RunConfig
from dialogym.errors import InputError
from dialogym.fingerprint import digest

RESULT, INDEX = ("result", 3), ("result-index", 3)


class Store:
    def __init__(self, folder: files.PathLike) -> None:
        self.folder = Path(folder)
        self._index = self.folder / "index.json"

    def path(self, config: RunConfig, replicate: int) -> Path:
        track, method = _folders(config)
        return self.folder / track / method / f"{replicate}.json"

    def save(self, run: Run) -> None:
        """Failures are kept too, lest a report average only the seeds that went well."""
        content = {field.name: getattr(run, field.name) for field in fields(run)}
        path = self.path(run.config, run.replicate)
        content["setup"] = asdict(content.pop("config"))
        _save(path, RESULT, content)

    def load(self, config: RunConfig, replicate: int) -> Run | None:
        """The stored run, or None. One that is damaged raises an error that names its file."""
        path = self.path(config, replicate)
        # Path.exists would raise in a folder that cannot be entered.
        return self._read_run(path) if os.path.exists(path) else None  # noqa: PTH110

    def announce(self, configs: list[RunConfig]) -> None:
        """Make these the run configs that `latest` gives. Other results stay, to be reused."""
        try:
            before = _load(self._index, INDEX)
        except InputError:
            before = {"tracks": {}, "methods": {}}
        index = copy.deepcopy(before)
        for config in configs:
            track, method = _folders(config)
            index["tracks"][config.track_label] = track
            index["methods"].setdefault(track, {})[config.method_label] = method
        if index != before:
            _save(self._index, INDEX, index)

    def latest(self, on_damage: Callable[[InputError], None] | None = None) -> list[Run]:
        """Every stored run of each track's and method's latest run config.

        A damaged run is an error. With `on_damage`, that is told, and its method is left out.
        """
        runs: list[Run] = []
        for folder in self._latest_folders():
            try:
                own = [self._read_run(p) for p in folder.glob("*.json") if p.stem.isdecimal()]
                runs += sorted(own, key=lambda run: run.replicate)
            except InputError as error:
                if on_damage is None:
                    raise InputError(f"{error}; `dialogym bench` runs it again") from error
                on_damage(error)
        return runs

    def _latest_folders(self) -> Iterator[Path]:
        try:
            index = _load(self._index, INDEX)
        except InputError as error:
            advice = "a folder of results is one that `dialogym bench --out` wrote"
            raise InputError(f"{error}; {advice}") from error
        for track in index["tracks"].values():
            yield from (self.folder / track / method for method in index["methods"][track].values())

    def _read_run(self, path: Path) -> Run:
        content = _load(path, RESULT)
        run = Run(RunConfig(**content.pop("setup")), **content)
        if self.path(run.config, run.replicate) != path:
            raise InputError(f"{path}: holds another result than its name says")
        return run


def _save(path: Path, kind: tuple[str, int], content: dict[str, Any]) -> None:
    files.save_json(path, *kind, {**content, "checksum": digest(content)})


def _load(path: Path, kind: tuple[str, int]) -> dict[str, Any]:
    content = files.load_json(path, *kind)
    if content.pop("checksum", None) != digest(content):
        raise InputError(f"{path}: damaged, since its checksum does not match")
    return content


def _folders(config: RunConfig) -> tuple[str, str]:
    of_track = digest([config.track, config.seed, config.targets, config.versions.get("dialogym")])
    of_method = digest([getattr(config, field.name) for field in fields(config) if field.compare])
    return _named(config.track_label, of_track), _named(config.method_label, of_method)


def _named(label: str, key: str) -> str:
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', label).strip('-')[-40:]}-{key[:10]}".lstrip("-")
