"""Many dialogues of one game side by side: the engine under every API and the orchestrator."""

import copy
import math
import operator
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.engine.commands import (
    Command,
    ThreadBuffers,
    first_outside,
    flag_outcomes,
    read_out,
)
from dialogym.envs.engine.threads import ThreadChoice, in_parallel, spans, thread_count
from dialogym.errors import InputError
from dialogym.jit import direct

MAX_LANES = 1 << 24
EVERY = slice(None)
Which = Array | slice | int
_ACT, _BEGIN = np.array([[Command.ACT], [Command.BEGIN]], np.uint8)


class Utterance(NamedTuple):
    number: int  # within its dialogue, from 0
    speaker: str
    words: str


class ActionOutsideSpace(InputError):
    lane: int | None = None  # unless the whole batch is at fault


class Lanes(ABC):
    """Lanes, each with a seed, a dialogue number and one user of a pool.

    `state` holds all that the game's kernel reads and writes; `state.lanes` has a record for each
    lane. Actions are checked here, so that compiled code never indexes with a wrong one.
    """

    user_argument: str
    Outcome: ClassVar[type[IntEnum]]
    success: ClassVar[int]
    truncation: ClassVar[int] = -1
    has_effort: ClassVar[bool] = False

    measured: Sequence[tuple[str, str]] = (("effort", "i2"), ("first_guess", "?"))
    barred_modes: tuple[str, ...] = ()  # The game's action modes that these rules do not allow.
    state: Any
    layout: Any = None
    menu: Any = None

    def __init__(
        self,
        count: int,
        observation_space: Any,
        action_space: Any,
        threads: int | None,
    ) -> None:
        self.count = checks.integer("num_envs", count, 1, MAX_LANES)
        self.observation_space, self.action_space = observation_space, action_space
        self._threads_asked = threads
        self.threads = thread_count(count, threads)
        self.pool: list[Any] = []
        self._factored = isinstance(action_space, spaces.MultiDiscrete)
        self._sizes = np.array(getattr(action_space, "nvec" if self._factored else "n", 0), ndmin=1)
        self._choices = int(self._sizes.flat[0])
        self._width = math.prod(observation_space.shape or ())
        self._action = np.zeros((1, len(self._sizes)), np.int64)
        self._entry: Callable[..., None] | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Machine code is looked up again, and a view of the records is made again."""
        state = {**vars(self), "_entry": None}
        state.pop("_front", None)
        return state

    def kernel(self) -> Any:
        """The compiled function that carries out a command in each of a span of lanes."""
        raise NotImplementedError

    @abstractmethod
    def parse_user(self, user: Any) -> Any:
        """A checked user from any way of giving one."""

    def locate(self, user: Any, find: Callable[[str], Any]) -> Any:
        """The same user, with `find(name)` in place of the name of any file that it needs."""
        return user

    def provenance(self, user: Any) -> tuple[Any, bool]:
        """What a parsed user's files held, if it has any, and whether it is synthetic."""
        return None, True

    def unshared(self, user: Any) -> Any:
        """The parsed user, copied if it is written in Python and so may keep something."""
        parsed = self.parse_user(user)
        return parsed if getattr(parsed, "script", None) is None else copy.deepcopy(parsed)

    def training_mode(self, users: Sequence[Any]) -> str:
        """The action mode in which a policy can do well with these parsed users."""
        return "factored"

    def _install(self, pool: Sequence[Any]) -> int:
        """Put the users into `state`, and return the most records that one of them has."""
        raise NotImplementedError

    def _consult(self, lane: int) -> Sequence[int]:
        """What the lane's Python user decides, checked."""
        raise NotImplementedError

    @abstractmethod
    def masks(self) -> Array:
        """For each lane, 1 for the actions that make sense now, as int8."""

    @abstractmethod
    def texts(self) -> list[str]:
        """What each lane's user has just said, as the agent heard it."""

    @abstractmethod
    def latest(self, lane: int) -> list[Utterance]:
        """The last utterance of each side, in order."""

    def seat(self, users: Any, chosen: Array | None = None) -> None:
        """Give the chosen lanes (default: all) the one user, or each its own from a list."""
        pool, members = [users], np.zeros(self.count, np.int64)
        if isinstance(users, list | tuple):
            if len(users) != self.count:
                allowed = f"one {self.user_argument}, or a list of {self.count}, one for each lane"
                raise checks.validation_error(self.user_argument, allowed, users)
            names = [user if isinstance(user, str) else id(user) for user in users]
            distinct = dict(zip(names, users, strict=True))
            places = {name: place for place, name in enumerate(distinct)}
            pool, members = list(distinct.values()), np.array([places[name] for name in names])
        if chosen is None:
            chosen = np.ones(self.count, bool)
        self.assign(chosen, members[chosen] + self.renew_pool(pool, ~chosen))

    def renew_pool(self, users: Sequence[Any], keeping: Array) -> int:
        """Replace all users but those of the `keeping` lanes. Returns the first new one's place."""
        staying, places = np.unique(self.state.lanes["user"][keeping], return_inverse=True)
        self.set_pool([*(self.pool[member] for member in staying), *users])
        self.state.lanes["user"][keeping] = places
        return len(staying)

    def set_pool(self, users: Sequence[Any]) -> None:
        """Replace the users. Lanes hold the first of them until they are assigned another."""
        pool = [self.parse_user(user) for user in users]
        records = self._install(pool)
        self.pool = pool
        self.state.lanes["user"] = 0
        self._scripted = any(user.script is not None for user in pool)
        self.threads = thread_count(self.count, self._threads_asked, records)
        self._records = records
        measuring = self._threads_asked is None and self.threads > 1
        self._choice = ThreadChoice(self.threads) if measuring else None
        self._scratch = [ThreadBuffers.of(records) for _ in range(self.threads)]

    def assign(self, lanes: Which, members: Array | int) -> None:
        """From their next dialogue on, these lanes meet these members of the pool, afresh."""
        records = self.state.lanes
        records["user"][lanes] = np.arange(len(self.pool))[members]
        records["met"][lanes] = records["dialogue"][lanes]
        records["lived"][lanes] = 0

    def seed(self, lanes: Which, seeds: Array | int) -> None:
        """Start these lanes' streams again from dialogue 0."""
        records = self.state.lanes
        records["seed"][lanes] = seeds
        for field in ("dialogue", "met", "lived"):
            records[field][lanes] = 0

    def skip_to(self, lanes: Which, dialogues: Array | int) -> None:
        """Choose which dialogue of their streams these lanes begin next."""
        self.state.lanes["dialogue"][lanes] = dialogues

    def begin(self, chosen: Array | None = None) -> Array:
        """Begin a dialogue in the chosen lanes (default: all), and return every observation."""
        commands = np.full(self.count, Command.BEGIN, np.uint8)
        if chosen is not None:
            commands[~chosen] = Command.WAIT
        return self.advance(commands, self._action)

    def begin_one(self) -> Array:
        """Begin a dialogue in the only lane, and return its observation."""
        observation: Array = self.advance(_BEGIN, self._action)[0]
        return observation

    def checked(self, commands: Array, actions: Any) -> Array:
        """The actions as `advance` takes them. Those of waiting lanes may be any integers."""
        shape = (self.count, len(self._sizes)) if self._factored else (self.count,)
        try:
            given = np.asarray(actions)
        except ValueError:
            given = np.empty(0)
        if given.shape != shape or given.dtype.kind not in "iu":
            allowed = f"whole numbers of shape {shape}, each lane's in {self.action_space}"
            raise ActionOutsideSpace(*checks.validation_error("actions", allowed, actions).args)
        table = np.require(given, np.int64, ["C", "W"]).reshape(self.count, -1)
        if (lane := first_outside(commands, table, self._sizes)) >= 0:
            name = f"the action of lane {lane}" if self.count > 1 else "action"
            error = self._outside_space(name, given[lane].tolist())
            error.lane = lane
            raise error
        return table

    def checked_one(self, action: Any) -> Array:
        """The action of the only lane, as `advance_one` takes it."""
        try:
            if self._factored:
                return self.checked(_ACT, [action])
            index = operator.index(action)
        except (TypeError, InputError):
            index = -1
        if not 0 <= index < self._choices:
            raise self._outside_space("action", action)
        self._action[0, 0] = index
        return self._action

    def advance_one(self, actions: Array) -> Array:
        """Act in the only lane, and return its observation."""
        observation: Array = self.advance(_ACT, actions)[0]
        return observation

    def results(self) -> tuple[Array, Array, Array, dict[str, Array]]:
        """Rewards, terminations, truncations and info of all lanes, with outcomes as integers."""
        count = self.count
        reward, outcome = np.empty(count), np.empty(count, np.int8)
        turns, effort = np.empty(count, np.int64), np.empty(count, np.int64)
        read_out(self.state.lanes, reward, outcome, turns, effort)
        flags = np.empty((3, count), bool)
        flag_outcomes(outcome, self.success, self.truncation, flags)
        info = {"is_success": flags[2], "outcome": outcome, "turns": turns}
        if self.has_effort:
            info["effort"] = effort
        return reward, flags[0], flags[1], info

    def env_info(self) -> dict[str, Array]:
        """Any further keys of a plain env's `info`, each with an entry for each lane."""
        return {}

    def result_one(self) -> tuple[float, bool, bool, dict[str, Any]]:
        """`results` for the only lane, as plain Python values."""
        reward, outcome, turns, effort = self._front.item(0)
        info = {
            "is_success": outcome == self.success,
            "outcome": self.Outcome._value2member_map_[outcome],
            "turns": turns,
        }
        if self.has_effort:
            info["effort"] = effort
        truncated = outcome == self.truncation
        return reward, outcome != 0 and not truncated, truncated, info

    @cached_property
    def _front(self) -> Array:
        """A view of the fields that every step reports, which is quicker to read than them all."""
        view: Array = self.state.lanes[["reward", "outcome", "turns", "effort"]]
        return view

    def tally(self, records: Array) -> dict[str, Array]:
        """The success, the length and all that is `measured` of dialogues, from their records."""
        measured = {name: records[name] for name, _ in self.measured}
        return {
            "success": records["outcome"] == self.success,
            "length": records["turns"],
        } | measured

    def script_rng(self, lane: int) -> np.random.Generator:
        """A Python user's randomness, which like all else depends on the dialogue alone."""
        record = self.state.lanes[lane]
        return np.random.default_rng([int(record["key"]), int(record["turns"])])

    def advance(self, commands: Array, actions: Array) -> Array:
        """Carry out a uint8 command in each lane, with `checked` actions; return observations."""
        observations = np.empty((self.count, self._width), np.float32)
        arguments = (self.state, commands, actions, observations)
        run = self._entry or self._compile(*arguments)
        if self.threads == 1:
            run(*arguments, self._scratch[0], 0, self.count)
        else:
            self._share_out(run, arguments)
        if self._scripted:
            self._let_scripts_reply(run, observations)
        return observations

    def _share_out(self, run: Callable[..., None], arguments: tuple[Any, ...]) -> None:
        threads = self._choice.threads if self._choice else self.threads
        parts, start = spans(self.count, threads, self._records), time.perf_counter()
        in_parallel(lambda part: run(*arguments, self._scratch[part], *parts[part]), threads)
        if self._choice:
            self._choice.note(time.perf_counter() - start)

    def _let_scripts_reply(self, run: Callable[..., None], observations: Array) -> None:
        waiting = np.flatnonzero(self.state.lanes["waiting"]).tolist()
        if not waiting:
            return
        decisions = np.array([self._consult(lane) for lane in waiting])
        replies = np.zeros((self.count, decisions.shape[1]), np.int64)
        replies[waiting] = decisions
        commands = np.full(self.count, Command.REPLY, np.uint8)
        for lane in waiting:
            run(self.state, commands, replies, observations, self._scratch[0], lane, lane + 1)

    def _compile(self, *arguments: object) -> Callable[..., None]:
        entry: Callable[..., None] = direct(self.kernel(), *arguments, self._scratch[0], 0, 0)
        self._entry = entry
        return entry

    def _outside_space(self, name: str, action: Any) -> ActionOutsideSpace:
        allowed = f"a whole number from 0 to {self._choices - 1}"
        if self._factored:
            allowed = f"{len(self._sizes)} whole numbers from 0, below {self._sizes.tolist()}"
        allowed = f"in the action space, {allowed}"
        return ActionOutsideSpace(*checks.validation_error(name, allowed, action).args)
