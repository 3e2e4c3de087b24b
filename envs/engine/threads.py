"""Threads across lanes.

numba's own thread pools are unsafe either after a fork or under Python threads, so kernels release
the GIL and run on an ordinary pool. Lanes share nothing, so results never depend on the split.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise

import numba

from dialogym import checks

# With fewer lanes for each, waking a thread takes longer than it saves.
LANES_PER_THREAD = 2048
# The calling thread does so many while the others wake, so that it need not sleep until they end.
HEAD_START = 1536
RECORDS_LIKE_A_LANE = 100  # Searching so many of a human model's takes as long as a plain step.


def thread_count(lanes: int, threads: int | None, records: int = 0) -> int:
    """By default as many as pay, within NUMBA_NUM_THREADS, which joblib sets in its workers."""
    if threads is None:
        work = lanes * _weight(records)
        return max(1, min(int(numba.config.NUMBA_NUM_THREADS), lanes, work // LANES_PER_THREAD))
    return min(checks.integer("threads", threads, 1, 1024), lanes)


def spans(lanes: int, threads: int, records: int = 0) -> list[tuple[int, int]]:
    """Each thread's first lane, and the one after its last."""
    shared = lanes - min(HEAD_START // _weight(records), lanes // 2)
    return list(pairwise([0, *(lanes - shared * left // threads for left in range(threads)[::-1])]))


def _weight(records: int) -> int:
    return 1 + records // RECORDS_LIKE_A_LANE


def in_parallel(work: Callable[[int], None], parts: int) -> None:
    """Call `work` with each of 0 to `parts` − 1, the first on this thread."""
    others = [_pool(os.getpid()).submit(work, part) for part in range(1, parts)]
    try:
        work(0)
    finally:
        wait(others)
    for other in others:
        other.result()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """A pool for each process, since a forked child inherits no running threads."""
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="dialogym")
