"""What a method and its agents are given, and all that they may offer.

The protocols only describe: no base class is needed. A method is a `Method` or a `BatchedMethod`,
its agents are `Agent`s, and the rest is optional.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Protocol, TypeGuard, TypeVar

from gymnasium import spaces

from dialogym.arrays import Array
from dialogym.errors import InputError

P = TypeVar("P")


@dataclass(frozen=True)
class Budgets:
    """How many users and dialogues a method gets. Where users differ, each number is the largest.

    Attributes:
        sources: The number of source users.
        source_dialogues: Dialogues with each source user.
        learning: Dialogues with each target user from which the agent may learn.
        test: Further dialogues with each target user, in which it may not.
    """

    sources: int
    source_dialogues: int
    learning: int
    test: int


@dataclass(frozen=True)
class Task:
    """Everything that a method knows about a track before it meets any user.

    Attributes:
        game: The game's name.
        action_mode: Which of the game's action spaces `action_space` is.
        layout: Where each part of an observation is. None for a plain Gymnasium env.
        menu: The slots and their values, in a game that has a menu. Otherwise None.
        rules: The track's rules, except those that the game hides. A rule that has its default
            value may be missing.
        track: The track's name.
        replicate: Which of the track's seeds this is, from 0.
        folder: An existing folder for this run's logs and checkpoints, if results are stored.
        attempt: A token that stays the same while a command is resumed or given `--reuse`, and is
            new otherwise. Keep in `folder / attempt` what only a resumed run may use.
        training_mode: The action mode that `Track-v0` has by default on this track.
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
    attempt: str = ""
    training_mode: str = "flat"


class LazyTurnData(Protocol):
    """The parts of a turn that cost time, which are made only for agents that read them."""

    def masks(self) -> Any: ...

    def texts(self) -> Any: ...


class CurrentState:
    """Lazy data that can be read only until the dialogue moves on.

    An agent may keep a turn or a step. Read later, its mask and words would be another turn's.
    """

    __slots__ = ("_source",)

    def __init__(self, source: LazyTurnData) -> None:
        self._source: LazyTurnData | None = source

    def expire(self) -> None:
        self._source = None

    def masks(self) -> Any:
        return self._current("mask").masks()

    def texts(self) -> Any:
        return self._current("text").texts()

    def _current(self, part: str) -> LazyTurnData:
        if self._source is None:
            raise InputError(
                f"the dialogue has moved on, and this {part} was never computed: read "
                f"turn.{part} inside act(), or step.next_{part} inside observe(), to keep it"
            )
        return self._source


@dataclass
class Turn:
    """What an agent sees before it acts.

    For a batched agent, every attribute has an entry for each lane. `mask` and `text` are computed
    when they are first read. Reading one for the first time after the dialogue has moved on raises.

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
        """1 for each action that makes sense now, as the env's `action_masks()` gives it."""
        return self._lazy.masks()

    @cached_property
    def text(self) -> Any:
        """The user's last words."""
        return self._lazy.texts()


@dataclass
class Step:
    """One transition, with the fields of Gymnasium's `step`.

    For a batched agent, only the `active` lanes hold a transition. `next_mask` and `next_text` are
    computed when they are first read, as a `Turn`'s mask and text are.
    """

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
        """The mask of `next_observation`."""
        return self._lazy.masks()

    @cached_property
    def next_text(self) -> Any:
        """The user's reply."""
        return self._lazy.texts()


class Agent(Protocol):
    """Plays with one user or, if it is batched, with one user in each lane."""

    def act(self, turn: Turn) -> Any:
        """The action to take, or an array with an action for each lane."""


class Method(Protocol):
    """Makes an agent for each target user. It is built as `Method(task, seed, **settings)`."""

    def new_agent(self, seed: int) -> Agent:
        """A fresh agent for one target user."""


class BatchedMethod(Protocol):
    """A method whose one agent has a lane for each target. All lanes begin a dialogue together."""

    def new_agents(self, seeds: Sequence[int]) -> Agent:
        """A fresh batched agent, with one lane for each seed."""


class InformedMethod(Protocol):
    """An informed reference: the only kind of method that is told who the target users are."""

    def new_informed_agents(self, seeds: Sequence[int], privileged: Any) -> Agent:
        """A fresh batched agent. `privileged` holds the target users' hidden parameters."""


class Learns(Protocol):
    """An agent that learns from its own user."""

    def observe(self, step: Step) -> None:
        """Called after every action of a learning dialogue, and never in a test dialogue."""


class WatchesTests(Protocol):
    """An agent that needs its rewards within a test dialogue. It may keep nothing from one."""

    def observe_test(self, step: Step) -> None:
        """Called after every action of a test dialogue."""


class Pretrains(Protocol):
    """A method that learns from the source users before it meets a target."""

    def pretrain(self, sources: Any) -> None:
        """`sources` is a sequence of Gymnasium envs, one for each source user."""


class Reports(Protocol):
    """A method or an agent with numbers of its own, which become columns of its row."""

    def report(self) -> Mapping[str, Any] | None:
        """Numbers by name. An agent's are averaged over targets, a method's summed over seeds."""


class Stops(Protocol):
    """A method that meets several targets at once, and can end the work that is under way."""

    def stop(self) -> None:
        """Called from another thread after a failure or an interrupt."""


class Saves(Protocol):
    """A method whose pretraining can be written to a file, and served later."""

    def learned(self) -> tuple[dict[str, Array], dict[str, Any]]:
        """What it has learned, as arrays and a JSON header."""

    def restore(self, arrays: dict[str, Array], header: dict[str, Any]) -> None:
        """Take what `learned` returned, in place of pretraining."""


class CountsTrainings(Protocol):
    """A method that loads saved models. Each model then gets a replicate of its own."""

    @staticmethod
    def count_trainings(settings: Mapping[str, Any]) -> int:
        """How many saved models these settings name."""


class Declarations(Protocol):
    """The attributes that a method's class may set, with their defaults.

    Attributes:
        games: The names of the games that it plays. By default, any.
        action_mode: The game's action space that it wants, or "text". By default, the first.
        pretraining: In a few words, what it has learned from outside the track.
        targets_at_once: How many targets a method with `new_agent` meets at a time, in threads.
        neutral_settings: Settings that change no figure, and so stay out of the row's name.
        code_settings: Settings that may name a class, as in `memory=file.py:Class`.
        file_settings: Settings that name a file to load. A track file may set neither kind.
        text_settings: Settings that stay as they were typed, so that `model=3.10` is no number.
        row_note: A footnote for its rows. The built method may set it, too.
        trainings: How many separately trained models its replicates use, if it is pretrained.
        calls_model: It calls a language model, takes the settings `max_calls` and `concurrency`,
            and reports its `calls`.
        concurrency: How many calls to the model it has in flight by default.
        replays_answers: It stores the model's answers itself, and so always plays again.
        scored_endpoint: The address and the model that answered. The built method sets it.
    """

    games: Sequence[str] = ()
    action_mode: str = ""
    pretraining: str = ""
    targets_at_once: int = 1
    neutral_settings: Sequence[str] = ()
    code_settings: Sequence[str] = ()
    file_settings: Sequence[str] = ()
    text_settings: Sequence[str] = ()
    row_note: str = ""
    trainings: int = 0
    calls_model: bool = False
    concurrency: int = 1
    replays_answers: bool = False
    scored_endpoint: str = ""


def declared(method: object, attribute: str) -> Any:
    """One of a method's `Declarations`, or its default."""
    return getattr(method, attribute, getattr(Declarations, attribute))


def offers(owner: object, protocol: Callable[..., P]) -> TypeGuard[P]:
    """Whether a method or an agent has all the functions of one of the protocols above.

    From Python 3.12, `isinstance` would miss those that a wrapper passes on with `__getattr__`.
    """
    return all(callable(getattr(owner, name, None)) for name in _function_names(protocol))


def observer(agent: object, learning: bool) -> Callable[[Step], None] | None:
    """The agent's function that takes the steps of a learning or a test dialogue, if it has one."""
    if learning:
        return agent.observe if offers(agent, Learns) else None
    return agent.observe_test if offers(agent, WatchesTests) else None


@cache
def _function_names(protocol: object) -> list[str]:
    return [name for name in vars(protocol) if not name.startswith("_")]
