"""Code that crashes, hangs or never exits."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path
from runpy import run_path

import psutil
import pytest

from dialogym.benchmarks.run import workers
from dialogym.benchmarks.run.workers import Worker, WorkerFailed
from dialogym.cli import console

DIALOGYM = Path(sys.executable).with_name("dialogym")
METHODS = """
import asyncio, ctypes, os, threading, time
class Fine:
    def __init__(self, task, seed):
        self.misbehave()
    def misbehave(self):
        pass
    def new_agent(self, seed):
        return self
    def act(self, turn):
        return 0
class Cancelled(Fine):
    def misbehave(self):
        raise asyncio.CancelledError
class Chatty(Fine):
    def misbehave(self):
        def chat():
            while True:
                print("chat"), os.write(1, b"noise from compiled code"), time.sleep(0.01)
        threading.Thread(target=chat).start()
class Exits(Fine):
    def misbehave(self):
        os._exit(0)
class Crashes(Fine):
    def misbehave(self):
        ctypes.string_at(0)
class Hangs(Fine):
    def misbehave(self):
        time.sleep(10_000)
"""
SCRIPT = """
import json
import gymnasium
import dialogym

class Guess(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Box(0, 1, (1,)), gymnasium.spaces.Discrete(3)
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.user = (options or {}).get("user", getattr(self, "user", 0))
        return self.observation_space.low.copy(), {}
    def step(self, action):
        right = bool(action == self.user)
        return self.observation_space.low.copy(), float(right), True, False, {"is_success": right}

class Ones(dialogym.Population):
    def draw(self, seeds, sources, targets, menu):
        return [1] * sources, [1] * targets

class One:
    def __init__(self, task, seed): pass
    def new_agent(self, seed): return self
    def act(self, turn): return 1

gymnasium.register("Guess-v0", Guess)
dialogym.register_game(dialogym.Game("guess", "Guess-v0"))
dialogym.register_method("one", One)
dialogym.register_population("ones", Ones)
dialogym.register_metric(dialogym.Metric("double", lambda all: 2 * all["score"], ("guess",)))
budgets = {"sources": 2, "source_dialogues": 2, "targets": 2, "learning": 2}
track = {"name": "t", "game": "guess", "population": {"type": "ones"}, "budgets": budgets}
board = dialogym.bench([dialogym.make_track(track)], ["one"], seeds=2, jobs=2, out="results")
print(json.dumps(board.rows()[0]))
"""


def dialogym(*words, stdout=subprocess.PIPE):
    pipes = {"stdout": stdout, "stderr": subprocess.PIPE}
    return subprocess.run([DIALOGYM, *words], text=True, timeout=600, check=False, **pipes)


def bench(names, *options):
    methods = [name if ":" in name else f"odd.py:{name}" for name in names]
    run = dialogym("bench", "tiny.toml", "--method", *methods, "--json", "--no-report", *options)
    assert (run.returncode, "Traceback" in run.stderr) == (1, False), run.stderr
    rows = map(json.loads, run.stdout.splitlines())
    return {row["method"].partition(":")[2]: row.get("error") for row in rows}, run.stderr


def test_a_worker_outlives_a_crash_a_hang_in_compiled_code_and_a_thread(project, monkeypatch):
    monkeypatch.setattr(workers, "GRACE_SECONDS", 0.1)
    crash, hang = "ctypes.string_at(0)", "ctypes.PyDLL(None).sleep(9999)"  # It holds the GIL.
    project({"crash.py": f"import ctypes\n{crash}", "hang.py": f"import ctypes\n{hang}"})
    with Worker(timeout=1) as worker:
        with pytest.raises(WorkerFailed, match=r"died.*crash.py, line 2") as death:
            worker.call(partial(run_path, "crash.py"))
        assert "Segmentation fault" in death.value.traceback
        with pytest.raises(WorkerFailed, match=r"timeout of 1 s \(hang.py, line 2"):
            worker.call(partial(run_path, "hang.py"))
        with pytest.raises(WorkerFailed, match="cannot be sent"):
            worker.call(threading.Lock().acquire)
        pid = worker.call(lambda: threading.Timer(10_000, print).start() or os.getpid())
    assert not psutil.pid_exists(pid)


def test_one_process_survives_a_cancellation_and_ends_though_a_thread_does_not(project):
    project({"odd.py": METHODS})
    errors, log = bench(["Cancelled", "Chatty"], "--jobs", "1")
    assert errors["Chatty"] is None
    assert "CancelledError" in errors["Cancelled"]
    assert "noise from compiled code" in log


@pytest.mark.slow
def test_every_misbehaving_method_gets_its_row(project):
    project({"odd.py": METHODS, "early.py": "import os\nos._exit(0)"})
    names = ["Hangs", "Exits", "Crashes", "Cancelled", "Chatty", "Fine", "early.py:Early"]
    errors, log = bench(names, "--jobs", "2", "--timeout", "20")
    assert (errors["Fine"], errors["Chatty"]) == (None, None)
    assert all("died" in errors[name] for name in ("Exits", "Crashes", "Early"))
    assert re.search(r"timeout of 20 s \(.*odd.py, line 29\)", errors["Hangs"])
    assert "running odd.py:Hangs on tiny (replicate 0)" in log


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("Exits", []),
        pytest.param("Crashes", [], marks=pytest.mark.slow),
        pytest.param("Hangs", ["--timeout", 2], marks=pytest.mark.slow),
    ],
)
def test_check_always_gives_a_verdict(cli, project, name, options):
    project({"odd.py": METHODS})
    run = cli("check", f"odd.py:{name}", "--track", "tiny.toml", "--json", *options)
    assert (run.status, [row["verdict"] for row in run.rows]) == (1, ["broken"])
    assert "It did not finish" in run.rows[0]["detail"]


def test_a_quiet_log_says_what_is_running(capsys, monkeypatch):
    monkeypatch.setattr(console, "QUIET_SECONDS", 0)
    log, deadline = "", time.monotonic() + 60
    with console.progress("bench") as progress:
        progress(3, 8)
        progress.running(list("abcde"))
        while "bench: 3/8 running a, b, c and 2 more" not in (log := log + capsys.readouterr().err):
            assert time.monotonic() < deadline
            time.sleep(0.01)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs /dev/full")
@pytest.mark.parametrize(
    "words",
    [
        ["--version"],
        pytest.param(["list"], marks=pytest.mark.slow),
        pytest.param(
            ["bench", "tiny.toml", "--method", "random", "--json"], marks=pytest.mark.slow
        ),
    ],
)
def test_a_full_standard_output_is_a_message(project, words):
    with Path("/dev/full").open("w") as full:
        run = dialogym(*words, stdout=full)
    assert run.returncode == 2
    assert run.stderr.endswith("Error: cannot write the output: No space left on device\n")


def test_all_that_a_script_registers_reaches_workers(project):
    project({"script.py": SCRIPT})
    row = json.loads(subprocess.check_output([sys.executable, "script.py"], text=True))
    assert (row["score"], row["double"]) == (1, 2)
