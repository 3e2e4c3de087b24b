"""`dialogym import-orders`."""

import shlex
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

import typer
from rich.text import Text
from typer import Option

from dialogym import checks
from dialogym.cli import console
from dialogym.cli.console import Json
from dialogym.errors import InputError


def command(
    typer_context: typer.Context,
    files: Annotated[
        list[Path], typer.Argument(help="CSV, TSV or xlsx, with a row for each order or item.")
    ],
    customer: Annotated[str, Option(metavar="COLUMN", help="Who ordered.")],
    slot: Annotated[list[str], Option(metavar="COLUMN...", help="What customers choose.")],
    time: Annotated[
        list[str], Option(metavar="COLUMN", help="When. Twice, if date and time stand apart.")
    ],
    out: Annotated[Path, Option(help="The track file to write.")] = Path("shop.json"),
    order: Annotated[
        str | None,
        Option(
            metavar="COLUMN",
            help="The receipt's number. A purchase's first line is its order.",
            show_default="looked for",
        ),
    ] = None,
    row_per_visit: Annotated[
        bool, Option("--row-per-visit", help="Each row is a visit, whatever it shares with others.")
    ] = False,
    keep: Annotated[
        list[str] | None, Option(metavar="COLUMN=VALUE...", help="Use only such rows.")
    ] = None,
    drop: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=VALUE...", help="Leave out such rows. A * at an end is any text."),
    ] = None,
    optional: Annotated[
        list[str] | None, Option(metavar="COLUMN...", help='Slots in which a blank is "none".')
    ] = None,
    lists: Annotated[
        list[str] | None,
        Option("--list", metavar="COLUMN...", help="Slots that list items in any order."),
    ] = None,
    sources: Annotated[
        int | None,
        Option(min=1, help="Learn from so many of the earliest customers, and use all orders."),
    ] = None,
    split_date: Annotated[
        str | None,
        Option(
            metavar="YYYY-MM-DD",
            help="Sources bring their orders before this day; targets are new from it on.",
        ),
    ] = None,
    rewards: Annotated[
        str | None,
        Option(
            metavar="paper|NAME=NUMBER,...",
            help="The paper's rewards, or changes to them.",
            show_default="low effort",
        ),
    ] = None,
    anonymous: Annotated[
        list[str] | None, Option(metavar="ID", help="An id that means no customer, such as Guest.")
    ] = None,
    exact_ids: Annotated[
        bool, Option("--exact-ids", help="Keep apart ids that differ only in letter case.")
    ] = False,
    day_first: Annotated[
        bool | None,
        Option("--day-first/--month-first", help="How to read 01/02/2025, if no date settles it."),
    ] = None,
    time_format: Annotated[
        str | None, Option(help="A rare spelling of times, such as '%d.%m.%Y %Hh%M'.")
    ] = None,
    timezone: Annotated[
        str | None, Option(help="The shop's, such as Europe/Paris, for times in UTC.")
    ] = None,
    sheet: Annotated[
        list[str] | None, Option(help="A workbook's sheet. Repeat it for more.")
    ] = None,
    encoding: Annotated[str, Option(help="Of a CSV or TSV file.")] = "utf-8",
    context: Annotated[bool, Option("--context", help="Let methods see the time of day.")] = False,
    synthetic: Annotated[bool, Option("--synthetic", help="The orders are invented.")] = False,
    as_is: Annotated[
        bool,
        Option("--as-is", help="The export is right: do not stop at likely refunds or the like."),
    ] = False,
    json: Json = False,
) -> None:
    """Make a track from a shop's order history."""
    from dialogym.benchmarks.shop.doubts import DoubtfulExport
    from dialogym.benchmarks.shop.importing import import_orders
    from dialogym.benchmarks.shop.shop import check_track_path

    check_track_path(out)
    try:
        with console.progress("reading", logged=False) as progress:
            shop, summary = import_orders(
                files,
                customer=customer,
                slots=slot,
                time=time,
                order=order,
                row_per_visit=row_per_visit,
                keep=keep or (),
                drop=drop or (),
                optional=optional or (),
                lists=lists or (),
                sources=sources,
                split_date=split_date,
                rewards=None if rewards is None else _rewards(rewards),
                anonymous=anonymous or (),
                exact_ids=exact_ids,
                day_first=day_first,
                time_format=time_format,
                timezone=timezone,
                sheet=sheet,
                encoding=encoding,
                context=context,
                synthetic=synthetic,
                as_is=as_is,
                progress=progress,
            )
    except DoubtfulExport as error:
        if not (fixes := [word for doubt in error.doubts for word in doubt.options]):
            raise
        corrected = shlex.join([*_command_line(typer_context), *fixes])
        raise InputError(f"{error}\nOtherwise, run:\n  {corrected}") from error
    shop.save(out)
    if json:
        console.print_json([{**asdict(summary), "synthetic": synthetic, "out": str(out)}])
        for warning in summary.warnings:
            console.err.print(f"WARNING: {checks.printable(warning)}")
        return
    then = f"Run it with: {shlex.join(['dialogym', 'bench', str(out)])}"
    text = Text(f"{summary}\n\nWrote {out}. {then}")
    text.highlight_regex(r"(?m)^WARNING:.*", "bold red")
    console.out.print(text, soft_wrap=True)


def _command_line(context: typer.Context) -> list[str]:
    """The command as it was given, without the options that are at their defaults."""
    words = ["dialogym", "import-orders", *map(str, context.params["files"])]
    for option in context.command.params[1:]:
        value, name = context.params[str(option.name)], option.opts[0]
        if value in (None, ()) or str(value) == str(option.default):
            continue
        if isinstance(value, bool):
            words.append(name if value else option.secondary_opts[0])
            continue
        for text in map(str, value if option.multiple else [value]):
            words += [f"{name}={text}"] if text.startswith("-") else [name, text]
    return words


def _rewards(text: str) -> dict[str, float] | Literal["paper"]:
    if text == "paper":
        return "paper"
    pairs = [pair.split("=") for pair in text.split(",")]
    with suppress(ValueError):
        if len(numbers := {name.strip(): float(number) for name, number in pairs}) == len(pairs):
            return numbers
    raise checks.validation_error(
        "--rewards", "NAME=NUMBER,... with each name once, or paper", text
    )
