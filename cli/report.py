"""`dialogym report`."""

from pathlib import Path
from typing import Annotated

import typer

from dialogym.cli.console import Json


def command(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Folders of results.")],
    json: Json = False,
) -> None:
    """Print the leaderboard again, from stored results."""
    from dialogym.benchmarks import scoring
    from dialogym.benchmarks.store import Store
    from dialogym.cli import console

    console.print_json(scoring.rows(u for folder in folders for u in Store(folder).latest()))
