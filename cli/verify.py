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
        for one in verify(folder, method, track or (), replicate):
            found.append(one)
            console.err.print(f"ran {one.track}, replicate {one.replicate}", style="dim")
    if json:
        console.print_json(one._asdict() for one in found)
    for one in [] if json else found:
        again = f"failed: {one.error}" if one.rerun is None else f"gave {one.rerun:.6f}"
        line = f"{one.method} on {one.track}, replicate {one.replicate}: stored {one.stored:.6f}"
        console.out.print(
            f"{'agrees' if one.agrees else 'DIFFERS':8}{line}, {again}", soft_wrap=True
        )
    if not all(one.agrees for one in found):
        raise typer.Exit(1)
