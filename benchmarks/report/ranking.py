"""Each suite's methods by their mean normalised score."""

from collections.abc import Iterator

from dialogym.benchmarks.estimates import Estimate, mean_of
from dialogym.benchmarks.published.archive import of_track, runs_for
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
from dialogym.benchmarks.report.tables import HALFWAY
from dialogym.benchmarks.report.verdicts import Verdict, main_pair, on_track
from dialogym.benchmarks.run import scoring
from dialogym.benchmarks.suites import SUITES


class SuiteRanking:
    """The methods that finished all of these tracks with one version of their code.

    Attributes:
        means: Each method's mean normalised score.
        order: The methods, best first, with the references.
        ranks: The ranks of the methods that are not references.
        yours: The ranked methods that the report is about.
    """

    def __init__(self, tracks: list[Standings]) -> None:
        self.tracks = _unblended(tracks)
        self.means = {
            name: mean
            for name in tracks[0].ranked
            if (mean := self._mean(name)) is not None and not _versions_differ(name, self.tracks)
        }
        places = scoring.ranks(self.means, self._ahead)
        self.order = sorted(places, key=lambda name: (places[name], -self.seeds(name), name))
        entrants = [name for name in self.order if not any(t.role(name) for t in tracks)]
        self.ranks = scoring.ranks(entrants, self._ahead)
        self.yours = [name for name in entrants if name in self.tracks[0].yours]

    def seeds(self, name: str) -> int:
        """On how many seeds the method has a normalised score."""
        return min(len(scoring.with_references(t.results[name], t.results)[0]) for t in self.tracks)

    def verdict(self) -> Verdict | None:
        """Over one track, this is the verdict of that track's own table."""
        if len(pair := main_pair(list(self.ranks), self.yours)) < 2:
            return None
        name, other = pair
        if len(self.tracks) == 1:
            return on_track(self.tracks[0], name, other)
        if (gap := self.lead(name, other)) is None:
            return None
        doubt = max(scoring.doubt(t.results[name], t.results[other]) for t in self.tracks)
        comparison, where = scoring.Comparison(gap, doubt), f"over {len(self.tracks)} tracks"
        return Verdict(name, other, comparison, "mean normalised score", where)

    def _mean(self, name: str) -> Estimate | None:
        if any(name not in track.ranked for track in self.tracks):
            return None
        quotients = [scoring.scaled(track.results[name], track.results) for track in self.tracks]
        return mean_of(list(filter(None, quotients))) if all(quotients) else None

    def lead(self, name: str, other: str) -> Estimate | None:
        """The paired difference in mean normalised score.

        Each track's scale is a fixed unit here, so it cannot change a verdict on that track.
        """
        quotients = []
        for results in (track.results for track in self.tracks):
            _, generic, informed = scoring.with_references(results[name], results)
            gap = scoring.difference(results[name], results[other])
            if not (gap and (span := scoring.difference(informed, generic))):
                return None
            quotients.append(gap._replace(below=gap.below * span.value))
        return mean_of(quotients)

    def _ahead(self, name: str, other: str) -> float | None:
        if all(track.seeds(name) == track.seeds(other) for track in self.tracks):
            return self.means[name].mean - self.means[other].mean
        gap = self.lead(name, other)
        return None if gap is None else gap.mean


def rankings(tracks: list[Standings]) -> list[Block]:
    """The rankings that have the user's methods come first."""
    counted = [track for track in tracks if not (track.config.targets or track.superseded)]
    groups: dict[tuple[int, bool, str], list[Standings]] = {}
    for track in counted:
        suites = _suites_of(track)
        for suite in suites or [track.game]:
            groups.setdefault((track.config.seed, not suites, suite), []).append(track)
    blocks: list[Block] = []
    for (seed, loose, name), members in sorted(groups.items(), key=lambda group: group[0]):
        title = name.capitalize()
        if loose and (seed, False, name) in groups:
            title += ", other tracks"
        if seed:
            title += f", --seed {seed}"
        blocks += _rankings(title, name, members, 0 if loose else len(SUITES[name].tracks))
    if blocks and (others := [track.label for track in tracks if track not in counted]):
        blocks.append(f"Shrunk tracks and earlier versions are not ranked: {', '.join(others)}.")
    return sorted(blocks, key=lambda block: not (isinstance(block, ReportTable) and block.yours))


def halfway(name: str, tracks: list[Standings]) -> Cell:
    """The median over the tracks: of two in the middle, the later. Never is the latest of all."""
    ordered = sorted(tracks, key=lambda t: (t.halfway(name) is None, t.halfway(name) or 0))
    return ordered[len(ordered) // 2].halfway_cell(name)


def _suites_of(track: Standings) -> list[str]:
    """Empty if the track only has the name of a suite's track."""
    config, name = track.config, track.config.track["name"]
    published = of_track(name)
    if config.changed_track or (published and published[0].config.track != config.track):
        return []
    return [suite for suite, entry in SUITES.items() if name in entry.tracks]


def _unblended(tracks: list[Standings]) -> list[Standings]:
    """A method that was run here on only some of the tracks is ranked by its published rows."""
    absent = {name for track in tracks for name in track.ranked if track.published(name)}
    unblended = []
    for track in tracks:
        if repeated := {name for name in absent & {*track.ranked} if not track.published(name)}:
            runs = [run for run in runs_for([track.config]) if run.config.method_label in repeated]
            published = next(iter(scoring.by_track(runs).values()), {})
            yours = [name for name in track.yours if name not in repeated]
            track = Standings(track.results | published, track.label)
            track.yours = yours
        unblended.append(track)
    return unblended


def _versions_differ(name: str, tracks: list[Standings]) -> bool:
    rows = [track.results[name] for track in tracks if name in track.results]
    rows = [runs for runs in rows if not runs[0].config.role]
    return len(set(map(scoring.is_published, rows))) > 1 or edited(runs[0] for runs in rows)


def _rankings(title: str, suite: str, tracks: list[Standings], size: int) -> Iterator[Block]:
    """One ranking for each set of tracks that some method has run, so that none unranks another."""
    scaled = [t for t in tracks if t.generic and t.normalized(t.generic) is not None]
    names = list(dict.fromkeys(name for track in scaled for name in track.entered))
    subsets = dict.fromkeys(tuple(t for t in scaled if name in t.entered) for name in names)
    if scaled and not subsets:  # Only the references ran.
        subsets[(*scaled,)] = None
    size = max(size, len(scaled))
    for index, subset in enumerate(sorted(subsets, key=len, reverse=True)):
        ranking, heading = SuiteRanking(list(subset)), title
        if len(subset) < size:
            heading += f": {len(subset)} of {size} tracks" if subset[1:] else f": {subset[0].label}"
        verdict = ranking.verdict()
        yield _table(ranking, heading, suite, [] if index else names, verdict)
        yield Sheet("partial-ranking" if index else "ranking", list(_records(ranking, suite)))
        if verdict:
            yield verdict.sheet()
    if unscaled := [track.label for track in tracks if track not in scaled]:
        yield (
            f"Not in the {suite} ranking, because no informed reference scores at least "
            f"{scoring.LEAST_SPAN} above the generic one: {', '.join(unscaled)}."
        )


def _table(
    ranking: SuiteRanking, title: str, suite: str, entrants: list[str], verdict: Verdict | None
) -> ReportTable:
    """The caption says why any of the `entrants` is not in the table."""
    tracks, order = ranking.tracks, ranking.order
    columns = {
        "#": [Cell(str(ranking.ranks.get(name, ""))) for name in order],
        "method": [noted(name, *tracks) for name in order],
        "mean": [interval(ranking.means[name], digits=2) for name in order],
        "dialogues to halfway": [halfway(name, tracks) for name in order],
    }
    caption = ["Normalised score: 0 is the generic reference and 1 the informed one.", HALFWAY]
    if len(set(map(ranking.seeds, order))) > 1:
        columns["seeds"] = [Cell(str(ranking.seeds(name))) for name in order]
    if any(track.seeds(name) != track.seeds(order[0]) for track in tracks for name in order):
        caption.append(
            "Means are over the seeds that a method shares with the references. Any two methods "
            "are ordered by the seeds that both have run."
        )
    header, cells = list(columns), list(columns.values())
    if len(tracks) > 1:
        caption[1] += " The column has the median over the tracks."
        header += [track.label.removeprefix(f"{suite}-") for track in tracks]
        cells += [[figure(track.normalized(name)) for name in order] for track in tracks]
    rows = [list(row) for row in zip(*cells, strict=True)]
    failed = dict.fromkeys(name for track in tracks for name in track.errors)
    blank = [Cell("")] * (len(header) - 3)
    rows += [[Cell(""), Cell(name, "name"), Cell("failed", "worse"), *blank] for name in failed]
    if synthetic := [track.label for track in tracks if track.config.synthetic]:
        where = "" if len(synthetic) == len(tracks) else f" in {', '.join(synthetic)}"
        caption.append(f"Users are synthetic{where}.")
    caption += notes(tracks, order)
    counts = {n: sum(n in track.ranked for track in tracks) for n in entrants if n not in failed}
    if partial := [f"{n} ({k} of {len(tracks)})" for n, k in counts.items() if k < len(tracks)]:
        caption.append(f"Not ranked, for lack of tracks: {', '.join(partial)}.")
    if changed := [name for name in tracks[0].ranked if _versions_differ(name, tracks)]:
        caption.append(
            f"Not ranked, since its code changed between tracks: {', '.join(changed)}. "
            "Run it again on all of them."
        )
    lead = str(verdict or "")
    if ranking.yours:
        best, count = ranking.yours[0], len(ranking.ranks)
        place = f"ranks {ranking.ranks[best]} of {count}, with" if count > 1 else "has"
        score = figure(ranking.means[best].mean).text
        lead = f"{best} {place} a normalised score of {score}. {lead}"
    name, yours = f"ranking-{slug(title.lower())}", bool(ranking.yours)
    return ReportTable(title, header, rows, " ".join(caption), name=name, lead=lead, yours=yours)


def _records(ranking: SuiteRanking, suite: str) -> Iterator[dict[str, object]]:
    first = ranking.tracks[0]
    for name in ranking.order:
        yield {
            "game": first.game,
            "rank": ranking.ranks.get(name),
            "method": name,
            "published": first.published(name),
            "role": first.role(name),
            **spelled_out("mean_normalized", ranking.means[name]),
            "tracks": len(ranking.tracks),
            "suite": suite,
            "seed": first.config.seed,
        }
