"""What a method raises, as a message that says with whom and when."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from dialogym.envs.engine.lanes import ActionOutsideSpace
from dialogym.errors import DialogymError


class MethodFailed(DialogymError):
    """A method raised, or left the action space. The message says with whom, and when."""


@contextmanager
def catch_failure(when: str | Callable[[], str], targets: Sequence[int] = ()) -> Iterator[None]:
    """Report whatever a method raises, with the user, the dialogue and the line at fault."""
    try:
        yield
    except (Exception, SystemExit) as error:
        when = when() if callable(when) else when
        if isinstance(error, ActionOutsideSpace) and error.lane is not None:
            targets = targets[error.lane : error.lane + 1]
        if len(targets) == 1:
            when = f"with target user {targets[0]}, {when}"
        elif targets:
            when = f"with target users {min(targets)} to {max(targets)}, {when}"
        cause = str(error)
        if not isinstance(error, DialogymError):
            frame = traceback.extract_tb(error.__traceback__)[-1]
            cause = f"{type(error).__name__}: {error} ({frame.filename}, line {frame.lineno})"
        raise MethodFailed(f"{when}: {cause}") from error
