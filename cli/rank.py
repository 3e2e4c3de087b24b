"""`dialogym rank`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dialogym.cli import console
from dialogym.cli.console import Jobs, Json, Seed

if TYPE_CHECKING:
    from dialogym.benchmarks.ranking import Case

WIDEST_CANDIDATE = 64


def command(
    corpus: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="CORPUS...",
            help="Taskmaster, LAPS or JSON Lines files, or folders of them. They form one corpus.",
        ),
    ] = None,
    method: Annotated[
        list[str] | None,
        typer.Option(
            help="Method names, with any settings after commas, as in petal,rate=0.01.",
            show_default="all of them",
        ),
    ] = None,
    seeds: Annotated[int, typer.Option(min=1, help="The number of replicates.")] = 5,
    seed: Seed = 0,
    menu: Annotated[
        Path | None, typer.Option(help='The choice sets, as JSON: {"drink": ["latte", ...], ...}.')
    ] = None,
    against: Annotated[
        str | None, typer.Option(help="Also give paired differences from this method.")
    ] = None,
    show: Annotated[
        int | None,
        typer.Option(
            min=1, metavar="TURN", help="Show this test turn's candidates instead of the scores."
        ),
    ] = None,
    jobs: Jobs = None,
    json: Json = False,
) -> None:
    """Rank true replies against random ones in logged dialogues."""
    from dialogym.benchmarks import ranking
    from dialogym.benchmarks.ranking.methods import METHODS

    # `--method` takes several words, so it may have swallowed files that follow it.
    words = method or []
    swallowed = [word for word in words if word not in METHODS and Path(word).exists()]
    names = [word for word in words if word not in swallowed]
    dialogues = ranking.read_corpus([*(corpus or []), *swallowed])
    slots = None if menu is None else ranking.read_menu(menu)
    if show is not None:
        print_case(ranking.case(dialogues, show, names, seed, slots), json)
        return
    with console.progress("rank") as progress:
        rows = ranking.rank(dialogues, names, seeds, seed, slots, against, jobs, progress)
    if json:
        console.print_json(rows)
    else:
        print_scores(rows, f"Reply ranking on {len(dialogues):,} dialogues")


def print_scores(rows: list[dict[str, Any]], title: str) -> None:
    from dialogym.benchmarks.estimates import Estimate

    def cells(row: dict[str, Any]) -> list[str]:
        if row["auc"] is None:
            return [row["method"], "", "*"]
        line = [row["method"], str(row["seeds"])]
        line.append(Estimate(row["auc"], row["low"], row["high"]).text())
        if "against" in row:
            gap = Estimate(row["difference"], row["difference_low"], row["difference_high"])
            line.append(gap.text("+"))
        return line

    header = ["method", "seeds", "AUC [95%]"]
    header += [f"minus {row['against']}" for row in rows if "against" in row][:1]
    notes = dict.fromkeys(f"* {row['note']}" for row in rows if "note" in row)
    best_first = sorted(rows, key=lambda row: -(-1 if row["auc"] is None else row["auc"]))
    console.print_table(title, header, map(cells, best_first), "\n".join(notes))


def print_case(case: "Case", json: bool) -> None:
    from rich.text import Text

    by_candidate = [
        {name: values[place] for name, values in case.values.items()}
        for place in range(len(case.candidates))
    ]
    if json:
        console.print_json(
            {
                "history": case.history,
                "candidate": text,
                "true": place == 0,
                "values": by_candidate[place],
            }
            for place, text in enumerate(case.candidates)
        )
        return
    for place, text in enumerate(case.history):
        if text:
            speaker = "Agent" if place % 2 else "User"
            console.out.print(f"{speaker}: {_on_one_line(text)}", soft_wrap=True)
    rows = []
    for place, (text, values) in enumerate(zip(case.candidates, by_candidate, strict=True)):
        cell = Text(("  " if place else "* ") + _on_one_line(text))
        cell.truncate(WIDEST_CANDIDATE, overflow="ellipsis")
        rows.append([cell.plain, *(f"{value:.2f}" for value in values.values())])
    console.print_table("", ["candidate", *case.values], rows, "* the true reply")


def _on_one_line(text: str) -> str:
    """The text on one line, and without control characters, which a terminal would obey."""
    return "".join(filter(str.isprintable, " ".join(text.split())))
