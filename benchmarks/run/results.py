"""A run: one method on one replicate of one track."""

import os
import platform
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib.metadata import version
from traceback import format_exception
from typing import Any, Protocol

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from dialogym import __version__
from dialogym.arrays import Array
from dialogym.benchmarks.metrics import Metric, metrics_of
from dialogym.errors import InputError
from dialogym.fingerprint import digest
from dialogym.transfer.failures import MethodFailed, catch_failure
from dialogym.transfer.orchestrator import Evaluator
from dialogym.transfer.task_split import TaskSplit

_LIBRARIES = {
    "": ("numpy", "numba", "scipy", "scikit-learn", "kmedoids", "gensim", "gymnasium"),
    "sb3": ("stable-baselines3", "sb3-contrib", "torch"),
}
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS")}


class Loadable(Protocol):
    """A `MethodSpec`. Importing that here would make every result depend on the list of methods."""

    @property
    def settings(self) -> Mapping[str, Any]: ...

    @property
    def informed(self) -> bool: ...

    def load(self) -> Callable[..., Any]: ...


@dataclass(frozen=True)
class RunConfig:
    """All that a method's results on a track depend on, and what their rows must say.

    Attributes:
        track: `Track.settings`.
        targets: How many targets a shrunk track kept; None for the full track.
        code: A digest of the method's code and of the games'.
        role: "generic" or "informed" for a reference.
        description: The track's, on which nothing depends.
        method_code: A digest of the method's code alone, which is the same on every track.
        pretraining: What the method says that it learned from, beyond the track's sources.
        game_version: The N of the game's `-vN`.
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
    libraries = {name: version(name) for name in (*_LIBRARIES[""], *_LIBRARIES[extra])}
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
) -> Run:
    """Play one replicate. A method that fails gives a run with an error, and no figures."""
    start, replicate = time.perf_counter(), split.seeds.replicate
    try:
        # A method's prints must stay out of --json, and its sums must not depend on --jobs.
        with redirect_stdout(sys.stderr):
            with catch_failure("when it was imported"):
                factory = method.load()
            with _one_thread():
                evaluator = Evaluator(split, factory, method.settings, method.informed)
                evaluator.pretrain()
                episodes = evaluator.meet(forget=config.forget)
                totals = evaluator.report()
    except MethodFailed as error:
        if _interrupted(error):
            raise KeyboardInterrupt from None
        return failure(
            config, replicate, command, str(error), "".join(format_exception(error.__cause__))
        )
    played = episodes.dialogues
    in_test = played["number"] >= split.learning[played["target"]]
    values = {one.name: _values(one, played) for one in metrics or metrics_of(split.definition)}
    counts = in_test == (scored == "test")
    users = _means(played["target"][counts], "dialogues", {n: v[counts] for n, v in values.items()})
    users["kind"] = [target.label for target in split.targets]
    curves = _means(played["number"], "users", values)
    seconds = round(time.perf_counter() - start, 2)
    run = Run(config, replicate, command, seconds, users, curves, episodes.transcripts)
    return replace(run, reported=episodes.reported | totals, totals=[*totals], machine=machine())


def failure(config: RunConfig, replicate: int, command: str, cause: str, trace: str = "") -> Run:
    cause, trace = (text.encode(errors="replace").decode() for text in (cause, trace))
    return Run(config, replicate, command, error=f"seed {replicate}, {cause}", traceback=trace)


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


def _interrupted(error: BaseException | None) -> bool:
    """Compiled code turns Ctrl-C into a SystemError, which is no fault of the method."""
    while error is not None and not isinstance(error, KeyboardInterrupt):
        error = error.__cause__ or error.__context__
    return error is not None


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
