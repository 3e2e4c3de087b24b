"""Turns an agent that answers in words (`action_mode = "text"`) into one that takes actions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from dialogym import checks
from dialogym.agents.language.wrapping import AgentWrapper, MethodWrapper, ShownText
from dialogym.agents.protocol import LazyTurnData, Step, Task, Turn
from dialogym.envs.api.text_space import AnyText
from dialogym.envs.games import GAMES
from dialogym.envs.text.interface import MAX_CHARACTERS, TextInterface

TEXT = "text"


def text_interface(task: Task) -> TextInterface:
    """The words of a task's game. Hidden rules play no part in them, so no prompt shows one."""
    game = GAMES[task.game]
    rules = {**task.rules, "menu": task.menu} if game.has_menu and task.menu else task.rules
    return game.text_interface(rules, task.action_mode)


def text_task(task: Task) -> Task:
    """The task as a text method is given it."""
    return replace(task, action_mode=TEXT, action_space=AnyText(MAX_CHARACTERS))


@dataclass
class TextTurn(Turn):
    """What a text agent sees before it acts. `text` ends with the game's notes in square brackets.

    Attributes:
        reason: Why the agent's last reply was not read. Empty if it was.
    """

    reason: Any
    _interface: TextInterface = field(repr=False)

    @cached_property
    def instructions(self) -> Any:
        """The rules of this dialogue, for a prompt."""
        if isinstance(self.reason, str):
            return self._interface.instructions(self.observation)
        return list(map(self._interface.instructions, self.observation))


class Speaker(AgentWrapper):
    """Reads a text agent's replies as actions.

    Attributes:
        replies: How many replies were unread (key True) and read (key False).
    """

    def __init__(
        self, agent: Any, task: Task, interface: TextInterface, lanes: int | None = None
    ) -> None:
        super().__init__(agent, task, lanes)
        self._interface = interface
        # For each lane, this dialogue's replies, each with the reason why it was not read.
        self._history: list[list[tuple[str, str]]] = [[] for _ in range(lanes or 1)]
        self.replies: Counter[bool] = Counter()

    def act(self, turn: Turn) -> Any:
        for lane in np.flatnonzero(turn.first):
            self._history[lane] = []
        reasons = self._reasons()
        shown = self._annotated(turn._lazy, turn.observation, reasons)
        flags = turn.first, turn.learning, turn.active
        self._reply = self.agent.act(
            TextTurn(turn.observation, *flags, shown, reasons, self._interface)
        )
        replies = self.each(self._reply)
        if isinstance(replies, str) or np.shape(replies)[:1] != (len(self._history),):
            raise checks.validation_error("the replies", "a text for each lane", replies)
        observations, active = self.each(turn.observation), self.each(turn.active)
        lanes = zip(self._history, replies, observations, active, strict=True)
        return self.joined([self._action(*lane) for lane in lanes])

    def shown_step(self, step: Step) -> Step:
        reasons = self._reasons()
        shown = self._annotated(step._lazy, step.next_observation, reasons)
        info = {**step.info, "reason": reasons}
        return replace(step, action=self._reply, info=info, _lazy=shown)

    def transcript_of(self, lines: list[str], lane: int) -> list[str]:
        history, transcript = iter(self._history[lane]), []
        for line in lines:
            if not self.is_users(line):
                (speaker, _, action), (reply, reason) = line.partition(": "), next(history)
                note = f"not understood: {reason}" if reason else f"read as: {action}"
                line = f"{speaker}: {' '.join(reply[-MAX_CHARACTERS:].split())} [{note}]"
            transcript.append(line)
        return transcript

    def _action(
        self, history: list[tuple[str, str]], reply: Any, observation: Any, active: bool
    ) -> Any:
        if not active:
            return self._interface.unread(observation)
        text = "" if reply is None else reply
        action, reason = self._interface.interpret(text, observation)
        history.append((checks.printable(text, "\n\t\r"), reason))
        self.replies[bool(reason)] += 1
        return action

    def _reasons(self) -> Any:
        return self.joined([history[-1][1] if history else "" for history in self._history])

    def _annotated(self, lazy: LazyTurnData, observation: Any, reasons: Any) -> ShownText:
        def texts() -> Any:
            lanes = zip(*map(self.each, (lazy.texts(), observation, reasons)), strict=True)
            return self.joined([self._interface.annotate(*lane) for lane in lanes])

        return ShownText(lazy.masks, texts)


class TextMethod(MethodWrapper):
    """Wraps a method whose agents answer in words, and counts their unread replies."""

    def __init__(self, method: Any, task: Task) -> None:
        super().__init__(method, task)
        self._interface = text_interface(task)
        self._replies: list[Counter[bool]] = []

    def wrap(self, agent: Any, seeds: Sequence[int], lanes: int | None) -> Speaker:
        if not isinstance(agent, Speaker):
            agent = Speaker(agent, self.task, self._interface, lanes)
        speaker: Speaker = agent
        self._replies.append(speaker.replies)
        return speaker

    def shares(self) -> dict[str, float]:
        replies = sum(self._replies, Counter[bool]())
        return {"unread": replies[True] / max(replies.total(), 1)}
