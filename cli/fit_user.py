"""`dialogym fit-user`."""

from pathlib import Path
from typing import Annotated

import typer

from dialogym import checks
from dialogym.cli import console
from dialogym.cli.console import Json
from dialogym.errors import InputError


def command(
    logs: Annotated[list[Path], typer.Argument(metavar="LOG...", help="Logs of played games.")],
    player: Annotated[str, typer.Option(help="The name of the player to model.")],
    out: Annotated[Path, typer.Option(help="The model file to write, such as ann.json.")],
    slots: Annotated[
        int | None, typer.Option(min=2, help="Refuse games with another number of slots.")
    ] = None,
    json: Json = False,
    participant: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ID",
            help="The participant's id, if several people used this name. Repeat it if one person "
            "has several ids, or give `all`.",
        ),
    ] = None,
) -> None:
    """Make a kNN user from recorded negotiation games."""
    from dialogym.envs.negotiation.fitting import fit_user

    if out.resolve() in [log.resolve() for log in logs]:
        raise InputError(f"--out {out} would replace a log: choose another file")
    fitted = fit_user(logs, player, slots, participant or ())
    model, dialogues, shares, training_error, held_out_error = fitted
    model.save(out)
    counts = {"dialogues": dialogues, "states": len(model.moves)}
    errors = {"training_error": training_error, "held_out_error": held_out_error}
    if json:
        named = {"player": player, "synthetic": model.synthetic}
        console.print_json([{**named, **counts, "shares": shares, **errors}])
        return
    rows = [
        (name.replace("held_out", "held-out").replace("_", " "), _percent(share))
        for name, share in {**shares, **errors}.items()
    ]
    title = checks.printable(f"{player} (synthetic)" if model.synthetic else player, keep="")
    caption = f"{len(model.moves)} states from {dialogues} dialogues, written to {out}"
    console.print_table(title, ["move", "share"], rows, caption)


def _percent(share: float | None) -> str:
    return "too few games" if share is None else f"{share:.1%}"
