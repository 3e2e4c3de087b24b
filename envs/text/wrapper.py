"""`TextDialogue`."""

from typing import Any, SupportsFloat

import gymnasium as gym
from gymnasium import spaces

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.api.scalar import DialogueEnv
from dialogym.envs.api.text_space import AnyText
from dialogym.envs.text.reading import MAX_CHARACTERS, annotate, instructions, read
from dialogym.errors import DialogueOver


class TextDialogue(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Either game in free text.

    ## Actions
    Any text of up to 10,000 characters. One that cannot be read costs a turn: it puzzles the
    customer, or asks the negotiating user to repeat.

    ## Observations
    The user's words. Square brackets after them hold any recognition score, and the reason why
    the last reply could not be read.

    ## Info
    The game's own, with `instructions` for a prompt and `reason`, which is empty if all was read.
    """

    def __init__(self, env: gym.Env[Array, Any]) -> None:
        game = getattr(env, "unwrapped", None)
        if not isinstance(game, DialogueEnv) or env.observation_space != game.observation_space:
            allowed = (
                "one CoffeeOrder-v0 or Negotiation-v0 from gym.make, with its own observations"
            )
            raise checks.validation_error("env", allowed, env)
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self.layout, self._game = game.layout, game
        self._mode = "factored" if isinstance(game.action_space, spaces.MultiDiscrete) else "flat"
        self.menu = menu = game._lanes.menu or {}
        self._terse = bool(menu and game._lanes.state.house["terse"][0])
        self._observation: Array | None = None
        self.action_space = AnyText(MAX_CHARACTERS)
        # A customer may name a value of every slot, and a reason every slot.
        longest = sum(2 * len(slot) + max(map(len, menu[slot])) + 16 for slot in menu)
        self.observation_space = AnyText(2000 + longest)

    @property
    def unwrapped(self) -> gym.Env[Any, Any]:
        """Itself: what lies below takes no text, so it is another env. That one is `env`."""
        return self

    @property
    def _np_random(self) -> Any:  # type: ignore[override]
        return self._game._np_random

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._instructions = instructions(self.layout, observation, self._terse)
        return self._in_words(observation, info, "")

    def step(self, action: str) -> tuple[str, SupportsFloat, bool, bool, dict[str, Any]]:
        if self._observation is None:
            raise DialogueOver
        reading = read(action, self.layout, self._observation, self._mode)
        observation, reward, terminated, truncated, info = self.env.step(reading.action)
        words, info = self._in_words(observation, info, reading.reason)
        return words, reward, terminated, truncated, info

    def _in_words(
        self, observation: Array, info: dict[str, Any], reason: str
    ) -> tuple[str, dict[str, Any]]:
        self._observation = observation
        words = annotate(self._game.text(), self.layout, observation, reason)
        return words, {**info, "instructions": self._instructions, "reason": reason}
