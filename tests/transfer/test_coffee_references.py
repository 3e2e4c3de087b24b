import itertools
from collections import Counter
from functools import cache

import numpy as np
import pytest

from dialogym import load_track
from dialogym.agents.coffee.simple_rules import AskAll, LastOrder, MostFrequent
from dialogym.envs.coffee.customers import Customer
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.rules import Rewards
from dialogym.seeds import Seeds
from dialogym.transfer.orchestrator import Evaluator
from dialogym.transfer.order_histories import take_orders
from dialogym.transfer.references.coffee import Oracle, Popular
from dialogym.transfer.task_split import TaskSplit

TRACKS = ["cold", "mixed", "drift", "context", "noisy", "terse", "large"]
PAPER = Rewards(turn=-0.05, stated=0.1, right=0.3, wrong=-0.2, payment=1)
DEFAULT = (6, 2, 3, 8)
LESS_EFFORT = {"stated": -0.1, "wrong": -0.1, "right": 0}


def shop(sizes, sources, targets, times=None, **rules):
    """A task split with customers who replay these lists of orders."""
    menu = {f"slot {at}": [f"v{value}" for value in range(size)] for at, size in enumerate(sizes)}
    sides = [
        [Customer.recorded(Menu(menu), np.array(orders), times) for orders in side]
        for side in (sources, targets)
    ]
    counts = [np.array([len(one.orders) for one in side]) for side in sides]
    rules = {"menu": menu, **rules}
    return TaskSplit("coffee", rules, Seeds(0, 0), sides[0], counts[0], sides[1], counts[1])


def play(split, method):
    evaluator = Evaluator(split, method, informed=method is Oracle)
    evaluator.pretrain()
    return evaluator.meet().dialogues


def score(split, method):
    return play(split, method)["score"].mean()


def every_order(sizes):
    return list(itertools.product(*map(range, sizes)))


def optimum(sizes, orders, terse, rewards=PAPER):
    """The best mean return of any policy, from the rules alone, by trying every action."""
    counts, slots = Counter(map(tuple, orders)), range(len(sizes))

    @cache
    def best(possible, still_open):
        if not still_open:
            return (rewards.payment + rewards.turn) * sum(counts[order] for order in possible)
        acts = [{slot: value} for slot in still_open for value in [None, *range(sizes[slot])]]
        if len(still_open) == len(sizes):
            acts += [dict(enumerate(order)) for order in every_order(sizes)]
        return max(worth(possible, still_open, act) for act in acts)

    def worth(possible, still_open, act):
        total, replies = 0.0, {}
        for order in possible:
            asked = None in act.values()
            wrong = 0 if asked else sum(order[slot] != value for slot, value in act.items())
            reply = tuple(order[slot] for slot in act)
            guessed = rewards.right * (len(act) - wrong) + rewards.wrong * wrong
            reward = rewards.stated if asked else guessed
            if terse and wrong:
                reply, reward = "no", rewards.wrong
            total += counts[order] * (reward + rewards.turn)
            replies.setdefault(reply, []).append(order)
        if list(replies) == ["no"]:
            return -np.inf
        return total + sum(
            best(tuple(left), still_open if reply == "no" else still_open.difference(act))
            for reply, left in replies.items()
        )

    return best(tuple(counts), frozenset(slots)) / len(orders)


def skewed(sizes, seed, count=40):
    orders, rng = np.array(every_order(sizes)), np.random.default_rng(seed)
    return rng.choice(orders, count, p=rng.dirichlet([0.4] * len(orders))).tolist()


def regular(sizes):
    """Four times the usual for each draw of any order, with nothing left to chance."""
    return every_order(sizes) + [(0,) * len(sizes)] * 4 * len(every_order(sizes))


@pytest.mark.parametrize("method", [AskAll, Popular])
def test_a_customer_without_habits_is_worth_1_15(method):
    orders = every_order(DEFAULT)
    assert score(shop(DEFAULT, [orders], [orders]), method) == pytest.approx(1.15)


@pytest.mark.parametrize("method", [Popular, Oracle])
def test_a_known_regular_is_worth_1_8125(method):
    parts = np.array_split(np.array(regular(DEFAULT)), 8 if method is Popular else 1)
    assert score(shop(DEFAULT, parts, parts), method) == pytest.approx(1.8125)


@pytest.mark.parametrize("sizes", [(5,), (3, 4), (2, 3, 2), (3, 2, 2, 3), (1, 4, 2)])
@pytest.mark.parametrize("seed", range(4))
def test_the_planner_reaches_the_optimum(sizes, seed):
    """`popular` plans on the sources' orders, which here are exactly the target's."""
    orders = skewed(sizes, seed)
    split = shop(sizes, [orders[:15], orders[15:]], [orders])
    assert score(split, Popular) == pytest.approx(optimum(sizes, orders, terse=False))


@pytest.mark.parametrize("sizes", [(4,), (2, 3), (3, 3), (3, 4)])
def test_with_a_terse_regular_the_planner_is_the_optimum(sizes):
    orders = regular(sizes)
    found = score(shop(sizes, [orders], [orders], terse=True), Popular)
    assert found == pytest.approx(optimum(sizes, orders, terse=True))


@pytest.mark.parametrize("sizes", [(5,), (2, 4), (2, 2, 2)])
@pytest.mark.parametrize("seed", range(4))
def test_with_any_terse_customer_the_planner_is_near_the_optimum(sizes, seed):
    # The planner does not foresee leaving a slot after a no, which can pay on tiny menus.
    orders = skewed(sizes, seed)
    found = score(shop(sizes, [orders], [orders], terse=True), Popular)
    assert -1e-9 <= optimum(sizes, orders, terse=True) - found <= 0.02


def test_on_seven_slots_offering_the_usual_is_the_optimum_and_the_oracle_does_it():
    split = load_track("coffee-large").split(targets=20)
    sizes = Menu(split.rules["menu"]).sizes

    @cache
    def singly(still_open, loyal):
        """The best reward, while every answer so far has been the usual's."""
        rewards = [0.0]
        for slot in still_open:
            same, rest = loyal + (1 - loyal) / sizes[slot], still_open - {slot}
            later = same * singly(rest, round(loyal / same, 12)) + (1 - same) * 0.05 * len(rest)
            rewards.append(max(0.05, 0.5 * same - 0.25) + later)
        return max(rewards)

    offer = sum(0.5 * (0.8 + 0.2 / size) - 0.2 for size in sizes) - 0.05
    assert offer > singly(frozenset(range(7)), 0.8)
    assert (play(split, Oracle)["length"] == 2).all()


@pytest.mark.parametrize(
    ("track", "exact"), [("cold", 1.8125), ("drift", 1.8125), ("context", 1.8125), ("terse", 1.875)]
)
def test_the_oracle_knows_the_usual_of_the_day_but_not_the_order(track, exact):
    assert score(load_track(f"coffee-{track}").split(), Oracle) == pytest.approx(exact, abs=0.02)


@pytest.mark.parametrize("track", [pytest.param("paper", marks=pytest.mark.slow), *TRACKS])
def test_every_reference_gets_paid_and_none_beats_the_oracle(track):
    split = load_track(f"coffee-{track}").split(targets=40)
    ceiling = score(split, Oracle)
    for method in (AskAll, LastOrder, MostFrequent, Popular):
        dialogues = play(split, method)
        assert dialogues["success"].mean() >= (0.94 if track == "noisy" else 1)
        assert 0.8 < dialogues["score"].mean() < ceiling


def test_asking_again_pays_when_values_are_misheard():
    dialogues = play(load_track("coffee-noisy").split(targets=50), AskAll)
    never_again = 0.15 + 2 * 0.8**4 - 1
    assert dialogues["score"].mean() > never_again + 0.8
    assert 6 < dialogues["length"].mean() < 10


def test_last_order_and_most_frequent_offer_what_they_are_named_after():
    usual, other = (0, 0), (1, 1)
    split = shop((2, 2), [[usual]], [[usual, usual, other, usual], [other] * 2])
    assert play(split, LastOrder)["effort"].tolist() == [2, 0, 2, 2, 2, 0]
    assert play(split, MostFrequent)["effort"].tolist() == [2, 0, 2, 0, 2, 0]


@pytest.mark.parametrize("method", [Popular, Oracle])
def test_recorded_orders_are_told_apart_by_a_shown_time_of_day(method):
    times = np.array(["2026-01-05T11:59", "2026-01-05T12:00", "2026-01-05T17:00"] * 3, "M8[m]")
    orders = [[(0, 0), (1, 1), (2, 2)] * 3]
    assert not play(shop((3, 3), orders, orders, times, context=True), method)["effort"].any()
    assert play(shop((3, 3), orders, orders, times), method)["effort"].any()


def test_diaries_hold_every_order_in_turn_however_many_a_source_has():
    rng = np.random.default_rng(0)
    histories = [rng.integers(5, size=(count, 2)) for count in [777, 1, 51, *[3] * 1100]]
    split = shop((5, 5), histories, histories[:1])
    sources = split.open_sources("factored")
    taken = take_orders(split.task("factored"), sources, sources.remaining)
    assert np.array_equal(taken.orders, np.concatenate(histories))
    assert np.array_equal(np.bincount(taken.customers), split.source_dialogues)


@pytest.mark.parametrize("rewards", [LESS_EFFORT, {"turn": -1}, {"stated": 0.25, "wrong": -1}])
@pytest.mark.parametrize("sizes", [(5,), (3, 4), (2, 3, 2)])
def test_the_planner_reaches_the_optimum_of_any_rewards(sizes, rewards):
    orders = skewed(sizes, 0)
    split = shop(sizes, [orders], [orders], rewards=rewards)
    best = optimum(sizes, orders, False, Rewards(**rewards))
    assert score(split, Popular) == pytest.approx(best)


def test_doubt_ends_even_where_turns_are_free():
    orders = every_order((4, 4)) * 20
    dialogues = play(shop((4, 4), [orders], [orders], error_rate=0.2, rewards={"turn": 0}), AskAll)
    assert dialogues["success"].mean() > 0.95
    assert dialogues["length"].mean() < 8
