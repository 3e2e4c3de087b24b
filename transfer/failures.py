"""What a method raises, as a message that says with whom, when and in which line."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from traceback import format_exception, format_exception_only, walk_tb
from types import FrameType

from dialogym.envs.engine.lanes import ActionOutsideSpace
from dialogym.errors import DialogymError
from dialogym.fingerprint import origin_of

_RETRIES = "tenacity"  # It only passes on the errors of calls to a model.


class MethodFailed(DialogymError):
    """A method raised, or left the action space. The message says with whom, and when."""

    @property
    def traceback(self) -> str:
        return "".join(format_exception(self.__cause__ or self))

    def debug(self) -> None:
        """Open the debugger in the frame that the message names."""
        from pdb import Pdb

        error, debugger = self.__cause__ or self, Pdb()
        debugger.reset()
        files = [_file(frame) for frame, _ in walk_tb(error.__traceback__)]
        if (place := users_frame(files)) is not None and (steps := len(files) - 1 - place):
            debugger.cmdqueue.append(f"up {steps}")
        print(self.traceback, end="")
        debugger.interaction(None, error.__traceback__)


@contextmanager
def catch_failure(when: str | Callable[[], str], targets: Sequence[int] = ()) -> Iterator[None]:
    """Report whatever a method raises, with the user, the dialogue and the line at fault."""
    try:
        yield
    except BaseException as error:
        if _interrupted(error):
            raise KeyboardInterrupt from None
        when = when() if callable(when) else when
        if isinstance(error, ActionOutsideSpace) and error.lane is not None:
            targets = targets[error.lane : error.lane + 1]
        if len(targets) == 1:
            when = f"with target user {targets[0]}, {when}"
        elif targets:
            when = f"with target users {min(targets)} to {max(targets)}, {when}"
        frames = [(_file(frame), line) for frame, line in walk_tb(error.__traceback__)]
        cause, place = str(error), users_frame([file for file, _ in frames])
        if not isinstance(error, DialogymError):
            cause = "".join(format_exception_only(error)).strip()
            place = -1 if place is None else place
        if place is not None:
            cause += " ({}, line {})".format(*frames[place])
        raise MethodFailed(f"{when}: {cause}") from error


def users_frame(files: Sequence[str]) -> int | None:
    """Which frame of a stack to show the user, given each frame's file, outermost first.

    It is the innermost one of the user's own code, or else of the library that dialogym called.
    """
    origins = [origin_of(file) for file in files]
    called = range(origins.index("dialogym") if "dialogym" in origins else 0, len(files))
    places = [place for place in called if origins[place] == "user"]
    packages = {p: _package(files[p]) for p in called if origins[p] == "library"}
    packages = {p: name for p, name in packages.items() if name != _RETRIES}
    places = places or [p for p, name in packages.items() if name == packages[min(packages)]]
    return places[-1] if places else None


def _package(file: str) -> str:
    return Path(file.rpartition("-packages")[2]).parts[:2][-1]


def _interrupted(error: BaseException | None) -> bool:
    """Compiled code turns Ctrl-C into a SystemError, which is no fault of the method."""
    seen = set()
    while error is not None and id(error) not in seen:
        if isinstance(error, KeyboardInterrupt):
            return True
        seen.add(id(error))
        error = error.__cause__ or error.__context__
    return False


def _file(frame: FrameType) -> str:
    """Code that came to a worker by value, as a script's does, has lost the name of its file."""
    name = frame.f_code.co_filename
    return str(frame.f_globals.get("__file__", name)) if name == "<dynamic-code>" else name
