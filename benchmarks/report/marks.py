"""The signs after a method's name, and the footnotes that explain them."""

from collections import Counter
from collections.abc import Iterator

from dialogym.benchmarks.report.document import Cell
from dialogym.benchmarks.report.standings import Standings
from dialogym.benchmarks.run.results import Run
from dialogym.benchmarks.run.scoring import PUBLISHED


def noted(name: str, tracks: list[Standings]) -> Cell:
    signs = "".join(dict.fromkeys(note[0] for note in notes(tracks, [name])))
    return tracks[0].named(name)._replace(text=f"{name} {signs}" if signs else name)


def notes(tracks: list[Standings], names: list[str]) -> list[str]:
    """A sign that has several meanings says which methods each is of."""
    found: dict[tuple[str, str], dict[str, None]] = {}
    for name in names:
        for runs in (track.results[name] for track in tracks if name in track.results):
            for mark in _marks(runs):
                found.setdefault(mark, {})[name] = None
    meanings = Counter(sign for sign, _ in found)
    return sorted(
        f"{sign} {text}" + f" ({', '.join(own)})" * (meanings[sign] > 1) + "."
        for (sign, text), own in found.items()
    )


def _marks(runs: list[Run]) -> Iterator[tuple[str, str]]:
    note, pretraining = runs[0].config.note, runs[0].config.pretraining.rstrip(".")
    if note:
        yield "†", note[:1].upper() + note[1:]
    if pretraining:
        yield "‡", f"Pretrained outside the track: {pretraining}"
    if all(run.config.code == PUBLISHED for run in runs):
        yield "°", "Published with dialogym, and not run here"
