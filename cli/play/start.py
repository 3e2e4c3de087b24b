"""`dialogym play`."""

from contextlib import suppress
from enum import StrEnum
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from dialogym.errors import InputError

DEFAULT_USERS = {"coffee": "regular", "negotiation": "pu1"}


class GameName(StrEnum):
    COFFEE = "coffee"
    NEGOTIATION = "negotiation"


class Side(StrEnum):
    USER = "user"
    AGENT = "agent"


def command(
    game: Annotated[GameName, typer.Argument(metavar="coffee|negotiation", case_sensitive=False)],
    role: Annotated[
        Side | None,
        typer.Option(
            "--as", case_sensitive=False, help="Your side.", show_default="user; agent with --user"
        ),
    ] = None,
    method: Annotated[
        str | None,
        typer.Option(help="Whom you meet as the user, as for bench.", show_default="bayes"),
    ] = None,
    user: Annotated[
        str | None,
        typer.Option(
            help="Whom you meet as the agent: a preset, a file from fit-user, or a JSON object.",
            show_default="regular, or pu1",
        ),
    ] = None,
    track: Annotated[
        str | None,
        typer.Option(
            help="Gives the rules, the menu and the method's source users.",
            show_default="GAME-cold",
        ),
    ] = None,
    dialogues: Annotated[
        int | None, typer.Option(min=1, help="Stop after so many.", show_default="until you quit")
    ] = None,
    name: Annotated[str, typer.Option(help="Your name in the log.")] = "me",
    log: Annotated[Path, typer.Option(help="Negotiation games are added to it.")] = Path(
        "games.jsonl"
    ),
    seed: Annotated[
        int | None, typer.Option(min=0, help="Fixes the dialogues.", show_default="new ones")
    ] = None,
) -> None:
    """Play in the terminal: as the user against a method, or as the agent against a user."""
    as_agent = role == Side.AGENT or (role is None and user is not None)
    if (method if as_agent else user) is not None:
        raise InputError("--method is for playing --as user, and --user for playing --as agent")
    from dialogym.benchmarks.serving.opponents import track_of
    from dialogym.cli.play.terminal import PlaySetup

    other = (user or DEFAULT_USERS[game]) if as_agent else (method or "bayes")
    rules = track_of(game, track or f"{game}-cold")
    with suppress(EOFError):
        play = import_module(f"dialogym.cli.play.{game}").play
        play(PlaySetup(as_agent, other, rules, dialogues, name, log, seed))
