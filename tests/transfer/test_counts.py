import pytest

from dialogym import Evaluator, make_track
from dialogym.agents.coffee.counts import Counts
from dialogym.agents.coffee.simple_rules import MostFrequent


def played(method, rules=None, seed=0, **population):
    budgets = {"sources": 1, "targets": 40, "learning": 30}
    content = {"name": "t", "game": "coffee", "rules": rules or {}, "budgets": budgets}
    split = make_track(content | {"population": population}).split(seed)
    return Evaluator(split, method).meet().dialogues


def test_it_offers_a_loyal_customer_the_usual_from_the_second_visit_on():
    dialogues = played(Counts, loyalty=1.0)
    assert dialogues["score"][dialogues["number"] > 0] == pytest.approx(2.1)


@pytest.mark.parametrize(
    ("rules", "population"),
    [({"drift": 0.1}, {}), ({"context": True}, {"by_time": ["drink", "address"]})],
)
def test_it_forgets_and_minds_the_time_where_the_commonest_order_does_not(rules, population):
    scores = [played(one, rules, **population)["score"].mean() for one in (Counts, MostFrequent)]
    assert scores[0] > scores[1] + 0.12


def test_it_offers_less_to_a_customer_without_habits():
    scores = [played(one, loyalty=0.0)["score"].mean() for one in (Counts, MostFrequent)]
    assert scores[0] > scores[1] + 0.15
