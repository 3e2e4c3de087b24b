import gymnasium as gym
import numpy as np
import pettingzoo
import pytest

from dialogym.agents.seats import Seat, UserSeat
from dialogym.envs.negotiation.rules import Move, NegotiationOutcome
from dialogym.envs.negotiation.seat import SYSTEM
from dialogym.errors import InputError


class Diarist:
    """Acts at random among the actions that make sense, and notes all that it is given."""

    def __init__(self, space):
        self.space, self.notes = space, []
        space.seed(0)

    def choose(self, mask):
        if isinstance(self.space, gym.spaces.MultiDiscrete):
            mask = tuple(np.split(mask, self.space.nvec.cumsum()[:-1]))
        return self.space.sample(mask)

    def act(self, turn):
        self.notes.append((turn.observation, turn.first, turn.mask, turn.text))
        return self.choose(turn.mask)

    def observe(self, step):
        result = step.next_observation, step.reward, step.terminated, step.truncated, step.info
        self.notes.append((step.observation, step.action, *result, step.next_mask, step.next_text))


def alone(env, dialogues):
    """What a Diarist would note in the one-player game."""
    env, notes = env.unwrapped, []
    chooser = Diarist(env.action_space)
    for number in range(dialogues):
        observation, _ = env.reset(seed=None if number else 3)
        first, over = True, False
        while not over:
            notes.append((observation, first, env.action_masks(), env.text()))
            action = chooser.choose(env.action_masks())
            result = env.step(action)
            notes.append((observation, action, *result, env.action_masks(), env.text()))
            observation, first, over = result[0], False, result[2] or result[3]
    return notes


def play(env, seats, dialogues):
    for number in range(dialogues):
        env.reset(seed=None if number else 3)
        for name in env.agent_iter():
            env.step(seats[name].act())


def coffee(**arguments):
    return pettingzoo.make("aec", "dialogym/CoffeeOrder-v0", **arguments)


def negotiation(**arguments):
    return pettingzoo.make("aec", "dialogym/Negotiation-v0", **arguments)


@pytest.mark.parametrize("own", ["flat", "factored"])
@pytest.mark.parametrize("envs", ["flat", "factored"])
def test_a_seated_barista_is_given_just_what_the_gymnasium_game_gives(own, envs):
    env = coffee(action_mode=envs, error_rate=0.2)
    agent = Diarist(env.menu.action_space(own))
    seats = {"barista_0": Seat(env, "barista_0", agent, own)}
    play(env, {**seats, "customer_0": UserSeat(env, "customer_0")}, 20)
    expected = alone(gym.make("CoffeeOrder-v0", action_mode=own, error_rate=0.2), 20)
    np.testing.assert_equal(agent.notes, expected)


@pytest.mark.parametrize("user", ["pu1", "pu4", "pu7", "nico-like"])
def test_a_seated_negotiator_is_given_just_what_the_gymnasium_game_gives(user):
    env, agent = negotiation(players=[SYSTEM, user]), Diarist(gym.spaces.Discrete(5))
    play(env, {"player_0": Seat(env, "player_0", agent), "player_1": UserSeat(env, "player_1")}, 80)
    np.testing.assert_equal(agent.notes, alone(gym.make("Negotiation-v0", user=user), 80))


class Always:
    def __init__(self, action):
        self.action, self.steps = action, []

    def act(self, turn):
        return self.action

    def observe(self, step):
        self.steps.append(step)


@pytest.mark.parametrize("quitter", ["player_0", "player_1"])
def test_each_seat_sees_itself_as_the_system(quitter):
    env = negotiation()
    agents = {name: Always(Move.END if name == quitter else 3) for name in env.possible_agents}
    play(env, {name: Seat(env, name, agent) for name, agent in agents.items()}, 10)
    for name, agent in agents.items():
        ending = (
            NegotiationOutcome.SYSTEM_ENDED if name == quitter else NegotiationOutcome.USER_ENDED
        )
        assert {step.info["outcome"] for step in agent.steps} == {ending}


def test_nothing_is_observed_in_test_dialogues_or_across_a_reset():
    env, agent = coffee(), Always(0)
    seats = {"barista_0": Seat(env, "barista_0", agent), "customer_0": UserSeat(env, "customer_0")}
    for _ in range(2):
        env.reset()
        env.step(seats["barista_0"].act())
    seats["barista_0"].learning = False
    play(env, seats, 1)
    assert agent.steps == []


def test_mistakes_are_named():
    env = coffee()
    env.reset()
    with pytest.raises(InputError, match="seat of an agent must be one of barista_0"):
        Seat(env, "customer_0", Always(0))
    with pytest.raises(InputError, match="env must be dialogym/"):
        Seat(gym.make("CoffeeOrder-v0"), "barista_0", Always(0))
    with pytest.raises(InputError, match=r"action must be in Discrete\(312\); got -1"):
        Seat(env, "barista_0", Always(-1)).act()
    with pytest.raises(InputError, match="player to move"):
        UserSeat(env, "customer_0").act()
