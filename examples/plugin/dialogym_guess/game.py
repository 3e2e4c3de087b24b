"""Guess the number that someone is thinking of. It is usually their favourite."""

import gymnasium as gym
from gymnasium import spaces

from dialogym import Population

NUMBERS, TRIES = 16, 8
START, HIGHER, LOWER, RIGHT = range(4)


class GuessEnv(gym.Env):
    """A plain Gymnasium env, which knows nothing of dialogym."""

    observation_space = spaces.Discrete(4)
    action_space = spaces.Discrete(NUMBERS)
    user = {"favourite": 7, "loyalty": 0.8}  # noqa: RUF012

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.user = (options or {}).get("user", self.user)
        loyal = self.np_random.random() < self.user["loyalty"]
        self.number = self.user["favourite"] if loyal else self.np_random.integers(NUMBERS)
        self.tries = 0
        return START, {}

    def step(self, action):
        self.tries += 1
        right = bool(action == self.number)
        answer = RIGHT if right else HIGHER if action < self.number else LOWER
        too_long = self.tries == TRIES and not right
        return answer, 1.0 if right else -0.2, right, too_long, {"is_success": right}


class Favourites(Population):
    """Synthetic people, each with a uniformly random favourite."""

    games = ("guess",)
    loyalty: float = 0.8

    def user(self, rng):
        return {"favourite": int(rng.integers(NUMBERS)), "loyalty": self.loyalty}
