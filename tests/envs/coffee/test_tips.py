import gymnasium as gym
import numpy as np
import pytest

from dialogym.envs.coffee.env import CoffeeOrderEnv
from dialogym.errors import InputError

MENU = {"drink": ["tea", "chai", "cocoa"]}
TIPS = {"tea": 0.5, "chai": 0.25, "cocoa": 1.5}
TEA, CHAI, COCOA = range(3)
ASK, PAY = [0, 0], [1, 0]


def customer(**changes):
    return {"usual": {"drink": "tea"}, "loyalty": 1, "tips": TIPS, "openness": 1} | changes


def make(menu=MENU, options=None, **changes):
    env = CoffeeOrderEnv(
        customer(**changes), menu=menu, action_mode="factored", tips=True, **options or {}
    )
    env.reset(seed=0)
    return env


def visit(env, drink=None):
    """The drink that is paid for after this suggestion, and the return."""
    first = env.step(ASK if drink is None else [2, drink])[1]
    observation, last, *_ = env.step(PAY)
    env.reset()
    return env.layout.settled(observation)[0], round(first + last, 6)


def test_a_better_drink_becomes_the_usual_and_a_worse_one_is_never_had_again():
    env = make()
    drinks = [None, CHAI, None, CHAI, COCOA, None, TEA, COCOA]
    assert [visit(env, drink) for drink in drinks] == [
        (TEA, 1.5),
        (CHAI, 1.45),
        (TEA, 1.5),
        (TEA, 1.2),
        (COCOA, 2.7),
        (COCOA, 2.5),
        (COCOA, 2.2),
        (COCOA, 2.7),
    ]
    env.reset(seed=0)
    assert visit(env)[0] == TEA


@pytest.mark.parametrize("loyalty", [0, 0.5])
def test_the_first_drink_is_the_usual_whatever_the_loyalty(loyalty):
    env = make(loyalty=loyalty, usual={"drink": "chai"})
    for seed in range(100):
        env.reset(seed=seed)
        assert [visit(env)[0], visit(env)[0]] == [CHAI, CHAI]


def test_a_customer_without_a_usual_drink_keeps_its_first():
    env, firsts = make(usual={}), set()
    for seed in range(30):
        env.reset(seed=seed)
        firsts.add(first := visit(env)[0])
        assert visit(env)[0] == first
    assert firsts == {TEA, CHAI, COCOA}


def test_a_new_drink_is_accepted_as_often_as_the_openness_says():
    env = gym.make_vec(
        "CoffeeOrder-v0", 20_000, customer=customer(openness=0.3), menu=MENU, tips=True
    )
    env.reset(seed=0)
    for ever in (0.3, 1 - 0.7**2):  # A drink that was refused is still new.
        seen = [env.step(np.full(20_000, action))[0] for action in (2 + COCOA, 1, 0)][1]
        assert (env.layout.settled(seen) == COCOA).mean() == pytest.approx(ever, abs=0.015)


@pytest.mark.parametrize("changes", [{"loyalty": 0}, {"usual": {}}])
def test_no_whim_changes_the_drink(changes):
    env = make(**changes)
    assert len({visit(env) for _ in range(20)}) == 1


def test_the_tip_shows_at_payment_and_not_before():
    env = make()
    assert env.step(ASK)[0][env.layout["tip"]] == 0
    observation = env.step(PAY)[0]
    assert observation[env.layout["tip"]] == 0.5
    assert env.text().endswith("Here's a tip of 0.50.")
    assert env.reset()[0][env.layout["tip"]] == 0


def test_a_misheard_order_earns_no_tip_and_changes_no_habit():
    env = make(MENU | {"size": ["S", "L"]}, {"error_rate": 1})
    env.step([3, COCOA, 0]), env.step([1, 0, 0])
    observation, reward, *_ = env.step([2, 0, 0])
    assert (reward, observation[-1]) == (-1.05, 0)
    env.reset()
    assert env.step([3, TEA, 0])[1] == 0.25


def test_a_bare_no_to_a_whole_order_agrees_to_no_drink():
    env = make(MENU | {"size": ["S", "L"]}, {"terse": True}, usual={"drink": "tea", "size": "S"})
    assert env.step([5, COCOA, 1])[1] == -0.25
    assert env.layout.settled(env.step([0, 0, 0])[0])[0] == TEA


def test_a_suggestion_that_puzzles_changes_nothing():
    env = make()
    env.step(ASK), env.step([2, COCOA])
    assert env.step(PAY)[1] == pytest.approx(1.45)


def test_nothing_that_was_not_shown_leaks():
    def shown(env):
        for action in [ASK, PAY, [2, TEA], [2, COCOA], PAY] * 3:
            observation, *rest = env.step(action)
            yield observation.tolist(), rest, env.action_masks().tolist(), env.text()
            if rest[1]:
                yield env.reset()[0].tolist()

    assert list(shown(make())) == list(shown(make(tips=[0.5, 9, 0], openness=0.1)))


def test_lanes_keep_what_their_customers_have_had_when_another_lane_gets_a_new_one():
    env = gym.make_vec("CoffeeOrder-v0", 2, customer=customer(), menu=MENU, tips=True)
    env.reset(seed=0)
    env.step(np.full(2, 2 + COCOA)), env.step(np.full(2, 1))
    env.reset(options={"customer": customer(tips=[2, 0, 0]), "reset_mask": np.array([True, False])})
    env.reset()
    env.step(np.zeros(2, int))
    assert env.step(np.ones(2, int))[0][:, -1].tolist() == [2, 1.5]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"tips": {"coffee": 1}}, "has no 'coffee'"),
        ({"tips": [1, 2]}, "a list of 3"),
        ({"tips": {"tea": -1}}, "tips: tea must be a finite number from 0 to 100"),
        ({"openness": 2}, "openness must be"),
    ],
)
def test_wrong_customers_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        make(**changes)
