"""`dialogym remove`."""

from pathlib import Path
from typing import Annotated

import typer

from dialogym.cli import console
from dialogym.cli.bench import report_folder


def command(
    methods: Annotated[
        list[str] | None,
        typer.Argument(metavar="[METHOD]...", help="As their rows name them.  [default: all]"),
    ] = None,
    track: Annotated[
        list[str] | None, typer.Option(help="Only on this track. May be repeated.")
    ] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Only of this --seed.")] = None,
    out: Annotated[Path, typer.Option(help="The folder that keeps results.")] = Path("results"),
) -> None:
    """Take mistaken rows out of a folder's leaderboard. Their files stay."""
    from dialogym.benchmarks.run.store import remove_results

    for config in remove_results(out, methods or (), track or (), seed):
        row = f"{config.method_label} on {config.track_label}, --seed {config.seed}"
        console.out.print(f"Removed {row}", soft_wrap=True)
    if (out / "report.html").exists():
        report_folder(out)
