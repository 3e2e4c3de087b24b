"""`dialogym room`."""

import socket
from pathlib import Path
from typing import Annotated

import typer

LOOPBACK = "127.0.0.1"
EVERYWHERE = ("0.0.0.0", "::", "")


def command(
    log: Annotated[Path, typer.Option(help="Finished games are added to it.")] = Path(
        "games.jsonl"
    ),
    agent: Annotated[
        str | None,
        typer.Option(metavar="METHOD", help="Also offer games against this method, such as bayes."),
    ] = None,
    track: Annotated[
        str, typer.Option(help="Gives the slots, any usual costs, and the agent's source users.")
    ] = "negotiation-cold",
    host: Annotated[
        str, typer.Option(help="The address to listen on; 0.0.0.0 lets in other machines.")
    ] = LOOPBACK,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
) -> None:
    """Let people negotiate in their browsers, and record their games for fit-user."""
    from dialogym.errors import needs_extra

    with needs_extra("room", "dialogym room"):
        from dialogym.cli.room.app import listen, make_app, serve
    from dialogym.benchmarks.serving.opponents import track_of
    from dialogym.cli import console
    from dialogym.cli.match import people_on
    from dialogym.cli.play.terminal import pretrained
    from dialogym.cli.room.tables import Room

    rules = track_of("negotiation", track)
    with listen(host, port) as listener:
        # A fault in the log shows before the wait for a method.
        room = Room(log, people=people_on(rules), **rules.rules)
        if agent:
            opponent = pretrained(agent, rules)
            console.err.print("A practice game gets it ready for the first player...", style="dim")
            room.offer(opponent)
        # Another name for a loopback address would be a web site's, pointed at this machine.
        app = make_app(room, [LOOPBACK, "localhost"] if host in (LOOPBACK, "localhost") else ["*"])
        shown = socket.gethostname() if host in EVERYWHERE else f"[{host}]" if ":" in host else host
        print(f"The room is at http://{shown}:{listener.getsockname()[1]}/", flush=True)
        console.err.print(f"Finished games go to {log}. Ctrl-C closes the room.")
        serve(app, listener)
