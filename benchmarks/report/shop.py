"""The shop owner's question: what does knowing the customer gain over treating all alike?"""

from collections.abc import Iterator

from dialogym.benchmarks.estimates import Estimate
from dialogym.benchmarks.report.document import (
    Block,
    Cell,
    ReportTable,
    Sheet,
    figure,
    share,
    spelled_out,
)
from dialogym.benchmarks.report.marks import noted
from dialogym.benchmarks.report.standings import Stages, Standings
from dialogym.benchmarks.run import scoring
from dialogym.benchmarks.suites import SUITES, expand
from dialogym.envs.coffee.rules import Rewards

BASELINE = "popular"  # Of generic policies that are equally good, this is the one that is named.
LEAST_SUCCESS = 0.9
_GOALS = {
    "effort": "Values to state or correct",
    "effortless": "Orders with nothing to state",
    "first_guess": "First suggestion right",
    "length": "Turns",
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
# What each method does, for a reader who runs a shop. Any other is described by its summary.
_PLAIN_WORDS = {
    "last-order": "suggests whatever the customer ordered last time",
    "most-frequent": "suggests what the customer has ordered most often",
    "next-order": "suggests what other customers ordered next, after this customer's last order",
    "counts": "suggests what the customer has often ordered lately, and asks when it is unsure",
    "keywords": "suggests what the customer has often ordered lately, and asks when it is unsure",
    "bayes": "starts from what your other customers order, and shifts to this customer's own "
    "habits as it gets to know them",
    "attention": "learns from your other customers how past orders predict the next one, and "
    "applies that to this customer's past orders",
    "petal": "learns from your other customers when to suggest and when to ask, and suggests what "
    "this customer has ordered before",
}


def is_shop(track: Standings) -> bool:
    """Whether the track replays the user's own orders, as opposed to a public record."""
    config = track.config
    public = config.credit or config.track["name"] in expand(SUITES.built_in)
    return scoring.replays_orders(config) and not public and set(_GOALS) <= set(track.metrics)


def played_for_effort(track: Standings) -> bool:
    """Whether the rewards charge for each value that a customer states or corrects."""
    rewards = Rewards.of(track.config.track["rules"].get("rewards"))
    return rewards.stated < 0 and rewards.wrong < 0


def winner(track: Standings) -> str | None:
    """The best method that a shop could use, by what the methods played for."""
    return _best(track, "effort" if played_for_effort(track) else "score", [""])


def headline(track: Standings) -> str:
    """The answer in a few sentences. Empty if no method or no generic policy takes orders."""
    name, generic = winner(track), _generic(track, "effort")
    if not (name and generic):
        return ""
    if not played_for_effort(track):
        return (
            f"{name} has the highest score by this track's rewards. They do not pay for sparing "
            "the customer words, so no method here tried to. To measure that, import the orders "
            "again without --rewards."
        )
    comparison, saving = track.compare(name, generic, "effort"), _saving(track, name, generic)
    if not (comparison and saving):
        return ""
    figures = (
        f"a customer states or corrects {track.mean(name, 'effort'):.2f} values an order, against "
        f"{track.mean(generic, 'effort'):.2f} with {generic}, the best way to treat everyone alike."
    )
    method, people = _with_failures(track, name, name), len(track.results[name][0].users["kind"])
    if people < scoring.LEAST_PEOPLE:
        return (
            f"There are too few customers to tell whether remembering them helps: {people} "
            f"could be scored, and it takes at least {scoring.LEAST_PEOPLE}. With the best method, "
            f"{method}, {figures}"
        )
    ends = f"{share(saving.low).text} and {share(saving.high).text} (95% confidence)"
    span = f"for customers like these, the saving lies between {ends}."
    if not (comparison.clear and saving.mean > 0):
        doubt = comparison.doubt
        reason = f"There is no verdict, because {doubt}." if doubt else span.capitalize()
        return f"No method here shows a clear saving. With the best, {method}, {figures} {reason}"
    start = _first_saving_visit(track, name, generic)
    when = f" The saving begins at a customer's visit {start}." if start else ""
    return (
        f"With {method}, customers say {saving.mean:.0%} less: {figures}{when} "
        f"That is no accident: {span}"
    )


def first_screen(track: Standings) -> Iterator[Block]:
    """The answer, and how its one method does on each goal."""
    name, generic = winner(track), _generic(track, "effort")
    if not (name and generic and (answer := headline(track))):
        return
    yield answer
    config = track.results[name][0].config
    plain = _PLAIN_WORDS.get(name.partition(",")[0].removesuffix("-sgd"))
    if config.built_in and plain:
        yield f"{name} {plain}."
    elif config.summary:
        yield f"What {name} does: {config.summary.rstrip('.')}."
    if not played_for_effort(track):
        return
    first, usual = (track.means(n, "effort", {"1": range(1)})[0] for n in (name, generic))
    yield (
        f"On a first visit, when {name} knows nothing about the customer, they state or correct "
        f"{first:.2f} values, against {usual:.2f} with {generic}."
    )
    rows, records = [], []
    for measure, goal in _GOALS.items():
        other = _generic(track, measure) or generic
        if comparison := track.compare(name, other, measure):
            shown = share if measure in _SHARES else figure
            means = [shown(track.mean(method, measure)) for method in (name, other)]
            verdict = _verdict(comparison, track.metrics[measure].lower_is_better)
            rows.append([Cell(goal, "name"), means[0], means[1]._replace(hint=other), verdict])
            record = {**track.keys(name), "against": other, "unit": measure}
            record |= spelled_out("difference", comparison.gap) | {"clear": comparison.clear}
            records.append(record)
    header = ["for each order", f"with {name}", "treating all alike", f"{name} is"]
    caption = (
        "A value is one choice in an order, such as its size. Treating all alike is whichever "
        f"such policy does best on that line. {track.config.disclosure}"
    )
    yield ReportTable("", header, rows, caption)
    yield Sheet("goals", records)


def by_visit(track: Standings, stages: Stages) -> Iterator[Block]:
    """Every method's figures, visit by visit."""
    if not (generic := _generic(track, "effort")):
        return
    header = ["visit", "all", *stages]
    names = sorted(track.ranked, key=lambda name: track.role(name) == "informed")
    if played_for_effort(track):
        users = track.results[generic][0].curves["users"]
        orders = [sum(users[stage.start : stage.stop]) for stage in stages.values()]
        rows = [
            [
                (cell := noted(name, track))._replace(text=_with_failures(track, name, cell.text)),
                share(saving.mean if (saving := _saving(track, name, generic)) else None),
                *map(share, savings(track, name, stages)),
            ]
            for name in names
            if name != generic
        ]
        efforts = [track.mean(generic, "effort"), *track.means(generic, "effort", stages)]
        rows.append([Cell(f"values stated with {generic}", "prose"), *map(figure, efforts)])
        rows.append([Cell("orders", "prose"), *[Cell(f"{n:,}") for n in [sum(orders), *orders]]])
        caption = (
            f"Of the policies that treat everyone alike, {generic} needs the fewest values. Below "
            "0%, customers say more. Later visits are of fewer customers."
        )
        if track.informed:
            caption += f" {track.informed} knows a customer's later orders, which no shop can."
        title = f"How much less must a customer say than with {generic}?"
        yield ReportTable(title, header, rows, caption)
    for measure, (title, caption) in _SHARES.items():
        means = {n: [track.mean(n, measure), *track.means(n, measure, stages)] for n in names}
        rows = [[noted(name, track), *map(share, means[name])] for name in names]
        yield ReportTable(title, header, rows, caption, folded=True)


def savings(track: Standings, name: str, stages: Stages) -> list[float | None]:
    """In each stage, the share of the best generic policy's effort that the method saves."""
    if not ((generic := _generic(track, "effort")) and _takes_orders(track, name)):
        return [None] * len(stages)
    efforts = zip(*(track.means(n, "effort", stages) for n in (name, generic)), strict=True)
    return [1 - effort / usual if usual else None for effort, usual in efforts]


def _generic(track: Standings, measure: str) -> str | None:
    return _best(track, measure, ["generic", "comparison"])


def _best(track: Standings, measure: str, roles: list[str]) -> str | None:
    names = [n for n in track.ranked if track.role(n) in roles and _takes_orders(track, n)]
    sign = 1 if track.metrics[measure].lower_is_better else -1
    return min(names, key=lambda n: (sign * track.mean(n, measure), n != BASELINE), default=None)


def _verdict(comparison: scoring.Comparison, lower_is_better: bool) -> Cell:
    if not comparison.clear:
        return Cell("no verdict" if comparison.doubt else "not clearly different", "prose")
    word = "better" if (comparison.gap.mean < 0) == lower_is_better else "worse"
    return Cell(f"clearly {word}", "prose")


def _saving(track: Standings, name: str, generic: str) -> Estimate | None:
    """The paired difference in effort, as a share of the generic policy's. It cannot pass 1."""
    comparison, usual = track.compare(generic, name, "effort"), track.mean(generic, "effort")
    if not (comparison and usual and _takes_orders(track, name)):
        return None
    mean, *ends = comparison.gap
    return Estimate(mean / usual, *(None if end is None else min(end / usual, 1) for end in ends))


def _first_saving_visit(track: Standings, name: str, generic: str) -> int | None:
    groups = scoring.shared(track.results[name], track.results[generic])
    effort, usual = (scoring.mean_curve(runs, "effort") for runs in groups)
    point = scoring.crossing(0.99 * usual - effort, groups[0][0])  # A tie is no saving.
    return None if point is None else point + 1


def _with_failures(track: Standings, name: str, text: str) -> str:
    failed = 1 - track.mean(name, "success")
    return f"{text} (fails {failed:.0%})" if failed > 0.005 else text


def _takes_orders(track: Standings, name: str) -> bool:
    """A method that fails orders would seem to save words, since those customers say little."""
    return track.mean(name, "success") >= LEAST_SUCCESS
