"""A track as an environment for TRL's `GRPOTrainer`. Nothing of TRL is imported."""

import keyword
import re
from collections.abc import Callable, Sequence
from inspect import Parameter, Signature
from typing import Any, ClassVar, Literal

from dialogym import checks
from dialogym.benchmarks.tracks.loading import load_track
from dialogym.benchmarks.tracks.track import Track
from dialogym.benchmarks.training.session import Session
from dialogym.envs.text.prompts import ChatMessage
from dialogym.envs.text.tools import Tool
from dialogym.errors import InputError
from dialogym.files import PathLike

_OVER = "[that was the last dialogue]"


class TrlEnvironment:
    """A `Session` for each rollout. TRL makes a tool of every other public method."""

    _track: ClassVar[Track]
    _dialogues: ClassVar[int | None]

    def __init__(self) -> None:
        self._unseeded_resets = 0

    @classmethod
    def examples(cls, users: int, first_seed: int = 0) -> list[dict[str, Any]]:
        """Rows for `Dataset.from_list`: one for each of so many users, with a prompt and a seed."""
        rows = []
        for seed in range(first_seed, first_seed + checks.integer("users", users, 1)):
            system = cls._new_session(seed).messages[0]
            rows.append({"prompt": [system, {"role": "user", "content": ""}], "seed": seed})
        return rows

    def reset(
        self, seed: int | None = None, prompt: Sequence[ChatMessage] = (), **columns: Any
    ) -> str:
        """Begin with the user of a dataset row's `seed`, and return the text that ends the prompt.

        Without a seed, the n-th reset of every instance has the user of seed n. TRL resets each
        instance once for a batch, so the rollouts of a group still share their user.
        """
        if seed is None:
            seed, self._unseeded_resets = self._unseeded_resets, self._unseeded_resets + 1
        self.session = self._new_session(seed)
        system, opening = (str(message["content"]) for message in self.session.messages)
        instructed = any(system in message["content"] for message in prompt)
        return opening if instructed else f"{system}\n\n{opening}"

    def get_reward(self) -> float:
        """The sum of the game's rewards.

        A rollout that stopped early is played to its end in silence, or stopping could pay.
        """
        while not self.session.done:
            self.session.step("")
        return self.session.reward

    @classmethod
    def _new_session(cls, seed: int) -> Session:
        return Session(cls._track, seed, "conversation", dialogues=cls._dialogues)

    def _call(self, name: str, arguments: dict[str, Any]) -> str:
        if self.session.done:
            return _OVER
        call = {"type": "function", "function": {"name": name, "arguments": arguments}}
        self.session.step({"tool_calls": [call]})
        result = self.session.messages[-1]["content"]
        return f"{result}\n\n{_OVER}" if self.session.done else str(result)


def trl_environment(track: Track | PathLike, dialogues: int | None = None) -> type[TrlEnvironment]:
    """Make a class for the `environment_factory` of TRL's `GRPOTrainer`.

    A rollout is all the dialogues with one training user, as in a `Session` with the memory
    `conversation`. The class has `reset`, the game's tools as methods, and `get_reward`. Its
    `examples(users)` gives the rows of a training dataset.

    Args:
        track: A track's name, a track file or a `Track`.
        dialogues: End each rollout after this many dialogues, if the track has more.
    """
    track = load_track(track)
    tools = Session(track, dialogues=dialogues)._interface.tools
    if not tools:
        raise InputError(f"TRL plays through tools, and {track.game} has none: use a Session")
    if taken := [tool.name for tool in tools if hasattr(TrlEnvironment, tool.name)]:
        raise InputError(f"TRL cannot take a tool that is named {checks.listed(taken)}")
    members = {tool.name: _as_method(tool) for tool in tools}
    return type("Dialogym", (TrlEnvironment,), members | {"_track": track, "_dialogues": dialogues})


def _as_method(tool: Tool) -> Callable[..., str]:
    """TRL builds a tool's schema from the signature and the docstring of its method."""
    arguments = _parameter_names(tool)

    def method(environment: TrlEnvironment, /, *values: Any, **given: Any) -> str:
        given = dict(zip(arguments, values, strict=False)) | given
        return environment._call(tool.name, {arguments.get(key, key): given[key] for key in given})

    hints: dict[str, Any] = {}
    lines = [tool.description, "", "Args:"] if arguments else [tool.description]
    for name, argument in arguments.items():
        choices = tuple(tool.arguments[argument])
        hints[name] = Literal[choices] if choices else str
        lines.append(f"    {name}: {' '.join(argument.split())}")
    kind = Parameter.POSITIONAL_OR_KEYWORD
    parameters = [Parameter(name, kind, annotation=hint) for name, hint in hints.items()]
    method.__name__, method.__doc__, method.__annotations__ = tool.name, "\n".join(lines), hints
    vars(method)["__signature__"] = Signature([Parameter("self", kind), *parameters])
    return method


def _parameter_names(tool: Tool) -> dict[str, str]:
    """The tool's arguments by names that Python allows for parameters."""
    arguments: dict[str, str] = {}
    for key, argument in tool.properties.items():
        name = re.sub(r"\W|^(?=\d)", "_", key)
        while keyword.iskeyword(name) or name == "self" or name in arguments:
            name += "_"
        arguments[name] = argument
    return arguments
