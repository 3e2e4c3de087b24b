"""The leaderboard in the terminal."""

from collections.abc import Iterable, Sequence
from typing import Any

from dialogym.benchmarks.estimates import Estimate
from dialogym.benchmarks.metrics import OVERALL
from dialogym.benchmarks.report import shop
from dialogym.benchmarks.report.document import amount
from dialogym.benchmarks.report.standings import Standings
from dialogym.benchmarks.run import scoring
from dialogym.benchmarks.run.results import Run
from dialogym.cli import console


def print_results(
    runs: Sequence[Run], against: str | None, json: bool, beside: Iterable[Run] = ()
) -> None:
    rows = scoring.rows(runs, against, beside)
    if json:
        console.print_json(rows)
    else:
        waiting = iter(rows)
        for label, results in scoring.by_track(runs).items():
            track = Standings(results, label)
            own = [name for one in results.values() for name in scoring.reported(one)]
            print_track([next(waiting) for _ in results], track.overall, own, label)
            for answer in shop.headline(track):
                console.out.print(answer, end="\n\n", soft_wrap=True)
    for row in (row for row in rows if "error" in row):
        console.err.print(f"{row['method']} failed on {row['track']}: {row['error']}")


def print_track(
    rows: list[dict[str, Any]],
    metrics: Sequence[str] = OVERALL,
    reported: Sequence[str] = (),
    label: str = "",
) -> None:
    first = rows[0]
    title = first["track"] if "targets" in first else label or first["track"]
    title += " (synthetic users)" * first["synthetic"]
    if "targets" in first:
        title += f", shrunk to {first['targets']} targets: not comparable with full results"
    figures = [key for key in ("normalized", *metrics) if key != "score" and _any(rows, key)]
    own = [f"own_{key}" if _any(rows, f"own_{key}") else key for key in ("halfway", *reported)]
    own = [key for key in dict.fromkeys(own) if _any(rows, key)]
    over = f" over {first['interval']}" if "interval" in first else ""
    header = ["method", "seeds", f"score [95%{over}]", *figures, *own]
    header += [f"minus {row['against']}" for row in rows if "against" in row][:1]

    def cells(row: dict[str, Any]) -> list[str]:
        name = row["method"] + " (forget)" * ("forget" in row)
        signs = "".join(note[0] for note in _notes(row))
        line = [f"{name} {signs}".strip(), str(row["seeds"])]
        if "error" in row:
            return [*line, "failed"]
        line += [Estimate(row["score"], row["low"], row["high"]).text()]
        line += ["" if row.get(key) is None else f"{row[key]:z.2f}" for key in figures]
        never = "never" * (row["normalized"] is not None)
        line += [amount(row.get(key)).text or never * (key == "halfway") for key in own]
        if row.get("against", name) != name:
            gap = Estimate(row["difference"], row["difference_low"], row["difference_high"])
            line.append(gap.text("+"))
        return line

    notes = list(dict.fromkeys(note for row in rows for note in _notes(row)))
    if len({row["seeds"] for row in rows}) > 1 or _any(rows, "difference_seeds"):
        notes.append("The order and all comparisons use only the seeds that two methods share.")
    console.print_table(title, header, map(cells, rows), "\n".join(notes))


def _notes(row: dict[str, Any]) -> list[str]:
    forms = {
        "note": "* {}",
        "pretraining": "‡ pretrained outside the track: {}",
        "published": "° published with dialogym, and not run here",
    }
    return [form.format(row[key]) for key, form in forms.items() if key in row]


def _any(rows: list[dict[str, Any]], key: str) -> bool:
    return any(row.get(key) is not None for row in rows)
