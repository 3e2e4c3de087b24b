"""An OpenAI-compatible chat endpoint."""

import json
import os
import re
import threading
from difflib import get_close_matches
from typing import Any

from dialogym import checks
from dialogym.agents.language.calls import CallFailed, ModelAnswer, Request
from dialogym.errors import InputError, needs_extra

# They change how answers are fetched, and not what they are.
NEUTRAL = ("concurrency", "max_calls", "retries", "timeout", "key_variable")
_OURS = ("model", "url", "tools", "memory", "remembered", "persona", *NEUTRAL)
_REFUSED = {
    r"(.*_)?(api_?)?key|(auth_|access_)?token|authorization|.*headers|password": (
        "the key is read from the environment: OPENAI_API_KEY, or the variable key_variable names"
    ),
    "base_url|api_base|endpoint": "the endpoint's address is called url",
    "messages|stream": "dialogym sets it",
}
_ONLY_WITH_TOOLS = ("tool_choice", "parallel_tool_calls")
_NO_ANSWER = ("content_filter", "tool_use_failed")  # These errors concern one answer alone.
_TOKENS = ("prompt_tokens", "completion_tokens")
_SHORTEST_KEY = 7  # Less is a placeholder, such as "none" or "ollama", and a word of answers.


class Endpoint:
    """Answers requests, and retries as the endpoint asks. `options` join every request."""

    def __init__(
        self,
        model: Any = None,
        url: str | None = None,
        retries: int = 8,
        timeout: float = 600,
        key_variable: str = "OPENAI_API_KEY",
        **options: Any,
    ) -> None:
        for name in options:
            _check_option(name)
        if model in (None, ""):
            raise InputError("name the model, as in model=NAME,url=http://127.0.0.1:8080/v1")
        # Neither message may show what it got, which could be a key.
        if url is not None and not re.fullmatch(r"https?://[^\s@?#/][^\s@?#]*", str(url)):
            raise InputError("url must be like http://127.0.0.1:8080/v1, with no password or query")
        if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", str(key_variable)):
            raise InputError("key_variable must be the name of a variable, in capitals")
        self._body, self._url, self._variable = {"model": str(model), **options}, url, key_variable
        self._retries = checks.integer("retries", retries, 0)
        self._timeout = checks.number("timeout", timeout, 0.001)
        self._client: Any = None
        self._lock = threading.Lock()

    def __call__(self, request: Request) -> ModelAnswer:
        client = self._connected()
        import openai

        left_out = () if "tools" in request else _ONLY_WITH_TOOLS
        body = {key: value for key, value in self._body.items() if key not in left_out} | request
        try:
            # As text, since a malformed answer must cost a turn and not the run.
            return _answer(self._keyless(client.post("/chat/completions", cast_to=str, body=body)))
        except openai.APIStatusError as error:
            if error.code in _NO_ANSWER:
                return ModelAnswer(whole=False)
            cause = f"answered {error.status_code}: {_message(error.body)}"
        except openai.APIError as error:
            cause = f"gave no answer in {self._retries + 1} tries: {error.__cause__ or error}"
        except CallFailed as error:
            cause = str(error)
        # Out here, so that no traceback holds the endpoint's own text.
        raise CallFailed(checks.printable(self._keyless(f"the endpoint {cause}")[:1000], ""))

    def _connected(self) -> Any:
        with self._lock:
            if self._client is None:
                with needs_extra("llm", "a chat endpoint"):
                    import openai
                if not (self._key() or self._url or os.environ.get("OPENAI_BASE_URL")):
                    raise CallFailed(f"give the endpoint's url, or set {self._variable}")
                if not re.fullmatch(r"[!-~]*", self._key()):
                    raise CallFailed(f"{self._variable} holds characters that no key has")
                self._client = openai.OpenAI(
                    api_key=self._key()
                    or "none",  # A local server wants none, but the client does.
                    base_url=self._url,
                    max_retries=self._retries,
                    timeout=self._timeout,
                )
        return self._client

    def _key(self) -> str:
        return os.environ.get(self._variable, "").strip()

    def _keyless(self, text: str) -> str:
        key = self._key()
        return text.replace(key, "[key]") if len(key) >= _SHORTEST_KEY else text


def _check_option(name: str) -> None:
    for pattern, why in _REFUSED.items():
        if re.fullmatch(pattern, name, re.I) and name != "prompt_cache_key":
            raise InputError(f"{name} is no setting: {why}")
    # Many endpoints ignore what they do not know, so a slip would pass in silence.
    close = get_close_matches(name, _OURS, 1, 0.8)
    if close and name != "models":
        hint = "" if close == [name] else f" (did you mean {close[0]}?)"
        raise InputError(f"{name} is no setting here{hint}")


def _answer(text: str) -> ModelAnswer:
    if re.match(r"\s*<(!doctype|html)", text, re.I):
        raise CallFailed("answered with a web page; its url usually ends in /v1")
    try:
        # Once more as UTF-8, which has no half characters.
        whole = json.dumps(json.loads(text, parse_constant=str), ensure_ascii=False)
        body = _dict(json.loads(whole.encode(errors="replace"), parse_constant=str))
    except (ValueError, RecursionError):
        body = {}
    if body.get("error") and not body.get("choices"):
        raise CallFailed(f"answered with an error: {_message(body['error'])}")
    choices = body.get("choices")
    choice = _dict(choices[0] if isinstance(choices, list) and choices else None)
    message = {key: value for key, value in _dict(choice.get("message")).items() if value}
    usage = {name: _dict(body.get("usage")).get(name) for name in _TOKENS}
    counted = {name: count for name, count in usage.items() if isinstance(count, int)}
    cut = choice.get("finish_reason") in ("length", "content_filter") or "refusal" in message
    return ModelAnswer(message, not cut, counted or {"calls_without_usage": 1})


def _dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _message(error: Any) -> str:
    return str(_dict(error).get("message") or _dict(error).get("detail") or error)
