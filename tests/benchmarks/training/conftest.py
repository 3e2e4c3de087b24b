import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

from dialogym import Game, make_track, register_game
from dialogym.envs.games import GAMES
from dialogym.envs.populations.recorded import RecordedPeople


class Riddle(gym.Env):
    """A speaker says a word, and the listener guesses its length. Only `text` has the word."""

    def __init__(self, composite=False):
        self.composite = composite
        self.observation_space = self.action_space = spaces.Discrete(5, start=1)
        if composite:
            self.observation_space = self.action_space = spaces.Dict(length=self.action_space)
        self.said = 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.words = self.word = options["user"][self.said]
        self.said += 1
        return self._shown(1), {}

    def step(self, action):
        right = bool((action["length"] if self.composite else action) == len(self.word))
        self.words = f"That was {len(self.word)}."
        return self._shown(len(self.word)), float(right), True, False, {"is_success": right}

    def text(self):
        return self.words

    def _shown(self, length):
        return {"length": np.int64(length)} if self.composite else length


class Speakers(RecordedPeople):
    def people(self):
        return [["ab", "abc"], ["cd", "cde", "cdefg"]], [["xy", "xyz", "wxyz", "xy"]]

    def dialogues(self, users):
        return list(map(len, users))


@pytest.fixture
def riddles(monkeypatch):
    """Makes a track of a plain Gymnasium game, with recorded people."""
    spec = gym.envs.registration.EnvSpec("Riddle-v0", Riddle)
    monkeypatch.setitem(gym.registry, spec.id, spec)
    monkeypatch.setattr(GAMES, "_entries", dict(GAMES))
    register_game(Game("riddle", spec.id))
    content = {"name": "riddles", "game": "riddle", "population": Speakers()}
    return lambda **rules: make_track(content | {"rules": rules})
