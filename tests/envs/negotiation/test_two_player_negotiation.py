import copy
import pickle
import warnings

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, seed_test

from dialogym.errors import DialogueOver

ARGUMENTS = [
    {},
    {"slots": 2, "render_mode": "ansi"},
    {"slots": 64},
    {"players": ["alex-like", {"error_rate": 0, "cooperation": 0.2}]},
]


def make(**arguments):
    return pettingzoo.make("aec", "dialogym/Negotiation-v0", **arguments)


@pytest.mark.parametrize("arguments", ARGUMENTS)
def test_pettingzoos_tests_give_no_warning(arguments):
    with warnings.catch_warnings(action="error"):
        api_test(make(**arguments), num_cycles=60)
        seed_test(lambda: make(**arguments), num_cycles=60)


def test_spaces_are_the_same_objects_and_junk_options_are_ignored():
    env = make()
    env.reset(seed=0, options={"junk": 1})
    for agent in env.agents:
        assert env.action_space(agent) is env.action_space(agent)
        assert env.observation_space(agent) is env.observation_space(agent)


def test_no_player_sees_the_others_costs():
    env = make()
    env.reset(seed=0)
    for move in (3, 4, 1, 5):
        env.step(move)
    first, second = (env.observe(agent) for agent in env.agents)
    assert not np.isin(env.unwrapped.layout.read(first).costs, second).any()
    assert env.infos["player_0"].keys() == {"is_success", "outcome", "turns", "action_mask"}


@pytest.mark.parametrize("action", [-1, 7, 2.0, None, "3"])
def test_an_action_outside_the_space_is_refused(action):
    env = make()
    env.reset(seed=0)
    with pytest.raises(ValueError, match="from 0 to 6"):
        env.step(action)


def test_a_finished_game_takes_no_move():
    env = make()
    env.reset(seed=0)
    env.step(2)
    with pytest.raises(DialogueOver, match="only step with None"):
        env.step(3)
    env.step(None)
    env.step(None)
    with pytest.raises(DialogueOver, match="call reset"):
        env.step(None)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_mid_game_goes_on_alike(clone):
    env = make()
    env.reset(seed=0)
    env.step(3)
    twin = clone(env)
    for one in env, twin:
        one.step(4)
        one.step(0)
    assert twin.rewards == env.rewards != dict.fromkeys(env.agents, 0)
