"""Meeting targets in threads, for methods that spend their time waiting for a model."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, TypeVar

from dialogym import checks
from dialogym.agents.protocol import Stops, declared, offers

T = TypeVar("T")
MAX_THREADS = 1024


def targets_at_once(method: Any) -> int:
    return checks.integer("targets_at_once", declared(method, "targets_at_once"), 1, MAX_THREADS)


def side_by_side(meet: Callable[[int], T], targets: Iterable[int], method: Any) -> Iterator[T]:
    """Each `meet(target)`, as it finishes. After a failure, the method's `stop()` ends the rest."""
    pool = ThreadPoolExecutor(targets_at_once(method))
    try:
        for met in as_completed([pool.submit(meet, target) for target in targets]):
            yield met.result()
    except BaseException:
        pool.shutdown(wait=False, cancel_futures=True)
        if offers(method, Stops):
            method.stop()
        raise
    finally:
        pool.shutdown()
