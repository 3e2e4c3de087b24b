"""`dialogym export`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from dialogym.cli import console
from dialogym.cli.console import Json, Seed


def command(
    track: Annotated[str, Argument(help="A track's name or file.")],
    method: Annotated[str, Option(help="The method that plays, with any settings.")],
    out: Annotated[Path, Option(help="The JSON Lines file to write.")] = Path("chats.jsonl"),
    users: Annotated[int, Option(min=1, help="How many training users to draw.")] = 100,
    memory: Annotated[
        str, Option(help="conversation, transcripts, retrieval, none or file.py:Class.")
    ] = "conversation",
    tools: Annotated[bool, Option(help="Write actions as tool calls, or as sentences.")] = True,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Write a method's dialogues as chat messages, to fine-tune a language model on."""
    from dialogym.benchmarks.training.export import export_chats

    settings: dict[str, Any] = {"users": users, "seed": seed, "memory": memory, "tools": tools}
    with console.stdout_diverted(), console.progress("users") as progress:
        summary = export_chats(track, method, out, progress=progress, **settings)
    if json:
        console.print_json([summary])
        return
    console.out.print(
        f"Wrote {out}. Users: {users:,}. Dialogues: {summary['dialogues']:,}. "
        f"Lines: {summary['lines']:,}. Mean score: {summary['score']:.2f}.\n"
        "To score a model on the same prompts, give bench "
        f"--method chat,model=NAME,url=URL,memory={memory},tools={str(tools).lower()}",
        soft_wrap=True,
    )
