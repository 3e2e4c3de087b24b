"""A text agent that asks a model what to say."""

import json
from collections.abc import Callable
from typing import Any

from dialogym import checks
from dialogym.agents.language.callables import Message
from dialogym.agents.language.calls import Calls, ModelAnswer, Request
from dialogym.agents.language.memories import Ask, ChatMemory, PastDialogue
from dialogym.agents.language.speaking import TextTurn
from dialogym.agents.protocol import Step, Task
from dialogym.envs.games import GAMES
from dialogym.envs.text.reading import MAX_CHARACTERS, reader
from dialogym.envs.text.speech import Garbled, spoken, without_thoughts

_USE_TOOLS = "Call exactly one tool in each turn. It says the sentence for you."
_SILENCE = "..."  # Some endpoints refuse an empty message.
_A_NOTE = "words " * 100  # what a rehearsal's model tells a memory


class PromptedAgent:
    """The system message holds the instructions and what the memory recalls. Turns follow it."""

    def __init__(
        self, task: Task, seed: int, calls: Calls, memory: Callable[[Ask], ChatMemory], tools: bool
    ) -> None:
        self._task, self._calls, self._name = task, calls, calls.agent(seed)
        self._reader = reader(task.layout)
        self._tools = {"tools": self._reader.tools(task.layout)} if tools else {}
        self._dialogue = self._call = self._remembered = 0
        self._memory = memory(self._ask)

    def act(self, turn: TextTurn) -> str:
        if turn.first:
            self._begin(turn)
        self._hear(turn.text)
        answer = self._answer(
            {"messages": self._messages, **self._tools},
            lambda: self._reader.plain_reply(self._task.layout, turn.observation),
        )
        reply, called = _reply(answer)
        said = "" if isinstance(reply, Garbled) else spoken(reply)[:MAX_CHARACTERS]
        # A tool call goes back as it came, since some endpoints sign their reasoning in it.
        own = {"content": "", **answer.message} if called else {"content": said or _SILENCE}
        self._messages.append({**own, "role": "assistant"})
        self._note(0, said)
        return reply

    def observe(self, step: Step) -> None:
        self._score += step.reward
        if step.terminated or step.truncated:
            self._note(1, step.next_text)
            self._remembered += 1
            notes = tuple(self._reader.recap(self._task.layout, step.next_observation))
            self._memory.remember(
                PastDialogue(self._remembered, (*self._turns,), self._score, notes)
            )

    def _begin(self, turn: TextTurn) -> None:
        self._dialogue, self._call, self._score = self._dialogue + 1, 0, 0.0
        if not isinstance(recalled := self._memory.recall(turn.text), str | None):
            raise checks.validation_error("what a memory recalls", "text", recalled)
        rules = turn.instructions + f"\n{_USE_TOOLS}" * bool(self._tools)
        briefing = f"{rules}\n\n{recalled}" if recalled else rules
        self._messages: list[dict[str, Any]] = [{"role": "system", "content": briefing}]
        self._turns: list[tuple[str, str]] = []

    def _hear(self, words: str) -> None:
        called = self._messages[-1].get("tool_calls")
        sender = {"role": "tool", "tool_call_id": called[0]["id"]} if called else {"role": "user"}
        self._messages.append({**sender, "content": words or _SILENCE})
        self._note(1, words)

    def _note(self, side: int, words: str) -> None:
        if words:
            self._turns.append((GAMES[self._task.game].speakers[side], " ".join(words.split())))

    def _ask(self, prompt: str | list[Message]) -> str:
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        return without_thoughts(self._answer({"messages": messages}, lambda: _A_NOTE).text)

    def _answer(self, request: Request, likely: Callable[[], str]) -> ModelAnswer:
        self._call += 1
        return self._calls(f"{self._name}/{self._dialogue}-{self._call}", request, likely)


def _reply(answer: ModelAnswer) -> tuple[str, bool]:
    """An answer as the reader takes it, and whether it is a tool call that can be replied to."""
    calls = answer.message.get("tool_calls")
    if not calls:
        return answer.text if answer.whole else Garbled(answer.text), False
    try:
        (call,) = calls
        name, given = call["function"]["name"], call["function"].get("arguments") or {}
        arguments = json.loads(given) if isinstance(given, str) else given
        reply = json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
        return json.dumps(calls, ensure_ascii=False), False  # The reader refuses a list.
    well_formed = isinstance(name, str) and name.isidentifier() and isinstance(arguments, dict)
    reply = reply.encode(errors="replace").decode()
    return reply, well_formed and isinstance(call.get("id"), str)
