"""`dialogym speed`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from dialogym.cli import console
from dialogym.cli.console import Json
from dialogym.errors import InputError

PARTS = ("steps", "first-use", "track", "growth")


def command(
    only: Annotated[
        list[str] | None,
        typer.Option(
            help=f"The parts to run: any of {', '.join(PARTS)}.", show_default="all but growth"
        ),
    ] = None,
    lanes: Annotated[
        list[int] | None, typer.Option(help="Sizes of vector envs.", show_default="1 to 65,536")
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, help="Interleaved runs of each env.")] = 9,
    seconds: Annotated[
        float, typer.Option(min=0, help="The length of each run, in seconds.")
    ] = 0.05,
    track: Annotated[str, typer.Option(help="The track to time.")] = "negotiation-paper",
    plot: Annotated[
        Path | None, typer.Option(help="Also draw steps against lanes, to a .png, .svg or .pdf.")
    ] = None,
    json: Json = False,
) -> None:
    """Measure the environments' speed, and compare it with similar environments."""
    from dialogym import checks
    from dialogym.benchmarks.speed import processes
    from dialogym.benchmarks.speed.cases import LANES
    from dialogym.benchmarks.speed.throughput import throughput

    parts = [checks.choice("--only", part, PARTS) for part in only or PARTS[:-1]]
    jobs = [*processes.first_use()] if "first-use" in parts else []
    jobs += processes.full_track(track) if "track" in parts else []
    jobs += processes.growth(track) if "growth" in parts else []
    if plot:
        from dialogym.benchmarks.speed.plot import plot_speed
        from dialogym.figures import image_format

        image_format(plot)
        if "steps" not in parts:
            raise InputError("--plot draws steps a second: add steps to --only")
    if "steps" in parts:
        with console.progress("steps") as progress:
            rows = throughput(lanes or LANES, repeats, seconds, progress)
        (console.print_json if json else _print_rates)(rows)
        if plot:
            plot_speed(rows, plot)
    if jobs:
        with console.progress("processes") as progress:
            rows = processes.measure(jobs, progress)
        (console.print_json if json else _print_times)(rows)


def _print_rates(rows: list[dict[str, Any]]) -> None:
    cells = [
        [
            row["name"],
            _short(row["steps_per_second"]),
            f"{_short(row['low'])} to {_short(row['high'])}",
            _short(row["resets_per_second"]) if row["resets_per_second"] else "",
            f"{row['ratio']:.2f} × {row['peer']}" if "peer" in row else "",
        ]
        for row in rows
    ]
    header = ["env and lanes", "steps/s", "quartiles", "resets/s", "beside its peer"]
    caption = "Steps that only reset a lane are counted under resets/s alone."
    console.print_table("Random play with synthetic users", header, cells, caption)


def _print_times(rows: list[dict[str, Any]]) -> None:
    cells = [[row["name"], f"{row['seconds']:.2f}", f"{row['peak_megabytes']:.0f}"] for row in rows]
    console.print_table("In a new process", ["work", "seconds", "peak MB"], cells)


def _short(rate: float) -> str:
    return f"{rate / 1e6:.3g}M" if rate >= 999_500 else f"{rate / 1e3:.3g}k"
