"""The sentence above a table, which compares the user's best method with its strongest rival."""

from collections.abc import Sequence
from typing import NamedTuple

from dialogym.benchmarks.report.document import Sheet, interval, spelled_out
from dialogym.benchmarks.report.standings import Standings
from dialogym.benchmarks.run.scoring import Comparison


class Verdict(NamedTuple):
    """`method` minus `against`, in `unit`, on the tracks that `where` names."""

    method: str
    against: str
    comparison: Comparison
    unit: str
    where: str

    def __str__(self) -> str:
        gap, doubt = self.comparison
        size = interval(gap, "+")
        amount = f"{size.text} ±{size.margin}" if size.margin else size.text
        figure = f"the paired difference in {self.unit} {self.where} is {amount}"
        if doubt:
            pair = f"{self.method} against {self.against}"
            return f"There is no verdict on {pair}, because {doubt}: {figure}."
        if self.comparison.clear:
            relation = "clearly better" if gap.mean > 0 else "clearly worse"
        else:
            relation = "not clearly better" if gap.mean >= 0 else "not clearly worse"
        return f"{self.method} is {relation} than {self.against}: {figure}."

    def sheet(self) -> Sheet:
        gap, clear = spelled_out("difference", self.comparison.gap), self.comparison.clear
        record = {"method": self.method, "against": self.against, "unit": self.unit}
        return Sheet("verdicts", [record | {"where": self.where} | gap | {"clear": clear}])


def main_pair(ranked: Sequence[str], yours: Sequence[str]) -> list[str]:
    """The best of `yours` and the best of the rest. If either is missing, the best two."""
    sides = [n for n in ranked if n in yours], [n for n in ranked if n not in yours]
    return [side[0] for side in sides] if all(sides) else list(ranked[:2])


def on_track(track: Standings, name: str, other: str) -> Verdict | None:
    comparison = track.compare(name, other)
    return comparison and Verdict(name, other, comparison, "score", f"on {track.label}")
