"""The shop owner's question: what does knowing the customer gain over offering the bestseller?"""

from collections.abc import Iterator

from dialogym.benchmarks.report.document import Block, Cell, ReportTable, Sheet, figure, share
from dialogym.benchmarks.report.standings import Stages, Standings, stages_between
from dialogym.benchmarks.report.tables import staged
from dialogym.benchmarks.scoring import Estimate, ratio, totals

BASELINE = "popular"
LEAST_SUCCESS = 0.9
_VISITS = (0, 1, 2, 3, 5, 10, 20, 50)
_SHARES = {
    "first_guess": (
        "How often is the first suggestion right?",
        "It is right if every value that it names is, even if it names only one. An order taken "
        "by questions alone counts as a miss.",
    ),
    "effortless": (
        "How often need the customer state nothing?",
        "Every value of the order was suggested, and none had to be corrected.",
    ),
}


def visits(track: Standings) -> Stages:
    return stages_between([*(edge for edge in _VISITS if edge < track.dialogues), track.dialogues])


def answer(track: Standings) -> Iterator[Block]:
    if BASELINE not in track.ranked:
        return
    stages = visits(track)
    users = track.results[BASELINE][0].curves["users"]
    orders = [sum(users[stage.start : stage.stop]) for stage in stages.values()]
    header = ["visit", "all", *stages]
    counts = [Cell("orders", "prose"), *[Cell(f"{count:,}") for count in [sum(orders), *orders]]]
    theirs = track.series(BASELINE, "effort", stages).means
    saved = {name: _saved_by_visit(track, name, stages) for name in track.finished}
    rows = [
        [_with_failures(track, name), _percent(_saved(track, name)), *map(share, saved[name])]
        for name in track.ranked
        if name != BASELINE
    ]
    stated = map(figure, [track.mean(BASELINE, "effort"), *theirs])
    rows += [[Cell(f"values stated with {BASELINE}", "prose"), *stated], counts]
    caption = (
        f"{BASELINE} treats everyone alike: it offers the bestselling values, and asks where a "
        "guess would not pay. Below 0%, customers say more. Later visits are of fewer customers."
    )
    yield ReportTable(
        f"How much less must a customer say than with {BASELINE}?", header, rows, caption
    )
    for measure, (title, caption) in _SHARES.items():
        means = {name: track.series(name, measure, stages).means for name in track.ranked}
        rows = [
            [track.named(name), _percent(track.estimate(name, measure)), *map(share, means[name])]
            for name in track.ranked
        ]
        yield ReportTable(title, header, rows, caption)
    records = staged(track, "visits", stages).records
    places = {stage.stop: place for place, stage in enumerate(stages.values())}
    yield Sheet("visits", [r | {"saved": saved[r["method"]][places[r["last"]]]} for r in records])


def headline(track: Standings) -> Iterator[str]:
    """On a shop's track, the answer in two sentences, for the best method but the references."""
    name = next((name for name in track.ranked if not track.role(name)), None)
    if not track.replayed or name is None or BASELINE not in track.ranked:
        return
    own, theirs = (track.mean(one, "effort") for one in (name, BASELINE))
    right, their_right = (track.mean(one, "first_guess") for one in (name, BASELINE))
    change = ""
    if saved := _saved(track, name):
        change = f": {abs(saved.mean):.0%} {'less' if saved.mean >= 0 else 'more'}"
        change += "" if saved.clear else ", which could be chance"
    yield (
        f"With {_with_failures(track, name).text}, a customer states {own:.2f} values an order, "
        f"against {theirs:.2f} with {BASELINE}{change}. Its first suggestion is right in "
        f"{right:.0%} of orders, against {their_right:.0%}."
    )


def _with_failures(track: Standings, name: str) -> Cell:
    failed = 1 - track.mean(name, "success")
    return track.named(name)._replace(text=name + f" (fails {failed:.0%})" * (failed > 0.005))


def _saved_by_visit(track: Standings, name: str, stages: Stages) -> list[float | None]:
    own, theirs = (track.series(one, "effort", stages).means for one in (name, BASELINE))
    counted = _takes_orders(track, name)
    return [1 - a / b if b and counted else None for a, b in zip(own, theirs, strict=True)]


def _saved(track: Standings, name: str) -> Estimate | None:
    own, theirs = (totals(track.results[one], "effort") for one in (name, BASELINE))
    return ratio(theirs - own, theirs) if theirs.any() and _takes_orders(track, name) else None


def _takes_orders(track: Standings, name: str) -> bool:
    """A customer whose order is never taken has said little too."""
    return track.mean(name, "success") >= LEAST_SUCCESS


def _percent(value: Estimate | None) -> Cell:
    if value is None or value.high is None:
        return share(value and value.mean)
    return share(value.mean)._replace(margin=f"{100 * (value.high - value.mean):.0f}")
