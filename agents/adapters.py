"""Between the two protocols: an agent for one user, and a batched agent with one lane."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from dialogym.agents.protocol import (
    Agent,
    BatchedMethod,
    LazyTurnData,
    Method,
    Step,
    Turn,
    observer,
    offers,
)
from dialogym.errors import InputError


class OnlyLane:
    """What one user's agent reads of lanes that hold only that user."""

    def __init__(self, lazy: LazyTurnData) -> None:
        self._lazy = lazy

    def masks(self) -> Any:
        return self._lazy.masks()[0]

    def texts(self) -> Any:
        return self._lazy.texts()[0]


class _InOneLane:
    def __init__(self, lazy: LazyTurnData) -> None:
        self._lazy = lazy

    def masks(self) -> Any:
        return self._lazy.masks()[None]

    def texts(self) -> Any:
        return [self._lazy.texts()]


class _Adapter(ABC):
    _agent: Agent

    def observe(self, step: Step) -> None:
        if observe := observer(self._agent, learning=True):
            self._pass_on(step, observe)

    def observe_test(self, step: Step) -> None:
        if observe := observer(self._agent, learning=False):
            self._pass_on(step, observe)

    @abstractmethod
    def _pass_on(self, step: Step, observe: Callable[[Step], None]) -> None: ...


class AsBatched(_Adapter):
    """An agent for one user, as a batched agent with one lane. `outcomes` is the game's IntEnum."""

    def __init__(self, agent: Agent, outcomes: Any) -> None:
        self._agent, self._outcomes = agent, outcomes

    def act(self, turn: Turn) -> Any:
        first, learning = turn.first.item(), turn.learning.item()
        single = Turn(turn.observation[0], first, learning, True, OnlyLane(turn._lazy))
        self._action = self._agent.act(single)
        return [self._action]

    def _pass_on(self, step: Step, observe: Callable[[Step], None]) -> None:
        info = {key: values.item() for key, values in step.info.items()}
        info["outcome"] = self._outcomes(info["outcome"])
        before, after = step.observation[0], step.next_observation[0]
        ended = step.terminated.item(), step.truncated.item()
        lazy = OnlyLane(step._lazy)
        observe(Step(before, self._action, step.reward.item(), after, *ended, info, True, lazy))


class AsSingle(_Adapter):
    """A batched agent with one lane, as an agent for one user."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent

    def act(self, turn: Turn) -> Any:
        flags = np.array([[turn.first], [turn.learning], [True]])
        lane = Turn(turn.observation[None], flags[0], flags[1], flags[2], _InOneLane(turn._lazy))
        return np.asarray(self._agent.act(lane))[0]

    def _pass_on(self, step: Step, observe: Callable[[Step], None]) -> None:
        parts = [step.observation, step.action, step.reward, step.next_observation]
        arrays: Any = [np.array([part]) for part in [*parts, step.terminated, step.truncated]]
        info = {key: np.array([value]) for key, value in step.info.items()}
        observe(Step(*arrays[:6], info, np.ones(1, bool), _InOneLane(step._lazy)))  # type: ignore[call-arg]


def single_agent(method: Any, seed: int) -> Any:
    """A fresh agent for one user, whichever protocol the method offers."""
    if offers(method, Method):
        return method.new_agent(seed)
    if offers(method, BatchedMethod):
        return AsSingle(method.new_agents([seed]))
    raise InputError(f"{type(method).__name__} needs to be told the user, so it cannot play here")
