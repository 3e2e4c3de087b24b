"""HTTP requests to an OpenAI-compatible server, with only the credentials that are meant for it."""

import asyncio
import json
import os
import re
from functools import cache
from typing import Any

from dialogym import checks
from dialogym.agents.language import event_loop
from dialogym.agents.language.retries import EndpointFault, is_transient_status
from dialogym.errors import DialogymError, InputError, needs_extra

OPENAI_URL, OPENAI_KEY = "https://api.openai.com/v1", "OPENAI_API_KEY"
_PUBLIC_HEADERS = ("accept", "content-type")
_SHORTEST_KEY = 7  # A shorter one is a placeholder, such as "none", and may be a word in answers.


class ErrorResponse(Exception):
    """The server reported an error, as an HTTP status or inside the body of a 200."""

    def __init__(self, status: int, error: Any, response: Any = None) -> None:
        details = as_dict(error)
        super().__init__(details.get("message") or details.get("detail") or error)
        self.status, self.code, self.response = status, details.get("code"), response


class Client:
    """`OPENAI_*` credentials belong to the default address. Any other gets `key_variable` alone."""

    def __init__(self, url: str | None, timeout: float, key_variable: str | None) -> None:
        # Neither message may show what it got, which could be a key.
        if url is not None and not re.fullmatch(r"https?://[^\s@?#/][^\s@?#]*", str(url)):
            raise InputError("url must be like http://127.0.0.1:8080/v1, with no password or query")
        if key_variable is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", str(key_variable)):
            raise InputError("key_variable must be the name of a variable, in capitals")
        default = (os.environ.get("OPENAI_BASE_URL") or OPENAI_URL).rstrip("/")
        self._url = (url or default).rstrip("/")
        self._is_default = self._url == default
        self._variable = key_variable or (OPENAI_KEY if self._is_default else "")
        self._key = os.environ.get(self._variable, "").strip()
        self._timeout = checks.number("timeout", timeout, 0.001)
        self.address = re.sub(r"(?<=//)[^/]*@|\?.*", "", self._url)  # without password or query

    def request(self, path: str, body: dict[str, Any] | None = None) -> dict[str, Any]:
        """The JSON object that a POST of `body` returns, or a GET if there is no body."""
        if self._url == OPENAI_URL and self._variable and not self._key:
            raise DialogymError(f"give the endpoint's url, or set {self._variable}")
        if not re.fullmatch(r"[!-~]*", self._key):
            raise DialogymError(f"{self._variable} holds characters that no key has")
        with needs_extra("llm", "a chat endpoint"):
            import openai
        failure: Exception
        try:
            return _parse(self._without_key(event_loop.run(self._send(path, body))))
        except openai.APIStatusError as error:
            failure = ErrorResponse(error.status_code, error.body, error.response)
        except openai.APIError as error:
            cause = self._without_key(str(error.__cause__ or "") or str(error))
            failure = EndpointFault(f"the connection to the endpoint failed: {cause}")
        except TimeoutError:
            failure = EndpointFault(f"the endpoint took longer than timeout={self._timeout:g} s")
        raise failure  # Out here, so that no traceback holds the server's text with the key in it.

    def explain(self, error: ErrorResponse) -> DialogymError:
        """The error as the user sees it, which is retried if it may pass."""
        cause = checks.printable(self._without_key(str(error))[:1000], "")
        message = f"the endpoint answered {error.status}: {cause}"
        if is_transient_status(error.status):
            return EndpointFault(message, error.response)
        if error.status in (401, 403):
            sent = f"the key in {self._variable} was sent" if self._key else "no key was sent"
            message += (
                f" ({sent}; key_variable=NAME sends the key in the environment variable NAME)"
            )
        return DialogymError(message)

    async def _send(self, path: str, body: dict[str, Any] | None) -> str:
        import openai

        client, headers = _openai_client(self._url), dict[str, Any]()
        if not self._is_default:  # The client adds an organisation and more from the environment.
            ambient = (
                name for name in client.default_headers if name.lower() not in _PUBLIC_HEADERS
            )
            headers = dict.fromkeys(ambient, openai.Omit())
        if self._key:
            headers["Authorization"] = f"Bearer {self._key}"
        arguments = {"cast_to": str, "options": {"headers": headers}}
        async with asyncio.timeout(self._timeout):  # The client's own is for each read.
            if body is None:
                return str(await client.get(path, **arguments))
            return str(await client.post(path, body=body, **arguments))

    def _without_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_KEY else text


@cache  # Runs share its connections.
def _openai_client(url: str) -> Any:
    import openai

    # A local server wants no key, but the client does.
    return openai.AsyncOpenAI(api_key="none", base_url=url, max_retries=0, timeout=None)


def _parse(text: str) -> dict[str, Any]:
    if re.match(r"\s*<(!doctype|html)", text, re.I):
        raise EndpointFault("the endpoint answered with a web page; its url usually ends in /v1")
    try:
        # Once more through UTF-8, which replaces any half of a surrogate pair.
        whole = json.dumps(json.loads(text, parse_constant=str), ensure_ascii=False)
        return as_dict(json.loads(whole.encode(errors="replace"), parse_constant=str))
    except (ValueError, RecursionError):
        return {}


def as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
