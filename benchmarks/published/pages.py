"""The tables and the picture of the README and the docs, made from the published results.

Each table stands between `<!-- published: NAME -->` and `<!-- end -->`. NAME is a suite, a track,
SUITE-overall, TRACK-repetitions, METHOD-against-bayes, headline, levels or correlations.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.stats import spearmanr

from dialogym.benchmarks.published.archive import of_track
from dialogym.benchmarks.report.charts import Charts
from dialogym.benchmarks.report.document import Cell, ReportTable, figure, interval
from dialogym.benchmarks.report.drawing import draw
from dialogym.benchmarks.report.markdown import markdown_table
from dialogym.benchmarks.report.marks import PUBLISHED_SIGN, noted, notes
from dialogym.benchmarks.report.ranking import SuiteRanking, halfway
from dialogym.benchmarks.report.standings import Standings
from dialogym.benchmarks.run import scoring
from dialogym.benchmarks.suites import SUITES, expand

_BLOCK = re.compile(r"(<!-- published: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)
_HEADLINE_COLUMNS = {
    "real choices": "people",
    "real words": "tangrams",
    "coffee": "coffee",
    "coffee-mixed": "coffee-mixed",
    "exploring": "coffee-discovery",
    "remembering": "negotiation-calendar",
    "listening": "coffee-remarks",
    "negotiation": "negotiation",
}
_HEADLINE_METHODS = {
    "learned": ["attention", "gru", "encoder", "recall"],
    "handwritten model": ["bayes"],
    "simple rule": ["next-order", "counts", "keywords", "threshold"],
    "from a paper": ["petal", "kmedoids"],
}
_LISTENERS = {
    "listeners": "the people who listened",
    "encoder": "encoder (remembers the speaker)",
    "recall": "recall (remembers the speaker)",
    "common-words": "common-words (no memory)",
}
# The methods that remember a customer, among which a ranking is not obvious.
_PERSONAL = [
    *("attention", "bayes", "counts", "keywords", "last-order"),
    *("most-frequent", "next-order", "petal", "petal-sgd"),
]


def refreshed(page: str) -> str:
    return _BLOCK.sub(lambda found: f"{found[1]}{_block(found[2])}\n{found[3]}", page)


def tangram_picture() -> bytes:
    """The README's plot, as a PNG."""
    (track,) = _ranking("tangrams").tracks
    plot = Charts(track, _LISTENERS, {}).by_axis("repetition")
    ((heading, lines),) = plot.panels.items()
    by_method = {line.name.split()[0]: line for line in lines}
    panels = {heading: [by_method[name]._replace(name=text) for name, text in _LISTENERS.items()]}
    title = "Agents learn a real speaker's words for twelve figures"
    return draw(replace(plot, title=title, panels=panels), ["png"])["png"]


def _block(name: str) -> str:
    tables = {"headline": _headline, "correlations": _correlations, "levels": _levels}
    if name in tables:
        return markdown_table(tables[name]())
    if name.endswith("-repetitions"):
        return markdown_table(_by_repetition(name.removesuffix("-repetitions")))
    if name.endswith("-against-bayes"):
        return markdown_table(_against_bayes(name.removesuffix("-against-bayes")))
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
        played = [track for track in tracks if name in track.ranked]
        marked = noted(name, *played)
        ranked = name in ranking.means
        rows.append(
            [
                Cell(str(ranking.ranks.get(name, ""))),
                marked._replace(text=marked.text.replace(PUBLISHED_SIGN, "").rstrip()),
                interval(ranking.means[name], digits=2) if ranked else Cell(""),
                halfway(name, tracks) if ranked else Cell(""),
                *[interval(t.estimate(name)) if t in played else Cell("") for t in tracks],
            ]
        )
    header = ["#", "method", "mean", "halfway", *map(_column, tracks)]
    return f"{ranking.verdict() or ''}\n\n{markdown_table(ReportTable('', header, rows))}"


def _column(track: Standings) -> str:
    return track.label.partition("-")[2] or track.label


def _by_repetition(name: str) -> ReportTable:
    """The share of right picks at each repetition, and the mean return."""
    ranking, rows = _ranking(name), []
    (track,) = ranking.tracks
    for method in ranking.order:
        runs = track.results[method]
        shares = np.mean([run.breakdowns["repetition"]["success"] for run in runs], axis=0)
        overall = figure(float(np.mean([run.mean("success") for run in runs])), 3)
        cells = [*map(figure, shares.tolist()), overall, interval(track.estimate(method))]
        label = track.named(method)
        rows.append([label._replace(text=label.text.rpartition(".py:")[2]), *cells])
    header = ["listener", "1st", "2nd", "3rd", "4th", "5th", "6th", "all", "return"]
    return ReportTable("", header, rows)


def _against_bayes(method: str) -> ReportTable:
    """Normalised scores on each suite and track that the method has run."""
    rows = []
    for suite in ("people", "coffee", "hard"):
        for name in [suite, *SUITES[suite].tracks]:
            ranking = _ranking(name)
            if method in ranking.means and (lead := ranking.lead(method, "bayes")):
                label = f"the suite {name}" if name == suite else name
                means = [
                    interval(ranking.means[entrant], digits=2) for entrant in (method, "bayes")
                ]
                rows.append([Cell(label, "name"), *means, interval(lead, "+")])
    return ReportTable("", ["", method, "bayes", "paired difference"], rows)


def _entrants(ranking: SuiteRanking) -> list[str]:
    """The ranked methods, and then those that have run only some of the tracks."""
    every = (name for track in ranking.tracks for name in track.ranked)
    return list(dict.fromkeys([*ranking.order, *every]))


def _footnotes(tracks: list[Standings], names: list[str]) -> list[str]:
    return [note for note in notes(tracks, names) if note[0] != PUBLISHED_SIGN]


def _means(method: str, columns: Iterable[str]) -> list[Cell]:
    means = (_ranking(name).means.get(method) for name in columns)
    return [figure(None if mean is None else mean.mean) for mean in means]


def _headline() -> ReportTable:
    rows = [
        [Cell(name, "name"), Cell(kind, "prose"), *_means(name, _HEADLINE_COLUMNS.values())]
        for kind, names in _HEADLINE_METHODS.items()
        for name in names
    ]
    return ReportTable("", ["method", "kind", *_HEADLINE_COLUMNS], rows)


def _levels() -> ReportTable:
    columns = ["coffee", *SUITES["people"].tracks]
    names = [name for name in _ranking("people").ranks if name in _PERSONAL]
    rows = [[Cell(name, "name"), *_means(name, columns)] for name in names]
    return ReportTable("", ["method", "coffee (synthetic)", *columns[1:]], rows)


def _correlations() -> ReportTable:
    real, rows = _ranking("people"), []
    for name in ["coffee", *SUITES["coffee"].tracks]:
        synthetic = _ranking(name)
        everyone = [method for method in real.ranks if method in synthetic.ranks]
        personal = [method for method in everyone if method in _PERSONAL]
        cells = [_correlation(synthetic, real, names) for names in (everyone, personal)]
        rows.append([Cell(f"{name} (the suite)" if name in SUITES else name, "name"), *cells])
    header = [
        "synthetic track",
        f"all {len(everyone)} methods",
        f"the {len(personal)} that remember",
    ]
    return ReportTable("", header, rows)


def _correlation(first: SuiteRanking, second: SuiteRanking, names: list[str]) -> Cell:
    """Spearman's, with the interval of Bonett and Wright (2000)."""
    means = ([round(ranking.means[name].mean, 9) for name in names] for ranking in (first, second))
    rho = float(spearmanr(*means).statistic)
    if abs(rho) > 1 - 1e-9:
        return figure(rho)
    margin = 1.96 * math.sqrt((1 + rho**2 / 2) / (len(names) - 3))
    low, high = (figure(math.tanh(math.atanh(rho) + sign * margin)).text for sign in (-1, 1))
    return Cell(f"{figure(rho).text} ({low} to {high})")
