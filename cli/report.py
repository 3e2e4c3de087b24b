"""`dialogym report`."""

from pathlib import Path
from typing import Annotated

import typer

from dialogym.cli import console
from dialogym.cli.bench import Against, print_results
from dialogym.cli.console import Json


def command(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Folders of results.")],
    out: Annotated[
        Path | None,
        typer.Option(help="The report's folder.", show_default="DIR, or for several, report"),
    ] = None,
    against: Against = None,
    json: Json = False,
) -> None:
    """Join stored results, print the leaderboard, and write the report."""
    from dialogym.benchmarks import scoring
    from dialogym.benchmarks.report import load_results, write_report

    runs = load_results(*folders)
    against = scoring.method_label(against, [run.config for run in runs])
    print_results(runs, against, json)
    with console.progress("plots", logged=False) as progress:
        folder = out or (Path("report") if folders[1:] else folders[0])
        page = write_report(runs, folder, against, progress)
    console.err.print(f"Report: {page}")
