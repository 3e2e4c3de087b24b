"""Which failures of a model are tried again, and after how long."""

import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, TypeVar

from dialogym.errors import DialogymError, RunPaused

T = TypeVar("T")
RETRIES = 8
FIRST_WAIT, LONGEST_WAIT, LONGEST_REQUESTED_WAIT = 0.5, 8, 120  # seconds


class EndpointFault(DialogymError):
    """A failure that may pass. `response` is the HTTP response, if there was one."""

    def __init__(self, message: str, response: Any = None) -> None:
        super().__init__(message)
        self.response = response


def is_transient_status(status: int) -> bool:
    return status in (408, 409, 429) or status >= 500


def with_retries(call: Callable[[], T], retries: int, sleep: Callable[[float], None]) -> T:
    """The result of `call`. An outage that outlasts the retries pauses the run."""
    import tenacity

    backoff = tenacity.wait_exponential(FIRST_WAIT, LONGEST_WAIT) + tenacity.wait_random(
        0, FIRST_WAIT
    )

    def wait(state: Any) -> float:
        requested = _requested_wait(state.outcome.exception())
        return backoff(state) if requested is None else min(requested, LONGEST_REQUESTED_WAIT)

    def give_up(state: Any) -> None:
        error = state.outcome.exception()
        cause = error if isinstance(error, EndpointFault) else f"{type(error).__name__}: {error}"
        raise RunPaused(f"no answer in {retries + 1} tries: {cause}") from error

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(_is_transient),
        stop=tenacity.stop_after_attempt(retries + 1),
        wait=wait,
        sleep=sleep,
        retry_error_callback=give_up,
    )(call)


def _is_transient(error: BaseException) -> bool:
    """A function may use any HTTP client, so its errors are known by their shape."""
    if isinstance(error, EndpointFault):
        return True
    holder = error if hasattr(error, "status_code") else getattr(error, "response", None)
    if isinstance(status := getattr(holder, "status_code", None), int):
        return is_transient_status(status)
    return any(
        "Timeout" in kind.__name__ or "Connect" in kind.__name__ for kind in type(error).mro()
    )


def _requested_wait(error: Any) -> float | None:
    """The header Retry-After holds seconds or a date."""
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        header = error.response.headers["retry-after"]
        with suppress(ValueError):
            return max(0.0, float(header))
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    return None
