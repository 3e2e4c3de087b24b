"""How a game is played in words. All other text code knows a game only through this."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from dialogym import checks
from dialogym.envs.text import speech
from dialogym.envs.text.phrases import Unreadable
from dialogym.envs.text.tools import Tool, chosen
from dialogym.errors import InputError

MAX_CHARACTERS = 10_000
MAX_WITH_REASONING = 1_000_000


class Reading(NamedTuple):
    """The action that a reply stands for. If the reply was not read, `reason` says why."""

    action: Any
    reason: str = ""


class TextInterface(ABC):
    """A game in words: its instructions, its tools, and how a reply becomes an action.

    An env offers one as its attribute `text_interface`, and the user's words as `text()`. One
    instance serves all users, so it may depend only on the env's arguments and on the observation
    that it is given. A subclass defines `instructions`, `read` and `unread`, and `call` if it has
    tools. The other methods are optional.

    Attributes:
        tools: The game's actions as tools. Without any, models answer in free text.
        roles: What a model may call itself and the user. A label such as "User:" with one of
            these is recognised in a reply.
        longest_turn: The most characters in a turn of the user's, with its notes.
    """

    tools: Sequence[Tool] = ()
    roles: tuple[str, str] = ("assistant", "user")
    longest_turn: int = MAX_CHARACTERS

    @abstractmethod
    def instructions(self, observation: Any) -> str:
        """The rules for a prompt. They may differ between dialogues, but not within one."""

    @abstractmethod
    def read(self, text: str, observation: Any) -> Any:
        """The action that `text` stands for. Any reasoning has already been removed from it.

        Raises:
            Unreadable: If it is no action, or could be two. The agent is shown the message.
        """

    @abstractmethod
    def unread(self, observation: Any) -> Any:
        """The action that is taken for a reply that was not read. It should cost a turn."""

    def call(self, tool: Tool, arguments: Mapping[str, Any], observation: Any) -> Any:
        """The action of a call to one of `tools`. `tool.choice` checks an argument.

        Raises:
            Unreadable: If the arguments are wrong.
        """
        raise InputError(f"{type(self).__name__} has tools, so it must define call()")

    def notes(self, words: str, observation: Any) -> list[str]:
        """What the agent knows beside the user's `words`, such as a recognition score."""
        return []

    def recap(self, observation: Any) -> list[str]:
        """What a memory needs beside a finished dialogue's words, from its last observation."""
        return []

    def plain_reply(self, observation: Any) -> str:
        """What an agent without memory might say. `--estimate` rehearses with these replies."""
        return ""

    def write(self, action: Any, observation: Any) -> str:
        """Any action in words, for transcripts and `export`. `read` should turn them back."""
        raise InputError(f"{type(self).__name__} must define write() to put actions into words")

    def write_call(self, action: Any, observation: Any) -> tuple[str, Mapping[str, str]]:
        """The name and arguments of a tool call that stands for `action`. `export` needs it."""
        raise InputError(f"{type(self).__name__} must define write_call() to export tool calls")

    def facts(self, words: str) -> set[Any] | None:
        """What a user's turn conveys. A voice's rewording must have the same facts."""
        return None

    def rewordable(self, words: str) -> bool:
        """Whether a voice may reword this turn. By default it may if the turn has `facts`."""
        return self.facts(words) is not None

    def spoken(self, reply: str) -> str:
        """The part of a model's output that is addressed to the user."""
        return speech.spoken(reply, self.roles)

    def interpret(self, reply: str, observation: Any) -> Reading:
        """The action for a model's whole output: a sentence, or a tool call in JSON."""
        if not isinstance(reply, str):
            raise checks.validation_error("a reply", "text", reply)
        try:
            if isinstance(reply, speech.Garbled):
                raise Unreadable(reply.reason)
            if len(reply) > MAX_WITH_REASONING or len(words := self.spoken(reply)) > MAX_CHARACTERS:
                raise Unreadable(f"a reply may have {MAX_CHARACTERS:,} characters at most")
            return Reading(self._action(words, observation))
        except Unreadable as error:
            return Reading(self.unread(observation), str(error) or "that is no action of the game")

    def annotate(self, words: str, observation: Any, reason: str = "") -> str:
        """The user's words, followed in square brackets by the `notes` and any `reason`."""
        notes = self.notes(words, observation)
        return with_notes(words, [*notes, f"not understood: {reason}"] if reason else notes)

    def _action(self, words: str, observation: Any) -> Any:
        content = speech.unwrapped(words)
        if isinstance(content, str):
            if speech.thinks_aloud(content, self.roles[1]):
                raise Unreadable("leave out your reasoning, and give only what you say")
            return self.read(content, observation)
        if not self.tools:
            raise Unreadable("there are no tools, so answer in words")
        tool = self.tools[chosen("tool", content.name, [tool.name for tool in self.tools])]
        given = content.arguments
        arguments = {tool.properties.get(key, key): given[key] for key in given}
        return self.call(tool, arguments, observation)


def with_notes(words: str, notes: Sequence[str]) -> str:
    return " ".join([words, *(f"[{note}]" for note in notes)]).strip()
