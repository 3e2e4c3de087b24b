"""The entry point. Each command lives in a module of its own and imports its work when run."""

import atexit
import errno
import io
import logging
import os
import sys
import threading
from importlib import import_module
from typing import Annotated

import typer

from dialogym import __version__, checks
from dialogym.cli import console
from dialogym.errors import DialogymError

# Each module has a function `command`.
COMMANDS = {
    "list": "listing",
    "bench": "bench",
    "report": "report",
    "remove": "remove",
    "check": "check",
    "verify": "verify",
    "cross": "cross",
    "rank": "rank",
    "import-orders": "import_orders",
    "train": "train",
    "export": "export",
    "serve": "serve",
    "play": "play.start",
    "room": "room.serve",
    "fit-user": "fit_user",
    "speed": "speed",
}
# Options that take several values: `--method a b` means `--method a --method b`.
VARIADIC = (
    "--method",
    "--slot",
    "--time",
    "--only",
    "--lanes",
    "--keep",
    "--drop",
    "--optional",
    "--list",
)
GRACE_SECONDS = 3
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def overview(version: Annotated[bool, typer.Option("--version", help="Print it.")] = False) -> None:
    """How quickly does a dialogue agent adapt to a person it has never met?"""
    if version:
        print(f"dialogym {__version__}")
        raise typer.Exit


def spread(arguments: list[str]) -> list[str]:
    """Repeat each variadic option before each of its values."""
    words: list[str] = []
    option = None
    for word in arguments:
        if word.startswith("-"):
            option = word if word in VARIADIC else None
        elif option and words[-1] != option:
            words.append(option)
        words.append(word)
    return words


def main(arguments: list[str] | None = None) -> None:
    """Without `arguments`, this is the program, and its process ends with the command."""
    console.owns_process = arguments is None
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    if logging.lastResort:
        logging.lastResort.setFormatter(_PrintableFormatter())
    status: int | str | None = 1
    try:
        _run(sys.argv[1:] if arguments is None else arguments)
    except SystemExit as stop:
        status = stop.code
    except DialogymError as error:
        console.err.print(f"Error: {error}")
        status = 2
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        console.err.print(f"Error: cannot write {error.filename or 'the output'}: {error.strerror}")
        status = 2
        if console.owns_process:  # Else Python would try again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), console.out.file.fileno())
    finally:
        if console.owns_process:
            _leave_threads_behind(status if isinstance(status, int) else int(bool(status)))
    sys.exit(status)


def _run(arguments: list[str]) -> None:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback(invoke_without_command=True)(overview)
    asked = [name for name in arguments[:1] if name in COMMANDS]
    for name in asked or COMMANDS:
        app.command(name)(import_module(f"dialogym.cli.{COMMANDS[name]}").command)
    try:
        app(spread(arguments), prog_name="dialogym")
    except SystemExit as stop:
        if not stop.code:
            console.out.file.flush()
        raise


class _PrintableFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return checks.printable(super().format(record))


def _leave_threads_behind(status: int) -> None:
    """Python waits for every thread before its exit handlers, and a method's may never end."""

    def leave() -> None:
        atexit._run_exitfuncs()
        sys.stderr.flush()
        os._exit(status)

    timer = threading.Timer(GRACE_SECONDS, leave)
    timer.daemon = True
    timer.start()
    atexit.register(timer.cancel)
