"""`dialogym import-orders`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    file: Annotated[Path, typer.Argument(help="CSV, TSV or xlsx, with a row for each order.")],
    customer: Annotated[str, typer.Option(metavar="COLUMN", help="Who ordered.")],
    slot: Annotated[list[str], typer.Option(metavar="COLUMN...", help="What customers choose.")],
    time: Annotated[str, typer.Option(metavar="COLUMN", help="When.")],
    out: Annotated[Path, typer.Option(help="The track file to write.")] = Path("shop.json"),
) -> None:
    """Make a track from a shop's order history."""
    from dialogym.benchmarks.shop import import_orders

    import_orders(file, customer=customer, slots=slot, time=time).save(out)
