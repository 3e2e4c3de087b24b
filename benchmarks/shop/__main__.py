"""`python -m dialogym.benchmarks.shop`: the time and memory that an import takes."""

import json
from typing import Annotated

import typer

from dialogym.benchmarks.shop.speed import measure_imports


def main(orders: Annotated[int, typer.Option(min=100, max=5_000_000)] = 1_000_000) -> None:
    """Import synthetic orders from three kinds of file, and print a JSON line for each."""
    for row in measure_imports(orders):
        print(json.dumps(row), flush=True)


if __name__ == "__main__":
    typer.run(main)
