"""`dialogym bench` in real processes: workers, a Dask cluster, signals and crashes."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

import psutil
import pytest

from dialogym.benchmarks.run import engines, executing, plan
from dialogym.benchmarks.run.leaderboard import bench
from dialogym.benchmarks.run.specs import parse_methods
from dialogym.errors import DialogymError

PATIENCE = 300
TRACK = """
game = "{game}"
seeds = {seeds}
budgets = {{sources = 6, source_dialogues = 30, targets = 2, learning = 30}}
"""
# Its third seed waits in mid-run for as long as the file `hold` exists, and says who is waiting.
GATED = """
import os, time
from pathlib import Path
import numpy as np
from beside import FOLDER

class Gated:
    def __init__(self, task, seed):
        self.actions, self.gated = task.action_space.n, task.replicate == 2
        os.write(1, b"noise from compiled code\\n")
    def new_agent(self, seed):
        while self.gated and Path(FOLDER, "hold").exists():
            Path(FOLDER, f"{os.getpid()}.waiting").touch()
            time.sleep(0.1)
        self.rng = np.random.default_rng(seed)
        return self
    def act(self, turn):
        return self.rng.integers(self.actions)

class Crashing(Gated):
    def pretrain(self, sources):
        if self.gated:
            os._exit(1)

class Unlucky(Gated):
    def pretrain(self, sources):
        if self.gated and not Path(FOLDER, "struck").exists():
            Path(FOLDER, "struck").touch()
            os.kill(os.getpid(), 9)

class Counting(Gated):
    def pretrain(self, sources):
        import scipy.linalg, sklearn.cluster, threadpoolctl
        pools = threadpoolctl.threadpool_info()
        assert {pool["user_api"] for pool in pools} == {"blas", "openmp"}, pools
        assert {pool["num_threads"] for pool in pools} == {1}, pools
"""
MANY_THREADS = dict.fromkeys(executing.ONE_THREAD, "4")
METHODS = ["gated.py:Gated", "gated.py:Counting", "most-frequent", "kmedoids,clusters=2"]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    write_project(tmp_path)


def write_project(folder):
    for game, seeds in {"coffee": 3, "negotiation": 1}.items():
        (folder / f"{game}.toml").write_text(TRACK.format(game=game, seeds=seeds))
    (folder / "gated.py").write_text(GATED)
    (folder / "beside.py").write_text(f"FOLDER = {str(folder)!r}")


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    """The rows of a run in this process alone."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("alone"))
        patch.setattr(sys, "path", sys.path.copy())
        write_project(folder)
        rows = bench(["coffee.toml", "negotiation.toml"], METHODS, jobs=1).rows()
    assert not [row for row in rows if "error" in row]
    return rows


def arguments(*options, tracks=("coffee.toml", "negotiation.toml"), methods=METHODS):
    return ["bench", *tracks, "--method", *methods, "--json", "--no-report", *options]


def start(stack, program, *words, env=(), **options):
    """A process in a group of its own, which ends with `stack`."""
    command = [sys.executable, "-P", "-m", program, *words]
    env = {**os.environ, **MANY_THREADS, **dict(env)}
    # A shell's background job ignores Ctrl-C, and its children would inherit that.
    options["preexec_fn"] = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    process = subprocess.Popen(command, env=env, start_new_session=True, text=True, **options)

    def end():
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()

    stack.callback(end)
    return process


@pytest.fixture
def dialogym():
    with ExitStack() as stack:
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        yield lambda *words, **env: start(stack, "dialogym.cli", *words, env=env, **pipes)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def waiting():
    return [int(path.stem) for path in Path().glob("*.waiting")]


def stored():
    return {path: path.stat().st_ino for path in Path("results").glob("*/*/*.json")}


@pytest.mark.parametrize(
    ("jobs", "hash_seed"), [pytest.param("1", "1", marks=pytest.mark.slow), ("2", "2")]
)
def test_neither_workers_nor_hashing_change_a_figure(dialogym, expected, jobs, hash_seed):
    process = dialogym(*arguments("--jobs", jobs), PYTHONHASHSEED=hash_seed)
    out, err = process.communicate(timeout=PATIENCE)
    assert process.returncode == 0, err
    assert [json.loads(line) for line in out.splitlines()] == expected
    assert "noise from compiled code" in err


@pytest.mark.parametrize(
    ("jobs", "how"),
    [("2", "Ctrl-C"), ("2", "SIGKILL"), pytest.param("1", "Ctrl-C", marks=pytest.mark.slow)],
)
def test_a_stopped_run_leaves_no_worker_and_is_finished_later(dialogym, cli, expected, jobs, how):
    command = partial(arguments, tracks=["coffee.toml"], methods=METHODS[:1])
    Path("hold").touch()
    process = dialogym(*command("--jobs", jobs))
    until(lambda: (waiting() and stored()) or process.poll() is not None)
    children = psutil.Process(process.pid).children()
    if how == "Ctrl-C":
        os.killpg(process.pid, signal.SIGINT)
    else:
        process.kill()
    out, err = process.communicate(timeout=PATIENCE)  # Which a living worker would keep waiting.
    if how == "Ctrl-C":
        assert (process.returncode, out) == (130, "")
        assert "the same command resumes" in err
        assert "Traceback" not in err
    assert bool(children) == (jobs == "2")
    finished = stored()
    Path("hold").unlink()
    assert [row in expected for row in cli(*command("--jobs", 1)).rows] == [True] * 4
    assert finished.items() < stored().items()


def test_a_dead_worker_is_replaced_and_a_method_that_kills_two_fails_alone(expected):
    rows = bench("coffee.toml", ["gated.py:Crashing", "gated.py:Unlucky"], jobs=2).rows()
    assert "replicate 2 of --seed 0, the process that ran it died" in rows.pop()["error"]
    assert Path("struck").exists()
    assert rows.pop() | {"method": "gated.py:Gated"} in expected
    assert [row in expected for row in rows] == [True] * 3


def test_the_callers_own_thread_settings_come_back(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    monkeypatch.delenv("MKL_NUM_THREADS", raising=False)
    before = dict(os.environ)
    bench("coffee.toml", "random", seeds=1)
    assert os.environ == before


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler and two workers, on loopback and in a folder that holds no method."""
    folder = tmp_path_factory.mktemp("cluster")
    file = folder / "scheduler.json"
    common = ["--host", "127.0.0.1", "--scheduler-file", file]
    common += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack, (folder / "log").open("w") as log:
        where = {"cwd": folder, "stdout": log, "stderr": log}
        scheduler = start(stack, "dask", "scheduler", "--port", "0", *common, **where)
        workers = [
            start(stack, "dask", "worker", "--nthreads", threads, "--no-nanny", *common, **where)
            for threads in "12"
        ]
        until(lambda: (folder / "log").read_text().count("Registered to") == 2)
        yield json.loads(file.read_text())["address"], scheduler, workers


def test_a_cluster_gives_the_same_figures_though_a_worker_is_killed(cli, cluster, expected):
    Path("hold").touch()
    with ThreadPoolExecutor() as threads:
        run = threads.submit(cli, *arguments("--scheduler", cluster[0]))
        try:
            until(lambda: waiting() or run.done())
            assert not run.done(), run.result().err
            next(worker for worker in cluster[2] if worker.pid in waiting()).kill()
            until(lambda: len(waiting()) == 2 or run.done())  # The other has taken over.
        finally:
            Path("hold").unlink()
    assert (run.result().status, run.result().rows) == (0, expected)


def test_a_method_and_its_helper_need_no_shared_disk(cluster, expected):
    methods = parse_methods(["gated.py:Gated"])
    for name in ("gated.py", "beside.py"):
        Path(name).unlink()
    rows = bench("coffee.toml", methods, scheduler=cluster[0]).rows()
    assert len(rows) == 4
    assert all(row in expected for row in rows)


def test_a_worker_with_other_code_or_versions_gives_no_figures(cluster, monkeypatch):
    edited = replace(parse_methods(["json:JSONDecoder"])[0], code="edited since")
    row = bench("coffee.toml", [edited], seeds=1, scheduler=cluster[0]).rows()[-1]
    assert "its code of json:JSONDecoder is not the client's" in row["error"]
    with monkeypatch.context() as patch:
        patch.setattr(plan, "package_digest", lambda: "edited since")
        rows = bench("coffee.toml", "random", seeds=1, scheduler=cluster[0]).rows()
    assert all("its code of dialogym is not the client's" in row["error"] for row in rows)
    newer = {**executing.versions(""), "numpy": "99"}
    monkeypatch.setattr(executing, "versions", lambda extra="": newer)
    rows = bench("coffee.toml", "random", seeds=1, scheduler=cluster[0]).rows()
    assert all("and the client 99" in row["error"] for row in rows)


@pytest.mark.slow
def test_a_timeout_on_a_cluster_fails_one_run_and_no_worker(cluster, expected):
    Path("hold").touch()
    board = bench("coffee.toml", "gated.py:Gated", scheduler=cluster[0], timeout=20)
    (failed,) = [run for run in board.runs if run.error]
    assert "replicate 2 of --seed 0, it took longer than the timeout" in failed.error
    assert [row in expected for row in board.rows()] == [True] * 3 + [False]


def test_a_class_that_the_cluster_cannot_import_is_a_clear_error(cluster):
    sys.path.append(str(Path.cwd()))
    Path("only_here.py").write_text("class Mine: pass")
    with pytest.raises(DialogymError, match=r"cannot load a run.*only_here"):
        bench("coffee.toml", import_module("only_here").Mine, seeds=1, scheduler=cluster[0])


def test_a_lost_scheduler_is_a_clear_error_that_loses_nothing(cluster, monkeypatch, capfd):
    address, scheduler, _ = cluster
    monkeypatch.setattr(engines, "CONNECT_SECONDS", 5)
    Path("hold").touch()
    with ThreadPoolExecutor() as threads:
        run = threads.submit(
            bench, "coffee.toml", "gated.py:Gated", scheduler=address, out="results"
        )
        try:
            until(lambda: (waiting() and stored()) or run.done())
        finally:
            scheduler.kill()
        with pytest.raises(DialogymError, match=f"lost the Dask scheduler at {address}"):
            run.result()
    assert stored()
    assert "Traceback" not in capfd.readouterr().err


def test_an_unreachable_scheduler_is_named(cli, monkeypatch):
    monkeypatch.setattr(engines, "CONNECT_SECONDS", 1)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        run = cli(*arguments("--scheduler", address))
    assert run.status == 2
    assert f"no Dask scheduler answers at {address}" in run.err


def test_without_dask_the_message_says_what_to_install(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    run = cli(*arguments("--scheduler", "tcp://127.0.0.1:0"))
    assert run.status == 2
    assert 'pip install ".[dask]"' in run.err
