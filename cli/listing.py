"""`dialogym list`."""

from dialogym.cli import console
from dialogym.cli.console import Json


def command(json: Json = False) -> None:
    """List the environments, users, tracks and methods."""
    from dialogym.cli.catalogue import catalogue

    rows = catalogue()
    if json:
        console.print_json(rows)
        return
    for row in rows:
        line = f"{row['type']:<12}{row['name']:<25}{row['game']:<13}{row['summary']}"
        console.out.print(line, soft_wrap=True)
