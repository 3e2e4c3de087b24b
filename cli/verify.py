"""`dialogym verify`."""

from pathlib import Path
from typing import Annotated

import typer

from dialogym.cli import console
from dialogym.cli.console import Json


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of results.")],
    method: Annotated[str, typer.Argument(metavar="METHOD", help="As it was given to bench.")],
    track: Annotated[
        list[str] | None,
        typer.Option(help="A name, suite or file. May be repeated.", show_default="all in DIR"),
    ] = None,
    replicate: Annotated[
        int | None, typer.Option(min=0, help="The one to run again.", show_default="any")
    ] = None,
    json: Json = False,
) -> None:
    """Run one seed of a stored result again, and say whether it gives the same figures."""
    from dialogym.benchmarks.check.verifying import verify

    found = []
    with console.stdout_diverted():
        for result in verify(folder, method, track or (), replicate):
            found.append(result)
            console.err.print(f"ran {result.track}, replicate {result.replicate}", style="dim")
    if json:
        console.print_json(result._asdict() for result in found)
    for result in [] if json else found:
        verdict = "agrees" if result.agrees else "DIFFERS"
        run = f"{result.method} on {result.track}, replicate {result.replicate}"
        again = f"failed: {result.error}" if result.rerun is None else f"gave {result.rerun:.6f}"
        console.out.print(f"{verdict:8}{run}: stored {result.stored:.6f}, {again}", soft_wrap=True)
    if not all(result.agrees for result in found):
        raise typer.Exit(1)
