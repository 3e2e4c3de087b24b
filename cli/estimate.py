"""What `dialogym bench --estimate` prints."""

from typing import Any

from dialogym.benchmarks.language.costs import COSTS
from dialogym.cli import console

_CAPTION = (
    "For a model that is always understood and remembers nothing. One that remembers needs fewer "
    "calls, and one that is not understood several times as many. Reasoning tokens are extra."
)


def print_estimate(rows: list[dict[str, Any]], json: bool) -> None:
    if json:
        console.print_json(rows)
        return
    for method in dict.fromkeys(row["method"] for row in rows):
        listed = [row for row in rows if row["method"] == method]
        listed.append(
            {"track": "in all"} | {name: sum(row[name] for row in listed) for name in COSTS}
        )
        lines = [[row["track"], *(f"{row[name]:,}" for name in COSTS)] for row in listed]
        console.print_table(method, ["track", *COSTS], lines)
    console.out.print(_CAPTION, style="dim", soft_wrap=True)
