"""Any Gymnasium env as lanes, so that it can be a game."""

import copy
import math
from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.engine.commands import Command
from dialogym.envs.engine.lanes import ActionOutsideSpace, Lanes, Utterance, Which
from dialogym.envs.game import COMMON_METRICS, Game
from dialogym.errors import InputError

_FIELDS = [
    ("reward", "f8"),
    ("outcome", "i1"),
    ("is_success", "?"),
    ("seed", "u8"),
    *[(name, "i8") for name in ("turns", "user", "dialogue", "met", "lived")],
]


class EpisodeEnd(IntEnum):
    ONGOING = 0
    TERMINATED = 1
    TRUNCATED = 2


class PlainUser(NamedTuple):
    """A user as the env takes it, and its kind, by which reports group users."""

    given: Any
    label: str


class _Records(NamedTuple):
    lanes: Array


class _Lane:
    """An env with one user. Both are its own, so that nothing they keep reaches another lane."""

    def __init__(self, env: gym.Env[Any, Any], user: Any) -> None:
        self.env, self.user = env, copy.deepcopy(user)
        self.observation: Any = None
        self.action: Any = None
        self.info: dict[str, Any] = {}

    def offers(self, name: str, key: str) -> Any:
        """What the env's method of this name gives, or else its `info`, or None."""
        if self.env.has_wrapper_attr(name) and callable(own := self.env.get_wrapper_attr(name)):
            return own()
        return self.info.get(key)


class GymLanes(Lanes):
    """Each dialogue's `reset` gets a seed of its own, so that comparisons are paired."""

    Outcome = EpisodeEnd
    truncation = EpisodeEnd.TRUNCATED.value

    def __init__(self, game: Game, count: int, rules: Mapping[str, Any]) -> None:
        self._game, self._rules = game, rules
        self.user_argument = game.user_argument
        try:
            example = self._make()
        except (gym.error.Error, ImportError, TypeError) as error:
            raise InputError(f"gym.make({game.env_id!r}) failed: {error}") from error
        super().__init__(count, example.observation_space, example.action_space, threads=1)
        example.close()
        self.measured = [(name, "f8") for name in game.metrics if name not in COMMON_METRICS]
        self.state = _Records(np.zeros(count, [*_FIELDS, *self._info_fields()]))
        self._lanes: dict[int, _Lane] = {}

    def parse_user(self, user: Any) -> PlainUser:
        if isinstance(user, PlainUser):
            return user
        label = user.get("label") if isinstance(user, Mapping) else getattr(user, "label", user)
        return PlainUser(user, label if isinstance(label, str) else "user")

    def set_pool(self, users: Sequence[Any]) -> None:
        self.pool = [self.parse_user(user) for user in users]
        self.state.lanes["user"] = 0

    def assign(self, lanes: Which, members: Array | int) -> None:
        super().assign(lanes, members)
        for lane in np.atleast_1d(np.arange(self.count)[lanes]).tolist():
            if earlier := self._lanes.pop(lane, None):
                earlier.env.close()

    def masks(self) -> Array:
        size = getattr(self.action_space, "n", np.sum(getattr(self.action_space, "nvec", 0)))
        found = self._offered("action_masks", "action_mask")
        return np.array([np.ones(size) if mask is None else mask for mask in found], np.int8)

    def texts(self) -> list[str]:
        return [text or "" for text in self._offered("text", "text")]

    def latest(self, lane: int) -> list[Utterance]:
        own, number = self._lanes[lane], 2 * int(self.state.lanes[lane]["turns"])
        reply = Utterance(number, "User", own.offers("text", "text") or _written(own.observation))
        return [Utterance(number - 1, "Agent", _written(own.action)), reply] if number else [reply]

    def checked(self, commands: Array, actions: Any) -> Any:
        if not hasattr(actions, "__len__") or len(actions) != self.count:
            allowed = f"{self.count} actions, each in {self.action_space}"
            raise ActionOutsideSpace(*checks.validation_error("actions", allowed, actions).args)
        acting = np.flatnonzero(commands == Command.ACT).tolist()
        return {lane: self._in_space(actions[lane], lane) for lane in acting}

    def checked_one(self, action: Any) -> Any:
        return [self._in_space(action, 0)]

    def advance(self, commands: Array, actions: Any) -> Array:
        self.state.lanes["reward"] = 0
        for lane, command in enumerate(commands.tolist()):
            if command == Command.BEGIN:
                self._reset(lane)
            elif command == Command.ACT:
                self._step(lane, actions[lane])
        space = self.observation_space
        arrays = space.shape is not None and not isinstance(space, gym.spaces.Text)
        shape, dtype = (space.shape, space.dtype) if arrays else ((), object)
        observations = np.zeros((self.count, *shape), dtype)
        for lane, own in self._lanes.items():
            observations[lane] = own.observation if arrays else copy.deepcopy(own.observation)
        return observations

    def results(self) -> tuple[Array, Array, Array, dict[str, Array]]:
        records = self.state.lanes
        info = {key: records[key].copy() for key in ("is_success", "outcome", "turns")}
        ended = (info["outcome"] == EpisodeEnd.TERMINATED), (info["outcome"] == self.truncation)
        return records["reward"].copy(), *ended, info

    def result_one(self) -> tuple[float, bool, bool, dict[str, Any]]:
        reward, outcome, success, _, turns = self.state.lanes.item(0)[:5]
        own = {"is_success": success, "outcome": EpisodeEnd(outcome), "turns": turns}
        info = own | self._lanes[0].info
        return reward, outcome == EpisodeEnd.TERMINATED, outcome == self.truncation, info

    def tally(self, records: Array) -> dict[str, Array]:
        measured = {name: records[f"info {name}"] for name, _ in self.measured}
        return {"success": records["is_success"], "length": records["turns"], **measured}

    def _make(self) -> gym.Env[Any, Any]:
        return gym.make(self._game.env_id, **self._rules)

    def _info_fields(self) -> list[tuple[str, str]]:
        return [(f"info {name}", kind) for name, kind in self.measured]

    def _offered(self, name: str, key: str) -> list[Any]:
        lanes = map(self._lanes.get, range(self.count))
        return [own and own.offers(name, key) for own in lanes]

    def _in_space(self, action: Any, lane: int) -> Any:
        space = self.action_space
        if isinstance(space, gym.spaces.Box) and np.asarray(action).dtype.kind in "fiu":
            action = np.asarray(action, space.dtype if space.dtype.kind == "f" else None)
        if not space.contains(action):
            allowed = f"in the action space, {space}"
            error = ActionOutsideSpace(*checks.validation_error("action", allowed, action).args)
            error.lane = lane
            raise error
        return action

    def _reset(self, lane: int) -> None:
        record = self.state.lanes[lane]
        if lane not in self._lanes:
            self._lanes[lane] = _Lane(self._make(), self.pool[record["user"]].given)
        own = self._lanes[lane]
        sequence = np.random.SeedSequence([int(record["seed"]), int(record["dialogue"])])
        seed, options = int(sequence.generate_state(1)[0]), {self.user_argument: own.user}
        own.observation, own.info = own.env.reset(seed=seed, options=options)
        record["dialogue"] += 1
        record["outcome"] = record["turns"] = record["is_success"] = 0

    def _step(self, lane: int, action: Any) -> None:
        record, own = self.state.lanes[lane], self._lanes[lane]
        own.action = action
        own.observation, record["reward"], terminated, truncated, own.info = own.env.step(action)
        record["turns"] += 1
        if not math.isfinite(record["reward"]):
            raise InputError(f"{self._game.env_id} gave the reward {record['reward']}")
        if terminated and "is_success" not in own.info:
            raise InputError(f'{self._game.env_id} must say info["is_success"] when it ends')
        if terminated or truncated:
            record["outcome"] = EpisodeEnd.TERMINATED if terminated else EpisodeEnd.TRUNCATED
            record["is_success"] = own.info.get("is_success", False)
            for name, _ in self.measured:
                record[f"info {name}"] = own.info.get(name, math.nan)


def _written(value: Any) -> str:
    return str(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)
