"""What every command shares: figures on standard output, all else on standard error."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Annotated, Any

import typer
from rich.console import Console

Json = Annotated[bool, typer.Option("--json", help="Write JSON Lines instead of tables.")]
Seed = Annotated[int, typer.Option(min=0, help="The root of all randomness.")]
Jobs = Annotated[int | None, typer.Option(min=1, help="Processes to use.", show_default="all")]

# No markup or emoji codes: names from users' files must stay text.
out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True, soft_wrap=True)


def print_json(rows: Iterable[Mapping[str, Any]]) -> None:
    for row in rows:
        print(json.dumps(row, allow_nan=False), flush=True)


def print_table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[str]], caption: str = ""
) -> None:
    """Print a table whose first column is names and whose others are figures, never cut short."""
    from rich import box
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for index, name in enumerate(header):
        table.add_column(name, justify="right" if index else "left", no_wrap=True)
    for row in rows:
        table.add_row(*row)
    table.width = out.measure(table, options=out.options.update_width(10_000)).maximum
    out.print(title, style="bold", soft_wrap=True)
    out.print(table, crop=False)
    if caption:
        out.print(caption, style="dim", soft_wrap=True)
    out.print()


@contextmanager
def stdout_diverted() -> Iterator[None]:
    """Send to standard error whatever others print: Python, compiled code or child processes."""
    sys.stdout.flush()
    original = os.dup(1)
    try:
        os.dup2(2, 1)
        with redirect_stdout(sys.stderr):
            yield
    finally:
        sys.stdout.flush()
        os.dup2(original, 1)
        os.close(original)


@contextmanager
def progress(description: str, logged: bool = True) -> Iterator[Callable[[int, int], None]]:
    """A progress bar, moved by calling with (done, total). A log file gets a line each tenth."""
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    tenths = -1
    with Progress(
        *columns, console=err, transient=True, redirect_stdout=False, disable=not err.is_terminal
    ) as bar:
        task = bar.add_task(description, total=None)

        def update(done: int, total: int) -> None:
            nonlocal tenths
            bar.update(task, completed=done, total=total)
            if logged and not err.is_terminal and total and 10 * done // total > tenths:
                tenths = 10 * done // total
                err.print(f"{description}: {done}/{total}")

        yield update
