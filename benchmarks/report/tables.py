"""The tables of one track."""

from collections import Counter
from collections.abc import Iterator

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

MAX_KINDS = 12  # The CSV file has them all.
HALFWAY = (
    "Dialogues to halfway is how many dialogues with a user a method needs to get halfway from "
    "the generic reference to the informed one. A method that starts above halfway may not adapt "
    "at all."
)


def scores(track: Standings, against: str | None) -> ReportTable:
    """Paired differences are from the generic reference, and from `against`."""
    names = track.ranked
    columns = [
        ("method", [noted(name, track) for name in names]),
        ("score", [interval(track.estimate(name)) for name in names]),
    ]
    caption = notes([track], names)
    if track.generic and track.informed:
        columns.append(("normalised", [figure(track.normalized(name)) for name in names]))
        columns.append(("dialogues to halfway", [track.halfway_cell(name) for name in names]))
        caption.insert(0, HALFWAY)
    for other in filter(None, dict.fromkeys([track.generic, against])):
        gaps = [difference(track.compare(name, other)) for name in names]
        columns.append((f"score minus {noted(other, track).text}", gaps))
    for measure in track.overall[1:]:
        columns.append((track.headings[measure], [figure(track.mean(n, measure)) for n in names]))
    reported = [scoring.reported(track.results[name]) for name in names]
    for key in dict.fromkeys(key for numbers in reported for key in numbers):
        columns.append((key, [amount(numbers.get(key)) for numbers in reported]))
    if len({tuple(track.seeds(name)) for name in names}) > 1:
        columns.append(("seeds", [Cell(str(len(track.seeds(name)))) for name in names]))
        caption.append(
            "A score is over the method's own seeds. The order, the differences and the "
            "normalised scores use only the seeds that those compared have in common."
        )
    if track.config.recorded:
        caption.append(
            "Every seed meets the same people, so intervals are over people. They include the "
            "variance between a method's seeds, such as that of its training, if it has several."
        )
    elif track.config.track.get("intervals") == "targets":
        caption.append("Intervals are over the target users.")
    header = [heading for heading, _ in columns]
    rows = [list(row) for row in zip(*(cells for _, cells in columns), strict=True)]
    for name in track.errors:
        rows.append([noted(name, track), Cell("failed", "worse"), *[Cell("")] * (len(header) - 2)])
    return ReportTable("", header, rows, " ".join(caption), name=slug(track.label))


def by_seed(track: Standings) -> Iterator[Block]:
    seeds = sorted({seed for name in track.finished for seed in track.seeds(name)})
    means = {n: {run.replicate: run.mean() for run in track.results[n]} for n in track.finished}
    rows = [[noted(n, track), *[figure(means[n].get(seed), 3) for seed in seeds]] for n in means]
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
    found = {name: [track.compare(name, other) for other in names] for name in names}
    rows = [[noted(name, track), *map(difference, found[name])] for name in names]
    header = ["method", *[row[0].text for row in rows]]
    caption = "The row's score minus the column's."
    yield ReportTable("Every paired difference", header, rows, caption, folded=True)
    records = [
        {**track.keys(name), "against": other, **spelled_out("difference", comparison.gap)}
        | {"clear": comparison.clear}
        for name in names
        for other, comparison in zip(names, found[name], strict=True)
        if comparison
    ]
    yield Sheet("differences", records)


def adaptation(track: Standings) -> Iterator[Block]:
    rows, records = [], []
    generic = scoring.reference(track.results, "generic")
    for name in (name for name in track.ranked if name in track.forgetting):
        pair = track.results[name], track.results[track.forgetting[name]]
        if edited([*pair[0], *pair[1]]):
            yield f"{name} was edited between its runs with and without --forget: run both again."
            continue
        usual, fresh, baseline = scoring.shared(*pair, generic or pair[0])
        if not usual:
            continue
        gain = scoring.compare(usual, fresh)
        policy = scoring.compare(fresh, baseline) if generic else None
        both = scoring.measured(usual), scoring.measured(fresh)
        rows.append([noted(name, track), *map(interval, both), *map(difference, (gain, policy))])
        record = {**track.keys(name), "score": both[0].mean, "forgetting": both[1].mean}
        for key, part in {"adaptation": gain, "policy": policy}.items():
            record |= spelled_out(key, part.gap if part else None)
        records.append(record)
    if rows:
        header = ["method", "score", "forgetting", "from adaptation", "from its generic policy"]
        caption = (
            "A forgetting method gets a fresh agent in every dialogue. Adaptation is the score "
            "minus the forgetting score, and the generic policy's part is the forgetting score "
            f"minus that of {track.generic}. Each row uses the seeds that all three have run."
        )
        yield ReportTable("How much is adaptation?", header, rows, caption)
        yield Sheet("adaptation", records)


def phases(track: Standings, stages: Stages) -> Iterator[Block]:
    for measure, heading in track.headings.items():
        digits = 3 if measure == "score" else 2
        means = {name: track.means(name, measure, stages) for name in track.ranked}
        rows = [[noted(n, track), *[figure(mean, digits) for mean in means[n]]] for n in means]
        title = f"{heading.capitalize()}, phase by phase"
        yield ReportTable(title, ["dialogues", *stages], rows, folded=measure != "score")


def staged(track: Standings, sheet: str, stages: Stages) -> Sheet:
    """Every metric in every stage."""
    records = []
    for name in track.finished:
        means = {measure: track.means(name, measure, stages) for measure in track.metrics}
        users = track.results[name][0].curves["users"]
        for index, stage in enumerate(stages.values()):
            where = {"first": stage.start + 1, "last": stage.stop}
            where |= {"test": stage.start >= track.learning}
            where |= {"dialogues": sum(users[stage.start : stage.stop])}
            records.append(track.keys(name) | where | {m: means[m][index] for m in means})
    return Sheet(sheet, records)


def breakdown(track: Standings, axis: str) -> Sheet:
    """Every metric at each value of a metric that is an axis."""
    records = []
    for name in track.finished:
        table = scoring.pooled([run.breakdowns[axis] for run in track.results[name]], axis)
        for values in zip(*table.values(), strict=True):
            records.append({**track.keys(name), "by": axis} | dict(zip(table, values, strict=True)))
    return Sheet("breakdowns", records)


def kinds(track: Standings) -> Iterator[Block]:
    fullest = max((track.results[name] for name in track.ranked), key=len)
    counts: Counter[str] = Counter()
    for run in fullest:  # Published runs hold each kind as one user, with all its dialogues.
        for kind, dialogues in zip(run.users["kind"], run.users["dialogues"], strict=True):
            counts[kind] += 1 if track.config.recorded else dialogues
    tables = {n: scoring.pooled([r.users for r in track.results[n]], "kind") for n in track.ranked}
    means = {
        n: dict(zip(table["kind"], table["score"], strict=True)) for n, table in tables.items()
    }
    records = [
        {**track.keys(name), "kind": kind, "share": counts[kind] / counts.total(), "score": score}
        for name in means
        for kind, score in means[name].items()
    ]
    yield Sheet("kinds", records)
    if len(counts) > 1:
        shown = sorted((kind for kind, _ in counts.most_common(MAX_KINDS)), key=_shortest_first)
        header = [f"{kind} ({counts[kind] / counts.total():.0%})" for kind in shown]
        rows = [[noted(n, track), *[figure(means[n].get(k), 3) for k in shown]] for n in means]
        caption = "In brackets is each kind's share of the target users."
        if len(counts) > len(shown):
            caption += f" These are the commonest of {len(counts)} kinds."
        yield ReportTable("Score by kind of user", ["method", *header], rows, caption)


def transcripts(track: Standings) -> Iterator[Block]:
    """Only the samples of the user's best method start unfolded."""
    records, unfolded = [], next(iter(track.yours or track.entered), None)
    for name in track.ranked:
        run, samples = track.results[name][0], []
        for sample in run.transcripts:
            target, number = sample["target"], sample["number"] + 1
            kind = "" if track.published(name) else f" ({run.users['kind'][target]})"
            title = f"User {target}{kind}, dialogue {number}"
            samples.append((f"{title}: score {figure(sample['score']).text}", sample["lines"]))
            for speaker, _, words in (line.partition(": ") for line in sample["lines"]):
                turn = {"user": target, "dialogue": number, "speaker": speaker, "words": words}
                records.append(track.keys(name) | turn)
        if samples:
            yield Dialogues(noted(name, track).text, samples, folded=name != unfolded)
    yield Sheet("transcripts", records)


def _shortest_first(kind: str) -> tuple[int, str]:
    """A sort key that puts "2 to 9 visits" before "10 or more visits"."""
    first = kind.partition(" ")[0]
    return len(first) if first.isdecimal() else 0, kind
