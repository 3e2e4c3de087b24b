import dataclasses

import gymnasium as gym
import numpy as np
import pytest

from dialogym import make_track
from dialogym.envs.coffee.customers import Customer
from dialogym.envs.coffee.env import CoffeeOrderEnv
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.options import CoffeeOptions
from dialogym.envs.coffee.rules import Rewards
from dialogym.envs.coffee.two_player.env import TwoPlayerCoffeeOrder
from dialogym.errors import InputError

MENU = {"plug": ["fast", "slow"], "bay": ["east", "west"]}
LOYAL = {"usual": {"plug": "fast", "bay": "east"}, "loyalty": 1}
REWARDS = Rewards(-1, 20, 300, -40, -5, 600, -700)._asdict()


def rewards_of(actions, **options):
    env = CoffeeOrderEnv(LOYAL, menu=MENU, action_mode="factored", rewards=REWARDS, **options)
    env.reset(seed=0)
    return [env.step(action)[1] + 1 for action in actions]


def test_each_event_earns_its_own_reward():
    ask, pay, offer = [0, 0, 0], [2, 0, 0], [5, 0, 1]
    assert rewards_of([pay, ask, [4, 0, 0], pay]) == [-5, 20, 300, 600]
    assert rewards_of([offer, pay]) == [300 - 40, 600]
    assert rewards_of([offer], terse=True) == [-40]
    assert rewards_of([ask, [1, 0, 0], pay], error_rate=1) == [20, 20, -700]


@pytest.mark.parametrize(
    ("rewards", "message"),
    [
        ({"turns": -1}, "has no 'turns'; it takes turn, stated"),
        ({"turn": 0.05}, "rewards.turn must be a finite number from -1000 to 0"),
        ({"payment": "1"}, "rewards.payment must be"),
        ({"stated": float("nan")}, "rewards.stated must be"),
        ([1], "rewards must be a dict"),
    ],
)
def test_wrong_rewards_are_refused(rewards, message):
    with pytest.raises(InputError, match=message):
        gym.make("CoffeeOrder-v0", rewards=rewards)
    with pytest.raises(InputError, match=rf"rules\.rewards.*{message[-8:]}|rules\.{message}"):
        make_track({"name": "t", "game": "coffee", "rules": {"rewards": rewards}})


def test_the_env_documents_every_option():
    for option in dataclasses.fields(CoffeeOptions):
        assert f"    {option.name} (" in CoffeeOrderEnv.__doc__


@pytest.mark.parametrize("rule", ["tips", "remarks"])
def test_what_cannot_go_with_a_rule_is_refused(rule):
    for other in [{"drift": 0.1}, {"context": True}, {"tips": True, "remarks": True}]:
        with pytest.raises(InputError, match="cannot go with"):
            CoffeeOrderEnv(**{rule: True} | other)
    with pytest.raises(InputError, match="needs a customer with a usual"):
        CoffeeOrderEnv({"orders": [LOYAL["usual"]]}, menu=MENU, **{rule: True})
    with pytest.raises(InputError, match="play --as agent"):
        TwoPlayerCoffeeOrder(**{rule: True})
    with pytest.raises(InputError, match=f"needs the rule {rule}=True"):
        CoffeeOrderEnv({"tips": {}} if rule == "tips" else {"wordings": "targets"})


def test_a_kind_of_customer_that_the_rules_do_not_know_fails():
    with pytest.raises(NotImplementedError, match="kind of customer"):
        CoffeeOrderEnv(Customer(99, Menu().sizes)).reset()


def test_only_the_default_menu_has_coffee_in_its_greetings():
    for menu, with_coffee in [(None, True), (dict(Menu()), True), (MENU, False)]:
        env = gym.make_vec("CoffeeOrder-v0", 100, menu=menu)
        env.reset(seed=0)
        greetings = np.unique(env.texts())
        assert ["coffee" in words for words in greetings] == [with_coffee] * 4
