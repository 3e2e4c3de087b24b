"""`dialogym bench`."""

import shlex
import sys
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dialogym.cli import console
from dialogym.cli.console import Jobs, Json, Seed

if TYPE_CHECKING:
    from dialogym.benchmarks.run.results import Run

Against = Annotated[
    str | None, typer.Option(metavar="METHOD", help="Give paired differences from this method.")
]
INTERRUPTED = 130
_LEFT_OUT = "its method is left out of the report"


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
    against: Against = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
    ] = None,
    report: Annotated[bool, typer.Option(help="Write the report into --out.")] = True,
    json: Json = False,
) -> None:
    """Run methods on tracks, print the leaderboard, and write the report."""
    from dialogym.benchmarks.leaderboard import bench
    from dialogym.benchmarks.tracks.loading import names_a_track

    # `--method` takes several words, so it may have swallowed tracks that follow it.
    swallowed = [word for word in method or [] if "=" not in word and names_a_track(word)]
    try:
        with console.progress("bench") as progress, console.stdout_diverted():
            board = bench(
                [*(tracks or []), *swallowed],
                [word for word in method or [] if word not in swallowed],
                seeds=seeds,
                seed=seed,
                jobs=jobs,
                out=out,
                targets=targets,
                forget=forget,
                against=against,
                scheduler=scheduler,
                command=shlex.join(["dialogym", *sys.argv[1:]]),
                progress=progress,
            )
    except KeyboardInterrupt:
        console.err.print(f"Stopped. What was finished is in {out}; the same command goes on.")
        raise typer.Exit(INTERRUPTED) from None
    print_results(board.runs, board.against, json)
    if report:
        _report(out, board.against)
    if any(run.error for run in board.runs):
        raise typer.Exit(1)


def _report(folder: Path, against: str | None) -> None:
    """Of all that the folder holds, so that a new method is seen beside earlier ones."""
    from dialogym.benchmarks.report import write_report
    from dialogym.benchmarks.run.store import Store

    runs = Store(folder).latest(lambda error: console.err.print(f"{error}; {_LEFT_OUT}"))
    with console.progress("plots", logged=False) as progress:
        page = write_report(runs, folder, against, progress)
    console.err.print(f"Report: {page}")


def print_results(runs: list["Run"], against: str | None, json: bool) -> None:
    from dialogym.benchmarks import scoring
    from dialogym.benchmarks.report import shop
    from dialogym.benchmarks.report.standings import Standings

    rows = scoring.rows(runs, against)
    if json:
        console.print_json(rows)
    else:
        tables = groupby(rows, key=lambda row: (row["track"], row.get("targets")))
        for (_, own), results in zip(tables, scoring.by_track(runs).values(), strict=True):
            print_track(list(own), (standings := Standings(results)).overall)
            for answer in shop.headline(standings):
                console.out.print(answer, end="\n\n", soft_wrap=True)
    for row in (row for row in rows if "error" in row):
        console.err.print(f"{row['method']} failed on {row['track']}: {row['error']}")


def print_track(rows: list[dict[str, Any]], metrics: Sequence[str] = ()) -> None:
    from dialogym.benchmarks.scoring import Estimate

    first = rows[0]
    title = first["track"] + (" (synthetic users)" if first["synthetic"] else "")
    if "targets" in first:
        title += f", shrunk to {first['targets']} targets: not comparable with full results"
    figures = [key for key in ("normalized", *metrics) if key != "score" and _any(rows, key)]
    header = [
        "method",
        "seeds",
        f"score [95%{' over customers' * ('interval' in first)}]",
        *figures,
    ]
    header += [f"minus {row['against']}" for row in rows if "against" in row][:1]
    notes = list(dict.fromkeys(row["note"] for row in rows if "note" in row))

    def cells(row: dict[str, Any]) -> list[str]:
        name = row["method"] + " (forget)" * ("forget" in row) + " *" * ("note" in row)
        if "error" in row:
            return [name, str(row["seeds"]), "failed"]
        line = [name, str(row["seeds"]), Estimate(row["score"], row["low"], row["high"]).text()]
        line += ["" if row[key] is None else f"{row[key]:z.2f}" for key in figures]
        if "against" in row and row["against"] != name.removesuffix(" *"):
            gap = Estimate(row["difference"], row["difference_low"], row["difference_high"])
            line.append(gap.text("+"))
        return line

    console.print_table(title, header, map(cells, rows), "\n".join(f"* {n}" for n in notes))


def _any(rows: list[dict[str, Any]], key: str) -> bool:
    return any(row.get(key) is not None for row in rows)
