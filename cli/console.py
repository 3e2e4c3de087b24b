"""What every command shares: results go to standard output, and all else to standard error."""

import json
import os
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.text import Text

from dialogym import checks

if TYPE_CHECKING:
    from rich.progress import Progress

Json = Annotated[bool, typer.Option("--json", help="Write JSON Lines instead of tables.")]
Seed = Annotated[int, typer.Option(min=0, help="The root of all randomness.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Processes to use.", show_default="all")]
Timeout = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="Fail a run that takes longer.")
]
Pdb = Annotated[bool, typer.Option("--pdb", help="Open the debugger where a method fails.")]
MAX_NAMED = 3
QUIET_SECONDS = 5
owns_process = False  # Whether the process ends when its command does.


class _PlainConsole(Console):
    def render_str(self, text: str, **options: Any) -> Text:
        return super().render_str(checks.printable(text, keep="\n\t"), **options)


# No markup, emoji codes or control characters: names from users' files must stay text.
out = _PlainConsole(markup=False, emoji=False, highlight=False)
err = _PlainConsole(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)


def print_json(rows: Iterable[Mapping[str, Any]]) -> None:
    for row in rows:
        print(json.dumps(row, allow_nan=False), file=out.file, flush=True)


def print_table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[str]], caption: str = ""
) -> None:
    """Print a table with names in its first column and figures in the others, never cropped."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, name in enumerate(header):
        table.add_column(name, justify="right" if index else "left", no_wrap=True)
    for row in rows:
        table.add_row(*(checks.printable(cell, keep="") for cell in row))
    table.width = out.measure(table, options=out.options.update_width(10_000)).maximum
    out.print(title, style="bold", soft_wrap=True)
    out.print(table, crop=False)
    if caption:
        out.print(caption, style="dim", soft_wrap=True)
    out.print()


@contextmanager
def stdout_diverted() -> Iterator[None]:
    """Redirect to standard error whatever Python, compiled code or child processes print.

    If the process ends with its command this is not undone, since a method's threads may still run.
    """
    sys.stdout.flush()
    undo = ExitStack()
    original = os.dup(1)
    undo.callback(os.close, original)
    undo.callback(setattr, out, "file", None)
    out.file = sys.stdout
    codec: dict[str, Any] = {"encoding": sys.stdout.encoding, "errors": sys.stdout.errors}
    if sys.stdout is sys.__stdout__:
        out.file = open(original, "w", closefd=False, **codec)  # noqa: SIM115
    os.dup2(2, 1)
    undo.callback(os.dup2, original, 1)
    undo.callback(sys.stdout.flush)
    undo.enter_context(redirect_stdout(sys.stderr))
    try:
        yield
    finally:
        if not owns_process:
            undo.close()


class ProgressLine:
    """Call it with (done, total). A log gets a line at every tenth, and after a quiet period."""

    def __init__(self, description: str, bar: "Progress", logged: bool) -> None:
        self._description, self._bar, self._logged = description, bar, logged
        self._task = bar.add_task(description, total=None, running="")
        self._tenths, self._count, self._running = -1, "", ""
        self._quiet = threading.Timer(0, print)

    def __call__(self, done: int, total: int) -> None:
        self._bar.update(self._task, completed=done, total=total)
        self._count = f" {done}/{total}"
        if self._logged and total and 10 * done // total > self._tenths:
            self._tenths = 10 * done // total
            err.print(f"{self._description}:{self._count}")

    def running(self, names: Sequence[str]) -> None:
        """Show the names of the running jobs, the oldest first."""
        self._running = checks.printable(checks.listed(names, MAX_NAMED), keep="")
        self._bar.update(self._task, running=self._running)
        self._quiet.cancel()
        if self._logged and names:
            line = f"{self._description}:{self._count} running {self._running}"
            self._quiet = threading.Timer(QUIET_SECONDS, err.print, [line])
            self._quiet.daemon = True
            self._quiet.start()


@contextmanager
def progress(description: str, logged: bool = True, live: bool = True) -> Iterator[ProgressLine]:
    """A progress bar if `live` and standard error is a terminal; in a log, lines if `logged`."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn
    from rich.progress import TimeRemainingColumn as Remaining
    from rich.table import Column

    live = live and err.is_terminal
    rest = Column(ratio=1, no_wrap=True, overflow="ellipsis")
    columns = [TextColumn(description, markup=False), BarColumn(15), MofNCompleteColumn()]
    columns += [Remaining(), TextColumn("{task.fields[running]}", markup=False, table_column=rest)]
    with Progress(
        *columns, console=err, transient=True, redirect_stdout=False, disable=not live, expand=True
    ) as bar:
        line = ProgressLine(description, bar, logged and not err.is_terminal)
        try:
            yield line
        finally:
            line.running([])
