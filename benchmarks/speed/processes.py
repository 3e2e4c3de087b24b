"""Time and peak memory of whole processes: first use, a full track, and growth with size."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import psutil

from dialogym.benchmarks import methods as known
from dialogym.benchmarks.speed import timed
from dialogym.benchmarks.tracks.loading import load_track
from dialogym.envs.games import NATIVE_IDS
from dialogym.errors import DialogymError

METHODS = ("kmedoids", "kmeans", "agglo", "scratch", "petal")  # the papers' own
GROWING_LANES = (10_000, 100_000, 1_000_000)
_FIRST_STEP = "import gymnasium, sys; e = gymnasium.make(sys.argv[1]); e.reset(); e.step(1)"
_SAMPLING_SECONDS = 0.1


class TimedCommand(NamedTuple):
    """Python's arguments, and how often to run them. One that prints a number has timed itself.

    Attributes:
        cold: Start with no compiled code, as on the first use ever.
    """

    name: str
    arguments: Sequence[str]
    repeats: int = 1
    cold: bool = False


def first_use() -> Iterator[TimedCommand]:
    yield TimedCommand("dialogym --help", ["-m", "dialogym.cli", "--help"], 5)
    for game, env_id in NATIVE_IDS.items():
        arguments = ["-c", _FIRST_STEP, f"dialogym:{env_id}"]
        yield TimedCommand(f"{game} import, make and step", arguments, 5)
        yield TimedCommand(
            f"{game} import, make and step, the first time ever", arguments, cold=True
        )


def full_track(name: str) -> Iterator[TimedCommand]:
    methods = _methods_for(name)
    yield TimedCommand(
        f"{name}: {', '.join(methods)}", _call(timed.play_track, name, methods, None)
    )


def growth(name: str) -> Iterator[TimedCommand]:
    for game, env_id in NATIVE_IDS.items():
        for lanes in GROWING_LANES:
            yield TimedCommand(
                f"{game}, 20 steps of {lanes} lanes", _call(timed.step_lanes, env_id, lanes)
            )
    methods = _methods_for(name)
    for times in (1, 10):
        yield TimedCommand(
            f"{name}, one seed of {times} × its users",
            _call(timed.play_track, name, methods, times),
        )


def _methods_for(track: str) -> list[str]:
    game = load_track(track).game
    return [name for name in METHODS if known.METHODS[name].plays(game)] or ["random"]


def _call(function: Callable[..., float], *arguments: object) -> list[str]:
    return ["-m", timed.__name__, json.dumps([function.__name__, *arguments])]


def measure(
    jobs: Sequence[TimedCommand], progress: Callable[[int, int], None] | None = None
) -> list[dict[str, Any]]:
    """A row for each job: its median `seconds`, and the `peak_megabytes` of all its processes."""
    rows = []
    for done, job in enumerate(jobs, 1):
        with TemporaryDirectory() as empty:
            variables = {"NUMBA_CACHE_DIR": empty} if job.cold else {}
            runs = sorted(_run(job, os.environ | variables) for _ in range(job.repeats))
        seconds, peak = runs[len(runs) // 2]
        no_rate = dict.fromkeys(["steps_per_second", "ratio", "peer"])
        rows.append({"name": job.name, **no_rate, "seconds": seconds, "peak_megabytes": peak / 1e6})
        if progress:
            progress(done, len(jobs))
    return rows


def _run(job: TimedCommand, environment: dict[str, str]) -> tuple[float, int]:
    pipes: Any = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, *job.arguments], env=environment, **pipes)
    with ThreadPoolExecutor(1) as pool:
        finished = pool.submit(process.communicate)
        while not wait([finished], _SAMPLING_SECONDS).done:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
    seconds, (printed, complaint) = time.perf_counter() - start, finished.result()
    if process.returncode:
        raise DialogymError(f"{job.name} failed with status {process.returncode}: {complaint}")
    with suppress(ValueError):
        seconds = float(printed)
    return seconds, peak
