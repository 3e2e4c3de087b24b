"""What a method and its agents are given, and what they must offer. No base class is needed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from gymnasium import spaces

from dialogym.arrays import Array


@dataclass(frozen=True)
class Budgets:
    """Dialogues with each user. Where users differ, as in a shop's history, the most of any."""

    sources: int
    source_dialogues: int
    learning: int
    test: int


@dataclass(frozen=True)
class Task:
    """All that a method is told before it meets anyone.

    Attributes:
        game: Its name.
        layout: Where things stand in an observation; None for a plain Gymnasium env.
        menu: In a game that has one; else None.
        rules: The track's rules, but for those that the game hides. Any at their defaults may be
            missing.
        track: Its name.
        replicate: Which of the track's seeds this is, from 0.
        folder: For this run's logs and checkpoints, if results are stored. It exists.
    """

    game: str
    action_mode: str
    observation_space: Any
    action_space: spaces.Space[Any]
    budgets: Budgets
    layout: Any
    menu: Any
    rules: Mapping[str, Any]
    track: str = ""
    replicate: int = 0
    folder: Path | None = None


class LazyTurnData(Protocol):
    """The parts of a turn that cost time, which are made only for agents that read them."""

    def masks(self) -> Any: ...

    def texts(self) -> Any: ...


@dataclass
class Turn:
    """An agent's cue. For a batched agent, every attribute has an entry for each lane.

    Attributes:
        first: This is the first turn of a dialogue.
        learning: False in test dialogues, from which nothing may be kept.
        active: The lane's dialogue is under way. Other lanes' actions are ignored.
    """

    observation: Array
    first: Any
    learning: Any
    active: Any
    _lazy: LazyTurnData = field(repr=False)

    @cached_property
    def mask(self) -> Any:
        """As `action_masks()`. Read it before `act` returns."""
        return self._lazy.masks()

    @cached_property
    def text(self) -> Any:
        """The user's last words. Read them before `act` returns."""
        return self._lazy.texts()


@dataclass
class Step:
    """What came of an action. For a batched agent, only `active` lanes hold a transition."""

    observation: Array
    action: Any
    reward: Any
    next_observation: Array
    terminated: Any
    truncated: Any
    info: dict[str, Any]
    active: Any
    _lazy: LazyTurnData = field(repr=False)

    @cached_property
    def next_mask(self) -> Any:
        """The mask of `next_observation`. Read it before `observe` returns."""
        return self._lazy.masks()

    @cached_property
    def next_text(self) -> Any:
        """The user's reply. Read it before `observe` returns."""
        return self._lazy.texts()


class Agent(Protocol):
    """Plays with one user, or with one in each lane. It may also have `observe(step)`."""

    def act(self, turn: Turn) -> Any: ...


class Method(Protocol):
    """Built as `Method(task, seed, **settings)`. It may also have `pretrain(sources)`."""

    def new_agent(self, seed: int) -> Agent:
        """A fresh agent for one target user."""


class BatchedMethod(Protocol):
    """A method whose one agent has a lane for each target. All lanes begin a dialogue together."""

    def new_agents(self, seeds: Sequence[int]) -> Agent: ...
