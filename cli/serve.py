"""`dialogym serve`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dialogym import files
from dialogym.cli import console
from dialogym.errors import DialogymError


def command(
    file: Annotated[Path, Argument(help="A method that `dialogym train` has saved.")],
    menu: Annotated[
        Path | None, Option(help="Today's menu, if it has changed: JSON, a list for each slot.")
    ] = None,
) -> None:
    """Serve customers with a saved method: a JSON line in, a JSON line out."""
    from dialogym.benchmarks.serving.barista import TrainedBarista
    from dialogym.benchmarks.serving.requests import answer

    today = None if menu is None else files.parse_json(files.read_text(menu), menu)
    barista = TrainedBarista.load(file, today)
    if sys.stdin.isatty():
        console.err.print('Type a request on one line, such as {"orders": []}. Ctrl-D ends.')
    for number, line in enumerate(sys.stdin.buffer, 1):
        try:
            if text := line.decode("utf-8-sig").strip():
                console.print_json([answer(barista, files.parse_json(text, "the input", number))])
        except (DialogymError, UnicodeError) as error:  # One bad request must not close the shop.
            console.print_json([{"error": str(error)}])
