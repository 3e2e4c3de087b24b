"""A process for code that may crash, hang or never exit. It does one call at a time.

loky starts the process, notices its death and kills it. faulthandler says where it was.
"""

import faulthandler
import os
import pickle
import re
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import resource_tracker
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import cloudpickle
import psutil

from dialogym import checks
from dialogym.errors import DialogymError
from dialogym.transfer.failures import users_frame

T = TypeVar("T")
ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS")}
MAX_TIMEOUT = 1_000_000
POLL_SECONDS = 0.2
GRACE_SECONDS = 3  # For a method's threads to end, once its work is done.
DIED = "the process that ran it died, by a crash, an exit or a lack of memory"
_FRAME = re.compile(r'File "(.+)", line (\d+) in ')


class WorkerFailed(DialogymError):
    """A call gave no answer. `traceback` has the stacks of its threads, if there was time."""

    def __init__(self, cause: str, traceback: str = "", died: bool = False) -> None:
        super().__init__(cause)
        self.traceback, self.died = traceback, died


class Worker:
    """Starts with its first call, and again after a failure. `timeout` is for each call."""

    def __init__(self, timeout: float | None = None) -> None:
        self._timeout, self._running = timeout, ExitStack()
        self._pool: Any = None
        self.future: Future[Any] = Future()

    def __enter__(self) -> "Worker":
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def call(self, work: Callable[[], T]) -> T:
        self.submit(work)
        while not self.finished():
            wait([self.future], POLL_SECONDS)
        return self.result()  # type: ignore[no-any-return]

    def submit(self, work: Callable[[], Any]) -> None:
        from joblib.externals.loky import ProcessPoolExecutor

        try:
            pickled = cloudpickle.dumps(work)
        except Exception as error:
            self.future = Future()
            cause = f"it cannot be sent to a worker ({error}); give it as file.py:Class"
            self.future.set_exception(WorkerFailed(cause))
            return
        if self._pool is None:
            folder = TemporaryDirectory(prefix="dialogym-", ignore_cleanup_errors=True)
            self._stacks = Path(self._running.enter_context(folder), "stacks")
            env, parent = {**ONE_THREAD, "NUMBA_NUM_THREADS": "1"}, (os.getpid(),)
            self._pool = ProcessPoolExecutor(1, initializer=_serve, initargs=parent, env=env)
        self._stacks.write_text("")
        try:
            with _interrupts_held():
                self.future = self._pool.submit(_watched, pickled, self._stacks, self._timeout)
        except BrokenExecutor:  # It died while it was idle.
            self.close()
            self.submit(work)

    def finished(self) -> bool:
        return self.future.done() or self._stacks.read_bytes().startswith(b"Timeout")

    def result(self) -> Any:
        """What the finished call returned or raised, or else `WorkerFailed`."""
        if (died := self.future.done()) and not isinstance(self.future.exception(), BrokenExecutor):
            return self.future.result()
        time.sleep(POLL_SECONDS)  # Its stacks may be half written.
        stacks = self._stacks.read_text(errors="replace")
        self.close()
        cause = DIED if died else f"it took longer than the timeout of {self._timeout:g} s"
        frames = _FRAME.findall(stacks.rpartition("(most recent call first)")[2])[::-1]
        if (place := users_frame([file for file, _ in frames])) is not None:
            cause += " ({}, line {})".format(*frames[place])
        raise WorkerFailed(cause, stacks, died)

    def close(self) -> None:
        with self._running:
            if pool := self._pool:
                self._pool, busy = None, not self.future.done()
                if not busy:
                    with suppress(BrokenExecutor):
                        pool.submit(_in_background, _exit_after, GRACE_SECONDS)
                pool.shutdown(kill_workers=busy)


def checked_timeout(timeout: float | None) -> float | None:
    return None if timeout is None else checks.number("timeout", timeout, 0.1, MAX_TIMEOUT)


def _watched(pickled: bytes, stacks: Path, timeout: float | None) -> Any:
    """faulthandler's thread needs no GIL, so it also sees a hang in compiled code."""
    with stacks.open("a") as file, ExitStack() as undo:
        faulthandler.enable(file)
        undo.callback(faulthandler.disable)
        try:
            work = pickle.loads(pickled)
        except Exception as error:
            cause = f"a worker cannot load it ({error}); give it as file.py:Class"
            raise WorkerFailed(cause) from error
        if timeout:
            faulthandler.dump_traceback_later(timeout, file=file)
            undo.callback(faulthandler.cancel_dump_traceback_later)
        return work()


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
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent handles Ctrl-C.
    _in_background(_exit_with, parent)


def _in_background(work: Callable[[T], None], argument: T) -> None:
    threading.Thread(target=work, args=[argument], daemon=True).start()


def _exit_with(parent: int) -> None:
    # Not getppid: on Windows that never changes, and a launcher stands between the two.
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(POLL_SECONDS)
    _exit_after(0)


def _exit_after(seconds: float) -> None:
    time.sleep(seconds)
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()
    os._exit(1)
