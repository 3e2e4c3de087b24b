"""The shop owner's question: what does knowing the customer gain over treating all alike?"""

from collections.abc import Iterator

import numpy as np

from dialogym.benchmarks.estimates import Estimate, ratio, turning_point
from dialogym.benchmarks.report.document import Block, Cell, ReportTable, Sheet, figure, share
from dialogym.benchmarks.report.standings import Stages, Standings, stages_between
from dialogym.benchmarks.report.tables import staged
from dialogym.benchmarks.run import scoring

BASELINE = "popular"  # Of generic policies that are equally good, the one that is named.
LEAST_SUCCESS = 0.9
_VISITS = (0, 1, 2, 3, 5, 10, 20, 50)
_GOALS = {
    "effort": "Fewest values to state or correct",
    "effortless": "Most orders with nothing to state",
    "first_guess": "First suggestion most often right",
    "length": "Fewest turns",
    "score": "Highest score, by the track's rewards",
}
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


def headline(track: Standings) -> Iterator[str]:
    """On a shop's track, the answer in a few sentences."""
    name, generic = _best(track, "effort", personal=True), _best(track, "effort", personal=False)
    if not (name and generic and (saved := _saved(track, name, generic))):
        return
    own, theirs = (track.mean(one, "effort") for one in (name, generic))
    figures = (
        f"a customer states or corrects {own:.2f} values an order, against {theirs:.2f} with "
        f"{generic}, the best way to treat everyone alike."
    )
    method = _with_failures(track, name).text
    if saved.mean <= 0:
        yield f"No method here lets customers say less. With the best, {method}, {figures}"
        return
    start = _first_saving_visit(track, name, generic)
    when = f" The saving begins at a customer's visit {start}." if start else ""
    yield f"With {method}, customers say {saved.mean:.0%} less: {figures}{when} {_sureness(saved)}"


def first_screen(track: Standings) -> Iterator[Block]:
    yield from headline(track)
    if winner := _best(track, "effort", personal=True):
        yield f"What {winner} does: {track.summary(winner) or 'see its own code'}."
    rows = []
    for measure, goal in _GOALS.items():
        name, generic = _best(track, measure, personal=True), _best(track, measure, personal=False)
        if name and generic:
            shown = share if measure in _SHARES else figure
            own, theirs = (shown(track.mean(one, measure)) for one in (name, generic))
            judged = Cell(_judgement(track, name, generic, measure), "prose")
            named = _with_failures(track, name), Cell(generic, "prose")
            rows.append(
                [
                    Cell(goal, "name"),
                    named[0]._replace(style="prose"),
                    own,
                    named[1],
                    theirs,
                    judged,
                ]
            )
    if rows:
        header = [
            "goal",
            "best method",
            "it gets",
            "best that treats all alike",
            "it gets",
            "better?",
        ]
        caption = (
            "A value is one choice in an order, such as its size. The later customers' "
            "recorded orders were replayed; the conversation around them is simulated."
        )
        yield ReportTable("The best method for each goal", header, rows, caption)
    if rows and (oracle := track.informed):
        yield (
            f"For comparison only: {oracle} is told beforehand how often each customer will place "
            f"each order, today's included, which no shop can know. With it, a customer states "
            f"{track.mean(oracle, 'effort'):.2f} values an order."
        )


def answer(track: Standings) -> Iterator[Block]:
    """The same, visit by visit."""
    if not (generic := _best(track, "effort", personal=False)):
        return
    stages = visits(track)
    users = track.results[generic][0].curves["users"]
    orders = [sum(users[stage.start : stage.stop]) for stage in stages.values()]
    header = ["visit", "all", *stages]
    counts = [Cell("orders", "prose"), *[Cell(f"{count:,}") for count in [sum(orders), *orders]]]
    names = sorted(track.ranked, key=lambda name: track.role(name) == "informed")
    saved = {name: _saved_by_visit(track, name, generic, stages) for name in track.finished}
    rows = [
        [_with_failures(track, n), _percent(_saved(track, n, generic)), *map(share, saved[n])]
        for n in names
        if n != generic
    ]
    theirs = [track.mean(generic, "effort"), *track.series(generic, "effort", stages).means]
    rows += [[Cell(f"values stated with {generic}", "prose"), *map(figure, theirs)], counts]
    caption = (
        f"Of the policies that treat everyone alike, {generic} lets customers say least. Below 0%, "
        "customers say more. Later visits are of fewer customers."
    )
    yield ReportTable(
        f"How much less must a customer say than with {generic}?", header, rows, caption
    )
    for measure, (title, caption) in _SHARES.items():
        means = {name: track.series(name, measure, stages).means for name in names}
        rows = [
            [track.named(name), _percent(track.estimate(name, measure)), *map(share, means[name])]
            for name in names
        ]
        yield ReportTable(title, header, rows, caption)
    records = staged(track, "visits", stages).records
    places = {stage.stop: place for place, stage in enumerate(stages.values())}
    yield Sheet("visits", [r | {"saved": saved[r["method"]][places[r["last"]]]} for r in records])


def _best(track: Standings, measure: str, personal: bool) -> str | None:
    """Among the methods that a shop could use, or among the policies that treat everyone alike."""
    if not (track.replayed and set(_GOALS) <= set(track.metrics)):
        return None
    roles = [""] if personal else ["generic", "comparison"]
    names = [n for n in track.ranked if track.role(n) in roles and _takes_orders(track, n)]
    sign = 1 if track.metrics[measure].lower_is_better else -1
    return min(names, key=lambda n: (sign * track.mean(n, measure), n != BASELINE), default=None)


def _judgement(track: Standings, name: str, generic: str, measure: str) -> str:
    gap = scoring.paired(track.results[name], track.results[generic], measure)
    if gap is None or not gap.clear:
        return "could be chance"
    return "clearly" if (gap.mean < 0) == track.metrics[measure].lower_is_better else "no, worse"


def _sureness(saved: Estimate) -> str:
    if saved.low is None or saved.high is None:
        return "With one customer, that could be chance."
    span = f"between {saved.low:.0%} and {saved.high:.0%} (95% confidence)".replace("-", "−")
    sure = "That is no accident" if saved.clear else "That could be chance"
    return f"{sure}: for customers like these, the saving lies {span}."


def _first_saving_visit(track: Standings, name: str, generic: str) -> int | None:
    groups = scoring.shared(track.results[name], track.results[generic])
    own, theirs = (np.mean([run.curves["effort"] for run in runs], axis=0) for runs in groups)
    # Drawing level is no saving.
    point = turning_point(theirs * 0.99 - own, np.array(groups[0][0].curves["users"]))
    return None if point is None else point + 1


def _with_failures(track: Standings, name: str) -> Cell:
    failed = 1 - track.mean(name, "success")
    return track.named(name)._replace(text=name + f" (fails {failed:.0%})" * (failed > 0.005))


def _saved_by_visit(
    track: Standings, name: str, generic: str, stages: Stages
) -> list[float | None]:
    own, theirs = (track.series(one, "effort", stages).means for one in (name, generic))
    counted = _takes_orders(track, name)
    return [1 - a / b if b and counted else None for a, b in zip(own, theirs, strict=True)]


def _saved(track: Standings, name: str, generic: str) -> Estimate | None:
    groups = scoring.shared(track.results[name], track.results[generic])
    if not (groups[0] and _takes_orders(track, name)):
        return None
    own, theirs = (scoring.totals(runs, "effort") for runs in groups)
    return ratio(theirs - own, theirs) if theirs.any() else None


def _takes_orders(track: Standings, name: str) -> bool:
    """A customer whose order is never taken has said little too."""
    return track.mean(name, "success") >= LEAST_SUCCESS


def _percent(value: Estimate | None) -> Cell:
    if value is None or value.high is None:
        return share(value and value.mean)
    return share(value.mean)._replace(margin=f"{100 * (value.high - value.mean):.0f}")
