"""The tables of one track."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from dialogym.benchmarks.report.document import (
    Block,
    Cell,
    Dialogues,
    ReportTable,
    Sheet,
    amount,
    difference,
    figure,
    interval,
    slug,
    spelled_out,
)
from dialogym.benchmarks.report.marks import noted, notes
from dialogym.benchmarks.report.standings import Stages, Standings, edited
from dialogym.benchmarks.run import scoring
from dialogym.benchmarks.run.results import Run

MAX_KINDS = 12  # The CSV file has them all.


def scores(track: Standings, against: str | None) -> ReportTable:
    chosen = against if against in track.results else track.leader
    others = [name for name in dict.fromkeys([track.generic, chosen]) if name]
    measures = track.overall[1:]
    own = {name: scoring.reported(track.results[name]) for name in track.ranked}
    columns = list(dict.fromkeys(column for numbers in own.values() for column in numbers))
    uneven = len({tuple(track.seeds(name)) for name in track.ranked}) > 1
    scale = bool(track.generic and track.informed)
    rows = [
        [
            noted(name, [track]),
            interval(track.estimate(name)),
            *[figure(track.normalized(name)), track.halfway_cell(name)] * scale,
            *[difference(track.gap(name, other)) for other in others],
            *[figure(track.mean(name, measure)) for measure in measures],
            *[amount(own[name].get(column)) for column in columns],
            *[Cell(str(len(track.seeds(name))))] * uneven,
        ]
        for name in track.ranked
    ]
    header = ["method", "score", *["normalised", "dialogues to halfway"] * scale]
    header += [f"minus {other}" for other in others]
    header += [*[track.headings[measure] for measure in measures], *columns, *["seeds"] * uneven]
    for name in track.errors:
        rows.append([track.named(name), Cell("failed", "worse"), *[Cell("")] * (len(header) - 2)])
    caption = notes([track], track.ranked)
    if uneven:
        caption.append(
            "A score is over the method's own seeds. The order, the differences and the "
            "normalised scores use only the seeds that those compared have in common."
        )
    if track.replayed:
        caption.append("Intervals are over customers, since every seed replays the same orders.")
    elif scoring.drawn_over(track.config) == "targets":
        caption.append("Intervals are over the target users.")
    return ReportTable("", header, rows, " ".join(caption), name=slug(track.label))


def by_seed(track: Standings) -> Iterator[Block]:
    seeds = sorted({seed for name in track.finished for seed in track.seeds(name)})
    means = {n: {run.replicate: run.mean() for run in track.results[n]} for n in track.finished}
    rows = [[track.named(n), *[figure(means[n].get(seed), 3) for seed in seeds]] for n in means]
    header, name = ["replicate", *map(str, seeds)], f"{slug(track.label)}-seeds"
    yield ReportTable("Score by seed", header, rows, folded=True, name=name)
    records = [
        {**track.keys(name), "replicate": run.replicate}
        | {measure: run.mean(measure) for measure in track.metrics}
        for name in track.finished
        for run in track.results[name]
    ]
    yield Sheet("seeds", records)


def pairs(track: Standings) -> Iterator[Block]:
    names = track.ranked
    gaps = {name: [track.gap(name, other) for other in names] for name in names}
    rows = [[track.named(name), *map(difference, gaps[name])] for name in names]
    caption = "The row's score minus the column's."
    yield ReportTable("Every paired difference", ["method", *names], rows, caption, folded=True)
    records = [
        {**track.keys(name), "against": other, **spelled_out("difference", gap), "clear": gap.clear}
        for name in names
        for other, gap in zip(names, gaps[name], strict=True)
        if gap
    ]
    yield Sheet("differences", records)


def adaptation(track: Standings) -> Iterator[Block]:
    rows, records, fewer = [], [], False
    generic = scoring.reference(track.results, "generic")
    for name in (name for name in track.ranked if name in track.forgetting):
        pair = track.results[name], track.results[track.forgetting[name]]
        if edited([*pair[0], *pair[1]]):
            yield f"{name} was edited between its runs with and without --forget: run both again."
            continue
        whole, fresh, base = scoring.shared(*pair, generic or pair[0])
        if not whole:
            continue
        fewer |= len(whole) < max(map(len, pair))
        gain, policy = (
            scoring.paired(whole, fresh),
            scoring.paired(fresh, base) if generic else None,
        )
        both = scoring.measured(whole), scoring.measured(fresh)
        rows.append([track.named(name), *map(interval, both), difference(gain), difference(policy)])
        record = {**track.keys(name), "score": both[0].mean, "forgetting": both[1].mean}
        records.append(record | spelled_out("adaptation", gain) | spelled_out("policy", policy))
    if rows:
        header = ["method", "score", "forgetting", "from adaptation", "from its generic policy"]
        caption = (
            "A forgetting method gets a fresh agent in every dialogue. Adaptation is the score "
            f"minus that one; the generic policy's part is that one minus {track.generic}."
        ) + " Each row is on the seeds that all three have run." * fewer
        yield ReportTable("How much is adaptation?", header, rows, caption)
        yield Sheet("adaptation", records)


def phases(track: Standings, stages: Stages) -> Iterator[Block]:
    for measure, heading in track.headings.items():
        digits = 3 if measure == "score" else 2
        means = {name: track.series(name, measure, stages).means for name in track.ranked}
        rows = [[track.named(n), *[figure(mean, digits) for mean in means[n]]] for n in means]
        title = f"{heading.capitalize()}, phase by phase"
        yield ReportTable(title, ["dialogues", *stages], rows, folded=measure != "score")


def staged(track: Standings, sheet: str, stages: Stages) -> Sheet:
    """Every measure in every stage."""
    records = []
    for name in track.finished:
        means = {m: track.series(name, m, stages).means for m in track.headings}
        users = track.results[name][0].curves["users"]
        for place, stage in enumerate(stages.values()):
            where = {"first": stage.start + 1, "last": stage.stop}
            where |= {"test": stage.start >= track.learning}
            where |= {"dialogues": sum(users[stage.start : stage.stop])}
            records.append(track.keys(name) | where | {m: means[m][place] for m in means})
    return Sheet(sheet, records)


def kinds(track: Standings) -> Iterator[Block]:
    fullest = max((track.results[name] for name in track.ranked), key=len)
    counts: Counter[str] = Counter()
    for run in fullest:  # Published runs hold each kind as one user, with all its dialogues.
        for kind, dialogues in zip(run.users["kind"], run.users["dialogues"], strict=True):
            counts[kind] += 1 if track.replayed else dialogues
    means = {name: _by_kind(track.results[name]) for name in track.ranked}
    records = [
        {**track.keys(name), "kind": kind, "share": counts[kind] / counts.total(), "score": score}
        for name in means
        for kind, score in means[name].items()
    ]
    yield Sheet("kinds", records)
    if len(counts) > 1:
        shown = sorted((kind for kind, _ in counts.most_common(MAX_KINDS)), key=_shortest_first)
        header = [f"{kind} ({counts[kind] / counts.total():.0%})" for kind in shown]
        rows = [[track.named(n), *[figure(means[n].get(kind), 3) for kind in shown]] for n in means]
        caption = "In brackets, each kind's share of the target users."
        caption += f" These are the commonest of {len(counts)} kinds." * (len(counts) > len(shown))
        yield ReportTable("Score by kind of user", ["method", *header], rows, caption)


def transcripts(track: Standings) -> Iterator[Block]:
    records = []
    for name in track.ranked:
        run, samples = track.results[name][0], []
        for sample in run.transcripts:
            target, number = sample["target"], sample["number"] + 1
            kind = "" if run.config.code == scoring.PUBLISHED else f" ({run.users['kind'][target]})"
            title = f"User {target}{kind}, dialogue {number}"
            samples.append((f"{title}: score {figure(sample['score']).text}", sample["lines"]))
            for speaker, _, words in (line.partition(": ") for line in sample["lines"]):
                said = {"user": target, "dialogue": number, "speaker": speaker, "words": words}
                records.append(track.keys(name) | said)
        if samples:
            yield Dialogues(name, samples, folded=name != track.leader)
    yield Sheet("transcripts", records)


def _by_kind(runs: list[Run]) -> dict[str, float]:
    kind, score, dialogues = (
        np.concatenate([run.users[key] for run in runs]) for key in ("kind", "score", "dialogues")
    )
    names, places = np.unique(kind, return_inverse=True)
    means = np.bincount(places, score * dialogues) / np.bincount(places, dialogues)
    return dict(zip(names.tolist(), means.tolist(), strict=True))


def _shortest_first(kind: str) -> tuple[int, str]:
    """So that "2 to 9 visits" stands before "10 or more visits"."""
    first = kind.partition(" ")[0]
    return len(first) if first.isdecimal() else 0, kind
