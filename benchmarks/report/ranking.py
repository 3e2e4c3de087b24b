"""A game's methods by their mean normalised score."""

from collections.abc import Iterator
from statistics import fmean

from dialogym.benchmarks.report.document import Block, Cell, ReportTable, Sheet, figure
from dialogym.benchmarks.report.standings import Standings
from dialogym.benchmarks.scoring import LEAST_SPAN


def rankings(tracks: list[Standings]) -> Iterator[Block]:
    full = [track for track in tracks if track.config.targets is None]
    for game in sorted({track.game for track in full}):
        yield from _ranking(game, [track for track in full if track.game == game])
    if shrunk := [track.label for track in tracks if track not in full]:
        yield f"Shrunk tracks are not ranked: {', '.join(shrunk)}."


def _ranking(game: str, tracks: list[Standings]) -> Iterator[Block]:
    scaled = [t for t in tracks if t.generic and t.normalized(t.generic) is not None]
    if unscaled := [track.label for track in tracks if track not in scaled]:
        yield (
            f"Not in the {game} ranking, for want of an informed reference at least {LEAST_SPAN} "
            f"above the generic one: {', '.join(unscaled)}."
        )
    if not scaled:
        return
    names = dict.fromkeys(name for track in scaled for name in [*track.ranked, *track.errors])
    scores = {name: _scores(name, scaled) for name in names}
    means = {name: fmean(own.values()) for name, own in scores.items() if len(own) == len(scaled)}
    entrants = [mean for name, mean in means.items() if not scaled[0].role(name)]
    rows, records = [], []
    for name in sorted(means, key=lambda name: (-means[name], name)):
        role = scaled[0].role(name)
        rank = None if role else 1 + sum(mean > means[name] for mean in entrants)
        each = [figure(score) for score in scores[name].values()] * (len(scaled) > 1)
        rows.append([Cell(str(rank or "")), noted(name, scaled), figure(means[name]), *each])
        keys = {"game": game, "rank": rank, "method": name, "role": role}
        records.append({**keys, "mean_normalized": means[name], "tracks": len(scaled)})
    columns = [track.label.removeprefix(f"{game}-") for track in scaled]
    header = ["#", "method", "mean", *columns] if columns[1:] else ["#", "method", *columns]
    partial = [
        f"{name} ({len(scores[name])} of {len(scaled)})" for name in names if name not in means
    ]
    caption = [
        "Normalised score: 0 is the generic reference and 1 the informed one.",
        _users(scaled),
        *notes(scaled, list(means)),
        f"Not ranked, for lack of tracks: {', '.join(partial)}." * bool(partial),
    ]
    yield ReportTable(game.capitalize(), header, rows, " ".join(filter(None, caption)))
    yield Sheet("ranking", records)


def notes(tracks: list[Standings], names: list[str]) -> list[str]:
    found = (track.results[name][0].config.note for track in tracks for name in names)
    return [f"† {note[0].upper()}{note[1:]}." for note in dict.fromkeys(found) if note]


def noted(name: str, tracks: list[Standings]) -> Cell:
    return tracks[0].named(name)._replace(text=name + " †" * bool(notes(tracks, [name])))


def _scores(name: str, tracks: list[Standings]) -> dict[str, float]:
    found = {track.label: track.normalized(name) for track in tracks if name in track.ranked}
    return {label: score for label, score in found.items() if score is not None}


def _users(tracks: list[Standings]) -> str:
    real = [track.label for track in tracks if not track.config.synthetic]
    if len(real) == len(tracks):
        return ""
    return "Users are synthetic" + f", except in {', '.join(real)}" * bool(real) + "."
