"""`dialogym report`."""

from pathlib import Path
from typing import Annotated, Literal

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
    method: Annotated[
        list[str] | None,
        typer.Option(help="Keep only these stored or published methods, and the references."),
    ] = None,
    plot_format: Annotated[
        Literal["png", "pdf", "svg"], typer.Option(help="Write each plot in this format too.")
    ] = "png",
    against: Against = None,
    published: Annotated[
        bool, typer.Option("--published", help="Print the published rows too.")
    ] = False,
    json: Json = False,
) -> None:
    """Join stored results, print the leaderboard, and write the report."""
    from dialogym.benchmarks.published.merging import beside
    from dialogym.benchmarks.report.joining import load_results
    from dialogym.benchmarks.report.writing import select, write_report
    from dialogym.benchmarks.run import scoring
    from dialogym.cli.tables import print_results

    runs = load_results(*folders)
    everything = beside(runs)
    against = scoring.method_label(against, [run.config for run in everything])
    methods = method or []
    shown = select(everything, methods, against) if published or methods else runs
    print_results(shown, against, json, everything)
    with console.progress("plots", logged=False) as progress:
        folder = out or (Path("report") if folders[1:] else folders[0])
        page = write_report(
            runs, folder, against, progress, methods=methods, plot_format=plot_format
        )
    console.err.print(f"Report: {page}")
