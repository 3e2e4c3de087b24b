"""`dialogym train`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dialogym import checks
from dialogym.cli import console
from dialogym.cli.console import Json, Seed


def command(
    track: Annotated[str, Argument(help="A coffee track, such as shop.json.")],
    method: Annotated[
        str, Option(help="bayes, counts, petal or attention, with any settings.")
    ] = "bayes",
    out: Annotated[Path, Option(help="The file to write.")] = Path("barista.npz"),
    seed: Seed = 0,
    as_scored: Annotated[
        bool, Option("--as-scored", help="Learn only from the sources, as bench does.")
    ] = False,
    json: Json = False,
) -> None:
    """Train a method on a track, and save it to serve real customers."""
    import shlex

    from dialogym.benchmarks.serving.barista import TrainedBarista

    if out.suffix.lower() != ".npz":
        raise checks.validation_error("--out", "named like barista.npz", str(out))
    with console.err.status(f"training {checks.printable(method)}"):
        barista = TrainedBarista.train(track, method, seed, as_scored)
    barista.save(out)
    if json:
        console.print_json([{"method": barista.method, "menu": barista.menu, "out": str(out)}])
    else:
        then = shlex.join(["dialogym", "serve", str(out)])
        console.out.print(f"Wrote {out}. Serve customers with: {then}", soft_wrap=True)
