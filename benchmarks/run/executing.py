"""Playing one run, and turning its dialogues into a result."""

import json
import os
import platform
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, chdir, contextmanager, redirect_stdout, suppress
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from dialogym import __version__, files
from dialogym.arrays import Array
from dialogym.benchmarks.metrics import Metric, metrics_of
from dialogym.benchmarks.run.results import DIALOGUES, Run, RunConfig
from dialogym.benchmarks.run.specs import MethodSpec
from dialogym.benchmarks.run.workers import ONE_THREAD
from dialogym.errors import InputError, RunPaused
from dialogym.transfer.failures import MethodFailed, catch_failure
from dialogym.transfer.orchestrator import Evaluator, samples
from dialogym.transfer.task_split import TaskSplit

# By extra, the libraries on which built-in methods' figures depend.
_LIBRARIES = {
    "": ("numpy", "numba", "scipy", "scikit-learn", "kmedoids", "gymnasium"),
    "sb3": ("stable-baselines3", "sb3-contrib", "torch"),
    "torch": ("torch",),
    "transformers": ("transformers", "sentence-transformers", "torch"),
}
# The attributes by which a method marks its rows, and the fields of `RunConfig` that they set.
_MARKS = {"row_note": "note", "pretraining": "pretraining", "scored_endpoint": "endpoint"}


@cache
def installed_version(distribution: str) -> str | None:
    with suppress(PackageNotFoundError):
        return version(distribution)
    return None


@cache
def versions(extra: str = "") -> dict[str, str]:
    names = (*_LIBRARIES[""], *_LIBRARIES.get(extra, ()))
    libraries = {name: found for name in names if (found := installed_version(name))}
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
    method: MethodSpec,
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
            with _one_thread(), _kept_if_used(folder) as method_folder:
                evaluator = Evaluator(split, factory, settings, method.informed, method_folder)
                evaluator.pretrain()
                episodes = evaluator.meet(forget=config.forget, record=record)
                totals = evaluator.report()
                config = with_marks(config, lambda name: getattr(evaluator.method, name, None))
        except MethodFailed as error:
            if on_failure:
                on_failure(error)
            failed = failure(config, replicate, command, str(error), error.traceback)
            return replace(failed, paused=isinstance(error.__cause__, RunPaused))
    played = episodes.dialogues
    in_test = played["number"] >= split.learning[played["target"]]
    metrics = metrics or metrics_of(split.definition)
    values = {metric.name: _values(metric, played) for metric in metrics}
    counted = in_test == (scored == "test")
    scored_values = {name: column[counted] for name, column in values.items()}
    users = _means(played["target"][counted], "dialogues", scored_values)
    users["kind"] = [target.label for target in split.targets]
    axes = {m.name: np.unique_inverse(scored_values[m.name])[1] for m in metrics if m.is_axis}
    columns = {"learning": ~in_test, "scored": counted, **values}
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
        finished=_now(),
        breakdowns={name: _means(at, "dialogues", scored_values) for name, at in axes.items()},
        record="".join(_lines(config, split, episodes.transcripts, columns)) if record else "",
    )


def failure(config: RunConfig, replicate: int, command: str, cause: str, trace: str = "") -> Run:
    cause, trace = (text.encode(errors="replace").decode() for text in (cause, trace))
    error = f"replicate {replicate} of --seed {config.seed}, {cause}"
    return Run(
        config, replicate, command, error=error, traceback=trace, machine=machine(), finished=_now()
    )


def with_marks(config: RunConfig, attribute: Callable[[str], Any]) -> RunConfig:
    """Add what a method says about its rows. `attribute` looks a name up, or gives None."""
    given = {field: attribute(name) for name, field in _MARKS.items()}
    if isinstance(pretraining := given["pretraining"], list | tuple):
        given["pretraining"] = ", ".join(map(str, pretraining))
    elif pretraining is True:
        given["pretraining"] = "not described"
    marks: dict[str, Any] = {k: text for k, text in given.items() if isinstance(text, str) and text}
    if type(trainings := attribute("trainings")) is int:
        marks["trainings"] = trainings
    return replace(config, **marks)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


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
    for sample, row in zip(transcripts, rows, strict=True):
        user = {"user": sample["target"], "kind": split.targets[sample["target"]].label}
        dialogue = {"dialogue": sample["number"] + 1, **dict(zip(columns, row, strict=True))}
        yield json.dumps({**run, **user, **dialogue, "transcript": sample["lines"]}) + "\n"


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
        for name, count in ONE_THREAD.items():
            if name in os.environ:
                undo.callback(os.environ.update, {name: os.environ[name]})
            else:
                undo.callback(os.environ.pop, name, None)
            os.environ[name] = count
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
    means = {name: (np.bincount(groups, v) / counts).tolist() for name, v in values.items()}
    return {counted: counts.tolist(), **means}
