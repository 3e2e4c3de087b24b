"""A folder of results: a file for each finished run, and an index of the latest run configs.

A run's path holds a digest of its config, so results of different configs can neither be mixed nor
overwrite each other. Nothing in the folder holds a recorded person's values, unless asked for.
"""

import copy
import os
import re
import secrets
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import asdict, fields
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from platformdirs import user_cache_path

from dialogym import checks, files
from dialogym.benchmarks.run.naming import named_methods
from dialogym.benchmarks.run.results import DIALOGUES, Run, RunConfig
from dialogym.errors import InputError
from dialogym.fingerprint import digest

if TYPE_CHECKING:
    import pandas as pd

RESULT, INDEX = ("result", 5), ("result-index", 4)
_OLDEST_VERSION = 3
_DESCRIPTIONS = ("description", "summary")
_NOT_STORED = ("record", "paused", "sources")
_Index = dict[str, dict[str, str]]  # By track key and method label, the folder of the runs.


class Store:
    def __init__(self, folder: files.PathLike) -> None:
        self.folder = Path(folder)
        self._index = self.folder / "index.json"

    def path(self, config: RunConfig, replicate: int) -> Path:
        return self.folder / _place(config) / f"{replicate}.json"

    def record_path(self, config: RunConfig, replicate: int) -> Path:
        return self.path(config, replicate).with_suffix(".jsonl")

    def traceback_path(self, run: Run) -> Path:
        if run.config.recorded and not run.keep_dialogues:
            return self.private_folder / f"{run.config.key}-{run.replicate}.traceback.txt"
        return self.path(run.config, run.replicate).with_suffix(".traceback.txt")

    def method_folder(self, config: RunConfig, replicate: int) -> Path:
        """For a method's logs and checkpoints. It stays the same when the code is edited."""
        logs = self.folder.absolute() / "logs"
        if not config.recorded:
            return logs / _folder_name(config, replicate)
        folder = self.private_folder / _folder_name(config, replicate)
        for earlier in self._earlier_rows.get(_row_name(config), []):
            if not folder.exists():  # It may hold a model's answers, which were paid for.
                with suppress(OSError):
                    shutil.move(logs / _folder_name(earlier, replicate), folder)
        return folder

    @cached_property
    def private_folder(self) -> Path:
        """A folder in the user's cache, for methods' files and tracebacks on recorded people."""
        note = self.folder / "logs" / "private.txt"
        known = re.search(r"\b[0-9a-f]{16}$", files.read_text(note)) if _exists(note) else None
        name = known[0] if known else secrets.token_hex(8)
        folder = user_cache_path("dialogym") / "private" / name
        with suppress(OSError):  # A method then gets no folder.
            folder.mkdir(0o700, parents=True, exist_ok=True)
        if not known:
            files.write_whole(note, f"Files on recorded people: dialogym's cache, private/{name}\n")
        return folder

    def save(self, run: Run) -> None:
        """Failures are kept too, so that no report averages only the seeds that went well."""
        if run.record:
            files.write_whole(self.record_path(run.config, run.replicate), run.record)
        shared = run.shareable()
        content = {
            f.name: getattr(shared, f.name) for f in fields(run) if f.name not in _NOT_STORED
        }
        content["config"] = asdict(shared.config)
        _save(self.path(run.config, run.replicate), RESULT, content)
        with suppress(InputError, OSError):  # The row has the error itself.
            if run.traceback:
                files.write_whole(self.traceback_path(run), run.traceback)
            else:
                self.traceback_path(run).unlink(missing_ok=True)

    def load(self, config: RunConfig, replicate: int) -> Run | None:
        """The stored run, or None. One that is damaged raises an error that names its file."""
        path = self.path(config, replicate)
        return self._read_run(path) if _exists(path) else None

    def announce(self, configs: Iterable[RunConfig]) -> None:
        """Make these the run configs that `latest` gives. Other results stay, to be reused."""
        before = self._read_index()
        index = copy.deepcopy(before)
        for config in configs:
            index.setdefault(config.track_key, {})[config.method_label] = _place(config)
        if index != before or not _exists(self._index):
            _save(self._index, INDEX, {"latest": index})

    def latest(self, on_damage: Callable[[InputError], None] | None = None) -> list[Run]:
        """The runs of each method's latest config, for every `track_key` that the folder has seen.

        A damaged run is an error. With `on_damage`, which receives it, the row is left out.
        """
        if not ((index := self._read_index()) or _exists(self._index)):
            raise InputError(
                f"cannot read {self._index}, and found no results beside it; a folder of results "
                "is one that `dialogym bench --out` wrote"
            )
        runs: list[Run] = []
        for place in (place for methods in index.values() for place in methods.values()):
            try:
                runs += [self._read_run(path) for path in _run_files(self.folder / place)]
            except InputError as error:
                if on_damage is None:
                    raise InputError(f"{error}; `dialogym bench` runs it again") from error
                on_damage(error)
        return runs

    def latest_configs(self) -> list[RunConfig]:
        """The config of each row that `latest` would give."""
        places = (place for methods in self._read_index().values() for place in methods.values())
        return [config for _, config in self._configs(self.folder / place for place in places)]

    def others(self, configs: Collection[RunConfig]) -> list[Run]:
        """The latest runs of other methods that can be compared with these."""
        index, given = self._read_index(), {(c.track_key, c.method_label) for c in configs}
        runs: list[Run] = []
        for key in dict.fromkeys(config.track_key for config in configs):
            for label, place in index.get(key, {}).items():
                with suppress(InputError):
                    paths = [] if (key, label) in given else _run_files(self.folder / place)
                    runs += [self._read_run(path) for path in paths]
        return runs

    def remove(
        self, methods: Collection[str] = (), tracks: Collection[str] = (), seed: int | None = None
    ) -> list[RunConfig]:
        """Take the rows that match all that is given out of the index. Their files stay."""
        if not (methods or tracks or seed is not None):
            raise InputError("say which rows to remove: by method, by track or by seed")
        configs = {
            (run.config.track_key, run.config.method_label): run.config
            for run in self.latest(lambda _: None)
        }
        labels = {*methods, *(named.label() for text in methods for named in named_methods(text))}
        removed = [
            config
            for config in configs.values()
            if (not methods or config.method_label in labels)
            and (not tracks or {config.track_label, config.track["name"]} & {*tracks})
            and seed in (None, config.seed)
        ]
        if not removed:
            known = [
                f"the {what} {checks.listed(dict.fromkeys(map(attrgetter(key), configs.values())))}"
                for what, key in [
                    ("methods", "method_label"),
                    ("tracks", "track_label"),
                    ("seeds", "seed"),
                ]
            ]
            raise InputError(f"no row in {self.folder} matches; it has {'; '.join(known)}")
        index = self._read_index()
        for config in removed:
            del index[config.track_key][config.method_label]
        _save(self._index, INDEX, {"latest": {key: rows for key, rows in index.items() if rows}})
        return removed

    def records(self) -> list[Path]:
        """The files of dialogues that the latest runs have."""
        places = (place for methods in self._read_index().values() for place in methods.values())
        return [path for place in places for path in sorted((self.folder / place).glob("*.jsonl"))]

    @cached_property
    def _earlier_rows(self) -> dict[str, list[RunConfig]]:
        """Rows of earlier releases, which kept methods' files on recorded people in `logs`."""
        rows: dict[str, list[RunConfig]] = {}
        for config in self.latest_configs():
            if config.recorded and not config.package:
                rows.setdefault(_row_name(config), []).append(config)
        return rows

    def _read_index(self) -> _Index:
        """One that is missing is made again from the runs. One that is unreadable is left alone."""
        if not _exists(self._index):
            return self._index_of(sorted(self.folder.glob("*/*/"), key=os.path.getmtime))
        try:
            content = _load(self._index, INDEX)
        except InputError as error:
            advice = "choose another folder, or move that file away: the results are indexed again"
            raise InputError(f"{error}; {advice}") from error
        if "latest" in content:
            return content["latest"]  # type: ignore[no-any-return]
        old = content["methods"]
        tracks = sorted(old, key=lambda track: track in content["tracks"].values())
        return self._index_of(self.folder / t / m for t in tracks for m in old[t].values())

    def _index_of(self, folders: Iterable[Path]) -> _Index:
        index: _Index = {}
        for folder, config in self._configs(folders):
            place = folder.relative_to(self.folder).as_posix()
            index.setdefault(config.track_key, {})[config.method_label] = place
        return index

    def _configs(self, folders: Iterable[Path]) -> Iterator[tuple[Path, RunConfig]]:
        for folder in folders:
            for path in _run_files(folder):
                with suppress(InputError):
                    yield folder, self._read_run(path).config
                    break

    def _read_run(self, path: Path) -> Run:
        content = _load(path, RESULT)
        stored = content.pop("config", None) or content.pop("setup")  # Its name in format 3.
        run = Run(RunConfig.from_stored(stored), **content)
        key = run.config.key
        if "attempt" not in stored:  # Formats 3 and 4 named a folder after these fields.
            key = digest([v for name, v in stored.items() if name not in _DESCRIPTIONS])
        if not (path.parent.name.endswith(key[:10]) and path.stem == str(run.replicate)):
            raise InputError(f"{path}: holds another result than its name says")
        return run


def remove_results(
    folder: files.PathLike,
    methods: Collection[str] = (),
    tracks: Collection[str] = (),
    seed: int | None = None,
) -> list[RunConfig]:
    """Take the rows that match all that is given out of a folder's index, and return them.

    Args:
        folder: A folder of results. The rows' files stay in it.
        methods: Only these methods, named as in their rows.
        tracks: Only on these tracks.
        seed: Only of this `--seed`.
    """
    methods, tracks = ([names] if isinstance(names, str) else names for names in (methods, tracks))
    return Store(folder).remove(methods, tracks, seed)


def load_dialogues(folder: files.PathLike) -> "pd.DataFrame":
    """Every dialogue that `bench --record` kept of the latest results, one to a row.

    Args:
        folder: A folder of results.
    """
    import pandas as pd

    rows = []
    for path in Store(folder).records():
        for number, line in enumerate(files.read_text(path).splitlines(), 1):
            rows.append(files.parse_json(line, path, number))
            files.check_stamp(rows[-1], *DIALOGUES, f"{path}, line {number}")
    if not rows:
        raise InputError(f"{folder} holds no dialogues; `dialogym bench --record` keeps them")
    return pd.DataFrame(rows).drop(columns=["format", "version"])


def _exists(path: Path) -> bool:
    """Path.exists would raise in a folder that cannot be entered."""
    return os.path.exists(path)  # noqa: PTH110


def _run_files(folder: Path) -> list[Path]:
    return sorted(
        (p for p in folder.glob("*.json") if p.stem.isdecimal()), key=lambda p: int(p.stem)
    )


def _save(path: Path, kind: tuple[str, int], content: dict[str, Any]) -> None:
    files.save_json(path, *kind, {**content, "checksum": digest(content)})


def _load(path: Path, kind: tuple[str, int]) -> dict[str, Any]:
    content: dict[str, Any] = files.parse_json(files.read_text(path), path)
    older = isinstance(content, dict) and content.get("version") in range(_OLDEST_VERSION, kind[1])
    files.check_stamp(content, kind[0], content["version"] if older else kind[1], path)
    del content["format"], content["version"]
    if content.pop("checksum", None) != digest(content):
        raise InputError(f"{path}: damaged, since its checksum does not match")
    return content


def _row_name(config: RunConfig) -> str:
    return digest([config.track_label, config.seed, config.method_label, config.settings])


def _folder_name(config: RunConfig, replicate: int) -> str:
    key = digest([config.track_key, config.method_label, config.settings])
    return f"{_named(f'{config.track_label} {config.method_label}', key)}-{replicate}"


def _place(config: RunConfig) -> str:
    track = _named(config.track_label, config.track_key)
    return f"{track}/{_named(config.method_label, config.key)}"


def _named(label: str, key: str) -> str:
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', label).strip('-')[-40:]}-{key[:10]}".lstrip("-")
