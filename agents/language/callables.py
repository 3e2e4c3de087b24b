"""A function from chat messages to a reply, plain or async, in the place of an endpoint."""

import asyncio
import inspect
import threading
import time
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any

from dialogym import checks
from dialogym.agents.language.calls import ModelAnswer, Request

Message = dict[str, str]
Chat = Callable[[list[Message]], str | Awaitable[str | None] | None]
_LONGEST_WAIT = 120
_STARTING = threading.Lock()


def is_async(chat: Chat) -> bool:
    return any(map(inspect.iscoroutinefunction, (chat, type(chat).__call__)))


def answer_with(chat: Chat, retries: int, request: Request) -> ModelAnswer:
    attempt = 0
    while True:
        try:
            reply: Any = chat([dict(message) for message in request["messages"]])
            if inspect.isawaitable(reply):
                with _STARTING:
                    loop = _event_loop()
                reply = asyncio.run_coroutine_threadsafe(_awaited(reply), loop).result()
            break
        except Exception as error:
            if attempt == retries or not _passes(error):
                raise
            time.sleep(_wait(error, attempt))
            attempt += 1
    if not isinstance(reply, str | None):
        raise checks.validation_error("a reply", "text", reply)
    return ModelAnswer({"content": (reply or "").encode(errors="replace").decode()})


def _passes(error: Exception) -> bool:
    """Whether it is a 429, a 5xx or a time-out, as the common HTTP clients raise them."""
    holder = error if hasattr(error, "status_code") else getattr(error, "response", None)
    if isinstance(status := getattr(holder, "status_code", None), int):
        return status in (408, 429) or status >= 500
    return any(
        "Timeout" in kind.__name__ or "Connect" in kind.__name__ for kind in type(error).mro()
    )


def _wait(error: Any, attempt: int) -> float:
    try:
        return min(max(float(error.response.headers["retry-after"]), 0), _LONGEST_WAIT)
    except (AttributeError, KeyError, ValueError):
        return min(0.5 * 2.0**attempt, 8)


async def _awaited(reply: Awaitable[Any]) -> Any:
    return await reply


@cache
def _event_loop() -> asyncio.AbstractEventLoop:
    """One for the whole process, since an async client stays tied to the loop that first ran it."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop
