from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from dialogym.benchmarks.run.results import Run
from dialogym.cli.tables import print_results
from dialogym.errors import InputError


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
    assert "| 1 | even | 0.60 ±0.00 | starts above | 0.60 | 0.60 |" in text
    assert "| 2 | uneven | 0.50 ±0.00 | never | 0.90 | 0.10 |" in text
    assert "### Coffee: coffee-a\n\nabsent ranks 1 of 3" in text
    assert "absent is clearly better than uneven" in text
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
    assert "|  | m | **failed** |" in text.partition("## Ranking")[2]


def test_a_track_on_which_everything_failed_is_still_reported(report, invented):
    assert "m failed: oops" in report([Run(invented("m", [1])[0].config, 0, error="oops")])


def test_fewer_seeds_and_notes_are_shown(report, track, invented):
    text = report(track("coffee-a", {}) + invented("net", [1.5], note="capped at one seed"))
    assert "| net † | 1.500 | 0.51 | starts above | +0.510 | 1.00 | 3.00 | 2.00 | 1 |" in text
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


def test_curves_show_the_users_methods_their_strongest_rival_and_the_references(
    report, track, invented, drawn
):
    rivals = {f"m{number}": 1 + number / 20 for number in range(19)}
    runs = track("coffee-a", {**rivals, "random": -5}, built_in=True) + invented("mine", [1.2] * 3)
    text = report(runs)
    lines = [series.name for series in drawn["coffee-a-curves"].panels["score"]]
    assert lines == ["oracle", "m18", "mine", "popular"]
    assert len(drawn["coffee-a-overall"].panels["score"]) == 22
    first = text.split("\n\n")[3]
    assert first.startswith("mine ranks 15 of 21, with a normalised score of 0.20.")
    assert "mine is clearly worse than m18" in first
    assert "| **mine** |" in text
    assert "**m18**" not in text
    text = report(runs, methods=["m3", "random"])
    lines = [series.name for series in drawn["coffee-a-curves"].panels["score"]]
    assert lines == ["oracle", "m3", "popular", "random"]
    assert "mine" not in text
    with pytest.raises(InputError, match="method must be one of"):
        report(runs, methods=["m99"])


def test_the_first_sentence_is_about_the_users_method_even_if_it_is_not_ranked(
    report, track, invented
):
    runs = track("coffee-a", {"m": 1.5}, built_in=True)
    runs += track("coffee-b", {}, targets=1) + invented("mine", [1.2, 1.21], "coffee-b", targets=1)
    assert report(runs).split("\n\n")[2].startswith("mine is clearly better than popular")


def test_a_metric_that_is_an_axis_gets_the_first_plot(report, invented, drawn, sheet, tmp_path):
    tables = [
        {"dialogues": [1, 3], "length": [1.0, 2.0], "score": [0.0, 1.0]},
        {"dialogues": [1, 4], "length": [2.0, 5.0], "score": [3.0, 2.0]},
    ]
    runs = [
        replace(run, breakdowns={"length": table | {"effort": [0, 0], "first_guess": [0, 0]}})
        for run, table in zip(invented("m", [1, 1]), tables, strict=True)
    ]
    report(runs)
    assert next(iter(drawn)) == "coffee-a-by-length"
    (line,) = drawn["coffee-a-by-length"].panels["score"]
    assert (line.places, line.means) == ([1, 2, 5], [0, 1.5, 2])
    assert [row["dialogues"] for row in sheet(tmp_path, "breakdowns")] == ["1", "4", "4"]


def test_a_pair_has_one_verdict_even_if_the_scale_is_noisy(report, invented, sheet, tmp_path):
    scores = {"popular": [1, 1], "oracle": [1.5, 2.5], "x": [1.4, 1.5], "y": [1.3, 1.401]}
    text = report([run for name, each in scores.items() for run in invented(name, each)])
    verdict = "x is clearly better than y: the paired difference in score on coffee-a is +0.099"
    assert text.count(verdict) == 2
    assert "not clearly" not in text
    row = sheet(tmp_path, "verdicts")[0]
    expected = stats.ttest_rel(scores["x"], scores["y"]).confidence_interval()
    assert [float(row["difference_low"]), float(row["difference_high"])] == pytest.approx(expected)


def test_one_trained_model_is_never_clearly_better(report, track, invented, sheet, tmp_path):
    runs = track("coffee-a", {}) + invented("first", [1.5, 1.51, 1.52], trainings=1)
    text = report(runs + invented("second", [1.3, 1.31, 1.33], trainings=3))
    assert "There is no verdict on first against second, because one trained model" in text
    assert "¶ One trained model: its intervals leave out the variance of training." in text
    assert "second ¶" not in text
    clear = {row["method"] for row in sheet(tmp_path, "differences") if row["clear"] == "True"}
    assert clear == {"second", "popular", "oracle"}


def test_the_terminal_and_the_report_have_the_same_marks(report, track, invented, capsys):
    marks = {"note": "capped", "track_settings": {"rate": 0.1}}
    runs = track("coffee-a", {}, changed_track=True)
    runs += invented("bayes", [1.5], changed_track=True, **marks)
    print_results(runs, None, json=False)
    for text in (report(runs).replace("\\", ""), capsys.readouterr().out):
        assert "coffee-a (changed) (synthetic users; not the built-in track of this name)" in text
        assert "bayes *†§" in text
        assert "* Your method, and not the built-in one of this name." in text
        assert "§ Has settings from the track's [methods] table: rate=0.1." in text


def test_recorded_people_of_any_game_are_credited_and_get_no_shops_page(report, invented):
    settings = {"name": "talk", "game": "outside", "budgets": None, "population": {"type": "x"}}
    origin = {"credit": "A. Uthor", "licence": "CC BY-NC", "disclosure": "The words are real."}
    runs = [
        replace(run, config=replace(run.config, track=settings, recorded=True, people=[3, 2]))
        for name in ("popular", "m")
        for run in invented(name, [1, 1], synthetic=False, **origin)
    ]
    text = report(runs)
    assert "Methods learn from 3 people, and meet 2 others" in text
    assert "The words are real. Source: A. Uthor. Licence: CC BY-NC." in text
    assert "The answer for" not in text
    assert "Hello" not in text


def test_nothing_to_report_and_an_unknown_method_are_refused(report, invented):
    with pytest.raises(InputError, match="no finished result"):
        report([])
    with pytest.raises(InputError, match="against must be one of m; got 'n'"):
        report(invented("m", [1]), against="n")


def test_other_seeds_and_settings_stand_in_sections_of_their_own(report, track, sheet, tmp_path):
    tuning = track("coffee-a", {"m": 1.2}, seed=1000)
    text = report(track("coffee-a", {"m": 1.5}) + tuning)
    assert "### Coffee, --seed 1000" in text
    assert "## coffee-a (--seed 1000)" in text
    ranked = {row["seed"]: row for row in sheet(tmp_path, "ranking") if row["method"] == "m"}
    assert [float(ranked[s]["mean_normalized"]) for s in ("0", "1000")] == pytest.approx([0.5, 0.2])
    text = report(track("coffee-a", {"m": 1.5}) + track("coffee-a", {"m": 1.2}, learning=9))
    assert "## coffee-a (earlier, undated)" in text
    assert "| 1 | m | 0.20 ±0.00 |" in text  # The earlier version is not averaged in.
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
    verdict = "x is not clearly better than y: the paired difference in mean normalised score"
    assert f"{verdict} over 2 tracks is +0.133 ±{margin:.3f}" in report(runs)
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
    lines = {line.name: line for line in drawn["coffee-a-regret"].panels["cumulative regret"]}
    assert lines["m"].means == pytest.approx([0.5, 1, 1.5, 2])
    looks = {
        (line.name, line.style)
        for plot in drawn.values()
        for line in next(iter(plot.panels.values()))
        if plot.axis and not line.role
    }
    assert looks == {("m", 0), ("n", 1)}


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
