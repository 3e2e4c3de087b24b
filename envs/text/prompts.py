"""One user's dialogues as chat messages. `Session` and `chat` both build their prompts here."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from dialogym import checks
from dialogym.envs.text.interface import MAX_CHARACTERS, TextInterface, with_notes
from dialogym.envs.text.speech import Garbled

ChatMessage = dict[str, Any]
_USE_TOOLS = "Call exactly one tool in each turn. It says the sentence for you."
_NEXT_DIALOGUE = "[next dialogue]"
_SILENCE = "..."  # Some endpoints refuse an empty message.


@dataclass(frozen=True)
class PastDialogue:
    """A finished learning dialogue, as a memory is given it. `str` gives its scored transcript.

    Attributes:
        number: Its place among this user's dialogues, from 1.
        turns: Pairs of a speaker's name and words.
        score: The sum of its rewards.
        notes: What the words leave out, such as the agent's own costs.
        instructions: The rules that the model was given for it.
        messages: The dialogue as chat messages, from the user's first words to the last.
    """

    number: int
    turns: tuple[tuple[str, str], ...]
    score: float
    notes: tuple[str, ...] = ()
    instructions: str = field(default="", repr=False)
    messages: tuple[ChatMessage, ...] = field(default=(), repr=False)

    def __str__(self) -> str:
        lines = [f"{speaker}: {words}" for speaker, words in self.turns]
        notes = [f"[{note}]" for note in (*self.notes, _score_note(self.score))]
        return "\n".join([*lines, *notes])


class ChatMemory(Protocol):
    """What a model keeps of one user. It is built as `Class(ask)`, and needs no base class.

    `ask` takes a prompt or a list of messages, and returns the model's answer. A constructor that
    has a parameter named `task` is also given the `Task`, with the game's name and menu.
    """

    def recall(self, opening: str) -> str | Sequence[PastDialogue] | None:
        """What to show the model in a dialogue that the user opens with these words.

        Text goes into the system message. Past dialogues stay in the chat as turns.
        """

    def remember(self, dialogue: PastDialogue) -> None:
        """Take in a finished learning dialogue."""


class Prompter:
    """Keeps the chat between a model and one user. It never calls the model.

    For each dialogue, call `begin`, then `say` and `hear` in turn, and `end` in place of the last
    `hear`.

    Args:
        speakers: The names of the agent and the user in a `PastDialogue`.
        tools: Whether to offer the game's tools, if it has any.
    """

    def __init__(
        self, interface: TextInterface, speakers: tuple[str, str], memory: ChatMemory, tools: bool
    ) -> None:
        self._interface, self._memory = interface, memory
        self._agent, self._user = speakers
        self.tools = [tool.schema() for tool in interface.tools] if tools else []
        self._remembered = self._invented_ids = 0

    @property
    def messages(self) -> list[ChatMessage]:
        """A copy of the chat: the system message, any recalled turns, and this dialogue."""
        return [*map(dict, self._preamble), *map(dict, self._dialogue[1:])]

    def begin(self, instructions: str, opening: str) -> None:
        """Start a dialogue with the user's first words."""
        self._instructions, self._turns = instructions, list[tuple[str, str]]()
        self._dialogue: list[ChatMessage] = []
        self.hear(opening)
        text, earlier = _recalled(self._memory.recall(opening))
        chats = [(dialogue.instructions, dialogue.messages) for dialogue in earlier]
        chats.append((instructions, (self._dialogue[0],)))
        system = f"{chats[0][0]}\n{_USE_TOOLS}" if self.tools else chats[0][0]
        if text:
            system += f"\n\n{text}"
        self._preamble = [{"role": "system", "content": system}, *_joined(chats)]

    def say(self, message: Mapping[str, Any], whole: bool = True) -> str:
        """Add the model's message, and return the reply for `TextInterface.interpret`.

        Args:
            whole: False if the message was cut off or refused.
        """
        calls = message.get("tool_calls")
        if calls:
            reply, is_call = _call_as_json(calls)
        else:
            text = message_text(message)
            reply, is_call = text if whole else Garbled(text), False
        words = "" if isinstance(reply, Garbled) else self._interface.spoken(reply)[:MAX_CHARACTERS]
        kept: ChatMessage = {"content": words or _SILENCE}
        if calls and is_call:
            # A tool call goes back as it came, since some endpoints sign their reasoning in it.
            fields = {key: value for key, value in message.items() if value}
            kept = {"content": "", **fields, "tool_calls": [self._with_id(calls[0])]}
        self._dialogue.append({**kept, "role": "assistant"})
        self._add_turn(self._agent, words)
        return reply

    def hear(self, words: str, notes: Sequence[str] = ()) -> None:
        """Add the user's words: as the result of the last tool call, if there was one."""
        calls = self._dialogue and self._dialogue[-1].get("tool_calls")
        sender = {"role": "tool", "tool_call_id": calls[0]["id"]} if calls else {"role": "user"}
        self._dialogue.append({**sender, "content": with_notes(words, notes) or _SILENCE})
        self._add_turn(self._user, words)

    def end(self, words: str, observation: Any, score: float) -> None:
        """Finish a learning dialogue with the user's last words, and give it to the memory."""
        notes = tuple(self._interface.recap(observation))
        self.hear(words, [*notes, _score_note(score)])
        self._remembered += 1
        turns, messages = tuple(self._turns), tuple(self._dialogue)
        self._memory.remember(
            PastDialogue(self._remembered, turns, score, notes, self._instructions, messages)
        )

    def _add_turn(self, speaker: str, words: str) -> None:
        if words:
            self._turns.append((speaker, " ".join(words.split())))

    def _with_id(self, call: dict[str, Any]) -> dict[str, Any]:
        """Some servers and most chat templates give a call no id, but its result must name one."""
        if isinstance(call.get("id"), str) and call["id"].strip():
            return call
        self._invented_ids += 1
        return {**call, "id": f"call{self._invented_ids:05d}"}  # Mistral wants nine characters.


def message_text(message: Mapping[str, Any]) -> str:
    """The text of an assistant's message."""
    content = message.get("content")
    if isinstance(content, list):  # Parts of other types hold reasoning.
        parts = [part for part in content if isinstance(part, dict)]
        return "".join(str(part.get("text", "")) for part in parts if part.get("type") == "text")
    return content if isinstance(content, str) else ""


def _recalled(recalled: Any) -> tuple[str, Sequence[PastDialogue]]:
    if isinstance(recalled, str | None):
        return recalled or "", ()
    if isinstance(recalled, Sequence) and all(
        isinstance(dialogue, PastDialogue) and dialogue.messages for dialogue in recalled
    ):
        return "", recalled
    allowed = "text, or a list of the dialogues that it was given"
    raise checks.validation_error("what a memory recalls", allowed, recalled)


def _joined(chats: Sequence[tuple[str, Sequence[ChatMessage]]]) -> list[ChatMessage]:
    """Dialogues, each with its instructions, as one chat.

    Chat templates need the roles to alternate, so one message holds a dialogue's last words and the
    next one's first. Instructions that have changed stand there too: then the chat only ever grows
    at its end, and a server can reuse all that it has cached.
    """
    known, first = chats[0]
    joined = list(first)
    for instructions, (opening, *others) in chats[1:]:
        news = "" if instructions == known else f"{instructions}\n\n"
        content = f"{joined[-1]['content']}\n\n{_NEXT_DIALOGUE}\n{news}{opening['content']}"
        joined[-1:] = [{**joined[-1], "content": content}, *others]
        known = instructions
    return joined


def _call_as_json(calls: Any) -> tuple[str, bool]:
    """A message's tool calls as a reply, and whether they are one call that can be answered."""
    try:
        (call,) = calls
        name, given = call["function"]["name"], call["function"].get("arguments") or {}
        arguments = json.loads(given) if isinstance(given, str) else given
        reply = json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
        return json.dumps(calls, ensure_ascii=False, default=str), False  # A list is never read.
    well_formed = isinstance(name, str) and name.isidentifier() and isinstance(arguments, dict)
    return reply.encode(errors="replace").decode(), well_formed


def _score_note(score: float) -> str:
    return f"score {score:.2f}"
