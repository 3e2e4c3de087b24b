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
    """By default all that may pay, within NUMBA_NUM_THREADS, which joblib sets in its workers."""
    if threads is None:
        work = lanes * _weight(records)
        return max(1, min(int(numba.config.NUMBA_NUM_THREADS), lanes, work // LANES_PER_THREAD))
    return min(checks.integer("threads", threads, 1, 1024), lanes)


class ThreadChoice:
    """How many threads to use next, from how long the steps have taken so far.

    What threads gain depends on the processor and on what else it is doing. So spells on one thread
    set the pace, and a spell on several lasts only while it is clearly faster. After one that
    failed, the next waits until its loss is a small share of the time.
    """

    SPELL_ALONE, SPELL_TOGETHER = 100, 2000  # steps
    # Threads must save a fifth, since the caller then finds the results in other cores' caches.
    WORTHWHILE = 0.8
    GRACE = 2  # steps' time, in which to wake them
    PATIENCE = 100  # the wait after a failure, as a multiple of what it lost

    def __init__(self, most: int) -> None:
        self._most = self._next = most
        self._pace = 0.0
        self._begin(1)

    def note(self, seconds: float) -> None:
        """A step on `threads` threads has taken so long."""
        self._steps += 1
        self._spent += seconds
        if self.threads == 1:
            if self._steps >= self.SPELL_ALONE and self._spent >= self._wait:
                self._pace = self._spent / self._steps
                self._begin(self._next)
        elif self._spent > self._pace * (self.WORTHWHILE * self._steps + self.GRACE):
            self._next = self.threads // 2 if self.threads >= 4 else self._most
            self._begin(1, wait=self.PATIENCE * (self._spent - self._pace * (self._steps - 1)))
        elif self._steps >= self.SPELL_TOGETHER:
            self._begin(1)

    def _begin(self, threads: int, wait: float = 0) -> None:
        self.threads, self._wait = threads, wait
        self._steps, self._spent = 0, 0.0


@cache
def spans(lanes: int, threads: int, records: int = 0) -> list[tuple[int, int]]:
    """Each thread's first lane, and the one after its last."""
    shared = lanes - min(HEAD_START // _weight(records), lanes // 2)
    return list(pairwise([0, *(lanes - shared * left // threads for left in range(threads)[::-1])]))


def _weight(records: int) -> int:
    return 1 + records // RECORDS_LIKE_A_LANE


def in_parallel(work: Callable[[int], None], parts: int) -> None:
    """Call `work` with each of 0 to `parts` − 1, the first on this thread."""
    if parts == 1:
        return work(0)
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
