"""A model behind an OpenAI-compatible chat endpoint."""

import re
import threading
from dataclasses import replace
from difflib import get_close_matches
from functools import cache
from typing import Any

from dialogym import checks
from dialogym.agents.language.answers import AnswerStore, ModelAnswer, Request, token_counts
from dialogym.agents.language.calls import ChatModel
from dialogym.agents.language.client import Client, ErrorResponse, as_dict, as_list
from dialogym.agents.language.retries import EndpointFault
from dialogym.agents.language.truncation import TruncationDetector
from dialogym.agents.protocol import Task
from dialogym.errors import DialogymError, InputError
from dialogym.fingerprint import digest

# Settings that change how answers are fetched, and not what they are.
NEUTRAL = ("concurrency", "max_calls", "max_unread", "retries", "timeout", "key_variable")
TEXT_SETTINGS = ("model", "persona")
_OUR_SETTINGS = ("model", "url", "tools", "memory", "remembered", "persona", *NEUTRAL)
_REFUSED = {
    r"(.*_)?(api_?)?key|(auth_|access_)?token|authorization|.*headers|password": (
        "the key is read from the environment variable that key_variable names"
    ),
    "base_url|api_base|endpoint|extra_query": "the endpoint's address is called url",
    "messages|stream": "dialogym sets it",
}
_ONLY_WITH_TOOLS = ("tool_choice", "parallel_tool_calls")
_FAILED_GENERATION = ("error", "abort", "insufficient_system_resource")  # values of finish_reason
_BAD_OUTPUT = ("content_filter", "tool_use_failed")  # Error codes that concern one answer alone.
# How llama.cpp and Ollama word a 500 for a model's output that is no tool call.
_UNPARSED = re.compile(r"pars.{0,40}(input|output|tool.?call)|match the expected .*format", re.I)
_PROBE = {"messages": [{"role": "user", "content": "Say OK."}]}


class Endpoint(ChatModel):
    """`options` go into the body of every request.

    Args:
        old_folder: Within `Task.folder`, where a run's answers in the first format are.
    """

    def __init__(
        self,
        old_folder: str,
        /,
        model: Any = None,
        url: str | None = None,
        timeout: float = 600,
        key_variable: str | None = None,
        extra_body: Any = None,
        **options: Any,
    ) -> None:
        if not isinstance(extra_body, dict | None):
            raise InputError('extra_body must be a JSON object, as in extra_body={"top_k":20}')
        for name in options:
            _check_spelling(name)
        self._body = {"model": str(model), **options, **(extra_body or {})}
        for name in self._body:
            _check_allowed(str(name))
        if model in (None, ""):
            raise InputError("name the model, as in model=NAME,url=http://127.0.0.1:8080/v1")
        self._client = Client(url, timeout, key_variable)
        # Answers in the first format were made with `extra_body` ignored.
        self._old_folder = None if extra_body else old_folder
        self._defaults = {"parallel_tool_calls": False}  # Two calls in a turn are an unread reply.
        self._truncation, self._lock = TruncationDetector(), threading.Lock()
        self._listed_once, self._probed_once = cache(self._list), cache(self._probe)
        self._answered_as: set[str] = set()  # the models that this run's responses have named
        self._used: set[str] = set()  # the models whose answers were used, for the row

    def __str__(self) -> str:
        """For the row: the address, and the models that answered."""
        return ", ".join([self._client.address, *sorted(self._used)]) if self._used else ""

    def answer(self, request: Request) -> ModelAnswer:
        listed = self._listed()
        answer = self._complete(request)
        if self._answered_as and answer.model not in self._answered_as:
            now = self._list()
            if listed and now and now != listed:
                raise DialogymError(f"the endpoint changed from {listed!r} to {now!r} in mid-run")
        self._answered_as.add(answer.model)
        return replace(answer, listed=listed)

    def store(self, task: Task) -> AnswerStore | None:
        """All runs in a folder of results share it, whatever their targets or memory."""
        if task.folder is None:
            return None
        key = digest([self._client.address, self._body, task.track])
        old_folder = task.folder / self._old_folder if self._old_folder else None
        return AnswerStore(task.folder.parent / "answers" / key, old_folder)

    def stored_answer(self, store: AnswerStore, place: str, request: Request) -> ModelAnswer | None:
        store.migrate(place, request, self._listed)
        return next(filter(self._is_from_served_model, store.load(place, request)), None)

    def accept(self, store: AnswerStore | None, request: Request, answer: ModelAnswer) -> None:
        tokens = answer.usage.get("prompt_tokens", 0)
        if self._truncation.is_truncated(request, tokens):
            if store:  # The first truncated prompts pass unnoticed.
                store.discard(self._truncation.suspect)
            raise DialogymError(
                f"the server cut a longer prompt down to {tokens:,} tokens. Give it a larger "
                "context window (in Ollama, OLLAMA_CONTEXT_LENGTH), or lower `remembered`"
            )
        name = self._body["model"]
        served = answer.model if answer.listed in ("", name) else answer.listed
        self._used.add(checks.printable(served or name, ""))

    def _is_from_served_model(self, answer: ModelAnswer) -> bool:
        listed = self._listed()
        if listed and answer.listed and listed != answer.listed:
            return False
        same_listing = bool(listed) and listed == answer.listed
        if answer.model in ("", listed) or (same_listing and answer.model == self._body["model"]):
            return True
        with self._lock:  # The name is an alias, or the server lists nothing.
            return answer.model in self._answered_as or answer.model == self._probed_once()

    def _listed(self) -> str:
        with self._lock:
            return self._listed_once()

    def _list(self) -> str:
        """What `/models`, which is free, says is behind the model's name. Empty if it is silent."""
        try:
            models = [
                as_dict(entry) for entry in as_list(self._client.request("/models").get("data"))
            ]
        except (ErrorResponse, EndpointFault):
            return ""
        name = self._body["model"]
        # Ollama adds a tag. llama.cpp serves its only model under any name. vLLM has `root`.
        found = [model for model in models if model.get("id") in (name, f"{name}:latest")] or models
        return str(found[0].get("root") or found[0].get("id") or "") if len(found) == 1 else ""

    def _probe(self) -> str:
        return self._complete(_PROBE).model

    def _complete(self, request: Request, unparsed_before: bool = False) -> ModelAnswer:
        body = self._defaults | self._body | request
        for name in _ONLY_WITH_TOOLS:
            if "tools" not in request or body.get(name) is None:
                body.pop(name, None)
        try:
            return _answer(self._client.request("/chat/completions", body))
        except ErrorResponse as error:
            failure = error
        unparsed = failure.status == 500 and bool(_UNPARSED.search(str(failure)))
        if failure.code in _BAD_OUTPUT or (unparsed and unparsed_before):
            return ModelAnswer(whole=False)
        if unparsed:
            return self._complete(request, unparsed_before=True)
        unasked = "parallel_tool_calls" in body.keys() - self._body.keys()
        if unasked and failure.status in (400, 422) and "parallel_tool_calls" in str(failure):
            self._defaults = {}
            return self._complete(request)
        raise self._client.explain(failure)


def _check_allowed(name: str) -> None:
    for pattern, reason in _REFUSED.items():
        if re.fullmatch(pattern, name, re.I) and name != "prompt_cache_key":
            raise InputError(f"{name} is not a setting: {reason}")


def _check_spelling(name: str) -> None:
    """Many endpoints ignore what they do not know, so a typing mistake would go unnoticed."""
    close = get_close_matches(name, _OUR_SETTINGS, 1, 0.8)
    if close and name != "models":
        hint = "" if close == [name] else f" (did you mean {close[0]}?)"
        raise InputError(f"{name} is not a setting here{hint}")


def _answer(body: dict[str, Any]) -> ModelAnswer:
    """The model's answer in the body of a 200. Gateways report failures in such bodies too."""
    choice = as_dict(next(iter(as_list(body.get("choices"))), None))
    if error := choice.get("error") or body.get("error"):
        code = str(as_dict(error).get("code"))
        raise ErrorResponse(int(code) if re.fullmatch(r"[45][0-9][0-9]", code) else 502, error)
    finish_reason = choice.get("finish_reason")
    if finish_reason in _FAILED_GENERATION:
        raise EndpointFault(f'the endpoint answered with finish_reason "{finish_reason}"')
    if not (isinstance(choice.get("message"), dict) or finish_reason == "content_filter"):
        raise EndpointFault("the endpoint answered with no chat completion")
    message = {key: value for key, value in as_dict(choice.get("message")).items() if value}
    whole = finish_reason not in ("length", "content_filter") and "refusal" not in message
    usage = token_counts(body.get("usage")) or {"calls_without_usage": 1}
    return ModelAnswer(message, whole, usage, str(body.get("model") or ""))
