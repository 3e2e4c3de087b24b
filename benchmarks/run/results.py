"""A run: one method on one replicate of one track."""

import json
import os
import platform
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, chdir, contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from dialogym import __version__, files
from dialogym.arrays import Array
from dialogym.benchmarks.metrics import Metric, metrics_of
from dialogym.benchmarks.run.workers import ONE_THREAD
from dialogym.errors import InputError
from dialogym.fingerprint import digest
from dialogym.transfer.failures import MethodFailed, catch_failure
from dialogym.transfer.orchestrator import Evaluator, samples
from dialogym.transfer.task_split import TaskSplit

_LIBRARIES = {
    "": ("numpy", "numba", "scipy", "scikit-learn", "kmedoids", "gymnasium"),
    "sb3": ("stable-baselines3", "sb3-contrib", "torch"),
}
DIALOGUES = ("dialogues", 1)


class Loadable(Protocol):
    """A `MethodSpec`. Importing that here would make every result depend on the list of methods."""

    @property
    def informed(self) -> bool: ...

    def load(self) -> Callable[..., Any]: ...

    def arguments(self) -> Mapping[str, Any]: ...


@dataclass(frozen=True)
class RunConfig:
    """All that a method's results on a track depend on, and what their rows must say.

    Attributes:
        track: `Track.settings`.
        targets: How many targets a shrunk track kept; None for the full track.
        code: A digest of the method's code and of the games'.
        role: "generic", "informed" or "comparison" for a method that the track always runs.
        description: The track's, on which nothing depends.
        method_code: A digest of the method's code alone, which is the same on every track.
        pretraining: What the method says that it learned from, beyond the track's sources.
        game_version: The N of the game's `-vN`.
        summary: A line about the method, on which nothing depends.
    """

    track: dict[str, Any]
    seed: int
    targets: int | None
    synthetic: bool
    method: str
    settings: dict[str, Any]
    forget: bool
    code: str
    versions: dict[str, str]
    role: str = ""
    note: str = ""
    description: str = field(default="", compare=False)
    method_code: str = ""
    pretraining: str = ""
    game_version: int = 0
    summary: str = field(default="", compare=False)

    @cached_property
    def track_key(self) -> str:
        """Equal for results that can be compared, since they met the same users and dialogues."""
        return digest([self.track, self.game_version, self.seed, self.targets])

    @property
    def track_label(self) -> str:
        name: str = self.track["name"]
        return name if self.targets is None else f"{name} ({self.targets} targets only)"

    @property
    def method_label(self) -> str:
        return f"{self.method} (forget)" if self.forget else self.method


@dataclass(frozen=True)
class Run:
    """What came of one replicate: figures, or an `error`.

    Attributes:
        users: For each target: its `kind`, its number of scored `dialogues`, and their mean of each
            of the game's metrics.
        curves: For each dialogue number, scored or not: how many `users` had it, and their means.
        transcripts: Samples, each with `target`, `number`, `score` and `lines`.
        reported: The numbers of the agents' `report()`, as means over the targets, and those of the
            method's, as given.
        totals: Which of `reported` are the method's.
        machine: The `system`, `processor` and `blas` kernel on which it ran.
        traceback: All of it, where `error` is one line.
        record: If it was asked for, every dialogue as JSON Lines, until the store has it.
    """

    config: RunConfig
    replicate: int
    command: str = ""
    seconds: float = 0.0
    users: dict[str, list[Any]] = field(default_factory=dict, repr=False)
    curves: dict[str, list[Any]] = field(default_factory=dict, repr=False)
    transcripts: list[dict[str, Any]] = field(default_factory=list, repr=False)
    error: str | None = None
    reported: dict[str, float] = field(default_factory=dict)
    totals: list[str] = field(default_factory=list)
    machine: dict[str, str] = field(default_factory=dict, compare=False)
    traceback: str = field(default="", repr=False)
    record: str = field(default="", repr=False, compare=False)

    @property
    def metrics(self) -> list[str]:
        return [name for name in self.users if name not in ("dialogues", "kind")]

    def mean(self, measure: str = "score") -> float:
        """The mean over all scored dialogues."""
        return self._means[measure]

    @cached_property
    def _means(self) -> dict[str, float]:
        users, weights = self.users, self.users["dialogues"]
        return {m: float(np.average(users[m], weights=weights)) for m in self.metrics}


@cache
def versions(extra: str = "") -> dict[str, str]:
    libraries = {name: version(name) for name in (*_LIBRARIES[""], *_LIBRARIES.get(extra, ()))}
    return {"dialogym": __version__, "python": platform.python_version(), **libraries}


@cache
def machine() -> dict[str, str]:
    """What can make a learner's sums round otherwise than elsewhere."""
    from llvmlite.binding import get_host_cpu_name

    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    kernels = {f"{pool['internal_api']} {pool.get('architecture') or ''}".strip() for pool in pools}
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "processor": get_host_cpu_name(),
        "blas": ", ".join(sorted(kernels)) or "unknown",
    }


def execute(
    config: RunConfig,
    method: Loadable,
    split: TaskSplit,
    scored: str,
    command: str,
    metrics: Sequence[Metric] = (),
    *,
    folder: Path | None = None,
    record: bool = False,
    on_failure: Callable[[MethodFailed], None] | None = None,
) -> Run:
    """Play one replicate. A method that fails gives a run with an error, and no figures.

    Args:
        folder: For the method's own files.
        record: Keep every dialogue, in `Run.record`.
        on_failure: Called while the failure's frames are alive.
    """
    start, replicate = time.perf_counter(), split.seeds.replicate
    # A method's prints must stay out of --json, and its sums must not depend on --jobs.
    with redirect_stdout(sys.stderr), chdir(Path.cwd()):
        try:
            with catch_failure("when it was imported"):
                factory, settings = method.load(), method.arguments()
            with _one_thread(), _kept_if_used(folder) as own:
                evaluator = Evaluator(split, factory, settings, method.informed, own)
                evaluator.pretrain()
                episodes = evaluator.meet(forget=config.forget, record=record)
                totals = evaluator.report()
        except MethodFailed as error:
            if on_failure:
                on_failure(error)
            return failure(config, replicate, command, str(error), error.traceback)
    played = episodes.dialogues
    in_test = played["number"] >= split.learning[played["target"]]
    values = {one.name: _values(one, played) for one in metrics or metrics_of(split.definition)}
    counts = in_test == (scored == "test")
    users = _means(played["target"][counts], "dialogues", {n: v[counts] for n, v in values.items()})
    users["kind"] = [target.label for target in split.targets]
    columns = {"learning": ~in_test, "scored": counts, **values}
    return Run(
        config,
        replicate,
        command,
        round(time.perf_counter() - start, 2),
        users,
        _means(played["number"], "users", values),
        samples(episodes.transcripts, split),
        reported=episodes.reported | totals,
        totals=list(totals),
        machine=machine(),
        record="".join(_lines(config, split, episodes.transcripts, columns)) if record else "",
    )


def failure(config: RunConfig, replicate: int, command: str, cause: str, trace: str = "") -> Run:
    cause, trace = (text.encode(errors="replace").decode() for text in (cause, trace))
    error = f"replicate {replicate} of --seed {config.seed}, {cause}"
    return Run(config, replicate, command, error=error, traceback=trace, machine=machine())


def _lines(
    config: RunConfig,
    split: TaskSplit,
    transcripts: list[dict[str, Any]],
    columns: dict[str, Array],
) -> Iterator[str]:
    """A line of JSON for each dialogue. The transcripts and the columns are in the same order."""
    run = {**files.stamp(*DIALOGUES), "track": config.track_label, "method": config.method_label}
    run |= {"seed": config.seed, "replicate": split.seeds.replicate, "synthetic": config.synthetic}
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    for one, row in zip(transcripts, rows, strict=True):
        user = {"user": one["target"], "kind": split.targets[one["target"]].label}
        own = {"dialogue": one["number"] + 1, **dict(zip(columns, row, strict=True))}
        yield json.dumps({**run, **user, **own, "transcript": one["lines"]}) + "\n"


@contextmanager
def _kept_if_used(folder: Path | None) -> Iterator[Path | None]:
    try:
        if folder:
            folder.mkdir(parents=True, exist_ok=True)
    except OSError:  # A worker on another machine may not have the place.
        folder = None
    try:
        yield folder
    finally:
        if folder:
            with suppress(OSError):  # It holds something.
                folder.rmdir()


@contextmanager
def _one_thread() -> Iterator[None]:
    """Hold to one thread the libraries that are loaded, and any that the method loads later."""
    with ExitStack() as undo:
        for name, one in ONE_THREAD.items():
            if name in os.environ:
                undo.callback(os.environ.update, {name: os.environ[name]})
            else:
                undo.callback(os.environ.pop, name, None)
            os.environ[name] = one
        if torch := sys.modules.get("torch"):  # It would set OpenMP's count back to its own.
            undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
        undo.enter_context(threadpool_limits(1))
        yield


def _values(metric: Metric, played: Array) -> Array:
    if metric.value is None and metric.name not in (played.dtype.names or ()):
        raise InputError(f"the metric {metric.name} needs a value, or a game that lists it")
    values = np.asarray(metric.value(played) if metric.value else played[metric.name], float)
    if values.shape != played.shape or not np.isfinite(values).all():
        raise InputError(f"the metric {metric.name} must have a finite number for each dialogue")
    return values


def _means(groups: Array, counted: str, values: Mapping[str, Array]) -> dict[str, list[Any]]:
    counts = np.bincount(groups)
    means = {name: (np.bincount(groups, own) / counts).tolist() for name, own in values.items()}
    return {counted: counts.tolist(), **means}
