"""The words of a plain Gymnasium env, whether its spaces are numeric or `Text`."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
from gymnasium.spaces import Text

from dialogym import checks
from dialogym.envs.text.interface import TextInterface
from dialogym.envs.text.phrases import Unreadable
from dialogym.envs.text.speech import without_thoughts
from dialogym.errors import InputError

_ROOM_FOR_A_REASON = 100


class TextObservation(str):
    """An observation of an env with `Text` spaces, which carries the instructions with it."""

    instructions: Any = None


class TextSpaces(TextInterface):
    """The interface of an env that reads its replies itself.

    The env gets each reply without its reasoning, in any characters. An unread reply reaches it as
    the empty string.
    """

    def __init__(self, observation_space: Text, action_space: Text) -> None:
        self.longest_turn = observation_space.max_length + _ROOM_FOR_A_REASON
        self._shortest, self._longest = max(action_space.min_length, 1), action_space.max_length

    def instructions(self, observation: TextObservation) -> str:
        if not isinstance(observation.instructions, str):
            raise InputError('an env with Text spaces must give info["instructions"] on reset')
        return observation.instructions

    def read(self, text: str, observation: str) -> str:
        if not self._shortest <= len(text) <= self._longest:
            raise Unreadable(f"a reply must have {self._shortest} to {self._longest:,} characters")
        return text

    def unread(self, observation: str) -> str:
        return ""

    def write(self, action: str, observation: str) -> str:
        return action

    def spoken(self, reply: str) -> str:
        return without_thoughts(reply)

    def _action(self, words: str, observation: str) -> str:
        return self.read(words, observation)  # The env may want JSON, so that stays as it is.


def find_interface(env: gym.Env[Any, Any]) -> TextInterface | None:
    """The env's `text_interface`, or the one that its `Text` spaces imply, or None."""
    if env.has_wrapper_attr("text_interface"):
        interface = env.get_wrapper_attr("text_interface")
        if not isinstance(interface, TextInterface | None):
            raise checks.validation_error("an env's text_interface", "a TextInterface", interface)
        return interface
    if isinstance(env.observation_space, Text) and isinstance(env.action_space, Text):
        return TextSpaces(env.observation_space, env.action_space)
    return None


def with_instructions(observation: Any, info: Mapping[str, Any], previous: Any = None) -> Any:
    """A text observation with the dialogue's latest instructions. Any other is left as it is."""
    if not isinstance(observation, str):
        return observation
    observation = TextObservation(observation)
    observation.instructions = info.get("instructions", getattr(previous, "instructions", None))
    return observation


def offered(env: gym.Env[Any, Any], method: str, fallback: Any) -> Any:
    """What the env's `method` returns, or `fallback` if it has no such method."""
    if env.has_wrapper_attr(method) and callable(found := env.get_wrapper_attr(method)):
        return found()
    return fallback


def user_words(env: gym.Env[Any, Any], observation: Any, info: Mapping[str, Any]) -> str:
    """What the user has just said: the env's `text()`, `info["text"]` or text observation."""
    observed = str(observation) if isinstance(observation, str) else ""
    return offered(env, "text", info.get("text", observed)) or ""
