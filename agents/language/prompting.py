"""Text agents that ask a model what to say."""

import logging
import threading
from collections import Counter
from collections.abc import Callable
from typing import Any

from dialogym import checks
from dialogym.agents.language.calls import Calls, ModelAnswer, Request
from dialogym.agents.language.memories import as_messages, memory_factory
from dialogym.agents.language.speaking import Speaker, TextTurn, text_interface
from dialogym.agents.protocol import Step, Task
from dialogym.envs.games import GAMES
from dialogym.envs.text.prompts import ChatMessage, Prompter, message_text
from dialogym.envs.text.speech import without_thoughts
from dialogym.errors import DialogymError

UNCOUNTED_REPLIES = 2  # With many targets side by side, a run's first replies may all be greetings.
ENOUGH_REPLIES, ENOUGH_NOTES = 100, 50  # to tell that a run is hopeless
_REHEARSED_NOTE = "words " * 100
log = logging.getLogger("dialogym")


class PromptedAgents:
    """Makes one run's agents, and ends the run if the model's answers are of no use.

    Args:
        memory: A memory's name or class.
        remembered: How many dialogues it recalls, or None for its default.
        tools: Whether to offer the game's tools.
        max_unread: The share of unread replies above which the run is stopped.
    """

    def __init__(
        self,
        task: Task,
        calls: Calls,
        memory: Any,
        remembered: int | None,
        tools: bool,
        max_unread: float = 1,
    ) -> None:
        self.task, self.calls, self.tools = task, calls, checks.flag("tools", tools)
        self.interface = text_interface(task)
        self.new_memory = memory_factory(memory, remembered, task)
        self._max_unread = checks.probability("max_unread", max_unread)
        self._counts: Counter[str] = Counter()
        self._lock = threading.Lock()

    def new_agent(self, seed: int) -> Speaker:
        return Speaker(PromptedAgent(self, seed), self.task, self.interface)

    def report(self) -> dict[str, int]:
        """How many of the memories' calls gave no note, if they made any."""
        self._require_a_note(among=1)
        return {"notes_lost": self._counts["lost"]} if self._counts["notes"] else {}

    def count_note(self, note: str) -> None:
        with self._lock:
            self._counts.update(notes=1, lost=not note)
            self._require_a_note(among=ENOUGH_NOTES)

    def count_reply(self, reply: str, reason: str) -> None:
        with self._lock:
            self._counts.update(replies=1, unread=bool(reason))
            replies, unread = self._counts["replies"], self._counts["unread"]
        if reason and replies >= ENOUGH_REPLIES and unread > self._max_unread * replies:
            # The error is stored, so only the log may quote what could be a real person's order.
            log.warning("The last reply, %s, was not read: %s", checks.shown(reply), reason)
            raise DialogymError(
                f"{unread} of the model's {replies} replies could not be read, so the run was "
                "stopped. Try tools=false or a higher max_tokens; max_unread=1 plays on regardless"
            )

    def _require_a_note(self, among: int) -> None:
        if self._counts["lost"] == self._counts["notes"] >= among:
            raise DialogymError(
                f"the memory asked the model for {self._counts['notes']} notes, and every answer "
                "was empty or cut off, so the score would be that of memory=none. A reasoning "
                "model may need a higher max_tokens"
            )


class PromptedAgent:
    """One user's agent. It sends the prompts to the model, and numbers the calls."""

    def __init__(self, run: PromptedAgents, seed: int) -> None:
        self._run, self._name = run, run.calls.agent(seed)
        self._dialogue = self._call = self._replies = 0
        memory, speakers = run.new_memory(self._ask), GAMES[run.task.game].speakers
        self._prompter = Prompter(run.interface, speakers, memory, run.tools)

    def act(self, turn: TextTurn) -> str:
        prompter = self._prompter
        if turn.first:
            self._dialogue, self._call, self._score = self._dialogue + 1, 0, 0.0
            prompter.begin(turn.instructions, turn.text)
        else:
            self._count_reply(turn.reason)
            prompter.hear(turn.text)
        request: Request = {"messages": prompter.messages}
        if prompter.tools:
            request["tools"] = prompter.tools
        answer = self._answer(request, lambda: self._run.interface.plain_reply(turn.observation))
        self._reply = prompter.say(answer.message, answer.whole)
        return self._reply

    def observe(self, step: Step) -> None:
        self._score += step.reward
        if step.terminated or step.truncated:
            self._count_reply(step.info["reason"])
            self._prompter.end(step.next_text, step.next_observation, self._score)

    def _count_reply(self, reason: str) -> None:
        self._replies += 1
        if self._replies > UNCOUNTED_REPLIES:
            self._run.count_reply(self._reply, reason)

    def _ask(self, prompt: str | list[ChatMessage]) -> str:
        """The model's answer to the memory. Half a note is none, so one that was cut off is ""."""
        answer = self._answer({"messages": as_messages(prompt)}, lambda: _REHEARSED_NOTE)
        note = without_thoughts(message_text(answer.message)) if answer.whole else ""
        self._run.count_note(note)
        return note

    def _answer(self, request: Request, likely: Callable[[], str]) -> ModelAnswer:
        self._call += 1
        return self._run.calls(f"{self._name}/{self._dialogue}-{self._call}", request, likely)
