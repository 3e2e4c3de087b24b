"""The report from top to bottom."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from statistics import fmean

from dialogym.benchmarks.methods import METHODS, SCALE
from dialogym.benchmarks.report import shop, tables
from dialogym.benchmarks.report.charts import Charts
from dialogym.benchmarks.report.document import Block, Cell, ReportTable, Section, as_json, figure
from dialogym.benchmarks.report.marks import noted, track_marks
from dialogym.benchmarks.report.ranking import rankings
from dialogym.benchmarks.report.standings import Standings, even_stages, stages_between, standings
from dialogym.benchmarks.report.verdicts import main_pair, on_track
from dialogym.benchmarks.run import scoring
from dialogym.benchmarks.run.results import Run

MAX_PHASES = 12
_VISITS = (0, 1, 2, 3, 5, 10, 20, 50)  # The stages widen, since few people have many dialogues.
_READING = (
    "A method first learns from a track's source users, and then meets each target user afresh. "
    "Every method meets the same users in the same dialogues. ± is half of a 95% interval. A "
    "paired difference is in bold where one method is clearly better. References are in italics."
)
_TERMS = {
    "normalised": "0 at the generic reference, which treats everyone alike, and 1 at the "
    "informed one, which knows the user",
    "clearly better": "the interval of the paired difference excludes 0",
}


def sections(runs: list[Run], against: str | None, chosen: Collection[str]) -> list[Section]:
    """A shop's answer comes first, and it takes the place of that track's ranking."""
    tracks = sorted(standings(runs), key=lambda track: scoring.date_of(track.results), reverse=True)
    shops = sorted(filter(shop.is_shop, tracks), key=lambda t: (t.superseded, t.config.tuning))
    others = sorted((track for track in tracks if track not in shops), key=lambda t: t.label)
    parts = [
        Section(f"The answer for {t.label}", list(shop.first_screen(t)), [], track_marks(t))
        for t in shops
    ]
    ranking = rankings(others)
    others.sort(key=lambda t: (t.superseded, not t.yours, bool(t.config.targets), t.game))
    styles: dict[str, int] = {}
    body = [_track(track, against, Charts(track, chosen, styles)) for track in shops + others]
    # The report opens with the user's methods, even if they ran only on tracks that are not ranked.
    ranks_yours = any(isinstance(block, ReportTable) and block.yours for block in ranking)
    first = ranks_yours or not any(track.yours for track in others)
    body.insert(0 if first else len(body), Section("Ranking", ranking))
    parts += body
    parts.append(Section("Methods and terms", [_READING, _methods(tracks), _terms(tracks)]))
    parts.append(Section("How it was made", [], list(_provenance(shops + others))))
    return [part for part in parts if part.summary or part.details]


def _track(track: Standings, against: str | None, charts: Charts) -> Section:
    summary: list[Block] = []
    pair = main_pair([name for name in track.ranked if not track.role(name)], track.yours)
    pair = [*pair, track.generic][:2] if track.generic else pair
    table = tables.scores(
        track, against if against in track.results else next(iter(pair[1:]), None)
    )
    if shop.is_shop(track):  # The answer has its own winner, which need not have the best score.
        table = replace(table, title="Every method's score", folded=True)
    elif len(pair) == 2 and (verdict := on_track(track, *pair)):
        summary += [str(verdict), verdict.sheet()]
    summary += [*_facts(track), table]
    summary += [f"{name} failed: {error}" for name, error in track.errors.items()]
    summary += tables.adaptation(track)
    details = list(_details(track, charts)) if track.ranked else []
    return Section(track.label, summary, details, track_marks(track))


def _details(track: Standings, charts: Charts) -> Iterator[Block]:
    for axis in track.metrics:
        if all(axis in run.breakdowns for name in track.finished for run in track.results[name]):
            yield charts.by_axis(axis)
            yield tables.breakdown(track, axis)
    if track.config.track["budgets"] is None:
        yield from _visits(track, charts)
    elif track.learning:
        yield charts.curves()
    if track.informed and track.learning and charts.lines[1:]:
        yield charts.regret()
    yield tables.staged(track, "curves", stages_between(range(track.dialogues + 1)))
    yield charts.overall()
    if (phase := track.definition.phase) and track.learning > phase:
        stages = even_stages(track.learning, phase, MAX_PHASES)
        yield charts.by_phase(stages)
        if test := range(track.learning, track.dialogues):
            stages["test"] = test
        yield from tables.phases(track, stages)
        yield tables.staged(track, "phases", stages)
    yield from tables.kinds(track)
    yield from tables.pairs(track)
    yield from tables.by_seed(track)
    yield from tables.transcripts(track)


def _visits(track: Standings, charts: Charts) -> Iterator[Block]:
    stages = stages_between([*(n for n in _VISITS if n < track.dialogues), track.dialogues])
    sheet = tables.staged(track, "visits", stages)
    if shop.is_shop(track):
        yield from shop.by_visit(track, stages)
        saved = (part for name in track.finished for part in shop.savings(track, name, stages))
        for record, part in zip(sheet.records, saved, strict=True):
            record["saved"] = part
    yield charts.by_visit(stages)
    yield sheet


def _facts(track: Standings) -> Iterator[str]:
    config = track.config
    if budgets := config.track["budgets"]:
        kinds = [
            f"{budgets[kind]:,} {kind}" + (" (scored)" if budgets["scored"] == kind else "")
            for kind in ("learning", "test")
            if budgets[kind]
        ]
        size = (
            f"{budgets['sources']:,} sources × {budgets['source_dialogues']:,} dialogues; "
            f"{config.targets or budgets['targets']:,} targets × {' and '.join(kinds)}"
        )
    else:
        counts = config.track["population"]  # Earlier releases stored the numbers only there.
        sources, targets = config.people or (counts.get("sources", 0), counts.get("targets", 0))
        size = (
            f"Methods learn from {sources:,} people, and meet {config.targets or targets:,} others"
        )
    here = [runs for runs in track.results.values() if not scoring.is_published(runs)]
    seeds = max(map(len, here or track.results.values()))
    size += f"; {seeds} {'seeds' if seeds > 1 else 'seed'} from --seed {config.seed}."
    yield f"{config.description.rstrip('.')}. {size}" if config.description else size
    origin = {"": config.disclosure, "Source: ": config.credit, "Licence: ": config.licence}
    if sentences := [f"{lead}{text.rstrip('.')}." for lead, text in origin.items() if text]:
        yield " ".join(sentences)


def _methods(tracks: list[Standings]) -> ReportTable:
    rows = {}
    for track in tracks:
        for name in [*track.ranked, *track.errors]:
            config, role = track.results[name][0].config, track.role(name)
            # Results of the first release hold no summary.
            entry = METHODS.built_in.get(config.method.partition(",")[0])
            summary = config.summary or (entry.summary if entry and config.built_in else "")
            summary = f"{role.capitalize()} reference: {summary}" if role in SCALE else summary
            rows[name] = [
                Cell(name, "reference" if role else "name"),
                Cell(summary.rstrip("."), "prose"),
            ]
    return ReportTable("", ["method", "is"], [rows[name] for name in sorted(rows)])


def _terms(tracks: list[Standings]) -> ReportTable:
    terms = {t.headings[name]: m.description for t in tracks for name, m in t.metrics.items()}
    rows = [[Cell(term, "name"), Cell(text, "prose")] for term, text in (terms | _TERMS).items()]
    return ReportTable("", ["term", "means"], [row for row in rows if row[1].text])


def _provenance(tracks: list[Standings]) -> Iterator[Block]:
    runs = [run for track in tracks for row in track.results.values() for run in row]
    runs = [run for run in runs if run.config.code != scoring.PUBLISHED] or runs
    commands = dict.fromkeys(run.command or "(from Python)" for run in runs)
    yield ReportTable("Commands", ["command"], [[Cell(command, "code")] for command in commands])
    versions: dict[str, dict[str, None]] = {}
    for run in runs:
        for name, version in run.config.versions.items():
            versions.setdefault(name, {})[version] = None
    listed = [f"{name} {' and '.join(found)}" for name, found in versions.items()]
    yield f"Versions: {', '.join(listed)}."
    if machines := dict.fromkeys(", ".join(run.machine.values()) for run in runs if run.machine):
        yield f"Machines: {'; '.join(machines)}."
    rows = [[Cell(t.label, "name"), Cell(as_json(t.config.track), "code")] for t in tracks]
    yield ReportTable("Settings of the tracks", ["track", "settings"], rows, folded=True)
    rows = [
        [
            Cell(track.label, "name"),
            noted(name, track),
            Cell(as_json(row[0].config.settings) if row[0].config.settings else "", "code"),
            Cell(" ".join(dict.fromkeys(run.config.code for run in row)), "code"),
            figure(fmean(run.seconds for run in row) or None, 1),
        ]
        for track in tracks
        for name, row in track.results.items()
    ]
    header = ["track", "method", "settings", "code digest", "seconds a seed"]
    caption = "Times are wall times, and work that methods share falls on whichever ran first."
    yield ReportTable("Settings of the methods", header, rows, caption, folded=True)
