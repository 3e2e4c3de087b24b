from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from dialogym.benchmarks.report import write_report
from dialogym.benchmarks.report.labels import labels
from dialogym.benchmarks.run.leaderboard import bench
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


def test_customers_are_compared_with_the_generic_policy_that_lets_them_say_least(report):
    # popular asks, which pays better than offering a value that is right one time in three.
    drinks = [0, 0, 1, 2, 3, 4] * 2 + [0] * 4 + [1] * 8
    population = {"type": "history", "sources": 2, "customers": list("abcde")}
    population |= {"visits": [6, 6, 4, 4, 4], "times": ["2025-01-01"] * 24}
    population |= {"orders": {"drink": drinks}}
    menu = {"drink": list("vwxyz")}
    shop = make_track({"name": "shop", "game": "coffee", "menu": menu, "population": population})
    board = bench([shop], ["last-order"], seeds=1)
    efforts = {row["method"]: row["effort"] for row in board.rows()}
    assert (efforts["popular"], efforts["bestseller"]) == pytest.approx((1, 2 / 3))
    assert efforts["top-order"] == efforts["bestseller"]
    assert "0.25 values an order, against 0.67 with bestseller" in report(board.runs)


def test_other_seeds_and_settings_stand_in_sections_of_their_own(report, track, sheet, tmp_path):
    tuning = track("coffee-a", {"m": 1.2}, seed=1000)
    text = report(track("coffee-a", {"m": 1.5}) + tuning)
    assert "### Coffee, --seed 1000" in text
    assert "## coffee-a (--seed 1000)" in text
    ranked = {row["seed"]: row for row in sheet(tmp_path, "ranking") if row["method"] == "m"}
    assert [float(ranked[s]["mean_normalized"]) for s in ("0", "1000")] == pytest.approx([0.5, 0.2])
    text = report(track("coffee-a", {"m": 1.5}) + track("coffee-a", {"m": 1.2}, learning=9))
    assert text.count("\n## coffee-a (settings") == 4  # a summary and the details of each
    assert len({row["settings"] for row in sheet(tmp_path, "scores")}) == 2


def test_a_copy_with_fewer_seeds_does_not_outrank_its_original(report, invented, sheet, tmp_path):
    scores = [1.9, 1.8, 1.3, 1.2, 1.4]
    runs = invented("popular", [1] * 5) + invented("oracle", [2] * 5)
    text = report(runs + invented("copy", scores[:2]) + invented("original", scores))
    assert [row["method"] for row in sheet(tmp_path, "scores")][1:3] == ["original", "copy"]
    ranks = [(row["method"], row["rank"]) for row in sheet(tmp_path, "ranking")][1:3]
    assert ranks == [("original", "1"), ("copy", "1")]
    assert "ordered by the seeds that both have run" in text


def test_the_verdict_and_the_interval_are_those_of_a_t_test(report, invented, sheet, tmp_path):
    scores = {"a": {"x": [1.5, 1.7, 1.6], "y": [1.4, 1.3, 1.7]}}
    scores["b"] = {"x": [1.8, 1.9, 1.7], "y": [1.5, 1.9, 1.6]}
    runs = [
        run
        for name, own in scores.items()
        for method, each in (own | {"popular": [1] * 3, "oracle": [2] * 3}).items()
        for run in invented(method, each, f"coffee-{name}")
    ]
    x, y = (np.mean([scores[name][method] for name in "ab"], axis=0) - 1 for method in "xy")
    margin = stats.ttest_rel(x, y).confidence_interval().high - (x - y).mean()
    verdict = f"x is not clearly better than y: the paired difference is +0.13 ±{margin:.2f}"
    assert verdict in report(runs)
    row = sheet(tmp_path, "ranking")[1]
    found = [float(row[f"mean_normalized_{end}"]) for end in ("low", "high")]
    assert found == pytest.approx(stats.ttest_1samp(x, 0).confidence_interval())


def test_versions_of_a_method_are_never_blended(report, track, invented):
    runs = track("coffee-a", {}) + track("coffee-b", {})
    runs += invented("m", [1.5] * 3, method_code="one")
    runs += invented("m", [1.1] * 3, forget=True, method_code="two")
    text = report(runs + invented("m", [1.9] * 3, "coffee-b", method_code="two"))
    assert "Not ranked, since its code changed between tracks: m." in text
    assert "m was edited between its runs with and without --forget" in text
    assert "| 1 | m |" not in text


def test_adaptation_adds_up_when_seeds_differ(report, invented, sheet, tmp_path):
    runs = invented("popular", [1, 0.5, 0.7]) + invented("m", [1.5, 1.9, 1.2])
    report(runs + invented("m", [1.2, 1.1], forget=True))
    (row,) = sheet(tmp_path, "adaptation")
    found = [float(row[key]) for key in ("score", "forgetting", "adaptation", "policy")]
    assert found == pytest.approx([1.7, 1.15, 0.55, 0.4])


def test_regret_is_summed_and_a_method_keeps_its_look(report, track, drawn):
    report(track("coffee-a", {"m": 1.5, "n": 1.2}) + track("coffee-b", {"m": 1.2, "n": 1.5}))
    series = {one.name: one for one in drawn["coffee-a-regret"].panels["cumulative regret"]}
    assert series["m"].means == pytest.approx([0.5, 1, 1.5, 2])
    looks = {
        (one.name, one.style)
        for plot in drawn.values()
        for one in next(iter(plot.panels.values()))
        if plot.axis and not one.role
    }
    assert looks == {("m", 0), ("n", 1)}


@pytest.mark.parametrize(
    "names",
    [
        [f"experiments/december/{v}/agents/policy.py:MyMethod" for v in ("v1", "v2")],
        [f"ppo,policy_kwargs={{net_arch:[{n}]}},learning_rate=0.001" for n in (32, 64)],
        ["a" * 50 + end + "z" * 50 for end in "12"],
    ],
)
def test_long_names_are_told_apart_in_a_legend(names):
    short = labels(names)
    assert len(set(short.values())) == 2
    assert max(map(len, short.values())) <= 34
    assert "/v1/" not in names[0] or "v1/" in short[names[0]]


def test_own_numbers_pretraining_and_latex(report, track, invented, sheet, tmp_path):
    own = invented("my_net", [1.5, 1.5], pretraining="10,000 drawn users")
    numbers = {"calls": 1200, "loss": 0.25, "score": 7}
    own = [replace(run, reported=numbers, totals=["calls"]) for run in own]
    text = report(track("coffee-a", {}) + own)
    row = sheet(tmp_path, "scores")[1]
    found = [float(row[key]) for key in ("calls", "loss", "own_score", "score")]
    assert found == [2400, 0.25, 7, 1.5]
    assert "| 2,400 | 0.25 |" in text
    assert "‡ Pretrained outside the track: 10,000 drawn users." in text
    assert "| *popular* | Generic reference: plans for the sources" in text
    table = (tmp_path / "tables" / "coffee-a.tex").read_text()
    assert r"my\_net \ddag{} & 1.500 $\pm$ 0.000" in table
    assert table.isascii()
    assert len(sheet(tmp_path, "seeds")) == 8


def test_a_report_removes_its_own_stale_files_and_no_others(report, track, tmp_path):
    report(track("coffee-a", {"m": 1.5}))
    theirs = [tmp_path / "plots" / "mine-curves.png", tmp_path / "tables" / "visits.csv"]
    for path in theirs:
        path.write_text("my own")
    report(track("coffee-b", {"m": 1.5}))
    assert not list(tmp_path.rglob("*coffee-a*"))
    assert all(path.exists() for path in theirs)


def test_control_characters_are_spelled_out_in_every_file(report, track, tmp_path):
    report(track("coffee-a", {"m\x1b[2J": 1.5}))
    assert not [path for path in tmp_path.rglob("*.*") if b"\x1b" in path.read_bytes()]
