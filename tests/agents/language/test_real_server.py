"""`chat` with a server and a model that others made. The first run downloads about 730 MB."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from urllib.request import urlopen

import pytest

from dialogym import bench, make_track

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"


@pytest.fixture
def url():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", MODEL]
    command += ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    with subprocess.Popen(command, start_new_session=True) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(1)
            assert server.poll() is None
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)  # Its model runs in a process of its own.


@pytest.mark.slow
def test_a_real_model_behind_a_real_server_completes_a_run(url, tmp_path):
    # This user hangs up unless its one offer is accepted, which keeps the run to a few calls.
    population = {"type": "listed", "sources": ["pu7"], "targets": ["pu7"]}
    content = {"name": "brief", "game": "negotiation", "seeds": 1, "population": population}
    track = make_track(content | {"budgets": {"source_dialogues": 10, "learning": 2}})
    method = f"chat,model={MODEL},url={url},temperature=0,max_tokens=24,concurrency=1"
    board = bench([track], [method, f"{method},tools=false"], out=tmp_path)
    runs = [run for run in board.runs if run.config.method.startswith("chat")]
    assert [run.error for run in runs] == [None, None]
    for run in runs:
        print(run.mean(), run.reported, run.transcripts)
        assert run.reported["calls"] == 2 * run.mean("length")
        assert run.reported["prompt_tokens"] > 100 * run.reported["calls"]
        assert 0 < run.reported["completion_tokens"] <= 24 * run.reported["calls"]
