"""A process for code that may crash, hang or never exit. It does one call at a time."""

import faulthandler
import os
import pickle
import re
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any, TypeVar

import cloudpickle
import psutil

from dialogym import checks
from dialogym.errors import DialogymError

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
        self._timeout = timeout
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
            env = {**ONE_THREAD, "NUMBA_NUM_THREADS": "1"}
            self._folder = tempfile.TemporaryDirectory(
                prefix="dialogym-", ignore_cleanup_errors=True
            )
            self._notes = Path(self._folder.name, "notes")
            self._pool = ProcessPoolExecutor(
                1, initializer=_serve, initargs=(os.getpid(),), env=env
            )
        self._notes.write_text("")
        try:
            with _interrupts_held():
                self.future = self._pool.submit(_watched, pickled, self._notes, self._timeout)
        except BrokenExecutor:  # It died while it was idle.
            self.close()
            self.submit(work)

    def finished(self) -> bool:
        return self.future.done() or self._read_notes()[1].startswith("Timeout")

    def result(self) -> Any:
        """What the finished call returned or raised, or else `WorkerFailed`."""
        if (died := self.future.done()) and not isinstance(self.future.exception(), BrokenExecutor):
            return self.future.result()
        time.sleep(POLL_SECONDS * (not died))  # Its stacks may be half written.
        stacks = self._read_notes()[1]
        self.close()
        cause = DIED if died else f"it took longer than the timeout of {self._timeout:g} s"
        raise WorkerFailed(cause + _own_line(stacks), stacks, died)

    def close(self) -> None:
        if (pool := self._pool) is None:
            return
        self._pool, pid = None, self._read_notes()[0]
        if not self.future.done():
            pool.shutdown(kill_workers=True)
        else:
            closing = threading.Thread(target=pool.shutdown, daemon=True)
            closing.start()
            closing.join(GRACE_SECONDS)
            if closing.is_alive() and pid:
                _kill_tree(int(pid))
            closing.join()
        self._folder.cleanup()

    def _read_notes(self) -> tuple[str, str]:
        pid, _, stacks = self._notes.read_text(errors="replace").partition("\n")
        return pid, stacks


def checked_timeout(timeout: float | None) -> float | None:
    return None if timeout is None else checks.number("timeout", timeout, 0.1, MAX_TIMEOUT)


def _watched(pickled: bytes, notes: Path, timeout: float | None) -> Any:
    """faulthandler's thread needs no GIL, so it also sees a hang in compiled code."""
    with notes.open("a") as file:
        print(os.getpid(), file=file, flush=True)
        faulthandler.enable(file)
        try:
            try:
                work = pickle.loads(pickled)
            except Exception as error:
                cause = f"a worker cannot load it ({error}); give it as file.py:Class"
                raise WorkerFailed(cause) from error
            if timeout:
                faulthandler.dump_traceback_later(timeout, file=file)
            return work()
        finally:
            faulthandler.cancel_dump_traceback_later()
            faulthandler.disable()


def _own_line(stacks: str) -> str:
    """The innermost line of the main thread that is in neither a library nor dialogym."""
    ours = (
        str(Path(__file__).parents[2] / name)
        for name in ("agents", "benchmarks", "envs", "transfer")
    )
    libraries = ("<", str(Path(os.__file__).parent), *(folder + os.sep for folder in ours))
    for file, line in _FRAME.findall(stacks.rpartition("(most recent call first)")[2]):
        if not (file.startswith(libraries) or re.search(r"(site|dist)-packages", file)):
            return f" ({file}, line {line})"
    return ""


def _kill_tree(pid: int) -> None:
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        for one in [*process.children(recursive=True), process]:
            with suppress(psutil.Error):
                if one.pid != os.getpid():
                    one.kill()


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
        # Not getppid: on Windows that never changes, and a launcher stands between the two.
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        _kill_tree(os.getpid())
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
