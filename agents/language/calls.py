"""Calls to a model: retried, limited, counted and stored. What a prompt says is not its concern."""

import json
import logging
import threading
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from typing import TypeVar

from dialogym import checks
from dialogym.agents.language.answers import AnswerStore
from dialogym.agents.language.answers import ModelAnswer as ModelAnswer
from dialogym.agents.language.answers import Request as Request
from dialogym.agents.language.retries import RETRIES, with_retries
from dialogym.agents.protocol import Task
from dialogym.errors import DialogymError, RunPaused

T = TypeVar("T")
CONCURRENCY, MAX_CONCURRENCY = 16, 256
CHARACTERS_IN_A_TOKEN = 3.5
QUIET_SECONDS = 20
REPLAY_PAUSE = 0.25  # With no stored answer used for so many seconds, a replay is over.
_REHEARSING = ContextVar("rehearsing", default=False)
log = logging.getLogger("dialogym")


class ChatModel(ABC):
    """An endpoint or a function."""

    @abstractmethod
    def answer(self, request: Request) -> ModelAnswer:
        """One try."""

    @abstractmethod
    def store(self, task: Task) -> AnswerStore | None:
        """Where its answers in this run are kept."""

    def stored_answer(self, store: AnswerStore, place: str, request: Request) -> ModelAnswer | None:
        return next(iter(store.load(place, request)), None)

    def accept(self, store: AnswerStore | None, request: Request, answer: ModelAnswer) -> None:  # noqa: B027
        """Sees each answer, new or stored, before it is used. It raises if it may not be scored."""


class Calls:
    """One run's calls to one model, from any number of threads.

    Args:
        max_calls: No call is paid for once the run has used so many answers, new or stored.
    """

    def __init__(
        self,
        model: ChatModel,
        task: Task,
        concurrency: int = CONCURRENCY,
        max_calls: int | None = None,
        retries: int = RETRIES,
    ) -> None:
        self.concurrency = checks.integer("concurrency", concurrency, 1, MAX_CONCURRENCY)
        self._max_calls = None if max_calls is None else checks.integer("max_calls", max_calls, 0)
        self._retries = checks.integer("retries", retries, 0)
        self._model, self._store = model, model.store(task)
        self._in_flight, self._lock = threading.Semaphore(self.concurrency), threading.Lock()
        self._stopped, self._stop_cause = threading.Event(), DialogymError()
        self._agents: Counter[int] = Counter()
        self._paid = self._replayed = 0
        self._replayed_at_pause: int | None = None
        self._rehearses, self._logged = _REHEARSING.get(), time.monotonic()
        self.totals = Counter({"calls": 0})

    def agent(self, seed: int) -> str:
        """A name under which one agent's answers are stored, even if another has the same seed."""
        with self._lock:
            self._agents[seed] += 1
            return f"{seed}-{self._agents[seed]}"

    def __call__(self, place: str, request: Request, likely: Callable[[], str]) -> ModelAnswer:
        """The answer at "agent/dialogue-turn". In a rehearsal, that is the `likely` reply."""
        try:
            answer = _imagined(request, likely()) if self._rehearses else self._get(place, request)
        except DialogymError as error:
            self.stop(error)
            raise
        with self._lock:
            self.totals.update({"calls": 1, **answer.usage})
        self._show_progress()
        return answer

    def stop(self, cause: DialogymError | None = None) -> None:
        """Let the calls in flight finish, and make no more."""
        with self._lock:
            if not self._stopped.is_set():
                self._stop_cause = cause or RunPaused("the run was stopped")
                self._stopped.set()

    def _check_running(self) -> None:
        """Every thread reports the first cause, since any of them may be heard first."""
        if self._stopped.is_set():
            kind = RunPaused if isinstance(self._stop_cause, RunPaused) else DialogymError
            raise kind(str(self._stop_cause))

    def _get(self, place: str, request: Request) -> ModelAnswer:
        self._check_running()
        store = self._store
        with store.locked(place, request) if store else nullcontext():
            stored = store and self._try(partial(self._model.stored_answer, store, place, request))
            answer = stored or self._pay_for(request)
            with self._lock:
                self._model.accept(store, request, answer)
                if stored:
                    self._replayed += 1
                elif store:
                    store.save(place, request, answer)
        return answer

    def _pay_for(self, request: Request) -> ModelAnswer:
        if self._max_calls is not None and self._store and self.concurrency > 1:
            self._wait_for_replay()
        with self._in_flight:
            with self._lock:
                self._check_running()
                if self._max_calls is not None and self._paid + self._replayed >= self._max_calls:
                    raise RunPaused("max_calls is spent; run it again with a higher one to resume")
                self._paid += 1
            try:
                return self._try(partial(self._model.answer, request))
            except DialogymError as error:
                self.stop(error)  # before a waiting call can take this one's place
                raise

    def _wait_for_replay(self) -> None:
        """Other targets may still be using their stored answers, which count towards the limit."""
        while (replayed := self._replayed) != self._replayed_at_pause:
            time.sleep(REPLAY_PAUSE)
            self._replayed_at_pause = replayed

    def _try(self, call: Callable[[], T]) -> T:
        return with_retries(call, self._retries, self._sleep)

    def _sleep(self, seconds: float) -> None:
        self._show_progress("; a failed call is being tried again")
        self._stopped.wait(seconds)
        self._check_running()

    def _show_progress(self, remark: str = "") -> None:
        with self._lock:
            if time.monotonic() > self._logged + QUIET_SECONDS:
                self._logged = time.monotonic()
                log.warning("%s calls so far in this run%s", f"{self.totals['calls']:,}", remark)


@contextmanager
def rehearsal() -> Iterator[None]:
    """The `Calls` that are built in this block never reach their model."""
    token = _REHEARSING.set(True)
    try:
        yield
    finally:
        _REHEARSING.reset(token)


def _imagined(request: Request, reply: str) -> ModelAnswer:
    prompt = json.dumps(request, ensure_ascii=False)
    sizes = {"prompt_tokens": len(prompt), "completion_tokens": len(reply)}
    usage = {name: round(size / CHARACTERS_IN_A_TOKEN) for name, size in sizes.items()}
    return ModelAnswer({"content": reply}, usage=usage)
