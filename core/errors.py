"""The errors that dialogym raises on purpose."""

from collections.abc import Iterator
from contextlib import contextmanager

from gymnasium.error import ResetNeeded


class DialogymError(Exception):
    """Something the caller can fix. Commands print the message alone and exit with status 2."""


class InputError(DialogymError, ValueError):
    """A wrong argument, action or file."""


class DialogueOver(DialogymError, ResetNeeded, RuntimeError):
    """A step was asked of a dialogue that has ended or never began."""

    def __init__(self, message: str = "no dialogue is under way: call reset() to begin one"):
        super().__init__(message)


class BudgetSpent(DialogymError):
    """A method asked a source user for more dialogues than the track allows."""


class RunPaused(DialogymError):
    """A method stopped at a limit of the user's. The next command resumes, as after Ctrl-C."""


class MissingExtra(DialogymError, ImportError):
    """An optional dependency is not installed."""


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Turn a failed import inside the block into advice on what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtra(
            f"{feature} needs the extra '{extra}' ({error.name} is not installed): "
            f'run pip install ".[{extra}]" in your clone of dialogym'
        ) from error
