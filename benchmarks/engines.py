"""Where units run: in this process, in joblib's workers, or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import joblib

T = TypeVar("T")


def run_all(
    tasks: Iterable[Callable[[], T]], count: int, jobs: int | None, scheduler: str | None
) -> Iterator[T]:
    """The results of the `count` tasks, as they finish."""
    if scheduler is not None:
        raise NotImplementedError
    workers = max(1, min(jobs or joblib.cpu_count(), count))
    parallel = joblib.Parallel(workers, return_as="generator_unordered", batch_size=1)
    yield from parallel(joblib.delayed(task)() for task in tasks)
