"""Agents that answer in words (`action_mode = "text"`), as agents that answer with actions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from dialogym import checks
from dialogym.agents.language.wrapping import AgentWrapper, MethodWrapper, ShownText
from dialogym.agents.protocol import Step, Task, Turn
from dialogym.envs.api.text_space import AnyText
from dialogym.envs.games import GAMES
from dialogym.envs.text.reading import MAX_CHARACTERS, Reading, annotate, instructions, read

TEXT = "text"


@dataclass
class TextTurn(Turn):
    """A text agent's cue. Its `text` ends with the game's notes, as `TextDialogue`'s does.

    Attributes:
        reason: Why the agent's last reply was not read. Empty if it was.
    """

    reason: Any
    _task: Task

    @cached_property
    def instructions(self) -> Any:
        """The rules for a prompt, with the menu or with this dialogue's costs."""
        layout, terse = self._task.layout, self._task.rules.get("terse", False)
        if self.observation.ndim == 1:
            return instructions(layout, self.observation, terse)
        return [instructions(layout, one, terse) for one in self.observation]


class Speaker(AgentWrapper):
    """Reads a text agent's replies. `replies` counts them, by whether they went unread."""

    def __init__(self, agent: Any, task: Task, lanes: int | None = None) -> None:
        super().__init__(agent, task, lanes)
        self._mode = GAMES[task.game].action_mode(task.action_mode)
        self._said: list[list[tuple[str, str]]] = [[] for _ in range(lanes or 1)]
        self.replies: Counter[bool] = Counter()

    def act(self, turn: Turn) -> Any:
        for lane in np.flatnonzero(turn.first):
            self._said[lane] = []
        cue = turn.observation, turn.first, turn.learning, turn.active
        shown = self._shown(turn._lazy, turn.observation)
        self._reply = self.agent.act(TextTurn(*cue, shown, self._reasons(), self.task))
        replies = self.each(self._reply)
        if isinstance(replies, str) or np.shape(replies)[:1] != (len(self._said),):
            raise checks.validation_error("the replies", "a text for each lane", replies)
        lanes = zip(self._said, replies, *map(self.each, cue[::3]), strict=True)
        return self.joined([self._read(*lane).action for lane in lanes])

    def observe(self, step: Step) -> None:
        shown = self._shown(step._lazy, step.next_observation)
        info = {**step.info, "reason": self._reasons()}
        super().observe(replace(step, action=self._reply, info=info, _lazy=shown))

    def transcript_of(self, lines: list[str], lane: int) -> list[str]:
        said, own = iter(self._said[lane]), []
        for line in lines:
            if not self.is_users(line):
                (speaker, _, action), (reply, reason) = line.partition(": "), next(said)
                note = f"not understood: {reason}" if reason else f"read as: {action}"
                line = f"{speaker}: {' '.join(reply[-MAX_CHARACTERS:].split())} [{note}]"
            own.append(line)
        return own

    def _read(
        self, said: list[tuple[str, str]], reply: Any, observation: Any, active: bool
    ) -> Reading:
        text = reply if active and reply is not None else ""
        reading = read(text, self.task.layout, observation, self._mode)
        if active:
            said.append((checks.printable(text, "\n\t\r"), reading.reason))
            self.replies[bool(reading.reason)] += 1
        return reading

    def _reasons(self) -> Any:
        return self.joined([said[-1][1] if said else "" for said in self._said])

    def _shown(self, lazy: Any, observation: Any) -> ShownText:
        def texts() -> Any:
            lanes = zip(*map(self.each, (lazy.texts(), observation, self._reasons())), strict=True)
            return self.joined([annotate(one, self.task.layout, *rest) for one, *rest in lanes])

        return ShownText(lazy.masks, texts)


class TextMethod(MethodWrapper):
    """A method whose agents speak."""

    def __init__(self, method: Any, task: Task) -> None:
        super().__init__(method, task)
        self._replies: list[Counter[bool]] = []

    def wrap(self, agent: Any, seeds: Sequence[int], lanes: int | None) -> Speaker:
        speaker = agent if isinstance(agent, Speaker) else Speaker(agent, self.task, lanes)
        self._replies.append(speaker.replies)
        return speaker

    def shares(self) -> dict[str, float]:
        replies = sum(self._replies, Counter[bool]())
        return {"unread": replies[True] / max(replies.total(), 1)}


def text_task(task: Task) -> Task:
    """The task as a text method is told it."""
    return replace(task, action_mode=TEXT, action_space=AnyText(MAX_CHARACTERS))
