import numpy as np
import pytest

from dialogym import Evaluator, check, make_track
from dialogym.transfer.next_order import NextOrder

DRINKS = ["latte", "mocha", "chai", "cocoa", "cortado"]


def rota_track(customers=20, visits=10):
    """Everyone goes round the drinks in the same order, starting anywhere."""
    drinks = (np.arange(customers)[:, None] + np.arange(visits)) % len(DRINKS)
    population = {
        "type": "history",
        "sources": customers // 2,
        "customers": [str(number) for number in range(customers)],
        "visits": [visits] * customers,
        "times": ["2024-01-01"] * drinks.size,
        "orders": {"drink": drinks.ravel().tolist()},
    }
    content = {"name": "rota", "game": "coffee", "menu": {"drink": DRINKS}}
    return make_track(content | {"population": population})


def play(track, **settings):
    evaluator = Evaluator(track.split(0), NextOrder, settings)
    evaluator.pretrain()
    return evaluator.meet().dialogues


def test_it_suggests_the_order_that_followed_the_last_one_among_the_sources():
    dialogues = play(rota_track())
    assert (dialogues["effort"][dialogues["number"] > 0] == 0).all()
    assert (dialogues["effort"][dialogues["number"] == 0] == 1).all()


def test_smoothing_can_outweigh_the_table():
    assert (play(rota_track(), smoothing=1000)["effort"] == 1).all()


def test_an_order_that_no_source_made_is_expected_again_if_the_sources_repeat_theirs():
    menu = {slot: [f"{slot} {number}" for number in range(300)] for slot in "abcd"}
    budgets = {"sources": 5, "source_dialogues": 10, "targets": 10, "learning": 5}
    content = {"name": "large", "game": "coffee", "menu": menu, "budgets": budgets}
    dialogues = play(make_track(content | {"population": {"loyalty": 1.0}}))
    assert dialogues["score"][dialogues["number"] > 0] == pytest.approx(2.1)


def test_it_passes_the_check():
    findings = check(NextOrder, ["coffee-noisy"], dialogues=5)
    assert {finding.verdict for finding in findings} == {"kept"}


def test_its_odds_are_probabilities_as_the_planner_assumes():
    evaluator = Evaluator(rota_track().split(0), NextOrder)
    evaluator.pretrain()
    beliefs = evaluator.method.beliefs(np.array([[-1], [0], [3]], np.int16))
    assert beliefs.odds.sum(axis=1) == pytest.approx(1)
