"""Each suite's methods by their mean normalised score."""

from collections.abc import Iterator

from dialogym.benchmarks.estimates import Estimate, mean_of
from dialogym.benchmarks.published.archive import of_track
from dialogym.benchmarks.report.document import (
    Block,
    Cell,
    ReportTable,
    Sheet,
    figure,
    interval,
    slug,
    spelled_out,
)
from dialogym.benchmarks.report.marks import noted, notes
from dialogym.benchmarks.report.standings import Standings, edited
from dialogym.benchmarks.run import scoring
from dialogym.benchmarks.suites import SUITES


class SuiteRanking:
    """The methods that finished all of these tracks with one version of their code.

    Attributes:
        order: Best first, with the references.
        ranks: Of the others.
    """

    def __init__(self, tracks: list[Standings]) -> None:
        self.tracks = tracks
        self.means = {
            name: mean
            for name in tracks[0].ranked
            if not _edited(name, tracks) and (mean := self.lead(name)) is not None
        }
        places = scoring.ranks(self.means, self._ahead)
        self.order = sorted(places, key=lambda name: (places[name], -self.seeds(name), name))
        self.ranks = scoring.ranks((n for n in self.order if not self._role(n)), self._ahead)

    def lead(self, name: str, other: str | None = None) -> Estimate | None:
        """Over the other method, or else over the generic reference."""
        if any(name not in track.ranked for track in self.tracks):
            return None
        quotients = [track.scaled(name, other) for track in self.tracks]
        found = [one for one in quotients if one is not None]
        return mean_of(found) if len(found) == len(quotients) else None

    def seeds(self, name: str) -> int:
        return min(track.scale_seeds(name) for track in self.tracks)

    def verdict(self) -> str:
        if len(self.ranks) < 2:
            return ""
        first, second = list(self.ranks)[:2]
        gap = self.lead(first, second)
        if gap is None or gap.high is None:
            return f"One seed cannot tell whether {first} is clearly better than {second}."
        judged = "is clearly better" if gap.clear and gap.mean > 0 else "is not clearly better"
        by = interval(gap, "+", 2 if abs(gap.mean) >= 0.01 else 3)
        return f"{first} {judged} than {second}: the paired difference is {by.text} ±{by.margin}."

    def _ahead(self, name: str, other: str) -> float | None:
        if all(track.seeds(name) == track.seeds(other) for track in self.tracks):
            return self.means[name].mean - self.means[other].mean
        gap = self.lead(name, other)
        return None if gap is None else gap.mean

    def _role(self, name: str) -> bool:
        return any(track.role(name) for track in self.tracks)


def rankings(tracks: list[Standings]) -> Iterator[Block]:
    full = [track for track in tracks if track.config.targets is None]
    groups: dict[tuple[int, bool, str], list[Standings]] = {}
    for track in full:
        suites = suites_of(track)
        for suite in suites or [track.game]:
            groups.setdefault((track.config.seed, not suites, suite), []).append(track)
    for (seed, others, name), own in sorted(groups.items(), key=lambda group: group[0]):
        title = name.capitalize() + ", other tracks" * (others and (seed, False, name) in groups)
        whole = 0 if others else len(SUITES[name].tracks)
        yield from _rankings(title + f", --seed {seed}" * bool(seed), name, own, whole)
    if shrunk := [track.label for track in tracks if track not in full]:
        yield f"Shrunk tracks are not ranked: {', '.join(shrunk)}."


def suites_of(track: Standings) -> list[str]:
    """None, if it only has the name of one of their tracks."""
    name = track.config.track["name"]
    published = of_track(name)
    if published and published[0].config.track != track.config.track:
        return []
    return [suite for suite, own in SUITES.items() if name in own.tracks]


def _rankings(title: str, suite: str, tracks: list[Standings], whole: int) -> Iterator[Block]:
    """One for each set of tracks that some method has run, so that no run unranks another."""
    scaled = [t for t in tracks if t.generic and t.normalized(t.generic) is not None]
    if unscaled := [track.label for track in tracks if track not in scaled]:
        yield (
            f"Not in the {suite} ranking, for want of an informed reference at least "
            f"{scoring.LEAST_SPAN} above the generic one: {', '.join(unscaled)}."
        )
    names = dict.fromkeys(name for track in scaled for name in track.entered)
    sets = dict.fromkeys(tuple(t for t in scaled if name in t.entered) for name in names)
    if scaled and not sets:  # Only the references ran.
        sets[(*scaled,)] = None
    for place, own in enumerate(sorted(sets, key=len, reverse=True)):
        ranking, of = SuiteRanking(list(own)), max(whole, len(scaled))
        part = f": {len(own)} of {of} tracks" if own[1:] else f": {own[0].label} alone"
        yield table(ranking, title + part * (len(own) < of), suite, [] if place else list(names))
        yield Sheet("partial-ranking" if place else "ranking", list(_records(ranking, suite)))


def table(ranking: SuiteRanking, title: str, suite: str, others: list[str]) -> ReportTable:
    """`others` are the methods of which to say why they are not in it."""
    tracks, order = ranking.tracks, ranking.order
    uneven = len({ranking.seeds(name) for name in order}) > 1
    header = ["#", "method", "mean", "dialogues to halfway", *["seeds"] * uneven]
    header += [track.label.removeprefix(f"{suite}-") for track in tracks if tracks[1:]]
    rows = [
        [
            Cell(str(ranking.ranks.get(name, ""))),
            noted(name, tracks),
            interval(ranking.means[name], digits=2),
            halfway(name, tracks),
            *[Cell(str(ranking.seeds(name)))] * uneven,
            *[figure(track.normalized(name)) for track in tracks if tracks[1:]],
        ]
        for name in order
    ]
    failed = dict.fromkeys(name for track in tracks for name in track.errors)
    blank = [Cell("")] * (len(header) - 3)
    rows += [[Cell(""), Cell(name, "name"), Cell("failed", "worse"), *blank] for name in failed]
    missing = [name for name in others if name not in (*order, *failed)]
    counts = {name: sum(name in track.ranked for track in tracks) for name in missing}
    partial = [
        f"{n} ({count} of {len(tracks)})" for n, count in counts.items() if count < len(tracks)
    ]
    changed = [name for name in tracks[0].ranked if _edited(name, tracks)]
    caption = [
        "Normalised score: 0 is the generic reference and 1 the informed one.",
        "Dialogues to halfway is the median over the tracks." * (len(tracks) > 1),
        "Any two methods are ordered by the seeds that both have run." * uneven,
        _users(tracks),
        *notes(tracks, order),
        f"Not ranked, for lack of tracks: {', '.join(partial)}." * bool(partial),
        f"Not ranked, since its code changed between tracks: {', '.join(changed)}. Run it again on "
        "all of them." * bool(changed),
    ]
    name = f"ranking-{slug(title.lower())}"
    return ReportTable(
        title, header, rows, " ".join(filter(None, caption)), name=name, lead=ranking.verdict()
    )


def _records(ranking: SuiteRanking, suite: str) -> Iterator[dict[str, object]]:
    first = ranking.tracks[0]
    for name in ranking.order:
        keys = {"game": first.game, "rank": ranking.ranks.get(name), "method": name}
        keys |= {"role": first.role(name), **spelled_out("mean_normalized", ranking.means[name])}
        yield keys | {"tracks": len(ranking.tracks), "suite": suite, "seed": first.config.seed}


def _edited(name: str, tracks: list[Standings]) -> bool:
    return edited(run for t in tracks for run in t.results.get(name, []) if not run.config.role)


def halfway(name: str, tracks: list[Standings]) -> Cell:
    """Of two in the middle, the later. Never is later than any number."""
    each = sorted(tracks, key=lambda t: (t.halfway(name) is None, t.halfway(name) or 0))
    return each[len(each) // 2].halfway_cell(name)


def _users(tracks: list[Standings]) -> str:
    real = [track.label for track in tracks if not track.config.synthetic]
    if len(real) == len(tracks):
        return ""
    return "Users are synthetic" + f", except in {', '.join(real)}" * bool(real) + "."
