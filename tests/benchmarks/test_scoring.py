from dataclasses import replace
from itertools import chain

import numpy as np
import pytest
from scipy import stats
from sklearn.isotonic import IsotonicRegression

from dialogym.benchmarks.run import scoring
from dialogym.benchmarks.run.results import Run, RunConfig


def runs(method, scores, role=""):
    config = RunConfig({"name": "t"}, 0, None, True, method, {}, False, "code", {}, role)
    steady = {"dialogues": [1, 3], "success": [0, 1], "length": [2, 6]}
    return [
        Run(config, seed, users={**steady, "score": [score - 3, score + 1]})
        for seed, score in enumerate(scores)
    ]


def rows(*groups, against=None):
    return {row["method"]: row for row in scoring.rows(chain(*groups), against)}


def test_means_are_over_dialogues_and_intervals_are_students():
    scores = [1.0, 1.4, 1.1, 0.7, 1.2]
    row = rows(runs("m", scores))["m"]
    assert (row["score"], row["success"], row["length"]) == pytest.approx((1.08, 0.75, 5))
    expected = stats.ttest_1samp(scores, 0).confidence_interval()
    assert (row["low"], row["high"]) == pytest.approx(expected)
    assert row["effort"] is None


def recorded(method, scores_by_seed, visits=2, **changes):
    track = {"name": "shop", "budgets": None, "population": {"type": "history"}}
    config = RunConfig(track, 0, None, False, method, {}, False, "c", {}, recorded=True, **changes)
    return [
        Run(config, seed, users={"dialogues": visits * np.ones(len(scores)), "score": scores})
        for seed, scores in enumerate(scores_by_seed)
    ]


def test_on_recorded_people_intervals_are_over_people():
    mine, theirs = [1, 2, 4, 3], [1, 1, 2, 3]
    row = rows(recorded("m", [mine] * 2), recorded("g", [theirs] * 2), against="g")["m"]
    score, gap = stats.ttest_1samp(mine, 0), stats.ttest_rel(mine, theirs)
    assert (row["low"], row["high"]) == pytest.approx(score.confidence_interval())
    assert row["difference_low"] == pytest.approx(gap.confidence_interval().low)
    assert row["interval"] == "customers"
    repeated = scoring.measured(recorded("m", [mine * 5], people=[4, 4]))
    assert repeated[1:] == pytest.approx(score.confidence_interval())


def test_the_interval_over_unequal_customers_covers_the_truth_about_95_times_in_100():
    rng = np.random.default_rng(0)
    found = [
        scoring.measured(recorded("m", [rng.normal(0.4, 0.3, 100)], visits))
        for visits in rng.integers(1, 30, (1000, 100))
    ]
    assert 0.92 < np.mean([low < 0.4 < high for _, low, high in found]) < 0.97


def test_on_recorded_people_two_sets_of_trainings_of_one_learner_seldom_differ_clearly():
    rng = np.random.default_rng(0)

    def trainings():
        return recorded("m", rng.normal(0, 0.05, (3, 1)) + rng.normal(0, 0.1, 200))

    # Over people alone, the share would be about 0.65.
    assert np.mean([scoring.compare(trainings(), trainings()).clear for _ in range(500)]) < 0.1


def test_one_seed_has_no_interval():
    row = rows(runs("m", [1]))["m"]
    assert (row["low"], row["high"]) == (None, None)


def test_the_scale_runs_from_the_better_generic_reference_to_the_informed_one():
    references = runs("poor", [0.5], "generic") + runs("fair", [1], "generic")
    found = rows(references, runs("told", [3], "informed"), runs("m", [1.5]))
    normalized = {name: row["normalized"] for name, row in found.items()}
    assert normalized == pytest.approx({"told": 1, "m": 0.25, "fair": 0, "poor": -0.25})


@pytest.mark.parametrize(("informed", "scaled"), [(1.029, False), (0.5, False), (1.031, True)])
def test_references_that_are_too_close_give_no_scale(informed, scaled):
    found = rows(runs("g", [1], "generic"), runs("i", [informed], "informed"))
    assert (found["g"]["normalized"] is not None) == scaled


def test_a_method_with_fewer_seeds_is_compared_on_its_own_seeds():
    references = runs("g", [1, 2, 9], "generic") + runs("i", [2, 3, 19], "informed")
    row = rows(references, runs("m", [1.4, 2.6]), against="g")["m"]
    assert (row["normalized"], row["difference"]) == pytest.approx((0.5, 0.5))
    expected = stats.ttest_rel([1.4, 2.6], [1, 2]).confidence_interval()
    assert (row["difference_low"], row["difference_high"]) == pytest.approx(expected)


def test_the_scale_uses_only_seeds_that_the_method_and_all_references_have():
    interrupted = runs("g", [1, 0, 0], "generic") + runs("i", [2], "informed")
    row = rows(interrupted, runs("m", [1.9, 0.1, 0.1]))["m"]
    assert (row["normalized"], row["normalized_seeds"]) == (pytest.approx(0.9), 1)


@pytest.mark.parametrize(
    ("curve", "expected"),
    [([1.6] * 5, 0), ([1, 1.2, 1.6, 1.45, 1.9], 2), ([1, 1.55, 1, 1, 1.8], 4), ([1.4] * 5, None)],
)
def test_halfway_is_where_the_best_rising_fit_crosses_the_middle(curve, expected):
    def curved(method, scores, role=""):
        (run,) = runs(method, [np.mean(scores)], role)
        return [replace(run, curves={"users": [2] * 5, "score": scores})]

    references = curved("g", [1] * 5, "generic") + curved("i", [2] * 5, "informed")
    assert rows(references, curved("m", curve))["m"]["halfway"] == expected
    crossed = IsotonicRegression().fit_transform(range(5), curve) >= 1.5
    assert expected == (crossed.argmax() if crossed.any() else None)


def test_halfway_does_not_rest_on_the_last_few_visits():
    def curved(method, scores, role=""):
        (run,) = runs(method, [np.mean(scores)], role)
        return [replace(run, curves={"users": [100, 80, 50, 20, 12], "score": scores})]

    references = curved("g", [1] * 5, "generic") + curved("i", [2] * 5, "informed")
    assert rows(references, curved("m", [0.8, 0.9, 0.9, 0.8, 1.6]))["m"]["halfway"] is None


def test_against_may_be_a_method_that_has_no_row():
    (row,) = scoring.rows(runs("m", [2, 3, 4]), "old", beside=runs("old", [1, 2]))
    assert (row["against"], row["difference"], row["difference_seeds"]) == ("old", 1, 2)
