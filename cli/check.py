"""`dialogym check`."""

from dataclasses import asdict
from typing import Annotated

import typer

from dialogym.cli import console
from dialogym.cli.console import Json, Pdb, Seed, Timeout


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
    timeout: Timeout = None,
    pdb: Pdb = False,
    json: Json = False,
) -> None:
    """Test whether a method keeps the protocol's rules."""
    from dialogym.benchmarks.check.checking import check

    with console.stdout_diverted():
        with console.progress("check", live=not pdb) as progress:
            findings = check(
                method,
                track or (),
                seed=seed,
                dialogues=dialogues,
                timeout=timeout,
                pdb=pdb,
                progress=progress,
                running=progress.running,
            )
        for finding in findings:
            if finding.verdict == "broken" and finding.traceback:
                console.err.print(finding.traceback)
                break
        if json:
            console.print_json(map(asdict, findings))
        else:
            for finding in findings:
                console.out.print(str(finding), soft_wrap=True)
    if any(finding.verdict == "broken" for finding in findings):
        raise typer.Exit(1)
