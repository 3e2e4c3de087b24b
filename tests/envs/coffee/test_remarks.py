import re
from collections import Counter
from functools import cache
from string import Formatter

import gymnasium as gym
import numpy as np
import pytest

from dialogym.envs.coffee.customers import HALVES
from dialogym.envs.coffee.env import CoffeeOrderEnv
from dialogym.envs.coffee.lanes import CoffeeLanes
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.remarks.rules import RemarkKind as Kind
from dialogym.envs.coffee.remarks.words import wordings
from dialogym.errors import InputError

MENU = Menu()
USUALS = [4, 0, 0, 0], [1, 1, 2, 5], [2, 0, 1, 7]
COMPANIONS = [
    {"name": "Ines", "relation": "aunt", "usual": MENU.order(USUALS[1])},
    {"name": "Bo", "relation": "tenant", "usual": MENU.order(USUALS[2])},
]
POINTERS = (Kind.LAST, Kind.BEFORE_LAST, Kind.COMPANIONS_LAST)
LANES, VISITS = 200, 40


def customer(**changes):
    return {"usual": MENU.order(USUALS[0]), "loyalty": 1, "companions": COMPANIONS} | changes


@cache
def histories(loyalty=1):
    """By lane and visit: the greeting and its words, the order, the farewell and its words."""
    env = gym.make_vec("CoffeeOrder-v0", LANES, customer=customer(loyalty=loyalty), remarks=True)
    visits = []
    for visit in range(VISITS):
        env.reset(seed=None if visit else 0)
        first = env.texts()
        env.step(np.full(LANES, 311))
        orders = env.layout.settled(env.step(np.full(LANES, 4))[0]).tolist()
        greetings, farewells = env._lanes.state.extra.remarks.copy().T
        visits.append(zip(greetings, first, orders, farewells, env.texts(), strict=True))
    return list(zip(*visits, strict=True))


def promised(history):
    """Each visit's order but for a whim, worked out from what was said and ordered before."""
    changes, orders, theirs = [], [], {}
    for visit, (greeting, _, order, farewell, _) in enumerate(history):
        kind, who = greeting["kind"], greeting["companion"]
        if kind == Kind.COMPANION:
            expected, theirs[who] = USUALS[1 + who], order
        elif kind in POINTERS:
            back = -1 if kind == Kind.LAST else -2
            expected = list(theirs[who] if kind == Kind.COMPANIONS_LAST else orders[back])
            if greeting["slot"] >= 0:
                assert expected[greeting["slot"]] != greeting["value"]
                expected[greeting["slot"]] = greeting["value"]
        else:
            expected = list(USUALS[0])
            for span, slot, value in changes:
                expected[slot] = value if visit in span else expected[slot]
        yield kind, expected, order
        orders.append(order)
        spans = {
            Kind.FOR_GOOD: range(visit + 1, VISITS),
            Kind.FOR_A_WHILE: range(visit + 1, visit + 1 + farewell["visits"]),
            Kind.LATER: range(visit + farewell["visits"], VISITS),
        }
        changes.append((spans.get(farewell["kind"], ()), farewell["slot"], farewell["value"]))


def test_a_loyal_customer_orders_what_its_remarks_say():
    for history in histories():
        assert all(expected == order for _, expected, order in promised(history))


def test_whims_spare_only_the_orders_that_are_pointed_to():
    kept = {True: [], False: []}
    for history in histories(0.9):
        for kind, expected, order in promised(history):
            kept[kind in POINTERS].append(expected == order)
    assert all(kept[True])
    assert np.mean(kept[False]) == pytest.approx(0.9, abs=0.015)


def test_each_kind_has_its_share():
    late = [visit for history in histories() for visit in history[20:]]
    greetings, farewells = (np.array([visit[at] for visit in late]) for at in (0, 3))
    kinds = len(Kind)
    assert np.bincount(greetings["kind"], minlength=kinds) / len(late) == pytest.approx(
        [0.45, 0.15, 0.25, 0.05, 0.05, 0.05, 0, 0, 0], abs=0.025
    )
    assert np.bincount(farewells["kind"]) / len(late) == pytest.approx(
        [0.85, 0, 0, 0, 0, 0, 0.05, 0.05, 0.05], abs=0.02
    )
    pointers = greetings[np.isin(greetings["kind"], POINTERS)]
    assert (pointers["slot"] >= 0).mean() == pytest.approx(0.5, abs=0.07)
    assert set(farewells["visits"][farewells["kind"] == Kind.LATER]) == {2, 3, 4, 5}


def test_the_words_hold_the_value_and_introduce_a_companion_once():
    namings = Counter()
    for history in histories():
        met = set()
        for greeting, first, _, farewell, last in history:
            for remark, words in [(greeting, first), (farewell, last)]:
                values = [value for slot in MENU for value in MENU[slot] if value in words]
                if remark["slot"] >= 0:
                    value = MENU[MENU.slots[remark["slot"]]][remark["value"]]
                    assert value.lower() in words.lower()
                else:
                    assert not values
            if (who := greeting["companion"]) >= 0:
                naming = tuple(COMPANIONS[who][key] in first for key in ("name", "relation"))
                namings[who in met, *naming] += 1
                met.add(who)
    assert set(namings) == {(False, True, True), (True, True, False), (True, False, True)}


def test_skipped_dialogues_are_lived_through():
    lanes = CoffeeLanes(LANES, remarks=True)
    lanes.seat(customer())
    lanes.seed(slice(None), np.arange(LANES))
    for visit in (7, 30, 30, 12):
        lanes.skip_to(slice(None), visit)
        lanes.begin()
        assert lanes.texts() == [history[visit][1] for history in histories()]
        assert lanes.usuals().tolist() == [history[visit][2] for history in histories()]


def test_remarks_stand_only_in_the_words():
    """A customer who only happens to want the same order shows just the same."""
    talker, rng = CoffeeOrderEnv(customer(), remarks=True), np.random.default_rng(0)
    for visit, (_, _, order, _, _) in enumerate(histories()[0]):
        silent = CoffeeOrderEnv({"usual": MENU.order(order), "loyalty": 1})
        steps = talker.reset(seed=None if visit else 0), silent.reset()
        while True:
            np.testing.assert_equal(*steps)
            np.testing.assert_equal(talker.action_masks(), silent.action_masks())
            if steps[0][-1]["outcome"]:
                break
            action = rng.choice(np.flatnonzero(talker.action_masks()[:24]))
            steps = talker.step(action), silent.step(action)


def test_a_change_is_announced_even_if_time_runs_out():
    env = gym.make_vec("CoffeeOrder-v0", LANES, customer=customer(), remarks=True)
    env.reset(seed=0)
    for _ in range(20):
        env.step(np.full(LANES, 4))
    for words, history in zip(env.texts(), histories(), strict=True):
        assert history[0][3]["kind"] == Kind.PLAIN or words.endswith(history[0][4][-15:])


def test_a_menu_without_any_choice_gives_nothing_to_change():
    env = gym.make_vec("CoffeeOrder-v0", 500, menu={"cup": ["{x}"]}, remarks=True)
    env.reset(seed=0)
    assert not any("{x}" in words for words in env.texts())


@pytest.mark.parametrize("kind", [*(kind.name.lower() for kind in Kind), "amendment"])
def test_each_kind_has_24_wordings_in_two_halves(kind):
    halves = [wordings(half)[kind] for half in HALVES]
    assert min(map(len, halves)) >= 12
    assert len({*halves[0], *halves[1]}) == sum(map(len, halves))
    needed = {"who"} if "companion" in kind else set()
    needed |= (
        {"value"} if kind in ("aside", "amendment", "for_good", "for_a_while", "later") else set()
    )
    needed |= {"count"} if kind in ("for_a_while", "later") else set()
    for wording in halves[0] + halves[1]:
        blanks = {part[1] for part in Formatter().parse(wording.replace("{nth}", "{count}"))}
        assert blanks - {None, "slot" if "value" in needed else None} == needed, wording
        assert not re.search(r"(?i)\b(coffee|barista|drink|cup|brew|caf)", wording)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"companions": COMPANIONS[:1]}, "a list of 2 dicts"),
        ({"companions": COMPANIONS[:1] * 2}, "must differ in their name"),
        ({"companions": [COMPANIONS[0], {"name": "Bo"}]}, "a companion's relation must be"),
        ({"wordings": "../other"}, "one of sources, targets"),
    ],
)
def test_wrong_customers_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        CoffeeOrderEnv(customer(**changes), remarks=True)
