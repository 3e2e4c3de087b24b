"""Where runs run: in this process, in worker processes, or on a Dask cluster."""

import logging
import multiprocessing
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, CancelledError, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from itertools import chain, islice
from typing import Protocol

from dialogym import checks
from dialogym.benchmarks.run.results import Run
from dialogym.benchmarks.run.workers import DIED, POLL_SECONDS, Worker, WorkerFailed
from dialogym.errors import DialogymError, InputError, needs_extra

log = logging.getLogger("dialogym")
CONNECT_SECONDS = 10
ATTEMPTS = 2  # One death of a worker need not be its run's fault.
Running = Callable[[list[str]], None]
# Methods seed and read global state, so a Dask worker's threads must take turns.
_ONE_AT_A_TIME = threading.Lock()


class Runnable(Protocol):
    """Its `str` names it in a progress line."""

    def task(self, remote: bool = False) -> Callable[[], Run]:
        """What a worker calls. A remote one may have other code installed."""

    def failed(self, cause: str, traceback: str = "") -> Run: ...


def in_this_process(jobs: int | None, scheduler: str | None, timeout: float | None) -> bool:
    return jobs == 1 and scheduler is None and timeout is None


def run_all(
    groups: Sequence[Sequence[Runnable]],
    jobs: int | None,
    scheduler: str | None,
    timeout: float | None = None,
    running: Running = lambda names: None,
) -> Generator[Run, None, None]:
    """The jobs' runs, as they finish. Jobs of one group gain from running in one process."""
    if in_this_process(jobs, scheduler, timeout) or not any(groups):
        for job in chain.from_iterable(groups):
            running([str(job)])
            yield job.task()()
    elif scheduler is not None:
        yield from _on_cluster(chain.from_iterable(groups), scheduler, timeout, running)
    else:
        from joblib import cpu_count

        count = min(jobs or cpu_count(), sum(map(len, groups)))
        with ExitStack() as stack:
            workers = [stack.enter_context(Worker(timeout)) for _ in range(count)]
            yield from _in_processes(deque(map(deque, groups)), workers, running)


def _in_processes(
    groups: deque[deque[Runnable]], workers: list[Worker], running: Running
) -> Iterator[Run]:
    """A worker keeps to a group while it can, and then helps with the longest one."""
    queues: dict[Worker, deque[Runnable]] = {worker: deque() for worker in workers}
    busy: dict[Worker, tuple[Runnable, int]] = {}

    def submit(worker: Worker, job: Runnable, attempt: int) -> None:
        worker.submit(job.task())
        busy[worker] = job, attempt

    def feed(worker: Worker) -> None:
        if groups and not queues[worker]:
            queues[worker] = groups.popleft()
        if longest := max(queues.values(), key=len):
            submit(worker, queues[worker].popleft() if queues[worker] else longest.pop(), 1)
        running([str(job) for job, _ in busy.values()])

    for worker in workers:
        feed(worker)
    while busy:
        wait([worker.future for worker in busy], POLL_SECONDS, FIRST_COMPLETED)
        for worker in [worker for worker in busy if worker.finished()]:
            job, attempt = busy.pop(worker)
            try:
                run = worker.result()
            except WorkerFailed as error:
                if error.died and attempt < ATTEMPTS:
                    submit(worker, job, attempt + 1)
                    continue
                run = job.failed(str(error), error.traceback)
            feed(worker)
            yield run


def _on_cluster(
    jobs: Iterator[Runnable], address: str, timeout: float | None, running: Running
) -> Iterator[Run]:
    with needs_extra("dask", "a scheduler"):
        from distributed import Client, KilledWorker, as_completed
        from distributed.client import ClosedClientError
    if not address.strip():
        raise checks.validation_error(
            "scheduler", "an address such as tcp://127.0.0.1:8786", address
        )
    submitted: dict[str, Runnable] = {}

    def feed() -> None:
        """A few tasks for each worker, since every task carries its users."""
        threads = client.nthreads()
        for job in islice(jobs, max(0, 4 + 2 * sum(threads.values()) - len(submitted))):
            future = client.submit(_alone, job.task(remote=True), timeout, pure=False)
            submitted[future.key] = job
            finished.add(future)
        running([str(job) for job in islice(submitted.values(), len(threads))])

    with _silenced("distributed", "tornado", "asyncio"):
        try:
            client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Dask scheduler answers at {address} ({error}); `dask scheduler` starts one"
            ) from error
        finished = as_completed(loop=client.loop)
        try:
            _advise(client.nthreads(), address)
            feed()
            for future in finished:
                job = submitted.pop(future.key)
                try:
                    yield future.result()
                except KilledWorker:
                    yield job.failed(DIED)
                except WorkerFailed as error:
                    yield job.failed(str(error), error.traceback)
                future.release()
                feed()
        except Exception as error:
            # A client that is reconnecting fails in many ways, by the moment at which it is asked.
            lost = isinstance(error, CancelledError | ClosedClientError | OSError)
            if lost or client.status != "running":
                raise DialogymError(
                    f"lost the Dask scheduler at {address}; the same command resumes"
                ) from error
            if isinstance(error, ImportError | RuntimeError):  # The scheduler says the second.
                raise DialogymError(
                    f"the cluster cannot load a run ({error.__cause__ or error}); install dialogym "
                    "and the method's packages for the scheduler and every worker, or give "
                    "file.py:Class"
                ) from error
            raise
        finally:
            with suppress(OSError, CancelledError):
                client.close()


@contextmanager
def _silenced(*loggers: str) -> Iterator[None]:
    """Dask's client logs with tracebacks what it also raises."""
    with ExitStack() as undo:
        for logger in map(logging.getLogger, [*loggers, *(f"{name}.client" for name in loggers)]):
            undo.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        yield


def _advise(threads: dict[str, int], address: str) -> None:
    if not threads:
        log.warning("waiting for a worker: `dask worker %s --nthreads 1` starts one", address)
    elif max(threads.values()) > 1:
        log.warning(
            "a Dask worker does one run at a time: to use every core, start workers with "
            "--nworkers CORES --nthreads 1"
        )


def _alone(task: Callable[[], Run], timeout: float | None) -> Run:
    with _ONE_AT_A_TIME:
        return _child(timeout).call(task) if timeout else task()


@cache
def _child(timeout: float) -> Worker:
    """Only a process can be stopped. A daemon may start none, but this one ends with its parent."""
    multiprocessing.current_process().daemon = False
    return Worker(timeout)
