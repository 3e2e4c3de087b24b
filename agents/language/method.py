"""A method for any language model: a callable from chat messages to a reply."""

from collections import deque
from collections.abc import Callable
from typing import Any

from dialogym import checks
from dialogym.agents.protocol import Step, Task, Turn
from dialogym.envs.text.reading import MAX_CHARACTERS, annotate, instructions, read, spoken

Message = dict[str, str]
Chat = Callable[[list[Message]], str]
REMEMBERED = 20
_SPEAKERS = {
    "coffee": {"user": "Customer", "assistant": "Barista"},
    "negotiation": {"user": "User", "assistant": "You"},
}


class LanguageAgent:
    """Plays with one user. All that it learns is the transcripts in its prompt."""

    def __init__(self, task: Task, chat: Chat, remembered: int = REMEMBERED) -> None:
        self._task, self._chat = task, chat
        self._earlier: deque[str] = deque(maxlen=remembered)
        self._messages: list[Message] = []
        self._reason, self._score = "", 0.0

    def act(self, turn: Turn) -> Any:
        task = self._task
        if turn.first:
            self._messages = [{"role": "system", "content": self._briefing(turn)}]
            self._reason, self._score = "", 0.0
        self._hear(annotate(turn.text, task.layout, turn.observation, self._reason))
        reply = self._chat([dict(message) for message in self._messages])
        action, self._reason = read(reply, task.layout, turn.observation, task.action_mode)
        self._messages.append({"role": "assistant", "content": spoken(reply)[:MAX_CHARACTERS]})
        return action

    def observe(self, step: Step) -> None:
        self._score += step.reward
        if step.terminated or step.truncated:
            self._hear(annotate(step.next_text, self._task.layout, step.next_observation))
            speakers = _SPEAKERS[self._task.game]
            lines = [
                f"{speakers[message['role']]}: {' '.join(message['content'].split())}"
                for message in self._messages[1:]
                if message["content"]
            ]
            self._earlier.append("\n".join([*lines, f"[score {self._score:.2f}]"]))

    def _hear(self, words: str) -> None:
        self._messages.append({"role": "user", "content": words})

    def _briefing(self, turn: Turn) -> str:
        terse = self._task.rules.get("terse", False)
        parts = [instructions(self._task.layout, turn.observation, terse)]
        if self._earlier:
            parts += ["Your earlier dialogues with this person, the oldest first:", *self._earlier]
        return "\n\n".join(parts)


def language_method(chat: Chat, name: str | None = None, remembered: int = REMEMBERED) -> type:
    """A method whose agents ask `chat(messages)` what to say. It leaves the sources unused.

    Args:
        chat: Takes dicts of `role` and `content`: a system message, and then the user's and its
            own in turn. It returns its next words.
        name: For its rows of results. By default, that of `chat`.
        remembered: How many of the latest learning dialogues stay in the prompt. It is also the
            method's one setting.
    """
    if not callable(chat):
        raise checks.validation_error("chat", "a callable from a list of messages to text", chat)

    class LanguageMethod:
        action_mode = "factored"  # Every menu allows it.

        def __init__(self, task: Task, seed: int, remembered: int = remembered) -> None:
            self._task, self._remembered = task, checks.integer("remembered", remembered, 0)

        def new_agent(self, seed: int) -> LanguageAgent:
            return LanguageAgent(self._task, chat, self._remembered)

    LanguageMethod.__name__ = name or getattr(chat, "__name__", type(chat).__name__)
    return LanguageMethod
