"""`dialogym check`."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from typing import Annotated

import typer

from dialogym.cli import console
from dialogym.cli.console import Json, Seed


def command(
    method: Annotated[
        str,
        typer.Argument(
            metavar="METHOD",
            help="A name, package.module:Class or file.py:Class, with any settings after commas.",
        ),
    ],
    track: Annotated[
        list[str] | None,
        typer.Option(
            help="Check on a small copy of this track, a name or a file. May be repeated.",
            show_default="one of each game",
        ),
    ] = None,
    dialogues: Annotated[
        int, typer.Option(min=2, help="With each target. Fewer suit a slow agent, and show less.")
    ] = 30,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Test whether a method keeps the protocol's rules."""
    from dialogym.benchmarks.check.checking import check

    with console.progress("check") as progress, redirect_stdout(sys.stderr):
        findings = check(method, track or (), seed=seed, dialogues=dialogues, progress=progress)
    if json:
        console.print_json(map(asdict, findings))
    else:
        for finding in findings:
            console.out.print(str(finding), soft_wrap=True)
    if any(finding.verdict == "broken" for finding in findings):
        raise typer.Exit(1)
