"""The leaderboard in the terminal."""

from collections.abc import Iterable, Sequence

from dialogym.benchmarks.estimates import Estimate
from dialogym.benchmarks.report import shop
from dialogym.benchmarks.report.document import amount
from dialogym.benchmarks.report.marks import noted, notes, track_marks
from dialogym.benchmarks.report.standings import Standings
from dialogym.benchmarks.run import scoring
from dialogym.benchmarks.run.results import Run
from dialogym.benchmarks.run.scoring import Row
from dialogym.cli import console


def print_results(
    runs: Sequence[Run], against: str | None, json: bool, beside: Iterable[Run] = ()
) -> None:
    """Print a table for each track, or JSON Lines. The arguments are those of `scoring.rows`."""
    rows = scoring.rows(runs, against, beside)
    if json:
        console.print_json(rows)
    else:
        remaining = iter(rows)
        for label, results in scoring.by_track(runs).items():
            track = Standings(results, label)
            _print_track(track, [next(remaining) for _ in results])
            if shop.is_shop(track) and (answer := shop.headline(track)):
                console.out.print(answer, end="\n\n", soft_wrap=True)
    for row in (row for row in rows if "error" in row):
        console.err.print(f"{row['method']} failed on {row['track']}: {row['error']}")


def _print_track(track: Standings, rows: list[Row]) -> None:
    def filled(keys: Iterable[str]) -> list[str]:
        return [key for key in dict.fromkeys(keys) if any(row.get(key) is not None for row in rows)]

    figures = filled(key for key in ("normalized", *track.overall) if key != "score")
    reported = (key for runs in track.results.values() for key in scoring.reported(runs))
    amounts = filled(f"own_{key}" if filled([f"own_{key}"]) else key for key in reported)
    over = f" over {rows[0]['interval']}" if "interval" in rows[0] else ""
    halfway = ["halfway"] if "normalized" in figures else []
    header = ["method", "seeds", f"score [95%{over}]", *figures, *halfway, *amounts]
    header += [f"minus {row['against']}" for row in rows if "against" in row][:1]

    def cells(row: Row) -> list[str]:
        name = f"{row['method']} (forget)" if "forget" in row else row["method"]
        line = [noted(name, track).text, str(row["seeds"])]
        if "error" in row:
            return [*line, "failed"]
        line += [Estimate(row["score"], row["low"], row["high"]).text()]
        line += ["" if row.get(key) is None else f"{row[key]:z.2f}" for key in figures]
        line += [track.halfway_cell(name).text for _ in halfway]
        line += [amount(row.get(key)).text for key in amounts]
        if row.get("against", name) != name:
            gap = Estimate(row["difference"], row["difference_low"], row["difference_high"])
            line.append(gap.text("+"))
        return line

    caption = notes([track], list(track.results))
    if len({row["seeds"] for row in rows}) > 1 or filled(["difference_seeds"]):
        caption.append("The order and all comparisons use only the seeds that two methods share.")
    marks = "; ".join(track_marks(track))
    title = f"{track.label} ({marks})" if marks else track.label
    console.print_table(title, header, map(cells, rows), "\n".join(caption))
