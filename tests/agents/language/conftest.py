import threading
from collections import Counter

import pytest

from dialogym.benchmarks.stand_in import StandIn

KEY = "sk-test-6c1f0e5d9b"


class Endpoint(StandIn):
    """It counts what it answers. `fault(number, request, answer, handler)` may spoil a response."""

    def __init__(self):
        super().__init__()
        self.requests, self.headers, self.answered = [], [], Counter()
        self.lists_models = True
        self.in_flight = self.peak = 0
        self.fault = lambda number, request, answer, handler: answer
        self.lock = threading.Lock()

    def method(self, *settings):
        return ",".join(["chat,model=stand-in", f"url={self.url}", *settings])

    def list_models(self, handler):
        self.headers.append(handler.headers)
        if self.lists_models:
            super().list_models(handler)
        else:
            handler.send(404, {})

    def respond(self, request, handler):
        with self.lock:
            self.requests.append(request)
            self.headers.append(handler.headers)
            self.in_flight += 1
            number, self.peak = len(self.requests), max(self.peak, self.in_flight)
        threading.Event().wait(self.latency)
        answer = self.fault(number, request, self.completion(request), handler)
        with self.lock:
            self.in_flight -= 1
            if isinstance(answer, str | dict):
                usage = answer.get("usage", {}) if isinstance(answer, dict) else {}
                self.answered.update({"calls": 1, **usage})
        if isinstance(answer, tuple):
            handler.send(answer[0], answer[1], **{"Retry-After": "0.01"})
        elif answer is None:
            handler.close_connection = True
        else:
            handler.send(200, answer)

    def handle_error(self, *_):  # A client that is killed hangs up.
        pass


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    return KEY


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("dialogym.agents.language.retries.FIRST_WAIT", 0.001)
    monkeypatch.setattr("dialogym.agents.language.retries.LONGEST_WAIT", 0.01)


@pytest.fixture
def other_endpoint():
    with Endpoint() as server:
        yield server


@pytest.fixture
def endpoint(monkeypatch):
    with Endpoint() as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)  # Nothing may reach the default host.
        yield server
