"""The report from top to bottom."""

import json
from collections.abc import Iterator
from statistics import fmean

from dialogym.benchmarks.methods import SCALE
from dialogym.benchmarks.report import charts, shop, tables
from dialogym.benchmarks.report.document import Block, Cell, ReportTable, Section, figure
from dialogym.benchmarks.report.ranking import rankings, suites_of
from dialogym.benchmarks.report.standings import Standings, share_styles, stages_between
from dialogym.benchmarks.run import scoring
from dialogym.benchmarks.run.results import Run

READING = (
    "A method first learns from a track's source users, and then meets each target user afresh. "
    "Every method meets the same users in the same dialogues. ± is half of a 95% interval. A "
    "paired difference is in bold where its interval excludes 0. References are in italics."
)
_SCALE = {
    "normalised": "0 at the generic reference, which treats everyone alike, and 1 at the "
    "informed one, which is told about the user",
    "dialogues to halfway": "after how many dialogues with a user the method earns at least the "
    "mean of the two references; 0 is from the start, and never is not within the track",
}


def sections(runs: list[Run], against: str | None) -> list[Section]:
    tracks = [Standings(results, label) for label, results in scoring.by_track(runs).items()]
    tracks.sort(key=lambda track: (track.config.targets is not None, track.game, track.label))
    share_styles(tracks)
    shops = [track for track in tracks if track.replayed and not suites_of(track)]
    answers = [
        Section(f"The answer for {t.label}", list(shop.first_screen(t)), [], _marks(t))
        for t in shops
    ]
    return [
        *[answer for answer in answers if answer.summary],
        Section("Ranking", list(rankings(tracks))),
        *[_track(track, against) for track in tracks],
        Section("Methods and terms", [READING, _methods(tracks), _terms(tracks)]),
        Section("How it was made", [], list(_provenance(tracks))),
    ]


def _marks(track: Standings) -> list[str]:
    marks = ["synthetic users"] * track.config.synthetic
    return marks + ["shrunk: not comparable with full results"] * bool(track.config.targets)


def _methods(tracks: list[Standings]) -> ReportTable:
    rows = {}
    for track in tracks:
        for name in [*track.ranked, *track.errors]:
            role = f"{track.role(name).capitalize()} reference: " * (track.role(name) in SCALE)
            rows[name] = [track.named(name), Cell(role + track.summary(name), "prose")]
    return ReportTable("", ["method", "is"], [rows[name] for name in sorted(rows)])


def _terms(tracks: list[Standings]) -> ReportTable:
    terms = {t.headings[name]: one.description for t in tracks for name, one in t.metrics.items()}
    rows = [[Cell(term, "name"), Cell(means, "prose")] for term, means in (terms | _SCALE).items()]
    return ReportTable("", ["term", "means"], [row for row in rows if row[1].text])


def _track(track: Standings, against: str | None) -> Section:
    summary: list[Block] = [_facts(track), tables.scores(track, against)]
    summary += [f"{name} failed: {error}" for name, error in track.errors.items()]
    summary += tables.adaptation(track)
    return Section(
        track.label, summary, list(_details(track)) if track.ranked else [], _marks(track)
    )


def _details(track: Standings) -> Iterator[Block]:
    if track.replayed:
        yield from shop.answer(track)
        yield charts.by_visit(track, shop.visits(track))
    elif track.learning:
        yield charts.curves(track)
    if track.informed and track.learning and track.ranked[1:]:
        yield charts.regret(track)
    yield tables.staged(track, "curves", stages_between(range(track.dialogues + 1)))
    yield charts.overall(track)
    if (phase := track.definition.phase) and track.learning > phase:
        stages = charts.phases(track)
        yield charts.by_phase(track)
        yield from tables.phases(track, stages)
        yield tables.staged(track, "phases", stages)
    yield from tables.kinds(track)
    yield from tables.pairs(track)
    yield from tables.by_seed(track)
    yield from tables.transcripts(track)


def _facts(track: Standings) -> str:
    config = track.config
    if budgets := config.track["budgets"]:
        kinds = [
            f"{budgets[kind]:,} {kind}" + " (scored)" * (budgets["scored"] == kind)
            for kind in ("learning", "test")
            if budgets[kind]
        ]
        facts = (
            f"{budgets['sources']:,} sources × {budgets['source_dialogues']:,} dialogues; "
            f"{config.targets or budgets['targets']:,} targets × {' and '.join(kinds)}"
        )
    else:
        counts = config.track["population"]
        facts = (
            f"{counts['sources']:,} earlier customers are the sources; the orders of "
            f"{config.targets or counts['targets']:,} later ones are replayed"
        )
    seeds = max(len(track.results[name]) for name in track.ranked or track.errors)
    facts += f"; {seeds} seed{'s' * (seeds > 1)} from --seed {config.seed}."
    return f"{config.description.rstrip('.')}. {facts}" if config.description else facts


def _provenance(tracks: list[Standings]) -> Iterator[Block]:
    runs = [run for track in tracks for own in track.results.values() for run in own]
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
    rows = [[Cell(t.label, "name"), Cell(_as_json(t.config.track), "code")] for t in tracks]
    yield ReportTable("Settings of the tracks", ["track", "settings"], rows, folded=True)
    rows = [
        [
            Cell(track.label, "name"),
            track.named(name),
            Cell(_as_json(own[0].config.settings), "code"),
            Cell(" ".join(dict.fromkeys(run.config.code for run in own)), "code"),
            figure(fmean(run.seconds for run in own) or None, 1),
        ]
        for track in tracks
        for name, own in track.results.items()
    ]
    header = ["track", "method", "settings", "code digest", "seconds a seed"]
    caption = "Times are wall times, and work that methods share falls on whichever ran first."
    yield ReportTable("Settings of the methods", header, rows, caption, folded=True)


def _as_json(settings: object) -> str:
    return json.dumps(settings, ensure_ascii=False) if settings else ""
