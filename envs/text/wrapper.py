"""The Gymnasium wrapper that plays a game in free text."""

from typing import Any, SupportsFloat

import gymnasium as gym

from dialogym import checks
from dialogym.envs.api.scalar import DialogueEnv
from dialogym.envs.api.text_space import AnyText
from dialogym.envs.text.interface import MAX_CHARACTERS
from dialogym.envs.text.plain_envs import find_interface, user_words, with_instructions
from dialogym.errors import DialogueOver


class TextDialogue(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """A game in free text.

    ## Actions
    Any text of up to 10,000 characters. A reply that cannot be read costs a turn.

    ## Observations
    The user's words. Square brackets after them hold any recognition score, and the reason why
    the last reply could not be read.

    ## Info
    The game's own, with `instructions` for a prompt and `reason`, which is empty if the last reply
    was read.

    Args:
        env: One of dialogym's envs, or any env that has a `text_interface` or `Text` spaces.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        if not isinstance(env, gym.Env):
            raise checks.validation_error("env", "one Gymnasium env, as from gym.make", env)
        game = env.unwrapped
        if isinstance(game, DialogueEnv):
            interface = getattr(game._lanes, "text_interface", None)
            if env.observation_space != game.observation_space:
                raise checks.validation_error("env", "a game with its own observations", env)
        else:
            interface = find_interface(env)
        if interface is None:
            allowed = "one of dialogym's games, or an env with a `text_interface` or `Text` spaces"
            raise checks.validation_error("env", allowed, env)
        gym.utils.RecordConstructorArgs.__init__(self)
        super().__init__(env)
        self._interface, self._game = interface, game
        self._observation: Any = None
        self.action_space = AnyText(MAX_CHARACTERS)
        self.observation_space = AnyText(interface.longest_turn)

    @property
    def unwrapped(self) -> gym.Env[Any, Any]:
        """This wrapper, since the game underneath has other spaces. The game is `env`."""
        return self

    @property
    def _np_random(self) -> Any:  # type: ignore[override]
        return self._game._np_random

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._instructions = self._interface.instructions(with_instructions(observation, info))
        return self._in_words(observation, info, "")

    def step(self, action: str) -> tuple[str, SupportsFloat, bool, bool, dict[str, Any]]:
        if self._observation is None:
            raise DialogueOver
        reading = self._interface.interpret(action, self._observation)
        observation, reward, terminated, truncated, info = self.env.step(reading.action)
        words, info = self._in_words(observation, info, reading.reason)
        return words, reward, terminated, truncated, info

    def _in_words(
        self, observation: Any, info: dict[str, Any], reason: str
    ) -> tuple[str, dict[str, Any]]:
        self._observation = observation
        words = user_words(self.env, observation, info)
        info = {"instructions": self._instructions, **info, "reason": reason}
        return self._interface.annotate(words, observation, reason), info
