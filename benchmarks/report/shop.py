"""The shop owner's question: what does knowing the customer gain over offering the bestseller?"""

from collections.abc import Iterator

from dialogym.benchmarks.report.document import (
    Block,
    Cell,
    Sheet,
    Table,
    figure,
    share,
    spelled_out,
)
from dialogym.benchmarks.report.standings import Stages, Standings, ratio, runs
from dialogym.benchmarks.scoring import Estimate

BASELINE = "popular"
_VISITS = (0, 1, 2, 3, 5, 10, 20, 50)


def visits(track: Standings) -> Stages:
    return runs([*(edge for edge in _VISITS if edge < track.dialogues), track.dialogues])


def answer(track: Standings) -> Iterator[Block]:
    if BASELINE not in track.ranked:
        return
    if best := next((name for name in track.ranked if not track.role(name)), None):
        yield _headline(track, best)
    stages = visits(track)
    users = track.results[BASELINE][0].curves["users"]
    orders = [sum(users[stage.start : stage.stop]) for stage in stages.values()]
    counts = [Cell("orders", "prose"), *[Cell(f"{count:,}") for count in [sum(orders), *orders]]]
    theirs = track.series(BASELINE, "effort", stages).means
    less, right, records = [], [], []
    for name in track.ranked:
        effort, guess = (track.series(name, m, stages).means for m in ("effort", "first_guess"))
        saved = [1 - own / base if base else None for own, base in zip(effort, theirs, strict=True)]
        overall, guessed = _saved(track, name), track.estimate(name, "first_guess")
        if name != BASELINE:
            less.append([track.named(name), _percent(overall), *map(share, saved)])
        right.append([track.named(name), _percent(guessed), *map(share, guess)])
        for stage, *figures in zip(stages.values(), orders, effort, saved, guess, strict=True):
            own = dict(zip(("orders", "effort", "saved", "first_guess"), figures, strict=True))
            records.append(
                {**track.keys(name), "first": stage.start + 1, "last": stage.stop, **own}
            )
        whole = {"first": 1, "last": track.dialogues, "orders": sum(orders)}
        whole |= {"effort": track.mean(name, "effort"), **spelled_out("saved", overall)}
        records.append(track.keys(name) | whole | spelled_out("first_guess", guessed))
    header = ["visit", "all", *stages]
    base = [Cell(f"values stated with {BASELINE}", "prose"), figure(track.mean(BASELINE, "effort"))]
    yield Table(
        f"How much less must a customer say than with {BASELINE}?",
        header,
        [*less, [*base, *map(figure, theirs)], counts],
        f"{BASELINE} treats everyone alike: it offers the bestseller, or asks where a guess would "
        "not pay. Below 0%, customers say more. Later visits come from fewer customers.",
    )
    caption = (
        "A suggestion is right if every value that it names is. An order taken by questions alone "
        "counts as a miss."
    )
    yield Table("How often is the first suggestion right?", header, [*right, counts], caption)
    yield Sheet("visits", records)


def _headline(track: Standings, name: str) -> str:
    own, theirs = (track.mean(one, "effort") for one in (name, BASELINE))
    change = ""
    if saved := _saved(track, name):
        change = f": {abs(saved.mean):.0%} {'less' if saved.mean >= 0 else 'more'}"
        change += "" if saved.clear else ", which could be chance"
    return (
        f"With {name}, a customer states {own:.2f} values an order, against {theirs:.2f} with "
        f"{BASELINE}{change}. Its first suggestion is right in {track.mean(name, 'first_guess'):.0%}"
        f" of orders, against {track.mean(BASELINE, 'first_guess'):.0%}."
    )


def _saved(track: Standings, name: str) -> Estimate | None:
    theirs = track.totals(BASELINE, "effort")
    return ratio(theirs - track.totals(name, "effort"), theirs) if theirs.any() else None


def _percent(value: Estimate | None) -> Cell:
    if value is None or value.high is None:
        return share(value and value.mean)
    return share(value.mean)._replace(margin=f"{100 * (value.high - value.mean):.0f}")
