"""Base classes for wrappers that change the words between a game and any method."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from dialogym.agents.protocol import Reports, Step, Task, observer, offers
from dialogym.envs.games import GAMES


class ShownText(NamedTuple):
    """A turn's lazy data, with other words than the game's."""

    masks: Callable[[], Any]
    texts: Callable[[], Any]


class AgentWrapper:
    """Wraps a batched agent with so many `lanes` or, if that is None, one user's agent.

    `each` and `joined` convert a value to and from a list by lane, so both kinds share their code.
    """

    def __init__(self, agent: Any, task: Task, lanes: int | None) -> None:
        self.agent, self.task, self._batched = agent, task, lanes is not None

    def each(self, value: Any) -> Any:
        return value if self._batched else [value]

    def joined(self, values: list[Any]) -> Any:
        return values if self._batched else values[0]

    def is_users(self, line: str) -> bool:
        return line.startswith(f"{GAMES[self.task.game].speakers[1]}: ")

    def observe(self, step: Step) -> None:
        if observe := observer(self.agent, learning=True):
            observe(self.shown_step(step))

    def observe_test(self, step: Step) -> None:
        if observe := observer(self.agent, learning=False):
            observe(self.shown_step(step))

    def shown_step(self, step: Step) -> Step:
        """The step as the wrapped agent sees it."""
        return step

    def report(self) -> Any:
        return _report(self.agent)

    def transcript_of(self, lines: list[str], lane: int) -> list[str]:
        return transcript_of(self.agent, lines, lane)


class MethodWrapper(ABC):
    """Passes on all attributes of the method, and wraps the agents that it makes."""

    def __init__(self, method: Any, task: Task) -> None:
        self.method, self.task = method, task

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(self.__dict__.get("method"), name)
        if name == "new_agent":
            return lambda seed: self.wrap(attribute(seed), [seed], None)
        if name == "new_agents":
            return lambda seeds: self.wrap(attribute(seeds), seeds, len(seeds))
        return attribute

    @abstractmethod
    def wrap(self, agent: Any, seeds: Sequence[int], lanes: int | None) -> Any: ...

    def report(self) -> Any:
        return _report(self.method)

    def shares(self) -> dict[str, float]:
        """Numbers for the rows that are averaged over seeds, where `report`'s are summed."""
        return self.method.shares() if isinstance(self.method, MethodWrapper) else {}


def transcript_of(agent: Any, lines: list[str], lane: int) -> list[str]:
    """The game's lines of the dialogue that has just ended, with the words really used."""
    return agent.transcript_of(lines, lane) if isinstance(agent, AgentWrapper) else lines


def _report(owner: Any) -> Any:
    return owner.report() if offers(owner, Reports) else None
