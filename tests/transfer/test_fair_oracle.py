"""On recorded orders, the oracle knows the other orders and the sources, but never today's."""

import numpy as np
import pytest

from dialogym import Evaluator, make_track
from dialogym.transfer.references import other_orders
from dialogym.transfer.references.coffee import MAX_WHOLE_PRIOR, Oracle, pooled_beliefs

MENU = {"drink": ["tea", "latte", "mocha"], "size": ["small", "large"]}


def customer(*drinks, hours=None):
    orders = [{"drink": drink, "size": "small"} for drink in drinks]
    times = [f"2025-03-01T{hour:02}:00" for hour in hours] if hours else None
    return {"orders": orders, "times": times}


def split_of(*targets, learning=1, **rules):
    sources = [customer("tea", "tea", "tea", "latte")]
    population = {"type": "listed", "sources": sources, "targets": list(targets)}
    budgets = {"source_dialogues": 4, "learning": learning}
    content = {"name": "few", "game": "coffee", "menu": MENU, "rules": rules, "budgets": budgets}
    return make_track(content | {"population": population}).split()


def first_odds(split):
    """Each target's belief about the drink of its first visit, in orders."""
    task = split.task("factored")
    pooled = pooled_beliefs(task, split.open_sources("factored"), MAX_WHOLE_PRIOR)
    lanes = split.open_targets(range(len(split.targets)), "factored")
    records = other_orders.OtherOrders(lanes, pooled)
    lanes.state.lanes["visit"] = lanes.state.pool.customers["first_visit"]
    beliefs = records.beliefs(np.zeros(lanes.count, int))
    whole = (beliefs.patterns[:, :, :1] == np.arange(3)) * beliefs.weights[:, :, None]
    return whole.sum(axis=1) + beliefs.weights[:, -1:] * beliefs.odds[:, :3]


@pytest.mark.parametrize("most", [512, 1])
def test_it_counts_the_other_orders_and_three_of_the_sources(most, monkeypatch):
    monkeypatch.setattr(other_orders, "MAX_WHOLE", most)
    odds = first_odds(split_of(customer("mocha", "mocha", "latte", "latte"), customer("mocha")))
    assert odds == pytest.approx(np.array([[2.25, 2.75, 1], [2.25, 0.75, 0]]), abs=0.01)


def test_a_time_of_day_with_no_other_order_uses_the_whole_day():
    twice = customer("mocha", "mocha", "latte", hours=[8, 9, 18])
    once = customer("mocha", "mocha", "latte", hours=[8, 13, 18])
    odds = first_odds(split_of(twice, once, context=True))
    assert odds == pytest.approx(np.array([[2.25, 0.75, 1], [2.25, 1.75, 1]]), abs=0.01)


@pytest.mark.parametrize("others", [(), ("mocha", "latte"), ("mocha",) * 5])
def test_its_opening_does_not_depend_on_todays_order(others):
    split = split_of(*(customer(today, *others) for today in MENU["drink"]))
    transcripts = Evaluator(split, Oracle, informed=True).meet(record=True).transcripts
    assert len({str(transcript["lines"][1]) for transcript in transcripts}) == 1


def test_habitual_customers_score_the_same_beside_recorded_ones():
    regular = {"usual": {"drink": "mocha", "size": "large"}, "loyalty": 0.9}
    scores = [
        Evaluator(split_of(regular, other, learning=20), Oracle, informed=True).meet([0, 1])
        for other in ("regular", customer("tea", "latte"))
    ]
    assert (scores[0].dialogues[:20] == scores[1].dialogues[:20]).all()
