"""The signs after a method's name, and the footnotes that explain them."""

from dialogym.benchmarks.report.document import Cell
from dialogym.benchmarks.report.standings import Standings
from dialogym.benchmarks.scoring import PUBLISHED


def noted(name: str, tracks: list[Standings]) -> Cell:
    signs = "".join(dict.fromkeys(note[0] for note in notes(tracks, [name])))
    return tracks[0].named(name)._replace(text=f"{name} {signs}" if signs else name)


def notes(tracks: list[Standings], names: list[str]) -> list[str]:
    found = []
    for runs in (track.results[name] for track in tracks for name in names):
        note, pretraining = runs[0].config.note, runs[0].config.pretraining.rstrip(".")
        found += [f"† {note[:1].upper()}{note[1:]}."] * bool(note)
        found += [f"‡ Pretrained outside the track: {pretraining}."] * bool(pretraining)
        if all(run.config.code == PUBLISHED for run in runs):
            found.append("° Published with dialogym, and not run here.")
    return sorted(set(found))
