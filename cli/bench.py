"""`dialogym bench`."""

import shlex
import sys
from contextlib import redirect_stdout
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any

import typer

from dialogym.cli import console
from dialogym.cli.console import Jobs, Json, Seed


def command(
    tracks: Annotated[
        list[str] | None,
        typer.Argument(metavar="[TRACK]...", help="Names or files.  [default: a selection]"),
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(
            help="Names, package.module:Class or file.py:Class, each with any settings after "
            "commas: kmedoids,clusters=3.  [default: a selection]"
        ),
    ] = None,
    seeds: Annotated[
        int | None, typer.Option(min=1, help="Replicates.", show_default="the track's own")
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    out: Annotated[Path, typer.Option(help="The folder that keeps results.")] = Path("results"),
    targets: Annotated[
        int | None, typer.Option(min=1, help="Shrink each track to so many targets.")
    ] = None,
    forget: Annotated[
        bool, typer.Option("--forget", help="Give every dialogue a fresh agent.")
    ] = False,
    against: Annotated[
        str | None, typer.Option(help="Also give paired differences from this method.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
    ] = None,
    json: Json = False,
) -> None:
    """Run methods on tracks, and print the leaderboard."""
    from dialogym import checks
    from dialogym.benchmarks.leaderboard import bench
    from dialogym.benchmarks.tracks.loading import names_a_track

    # `--method` takes several words, so it may have swallowed tracks that follow it.
    swallowed = [word for word in method or [] if "=" not in word and names_a_track(word)]
    with console.progress("bench") as progress, redirect_stdout(sys.stderr):
        board = bench(
            [*(tracks or []), *swallowed],
            [word for word in method or [] if word not in swallowed],
            seeds=seeds,
            seed=seed,
            jobs=jobs,
            out=out,
            targets=targets,
            forget=forget,
            scheduler=scheduler,
            command=shlex.join(["dialogym", *sys.argv[1:]]),
            progress=progress,
        )
    if against is not None:
        checks.choice("--against", against, sorted({u.setup.method_label for u in board.units}))
    rows = board.rows(against)
    if json:
        console.print_json(rows)
    else:
        for _, own in groupby(rows, key=lambda row: row["track"]):
            print_track(list(own))
    if failed := [row for row in rows if "error" in row]:
        for row in failed:
            console.err.print(f"{row['method']} failed on {row['track']}: {row['error']}")
        raise typer.Exit(1)


def print_track(rows: list[dict[str, Any]]) -> None:
    from dialogym.benchmarks.scoring import Estimate

    first = rows[0]
    title = first["track"] + (" (synthetic users)" if first["synthetic"] else "")
    if "targets" in first:
        title += f", shrunk to {first['targets']} targets: not comparable with full results"
    figures = [key for key in ("normalized", "success", "length", "effort") if _any(rows, key)]
    header = ["method", "seeds", "score [95%]", *figures]
    header += [f"minus {row['against']}" for row in rows if "against" in row][:1]
    notes = list(dict.fromkeys(row["note"] for row in rows if "note" in row))

    def cells(row: dict[str, Any]) -> list[str]:
        name = row["method"] + " (forget)" * ("forget" in row) + " *" * ("note" in row)
        if "error" in row:
            return [name, str(row["seeds"]), "failed"]
        line = [name, str(row["seeds"]), Estimate(row["score"], row["low"], row["high"]).text()]
        line += ["" if row[key] is None else f"{row[key]:.2f}" for key in figures]
        if "against" in row:
            gap = Estimate(row["difference"], row["difference_low"], row["difference_high"])
            line.append(gap.text("+"))
        return line

    console.print_table(title, header, map(cells, rows), "\n".join(f"* {n}" for n in notes))


def _any(rows: list[dict[str, Any]], key: str) -> bool:
    return any(row.get(key) is not None for row in rows)
