"""Calls to a model: limited, counted, and stored as they arrive so that none is paid for twice."""

import json
import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from dialogym import checks, files
from dialogym.errors import DialogymError, InputError
from dialogym.fingerprint import digest

Request = dict[str, Any]  # `messages`, and any `tools`
ANSWER = ("answer", 1)
CONCURRENCY, MAX_CONCURRENCY = 16, 256
CHARACTERS_IN_A_TOKEN = 3.5
QUIET_SECONDS = 30
_REHEARSING = ContextVar("rehearsing", default=False)
log = logging.getLogger("dialogym")


class CallFailed(DialogymError):
    """The model cannot answer, or may not be asked again."""


@dataclass(frozen=True)
class ModelAnswer:
    """An assistant's `message`, as the endpoint gave it. `usage` is empty if none was given."""

    message: dict[str, Any] = field(default_factory=dict)
    whole: bool = True  # neither cut off nor refused
    usage: dict[str, int] = field(default_factory=dict)

    @property
    def text(self) -> str:
        content = self.message.get("content")
        if isinstance(content, list):  # Parts of other types hold reasoning.
            parts = [part for part in content if isinstance(part, dict)]
            return "".join(
                str(part.get("text", "")) for part in parts if part.get("type") == "text"
            )
        return content if isinstance(content, str) else ""


class Calls:
    """One run's calls to one model, from any number of threads.

    Args:
        model: Answers a request.
        folder: Keeps a file for each answer. Those that it holds count towards `max_calls`.
    """

    def __init__(
        self,
        model: Callable[[Request], ModelAnswer],
        folder: Path | None,
        concurrency: int = CONCURRENCY,
        max_calls: int | None = None,
    ) -> None:
        self.concurrency = checks.integer("concurrency", concurrency, 1, MAX_CONCURRENCY)
        self._model, self._folder, self._left = model, folder, float("inf")
        if max_calls is not None:
            stored = sum(1 for _ in folder.glob("*/*.json")) if folder else 0
            self._left = checks.integer("max_calls", max_calls, 0) - stored
        self._in_flight, self._lock = threading.Semaphore(self.concurrency), threading.Lock()
        self._agents: Counter[int] = Counter()
        self._stopped = ""
        self.totals = Counter({"calls": 0})
        self._rehearses, self._logged = _REHEARSING.get(), time.monotonic()

    def agent(self, seed: int) -> str:
        """A name under which one agent's answers stand, even if another has the same seed."""
        with self._lock:
            self._agents[seed] += 1
            return f"{seed}-{self._agents[seed]}"

    def __call__(self, place: str, request: Request, likely: Callable[[], str]) -> ModelAnswer:
        """The answer at "agent/dialogue-turn". In a rehearsal, that is the `likely` one."""
        path = self._folder and self._folder / f"{place}-{digest(request)[:16]}.json"
        if self._rehearses:
            answer = _imagined(request, likely())
        else:
            answer = _stored(path) or self._paid_for(request, path)
        with self._lock:
            self.totals.update({"calls": 1, **answer.usage})
            if time.monotonic() > self._logged + QUIET_SECONDS:
                self._logged = time.monotonic()
                log.warning("%s calls so far in this run", f"{self.totals['calls']:,}")
        return answer

    def stop(self, why: str = "the run was stopped") -> None:
        """Let the calls in flight finish, and make no more."""
        self._stopped = self._stopped or why

    def _paid_for(self, request: Request, path: Path | None) -> ModelAnswer:
        with self._in_flight:
            with self._lock:
                self._left -= 1
                if self._left < 0:
                    self.stop("max_calls is spent; the same command with a higher one goes on")
            if self._stopped:
                raise CallFailed(self._stopped)
            try:
                answer = self._model(request)
                if path:
                    files.save_json(path, *ANSWER, asdict(answer))
            except DialogymError as error:
                self.stop(str(error))
                raise
        return answer


@contextmanager
def rehearsal() -> Iterator[None]:
    """The `Calls` that are made in here never reach their model."""
    before = _REHEARSING.set(True)
    try:
        yield
    finally:
        _REHEARSING.reset(before)


def _stored(path: Path | None) -> ModelAnswer | None:
    """A damaged answer is asked for again."""
    with suppress(InputError, TypeError):
        return ModelAnswer(**files.load_json(path, *ANSWER)) if path else None
    return None


def _imagined(request: Request, reply: str) -> ModelAnswer:
    prompt = json.dumps(request, ensure_ascii=False)
    sizes = {"prompt_tokens": len(prompt), "completion_tokens": len(reply)}
    usage = {name: round(size / CHARACTERS_IN_A_TOKEN) for name, size in sizes.items()}
    return ModelAnswer({"content": reply}, usage=usage)
