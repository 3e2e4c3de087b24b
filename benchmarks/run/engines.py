"""Where runs run: in this process, in joblib's workers, or on a Dask cluster."""

import logging
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from contextlib import ExitStack, contextmanager
from itertools import chain, islice
from multiprocessing import resource_tracker
from typing import Any, Protocol

from dialogym import checks
from dialogym.benchmarks.run.results import ONE_THREAD, Run
from dialogym.errors import DialogymError, InputError, needs_extra

log = logging.getLogger("dialogym")
CONNECT_SECONDS = 10
ATTEMPTS = 2  # One death of a worker need not be its run's fault.
_DIED = "the process that ran it died, by a crash or for lack of memory"
# Methods seed and read global state, so a Dask worker's threads must take turns.
_ONE_AT_A_TIME = threading.Lock()


class Runnable(Protocol):
    def task(self, remote: bool = False) -> Callable[[], Run]:
        """What a worker calls. A remote one may have other code installed."""

    def failed(self, cause: str) -> Run: ...


def run_all(
    groups: Sequence[Sequence[Runnable]], jobs: int | None, scheduler: str | None
) -> Generator[Run, None, None]:
    """The jobs' runs, as they finish. Jobs of one group gain from running in one process."""
    from joblib import cpu_count

    workers = min(jobs or cpu_count(), sum(map(len, groups)))
    if workers and scheduler is not None:
        yield from _on_cluster(chain.from_iterable(groups), scheduler)
    elif workers > 1:
        yield from _in_processes(deque(map(deque, groups)), workers)
    else:
        yield from (job.task()() for job in chain.from_iterable(groups))


def _in_processes(groups: deque[deque[Runnable]], workers: int) -> Iterator[Run]:
    """Each worker is a pool of its own, so that it keeps to a group and its death has a culprit."""
    pools = [_new_pool() for _ in range(workers)]
    queues: list[deque[Runnable]] = [deque() for _ in pools]
    running: dict[Future[Run], tuple[int, Runnable, int]] = {}

    def submit(worker: int, job: Runnable, attempt: int) -> None:
        task = job.task()
        with _interrupts_held():
            running[pools[worker].submit(task)] = worker, job, attempt

    def feed(worker: int) -> None:
        if groups and not queues[worker]:
            queues[worker] = groups.popleft()
        if any(queues):
            job = queues[worker].popleft() if queues[worker] else max(queues, key=len).pop()
            submit(worker, job, 1)

    try:
        for worker in range(workers):
            feed(worker)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                worker, job, attempt = running.pop(future)
                if died := isinstance(future.exception(), BrokenExecutor):
                    pools[worker] = _new_pool()
                if died and attempt < ATTEMPTS:
                    submit(worker, job, attempt + 1)
                else:
                    yield job.failed(_DIED) if died else future.result()
                    feed(worker)
    finally:
        for pool in pools:
            pool.shutdown(wait=bool(running), kill_workers=bool(running))


def _new_pool() -> Any:
    from joblib.externals.loky import ProcessPoolExecutor

    env = {**ONE_THREAD, "NUMBA_NUM_THREADS": "1"}
    return ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(),), env=env)


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A worker that starts in here inherits the hold, so Ctrl-C cannot catch it in its imports."""
    with ExitStack() as undo:
        if os.name == "posix":
            resource_tracker.ensure_running()  # Starting it later would lift the hold.
            before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            undo.callback(signal.pthread_sigmask, signal.SIG_SETMASK, before)
        yield


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""

    def watch() -> None:
        while os.getppid() == first_parent:
            time.sleep(0.5)
        os._exit(1)

    # On Windows a launcher stands between the two processes.
    first_parent = parent if os.name == "posix" else os.getppid()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _on_cluster(jobs: Iterator[Runnable], address: str) -> Iterator[Run]:
    with needs_extra("dask", "a scheduler"):
        from distributed import Client, KilledWorker, as_completed
        from distributed.client import ClosedClientError
    if not address.strip():
        raise checks.validation_error(
            "scheduler", "an address such as tcp://127.0.0.1:8786", address
        )
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address} ({error}); `dask scheduler` starts one"
        ) from error
    running: dict[str, Runnable] = {}
    finished = as_completed(loop=client.loop)

    def feed() -> None:
        """A few tasks for each worker, since every task carries its users."""
        for job in islice(jobs, max(0, 4 + 2 * sum(client.nthreads().values()) - len(running))):
            future = client.submit(_alone, job.task(remote=True), pure=False)
            running[future.key] = job
            finished.add(future)

    try:
        _advise(client.nthreads(), address)
        feed()
        for future in finished:
            job = running.pop(future.key)
            try:
                yield future.result()
            except KilledWorker:
                yield job.failed(_DIED)
            future.release()
            feed()
    except (CancelledError, ClosedClientError, OSError) as error:
        raise DialogymError(
            f"lost the Dask scheduler at {address}; the same command goes on from here"
        ) from error
    except (ImportError, RuntimeError) as error:  # The second is the scheduler's way to say it.
        raise DialogymError(
            f"the cluster cannot load a unit ({error.__cause__ or error}); install dialogym and "
            "the method's packages for the scheduler and every worker, or give file.py:Class"
        ) from error
    finally:
        client.close()


def _advise(threads: dict[str, int], address: str) -> None:
    if not threads:
        log.warning("waiting for a worker: `dask worker %s --nthreads 1` starts one", address)
    elif max(threads.values()) > 1:
        log.warning(
            "a Dask worker runs one unit at a time: to use every core, start workers with "
            "--nworkers CORES --nthreads 1"
        )


def _alone(task: Callable[[], Run]) -> Run:
    with _ONE_AT_A_TIME:
        return task()
