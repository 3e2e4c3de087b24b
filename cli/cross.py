"""`dialogym cross`."""

from pathlib import Path
from typing import Annotated

import typer

from dialogym.cli import console
from dialogym.cli.console import Json, Seed
from dialogym.errors import InputError


def command(
    table: Annotated[
        str, typer.Argument(metavar="handcrafted|knn", help="The paper's Table 2 or Table 3.")
    ],
    seeds: Annotated[int, typer.Option(min=1, help="The number of replicates.")] = 10,
    seed: Seed = 0,
    harsh: Annotated[
        bool,
        typer.Option(
            "--harsh",
            help="Deterministic users offer their costliest slot first, and hang up early.",
        ),
    ] = False,
    plot: Annotated[
        Path | None, typer.Option(help="Also draw the policies, to a .png, .svg or .pdf file.")
    ] = None,
    json: Json = False,
) -> None:
    """Play every negotiation specialist against every user."""
    from dialogym.benchmarks.papers.cross import TRAINING_DIALOGUES, cross, user_pool

    users = user_pool(table, harsh)
    if harsh and table != "handcrafted":
        raise InputError("--harsh is only for the handcrafted users")
    if plot:
        from dialogym.benchmarks.papers.policy_plot import plot_policies
        from dialogym.figures import image_format

        image_format(plot)
    with console.progress("cross") as progress:
        rows, specialists = cross(users, TRAINING_DIALOGUES[table], seeds, seed, progress)
    if json:
        console.print_json(rows)
    else:
        cells = [
            [user, *(f"{row['score']:.3f}" for row in rows if row["user"] == user)]
            for user in users
        ]
        title = f"Synthetic users (rows) against each one's specialist, mean of {seeds} seeds"
        console.print_table(title, ["user", *(f"vs {name}" for name in users)], cells)
    if plot:
        plot_policies(specialists, plot, "Specialists' policies against synthetic users")
