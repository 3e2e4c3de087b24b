"""The real OpenEnv and the real mem0, each on loopback and with its telemetry off."""

import json
import re
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

import pytest

import dialogym
from dialogym.benchmarks.stand_in import StandIn

EXAMPLES = Path(__file__).parents[2] / "examples"
pytestmark = pytest.mark.slow


@pytest.fixture
def openenv_url(monkeypatch):
    monkeypatch.setenv("GRADIO_ANALYTICS_ENABLED", "False")
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    command = [sys.executable, EXAMPLES / "openenv_server.py", "language-mixed", str(port)]
    with subprocess.Popen(command) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health"):
                    break
                time.sleep(0.5)
            assert server.poll() is None
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


def test_openenvs_clients_play_the_same_sessions_as_local_ones(openenv_url):
    from openenv.core import GenericEnvClient

    lines = ["Which drink?", "Hot or iced?", "What size?", "Where to?"]
    pay = {"id": "c", "type": "function", "function": {"name": "pay", "arguments": "{}"}}
    replies = [*lines, {"role": "assistant", "tool_calls": [pay]}] * 10
    with (
        GenericEnvClient(base_url=openenv_url).sync() as env,
        GenericEnvClient(base_url=openenv_url).sync() as other_env,
    ):
        session = dialogym.Session("language-mixed", seed=7, memory="conversation")
        result, total = env.reset(seed=7), 0
        other_env.reset(seed=8)
        for reply in replies:
            assert not result.done
            assert result.observation["messages"] == session.messages
            assert result.observation["tools"] == session.tools
            other_env.step({"reply": "What size?"})
            result = env.step({"reply": reply})
            session.step(reply)
            total += result.reward
    assert result.done
    assert total == pytest.approx(session.reward) == pytest.approx(10 * 1.15)


class Mem0Endpoint(StandIn):
    """It also embeds, and as mem0's model it extracts the whole new dialogue as one fact."""

    extractions = 0

    def completion(self, request):
        if request["model"] == "embedder":
            texts = enumerate(request["input"])
            return {"data": [{"index": n, "embedding": [1.0, len(t) / 1000]} for n, t in texts]}
        if request["model"] == "extractor":
            self.extractions += 1
            prompt = request["messages"][-1]["content"].partition("## New Messages")[2]
            dialogue = re.search(r"Dialogue \d+:.*?\[score.*?\]", prompt, re.S)[0]
            return {
                "choices": [{"message": {"content": json.dumps({"memory": [{"text": dialogue}]})}}]
            }
        return super().completion(request)


def test_mem0_remembers_each_user_and_starts_afresh_in_each_run(monkeypatch, tmp_path):
    budgets = {"sources": 2, "source_dialogues": 2, "targets": 3, "learning": 4}
    track = dialogym.make_track({"name": "t", "game": "coffee", "seeds": 1, "budgets": budgets})
    for name in ("OPENROUTER_API_KEY", "OPENAI_API_BASE"):
        monkeypatch.delenv(name, raising=False)
    with Mem0Endpoint() as server:
        variables = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "none", "MEM0_DIR": tmp_path}
        variables |= {"MEM0_MODEL": "extractor", "MEM0_EMBEDDER": "embedder", "MEM0_DIMENSIONS": 2}
        for name, value in (variables | {"MEM0_TELEMETRY": False}).items():
            monkeypatch.setenv(name, str(value))
        method = f"chat,model=stand-in,memory={EXAMPLES / 'mem0_memory.py'}:Mem0"
        for run in (1, 2):
            rows = {r["method"]: r for r in dialogym.bench([track], [method, "last-order"]).rows()}
            assert rows[method].get("error") is None
            assert rows[method]["score"] == pytest.approx(rows["last-order"]["score"])
            assert server.extractions == run * 3 * 4
    assert sys.modules["mem0.memory.telemetry"].MEM0_TELEMETRY is False
