import copy
import pickle
import warnings

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, seed_test

from dialogym.envs.coffee.rules import Act, CoffeeOutcome, Manner
from dialogym.envs.coffee.two_player.env import BARISTA, CUSTOMER
from dialogym.errors import DialogueOver, InputError


class Whimsical:
    def order(self, menu, time, rng):
        return {slot: str(rng.choice(values)) for slot, values in menu.items()}


ARGUMENTS = [
    {},
    {"customer": "undecided", "render_mode": "ansi"},
    {"action_mode": "factored", "render_mode": "ansi"},
    {"menu": {"чай": ["зелёный", "чёрный"]}, "history": True},
    {"menu": {"tea": ["green"]}},
    {"drift": 0.3, "context": True, "error_rate": 0.3, "history": True, "render_mode": "ansi"},
    {"terse": True, "customer": Whimsical(), "action_mode": "factored"},
]
# PettingZoo says this of every MultiDiscrete space.
FACTORED = (
    "Action space for each agent probably should be gymnasium.spaces.box or "
    "gymnasium.spaces.discrete"
)
ASK_DRINK, PAY, SUGGEST_LATTE = 0, 4, 5
USUAL = {"drink": "mocha", "temperature": "hot", "size": "tall", "address": "7 Birch Lane"}


def make(**arguments):
    return pettingzoo.make("aec", "dialogym/CoffeeOrder-v0", **arguments)


@pytest.fixture
def env():
    env = make(customer={"usual": USUAL, "loyalty": 1}, render_mode="ansi")
    env.reset(seed=0)
    return env


@pytest.mark.parametrize("arguments", ARGUMENTS)
def test_it_passes_pettingzoos_tests(arguments):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        api_test(make(**arguments), num_cycles=100)
        seed_test(lambda: make(**arguments))
    expected = {FACTORED} if "action_mode" in arguments else set()
    assert {str(warning.message) for warning in caught} == expected


@pytest.mark.parametrize("arguments", ARGUMENTS)
def test_with_a_customer_who_answers_it_is_the_gymnasium_game(arguments):
    two, one = make(**arguments), gym.make("CoffeeOrder-v0", **arguments).unwrapped
    assert two.observation_space(BARISTA) == one.observation_space
    assert two.action_space(BARISTA) == one.action_space
    one.action_space.seed(0)
    outcomes = set()
    for dialogue in range(40):
        seeding = {"seed": 5} if dialogue == 0 else {}
        seeding |= {"options": {"customer": "undecided"}} if dialogue == 20 else {}
        two.reset(**seeding)
        observation, info = one.reset(**seeding)
        expected = [0.0, False, False, info]
        while True:
            seen, *result, info = two.last()
            mask = info["action_mask"]
            assert np.array_equal(seen, observation)
            assert [*result, {key: info[key] for key in info.keys() - {"action_mask"}}] == expected
            assert np.array_equal(np.hstack(mask), one.action_masks())
            assert (two.text(BARISTA), two.render()) == (one.text(), one.render())
            if any(result[1:]):
                break
            action = one.action_space.sample(mask if dialogue % 2 else None)
            observation, *expected = one.step(action)
            two.step(action)
            two.step(Manner.ANSWER)
            assert two.rewards == {BARISTA: expected[0], CUSTOMER: expected[0]}
        outcomes.add(info["outcome"])
    assert CoffeeOutcome.PAID in outcomes


@pytest.mark.parametrize(
    ("action", "manner", "reward", "settled"),
    [
        (ASK_DRINK, Manner.ANSWER, 0.05, 1),
        (ASK_DRINK, Manner.VOLUNTEER, 0.35, 4),
        (ASK_DRINK, Manner.DECLINE, 0.05, 1),
        (SUGGEST_LATTE, Manner.ANSWER, -0.25, 1),
        (SUGGEST_LATTE, Manner.VOLUNTEER, 0.05, 4),
        (SUGGEST_LATTE, Manner.DECLINE, -0.25, 0),
        (PAY, Manner.VOLUNTEER, -0.25, 0),
        (ASK_DRINK, Manner.LEAVE, -0.05, 0),
        (ASK_DRINK, 311, 0.05, 1),
    ],
)
def test_each_manner(env, action, manner, reward, settled):
    env.step(action)
    env.step(manner)
    assert env.rewards == pytest.approx({BARISTA: reward, CUSTOMER: reward})
    assert env.observe(BARISTA)[env.layout["settled"]].sum() == settled
    assert env.terminations[BARISTA] == (manner == Manner.LEAVE)


def test_the_customers_mask_leaves_out_just_the_manners_that_equal_answering():
    env = make(error_rate=0.2)
    env.reset(seed=1)
    env.action_space(BARISTA).seed(1)
    for turn in range(150):
        if env.terminations[BARISTA] or env.truncations[BARISTA]:
            env.reset()
        env.step(turn % 7 * 3 if turn % 3 else env.action_space(BARISTA).sample())
        after = []
        for manner in Manner:
            twin = copy.deepcopy(env)
            twin.step(manner)
            after.append(twin.observe(BARISTA).tolist())
        differs = [True] + [one != after[0] for one in after[1:]]
        assert env.infos[CUSTOMER]["action_mask"].tolist() == differs + [0] * 308
        env.step(Manner.ANSWER)


def test_only_the_customer_sees_the_order(env):
    other = make(customer={"usual": {**USUAL, "drink": "latte"}, "loyalty": 1})
    other.reset(seed=0)
    assert np.array_equal(env.observe(BARISTA), other.observe(BARISTA))
    env.step(SUGGEST_LATTE)
    seen, layout = env.observe(CUSTOMER), env.customer_layout
    parts = {part: np.flatnonzero(seen[layout[part]]).tolist() for part in layout.parts}
    assert parts["wanted"] == [3, 6, 8, 12]
    assert (parts["act"], parts["about"], parts["open"]) == ([Act.SUGGEST], [0], [0, 1, 2, 3])
    assert (seen[layout["wrong"]], seen[layout["puzzling"]]) == (0.25, 0)
    assert env.request() == (Act.SUGGEST, ["drink"], {"drink": "latte"}, list(USUAL), False)
    assert env.text(CUSTOMER) == "Shall the drink be latte?"
    assert env.render().endswith("\nBarista: Shall the drink be latte?")


def test_a_customer_can_change_its_mind_before_it_replies(env):
    with pytest.raises(DialogueOver, match="not the customer's turn"):
        env.want({"drink": "latte"})
    env.step(SUGGEST_LATTE)
    env.want({"drink": "latte"})
    assert env.order == {**USUAL, "drink": "latte"}
    env.step(Manner.ANSWER)
    assert env.rewards[BARISTA] == pytest.approx(0.25)


def test_a_wrong_action_changes_nothing(env):
    for good, bad in [(ASK_DRINK, 312), (Manner.ANSWER, 312)]:
        for action in (bad, -1, None, 0.5, "0"):
            with pytest.raises(InputError, match="action must be"):
                env.step(action)
        env.step(good)
    assert env.infos[BARISTA]["turns"] == 1


def test_it_can_be_pickled_in_the_middle_of_a_turn(env):
    env.step(ASK_DRINK)
    twin = pickle.loads(pickle.dumps(env))
    for one in (env, twin):
        one.step(Manner.VOLUNTEER)
    assert twin.render() == env.render()
    assert "7 Birch Lane" in twin.text(BARISTA)
