"""Running coroutines from plain threads."""

import asyncio
import threading
from collections.abc import Awaitable
from contextlib import suppress
from functools import cache
from typing import TypeVar

T = TypeVar("T")
_STARTING = threading.Lock()


def run(awaitable: Awaitable[T]) -> T:
    """Wait for its result. The process has one loop, since an async client is tied to its first."""

    async def result() -> T:
        return await awaitable

    with _STARTING:
        loop = _loop()
    return asyncio.run_coroutine_threadsafe(result(), loop).result()


@cache
def _loop() -> asyncio.AbstractEventLoop:
    def serve() -> None:
        while True:
            # These two stop the loop, which must go on to hand them to the waiting thread.
            with suppress(SystemExit, KeyboardInterrupt):
                loop.run_forever()

    loop = asyncio.new_event_loop()
    threading.Thread(target=serve, daemon=True).start()
    return loop
