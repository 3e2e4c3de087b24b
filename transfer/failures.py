"""What a method raises, as a message that says with whom, when and in which line."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from traceback import format_exception, format_exception_only, walk_tb
from types import FrameType

from dialogym.envs.engine.lanes import ActionOutsideSpace
from dialogym.errors import DialogymError
from dialogym.fingerprint import holds_libraries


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
        frames = list(walk_tb(error.__traceback__))
        if (own := _own_frame(frames)) and (steps := len(frames) - 1 - frames.index(own)):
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
        frames = list(walk_tb(error.__traceback__))
        if isinstance(error, DialogymError):
            cause, place = str(error), _own_frame(frames)
        else:
            cause = "".join(format_exception_only(error)).strip()
            place = _own_frame(frames) or frames[-1]
        if place:
            cause += f" ({_file(place[0])}, line {place[1]})"
        raise MethodFailed(f"{when}: {cause}") from error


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


def _own_frame(frames: list[tuple[FrameType, int]]) -> tuple[FrameType, int] | None:
    """The innermost that is not in a library, or else in the library that dialogym called."""

    def package(frame: FrameType) -> str:
        return str(frame.f_globals.get("__name__")).partition(".")[0]

    def installed(frame: FrameType) -> bool:
        return any(map(holds_libraries, Path(_file(frame)).parents))

    ours = {"dialogym", *sys.stdlib_module_names}
    outside = [one for one in frames if package(one[0]) not in ours]
    own = [one for one in outside if not installed(one[0])]
    own = own or [one for one in outside if package(one[0]) == package(outside[0][0])]
    return own[-1] if own else None
