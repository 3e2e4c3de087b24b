"""The tables of the README and the docs, made from the published results.

Each stands between `<!-- published: NAME -->` and `<!-- end -->`. NAME is a suite, a track,
SUITE-overall, headline, levels or correlations.
"""

import math
import re
from collections.abc import Iterable
from functools import cache

from scipy.stats import spearmanr

from dialogym.benchmarks.published.archive import of_track
from dialogym.benchmarks.report.document import Cell, ReportTable, figure, interval
from dialogym.benchmarks.report.markdown import markdown_table
from dialogym.benchmarks.report.marks import notes
from dialogym.benchmarks.report.ranking import SuiteRanking, halfway
from dialogym.benchmarks.report.standings import Standings
from dialogym.benchmarks.run import scoring
from dialogym.benchmarks.suites import SUITES, expand

_BLOCK = re.compile(r"(<!-- published: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)
_HEADLINE_COLUMNS = {
    "real people": "people",
    "exploring": "coffee-discovery",
    "remembering": "negotiation-calendar",
    "listening": "coffee-remarks",
    "coffee": "coffee",
    "negotiation": "negotiation",
}
_HEADLINE_METHODS = {
    "bayes": "a model of the user",
    "counts": "a simple rule",
    "most-frequent": "a simple rule",
    "keywords": "a simple rule",
    "threshold": "a simple rule",
    "petal": "a paper's method",
    "kmedoids": "a paper's method",
}
# The methods that remember a customer, among which a ranking is not obvious.
_PERSONAL = ("bayes", "counts", "most-frequent", "last-order", "petal", "petal-sgd", "keywords")


def refreshed(page: str) -> str:
    return _BLOCK.sub(lambda found: f"{found[1]}{_block(found[2])}\n{found[3]}", page)


def _block(name: str) -> str:
    tables = {"headline": _headline, "correlations": _correlations, "levels": _levels}
    if name in tables:
        return markdown_table(tables[name]())
    suite, overall, _ = name.partition("-overall")
    return _overall(suite) if overall else _by_game(name)


@cache
def _ranking(name: str) -> SuiteRanking:
    """Of a suite, or of one track."""
    runs = [run for track in expand([name]) for run in of_track(track)]
    return SuiteRanking([Standings(results) for results in scoring.by_track(runs).values()])


def _by_game(name: str) -> str:
    """Few methods play every game, so each game's tracks are ranked apart."""
    whole = _ranking(name)
    games = dict.fromkeys(track.game for track in whole.tracks)
    tables = [_table(SuiteRanking([t for t in whole.tracks if t.game == game])) for game in games]
    return "\n\n".join([*tables, *_footnotes(whole.tracks, _entrants(whole))])


def _overall(suite: str) -> str:
    ranking = _ranking(suite)
    means = {name: interval(ranking.means[name], digits=2) for name in ranking.ranks}
    listed = ", ".join(f"{name} {mean.text} ±{mean.margin}" for name, mean in means.items())
    return f"The means over the whole suite, of the methods that play both games: {listed}."


def _table(ranking: SuiteRanking) -> str:
    tracks, rows = ranking.tracks, []
    for name in _entrants(ranking):
        own = [track for track in tracks if name in track.ranked]
        signs = dict.fromkeys(note[0] for note in _footnotes(own, [name]))
        ranked = name in ranking.means
        rows.append(
            [
                Cell(str(ranking.ranks.get(name, ""))),
                own[0].named(name)._replace(text=" ".join([name, *signs])),
                interval(ranking.means[name], digits=2) if ranked else Cell(""),
                halfway(name, tracks) if ranked else Cell(""),
                *[interval(t.estimate(name)) if t in own else Cell("") for t in tracks],
            ]
        )
    header = ["#", "method", "mean", "halfway", *[t.label.partition("-")[2] for t in tracks]]
    return f"{ranking.verdict()}\n\n{markdown_table(ReportTable('', header, rows))}"


def _entrants(ranking: SuiteRanking) -> list[str]:
    """The ranked methods, and then those that have run only some of the tracks."""
    every = (name for track in ranking.tracks for name in track.ranked)
    return list(dict.fromkeys([*ranking.order, *every]))


def _footnotes(tracks: list[Standings], names: list[str]) -> list[str]:
    return [note for note in notes(tracks, names) if note[0] != "°"]


def _means(method: str, columns: Iterable[str]) -> list[Cell]:
    means = (_ranking(name).means.get(method) for name in columns)
    return [figure(None if mean is None else mean.mean) for mean in means]


def _headline() -> ReportTable:
    rows = [
        [Cell(name, "name"), Cell(kind, "prose"), *_means(name, _HEADLINE_COLUMNS.values())]
        for name, kind in _HEADLINE_METHODS.items()
    ]
    return ReportTable("", ["method", "is", *_HEADLINE_COLUMNS], rows)


def _levels() -> ReportTable:
    columns = ["coffee", *SUITES["people"].tracks]
    names = [name for name in _ranking("people").ranks if name in _PERSONAL]
    rows = [[Cell(name, "name"), *_means(name, columns)] for name in names]
    return ReportTable("", ["method", "coffee (synthetic)", *columns[1:]], rows)


def _correlations() -> ReportTable:
    real, rows = _ranking("people"), []
    for name in ["coffee", *SUITES["coffee"].tracks]:
        synthetic = _ranking(name)
        everyone = [one for one in real.ranks if one in synthetic.ranks]
        personal = [one for one in everyone if one in _PERSONAL]
        cells = [_correlation(synthetic, real, names) for names in (everyone, personal)]
        rows.append([Cell(name + " (the suite)" * (name in SUITES), "name"), *cells])
    header = [
        "synthetic track",
        f"all {len(everyone)} methods",
        f"the {len(personal)} that remember",
    ]
    return ReportTable("", header, rows)


def _correlation(one: SuiteRanking, other: SuiteRanking, names: list[str]) -> Cell:
    """Spearman's, with the interval of Bonett and Wright (2000)."""
    means = ([round(ranking.means[name].mean, 9) for name in names] for ranking in (one, other))
    rho = float(spearmanr(*means).statistic)
    if abs(rho) > 1 - 1e-9:
        return figure(rho)
    margin = 1.96 * math.sqrt((1 + rho**2 / 2) / (len(names) - 3))
    low, high = (figure(math.tanh(math.atanh(rho) + sign * margin)).text for sign in (-1, 1))
    return Cell(f"{figure(rho).text} ({low} to {high})")
