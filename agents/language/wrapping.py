"""Standing between the orchestrator and a method, whichever protocol that offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from dialogym.agents.protocol import Step, Task
from dialogym.envs.games import GAMES


class ShownText(NamedTuple):
    """A turn's lazy data, with other words than the game's."""

    masks: Callable[[], Any]
    texts: Callable[[], Any]


class AgentWrapper:
    """`lanes` is None for one user's agent, which `each` and `joined` treat as having one."""

    def __init__(self, agent: Any, task: Task, lanes: int | None) -> None:
        self.agent, self.task, self._batched = agent, task, lanes is not None

    def each(self, value: Any) -> Any:
        return value if self._batched else [value]

    def joined(self, values: list[Any]) -> Any:
        return values if self._batched else values[0]

    def is_users(self, line: str) -> bool:
        return line.startswith(f"{GAMES[self.task.game].speakers[1]}: ")

    def observe(self, step: Step) -> None:
        if observe := getattr(self.agent, "observe", None):
            observe(step)

    def report(self) -> Any:
        return _report(self.agent)

    def transcript_of(self, lines: list[str], lane: int) -> list[str]:
        return transcript_of(self.agent, lines, lane)


class MethodWrapper(ABC):
    """It has all that the method has, but its agents are wrapped."""

    def __init__(self, method: Any, task: Task) -> None:
        self.method, self.task = method, task

    def __getattr__(self, name: str) -> Any:
        own = getattr(self.__dict__.get("method"), name)
        if name == "new_agent":
            return lambda seed: self.wrap(own(seed), [seed], None)
        if name == "new_agents":
            return lambda seeds: self.wrap(own(seeds), seeds, len(seeds))
        return own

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
    return owner.report() if callable(getattr(owner, "report", None)) else None
