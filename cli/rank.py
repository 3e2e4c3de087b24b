"""`dialogym rank`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    corpus: Annotated[list[Path], typer.Argument(metavar="CORPUS...", help="Files or folders.")],
) -> None:
    """Rank true replies against random ones in logged dialogues."""
    raise NotImplementedError
