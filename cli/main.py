"""The entry point. Each command lives in a module of its own and imports its work when run."""

import io
import sys
from importlib import import_module
from typing import Annotated

import typer

from dialogym import __version__
from dialogym.cli.console import err
from dialogym.errors import DialogymError

# Each module has a function `command`.
COMMANDS = {
    "list": "listing",
    "bench": "bench",
    "report": "report",
    "check": "check",
    "cross": "cross",
    "rank": "rank",
    "import-orders": "import_orders",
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
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(
        sys.stdout, io.TextIOWrapper
    ):  # Users' names may not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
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
    except DialogymError as error:
        err.print(f"Error: {error}")
        sys.exit(2)
