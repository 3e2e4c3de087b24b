from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from dialogym.benchmarks.leaderboard import bench
from dialogym.benchmarks.report import write_report
from dialogym.benchmarks.run.results import Run
from dialogym.benchmarks.tracks.loading import make_track
from dialogym.cli.tables import print_results
from dialogym.errors import InputError


@pytest.fixture
def report(tmp_path, drawn):
    def write(runs, **options):
        write_report(runs, tmp_path, **options)
        return (tmp_path / "report.md").read_text(encoding="utf-8")

    return write


@pytest.fixture
def track(invented):
    """A track whose references score 1 and 2, with these methods."""

    def make(name, methods, **changes):
        scores = {"popular": 1, "oracle": 2, **methods}
        return [
            run
            for method, score in scores.items()
            for run in invented(method, [score - 0.01, score, score + 0.01], name, **changes)
        ]

    return make


def test_the_ranking_is_of_mean_normalised_scores_among_methods_that_ran_every_track(
    report, track, sheet, tmp_path
):
    first = track("coffee-a", {"even": 1.6, "uneven": 1.9, "absent": 2.0})
    text = report(first + track("coffee-b", {"even": 1.6, "uneven": 1.1}))
    assert "| 1 | even | 0.60 ±0.00 | 0 | 0.60 | 0.60 |" in text
    assert "| 2 | uneven | 0.50 ±0.00 | never | 0.90 | 0.10 |" in text
    assert "### Coffee: coffee-a alone\n\nabsent is clearly better than uneven" in text
    assert "Not ranked, for lack of tracks: absent (1 of 2)." in text
    ranks = {row["method"]: row["rank"] for row in sheet(tmp_path, "ranking")}
    assert ranks == {"oracle": "", "even": "1", "uneven": "2", "popular": ""}


def test_a_shrunk_track_is_marked_and_never_ranked(report, track, sheet, tmp_path, drawn):
    text = report(track("coffee-a", {"m": 1.5}) + track("coffee-a", {"m": 1.9}, targets=1))
    (row,) = (row for row in sheet(tmp_path, "ranking") if row["method"] == "m")
    assert float(row["mean_normalized"]) == pytest.approx(0.5)
    assert "## coffee-a (1 targets only) (synthetic users; shrunk: not comparable" in text
    assert sum("1 targets only" in plot.title for plot in drawn.values()) == 3


def test_a_track_whose_references_are_too_close_sets_no_scale(report, track):
    text = report(track("coffee-a", {"m": 1.5}) + track("coffee-b", {"m": 5, "oracle": 1.02}))
    assert "| 1 | m | 0.50 ±0.00 |" in text
    assert "above the generic one: coffee-b." in text


def test_paired_differences_are_bold_only_where_their_interval_excludes_zero(
    report, invented, sheet, tmp_path
):
    base, steady, wild = [1.0, 1.3, 0.7], [1.05, 1.36, 0.74], [1.5, 1.0, 1.1]
    runs = invented("popular", base) + invented("steady", steady) + invented("wild", wild)
    lines = report(runs, against="popular").splitlines()
    assert "**+0.050** ±0.025" in next(line for line in lines if line.startswith("| steady"))
    assert "| +0.200 ±1.083 |" in next(line for line in lines if line.startswith("| wild"))
    rows = {(row["method"], row["against"]): row for row in sheet(tmp_path, "differences")}
    row = rows["wild", "steady"]
    expected = stats.ttest_rel(wild, steady).confidence_interval()
    assert [float(row["difference_low"]), float(row["difference_high"])] == pytest.approx(expected)
    assert len(rows) == 6


def test_a_method_that_failed_on_one_seed_has_no_score(report, track):
    runs = track("coffee-a", {"m": 1.5})
    runs[-1] = Run(runs[-1].config, 2, error="seed 2, with target user 1: oops")
    text = report(runs)
    assert "| m | **failed** |" in text
    assert "m failed: seed 2, with target user 1: oops" in text
    assert "1.49" not in text
    assert "|  | m | **failed** |" in text.partition("## coffee-a")[0]


def test_a_track_on_which_everything_failed_is_still_reported(report, invented):
    assert "m failed: oops" in report([Run(invented("m", [1])[0].config, 0, error="oops")])


def test_fewer_seeds_and_notes_are_shown(report, track, invented):
    text = report(track("coffee-a", {}) + invented("net", [1.5], note="capped at one seed"))
    assert "| net † | 1.500 | 0.51 | 0 | +0.510 |  | 1.00 | 3.00 | 2.00 | 1 |" in text
    assert text.count("† Capped at one seed.") == 2


def test_forgetting_splits_a_score_into_adaptation_and_policy(report, track, invented):
    forgetting = invented("m", [1.19, 1.2, 1.21], forget=True)
    text = report(track("coffee-a", {"m": 1.7}) + forgetting + invented("n", [1], forget=True))
    assert "| m | 1.700 ±0.025 | 1.200 ±0.025 | **+0.500** ±0.000 | **+0.200** ±0.000 |" in text
    assert "m (forget)" not in text
    assert "| n (forget) |" in text


def test_negotiation_is_given_phase_by_phase(report, invented, drawn, sheet, tmp_path):
    text = report(invented("m", [1, 1], "negotiation-a", learning=75, test=25))
    assert "| dialogues | 1–25 | 26–50 | 51–75 | test |" in text
    assert "| m | 0.975 | 1.000 | 1.025 | 1.050 |" in text
    for plot in ("overall", "phases", "curves"):
        assert list(drawn[f"negotiation-a-{plot}"].panels) == ["score", "completion", "length"]
    assert drawn["negotiation-a-phases"].panels["score"][0].means == pytest.approx(
        [0.975, 1, 1.025, 1.05]
    )
    assert len(sheet(tmp_path, "curves")) == 100


def test_coffee_has_effort_kinds_transcripts_and_provenance(report, track, drawn):
    text = report(track("coffee-a", {"m": 1.5}))
    assert list(drawn["coffee-a-overall"].panels) == ["score", "success", "length", "effort"]
    assert "| method | bold (50%) | shy (50%) |" in text
    assert "| m | 1.600 | 1.400 |" in text
    for expected in ("    User: Hello: there", "| dialogym bench x |", "numpy 9.9"):
        assert expected in text


def test_twenty_methods_are_plotted_a_few_at_a_time_each_with_the_references(report, track, drawn):
    methods = {f"m{number}": 1 + number / 20 for number in range(19)}
    report(track("coffee-a", {**methods, "hopeless": -3, "random": -5}))
    groups = drawn["coffee-a-curves"].groups
    assert all({"oracle", "popular"} < set(group) and len(group) <= 8 for group in groups)
    assert {name for group in groups[:-1] for name in group} == {*methods, "oracle", "popular"}
    assert groups[-1] == ["oracle", "popular", "hopeless"]


def test_only_plots_that_changed_or_are_damaged_are_drawn_again(report, track, drawn, tmp_path):
    same = track("coffee-a", {"m": 1.5})
    report(same + track("coffee-b", {"m": 1.5}))
    drawn.clear()
    cut = tmp_path / "plots" / "coffee-a-curves.png"
    cut.write_bytes(cut.read_bytes()[:-1])
    report(same + track("coffee-b", {"m": 1.6}))
    assert set(drawn) == {
        "coffee-a-curves",
        *(f"coffee-b-{n}" for n in ("curves", "overall", "regret")),
    }


def test_a_shop_owner_is_told_what_customers_save_by_visit(report, sheet, tmp_path, capsys):
    # Most sources drink tea. Two of the three targets always drink mocha, and one tea.
    visits = [4, 4, 4, 3, 2, 1]
    drinks = np.repeat([0, 0, 0, 1, 1, 0], visits).tolist()
    population = {"type": "history", "sources": 3, "customers": list("abcdef"), "visits": visits}
    population |= {"times": ["2025-01-01T08:00"] * 18, "orders": {"drink": drinks}}
    menu = {"drink": ["tea", "mocha"]}
    shop = make_track({"name": "shop", "game": "coffee", "menu": menu, "population": population})
    runs = bench([shop], ["last-order"], seeds=2).runs
    text = report(runs)
    # popular has 5 of 6 orders corrected; last-order has each of 3 customers asked once.
    first = text.partition("## Ranking")[0]
    assert "With last-order, customers say 40% less: a customer states or corrects 0.50" in first
    assert "against 0.83 with popular" in first
    assert "The saving begins at a customer's visit 2." in first
    assert "| First suggestion most often right | last-order | 50% | popular | 17% |" in first
    assert "For comparison only: oracle is told" in first
    rows = [row for row in sheet(tmp_path, "visits") if row["method"] == "last-order"]
    assert [int(row["dialogues"]) for row in rows] == [3, 2, 1]
    assert [float(row["saved"]) for row in rows] == pytest.approx([-0.5, 1, 1])
    assert [float(row["first_guess"]) for row in rows] == [0, 1, 1]
    assert [float(row["effortless"]) for row in rows] == [0, 1, 1]
    assert "That could be chance" in first  # Although both seeds agree to the last digit.
    print_results(runs, None, json=False)
    assert "customers say 40% less" in capsys.readouterr().out
    failing = [replace(run, users=run.users | {"success": [0.5] * 3}) for run in runs[:2]]
    assert "| last-order (fails 50%) |  |  |  |  |" in report(failing + runs[2:])


def test_nothing_to_report_and_an_unknown_method_are_refused(report, invented):
    with pytest.raises(InputError, match="no finished result"):
        report([])
    with pytest.raises(InputError, match="against must be one of m; got 'n'"):
        report(invented("m", [1]), against="n")


def test_a_list_of_units_is_held_to_the_rules_of_joining(report, invented):
    run = invented("m", [1])[0]
    with pytest.raises(InputError, match="--seed is 0 in unit 0 but 7 in unit 1"):
        report([run, replace(run, config=replace(run.config, seed=7))])
