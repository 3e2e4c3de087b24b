"""`dialogym report`."""

from pathlib import Path
from typing import Annotated

import typer

from dialogym.cli import console
from dialogym.cli.bench import Against
from dialogym.cli.console import Json


def command(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="Folders of results.")],
    out: Annotated[
        Path | None,
        typer.Option(help="The report's folder.", show_default="DIR, or for several, report"),
    ] = None,
    against: Against = None,
    published: Annotated[
        bool, typer.Option("--published", help="Print the published rows too.")
    ] = False,
    json: Json = False,
) -> None:
    """Join stored results, print the leaderboard, and write the report."""
    from dialogym.benchmarks.published import beside
    from dialogym.benchmarks.report import load_results, write_report
    from dialogym.benchmarks.run import scoring
    from dialogym.cli.tables import print_results

    runs = load_results(*folders)
    everything = beside(runs)
    against = scoring.method_label(against, [run.config for run in everything])
    print_results(everything if published else runs, against, json, everything)
    with console.progress("plots", logged=False) as progress:
        folder = out or (Path("report") if folders[1:] else folders[0])
        page = write_report(runs, folder, against, progress)
    console.err.print(f"Report: {page}")
