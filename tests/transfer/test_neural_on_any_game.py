"""The neural methods and `MetaEpisode` on a plain Gymnasium env."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from dialogym import Game, make_track, register_game
from dialogym.envs.games import GAMES
from dialogym.envs.meta import MetaEpisode
from dialogym.errors import InputError
from dialogym.transfer.orchestrator import Evaluator
from dialogym.transfer.sb3.neural import Dqn, MaskablePpo, Ppo, PpoHistory, Rl2


class Doors(gym.Env):
    """Open the guest's door. A lamp above it is lit beforehand, or only afterwards."""

    def __init__(self, hint=True, actions="discrete"):
        self.hint = hint
        self.observation_space = spaces.Box(0, 1, (1, 2), np.uint8)
        self.action_space = {
            "discrete": spaces.Discrete(2),
            "continuous": spaces.Box(-1, 1, (1,)),
            "from 1": spaces.Discrete(2, start=1),
        }[actions]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.lamps = np.array([[options["guest"] == side for side in ("left", "right")]], np.uint8)
        return self.lamps * self.hint, {}

    def step(self, action):
        found = bool(self.lamps[0, int(np.sum(action) > 0)])
        return self.lamps.copy(), float(found), True, False, {"is_success": found}


@pytest.fixture(autouse=True)
def doors(monkeypatch):
    monkeypatch.setitem(gym.registry, "Doors-v0", gym.envs.registration.EnvSpec("Doors-v0", Doors))
    monkeypatch.setattr(GAMES, "_entries", dict(GAMES))
    register_game(Game("doors", "Doors-v0", "guest"))


def split_with(**rules):
    guests = ["left", "right"]
    track = {
        "name": "doors",
        "game": "doors",
        "rules": rules,
        "population": {"type": "listed", "sources": guests * 50, "targets": guests * 5},
        "budgets": {"source_dialogues": 20, "learning": 5},
    }
    return make_track(track).split(1000)


def successes(split, method, **settings):
    evaluator = Evaluator(split, method, settings)
    evaluator.pretrain()
    return evaluator.meet().dialogues["success"].reshape(10, 5)


@pytest.mark.parametrize("method", [Ppo, MaskablePpo, Dqn, PpoHistory, Rl2])
def test_each_learns_to_follow_the_hint(method):
    settings = {"learning_starts": 100} if method is Dqn else {"n_steps": 4}
    assert successes(split_with(), method, steps=2000, **settings).all()


@pytest.mark.parametrize("actions", ["discrete", "continuous"])
def test_ppo_history_learns_to_remember_the_guest(actions):
    split = split_with(hint=False, actions=actions)
    assert successes(split, PpoHistory, steps=1500, n_steps=4)[:, 1:].all()


def test_spaces_that_sb3_cannot_take_are_named():
    with pytest.raises(InputError, match=r"start at 0; doors has Discrete\(2, start=1\)"):
        Ppo(split_with(actions="from 1").task("flat"), 0)


def test_a_meta_episode_tells_a_plain_env_its_user_in_every_dialogue():
    env = MetaEpisode(gym.make("Doors-v0"), 3, users=["right"])
    assert env.reset(seed=0)[0] in env.observation_space
    assert [env.step(1)[1:3] for _ in range(3)] == [(1, False), (1, False), (1, True)]
