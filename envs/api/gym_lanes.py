"""Any Gymnasium env as lanes, so that it can be a game."""

import copy
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from enum import IntEnum
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.engine.commands import Command
from dialogym.envs.engine.lanes import ActionOutsideSpace, Lanes, Utterance, Which
from dialogym.envs.text.plain_envs import find_interface, offered, user_words, with_instructions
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
    """A user as it was `given` to the track, and the `label` by which reports group users."""

    given: Any
    label: str


class _Records(NamedTuple):
    lanes: Array


class _Lane:
    """An env and a copy of its user, so that nothing that they keep reaches another lane."""

    def __init__(self, env: gym.Env[Any, Any], user: Any) -> None:
        self.env, self.user = env, copy.deepcopy(user)
        self.observation: Any = None
        self.last_move: tuple[Any, Any] = (None, None)  # an action, and what was observed before it
        self.info: dict[str, Any] = {}

    def mask(self) -> Any:
        return offered(self.env, "action_masks", self.info.get("action_mask"))

    def words(self) -> str:
        return user_words(self.env, self.observation, self.info)


class GymLanes(Lanes):
    """A Gymnasium env in each lane. Every `reset` gets its own seed, so comparisons are paired.

    Args:
        rules: The env's arguments.
        metrics: The keys of a dialogue's last `info` that are measured.

    The other arguments are the `Game`'s attributes of the same names.
    """

    Outcome = EpisodeEnd
    truncation = EpisodeEnd.TRUNCATED.value

    def __init__(
        self,
        count: int,
        env_id: str,
        rules: Mapping[str, Any],
        *,
        user_argument: str,
        dialogue_argument: str,
        metrics: Sequence[str],
        speakers: tuple[str, str],
    ) -> None:
        self._env_id, self._rules = env_id, rules
        self.user_argument, self._dialogue_argument = user_argument, dialogue_argument
        # A prompt addresses the agent as "You", which would be odd in a report.
        self._speakers = "Agent" if speakers[0] == "You" else speakers[0], speakers[1]
        try:
            example = self._make()
        except (gym.error.Error, ImportError, TypeError) as error:
            raise InputError(f"gym.make({env_id!r}) failed: {error}") from error
        super().__init__(count, example.observation_space, example.action_space, threads=1)
        self.text_interface = find_interface(example)
        example.close()
        self.measured = [(name, "f8") for name in metrics]
        info_fields = [(f"info {name}", "f8") for name in metrics]
        self.state = _Records(np.zeros(count, [*_FIELDS, *info_fields]))
        self._lanes: dict[int, _Lane] = {}

    def env(self, lane: int) -> Any:
        """The unwrapped env of a lane whose dialogue has begun. For informed references only."""
        return self._lanes[lane].env.unwrapped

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
        for index in np.atleast_1d(np.arange(self.count)[lanes]).tolist():
            if earlier := self._lanes.pop(index, None):
                earlier.env.close()

    def masks(self) -> Array:
        size = getattr(self.action_space, "n", np.sum(getattr(self.action_space, "nvec", 0)))
        masks = np.ones((self.count, size), np.int8)
        for index, lane in self._lanes.items():
            if (mask := lane.mask()) is not None:
                masks[index] = np.hstack(mask) if isinstance(mask, tuple) else mask
        return masks

    def texts(self) -> list[str]:
        return [lane.words() if lane else "" for lane in map(self._lanes.get, range(self.count))]

    def latest(self, lane: int) -> list[Utterance]:
        current, number = self._lanes[lane], 2 * int(self.state.lanes[lane]["turns"])
        agent, user = self._speakers
        reply = Utterance(number, user, current.words() or _written(current.observation))
        if number == 0:
            return [reply]
        return [Utterance(number - 1, agent, self._in_words(*current.last_move)), reply]

    def checked(self, commands: Array, actions: Any) -> Any:
        if not hasattr(actions, "__len__") or len(actions) != self.count:
            allowed = f"{self.count} actions, each in {self.action_space}"
            raise ActionOutsideSpace(*checks.validation_error("actions", allowed, actions).args)
        acting = np.flatnonzero(commands == Command.ACT).tolist()
        return {index: self._in_space(actions[index], index) for index in acting}

    def checked_one(self, action: Any) -> Any:
        return [self._in_space(action, 0)]

    def advance(self, commands: Array, actions: Any) -> Array:
        self.state.lanes["reward"] = 0
        for index, command in enumerate(commands.tolist()):
            if command == Command.BEGIN:
                self._reset(index)
            elif command == Command.ACT:
                self._step(index, actions[index])
        space = self.observation_space
        arrays = space.shape is not None and not isinstance(space, gym.spaces.Text)
        shape, dtype = (space.shape, space.dtype) if arrays else ((), object)
        observations = np.zeros((self.count, *shape), dtype)
        for index, lane in self._lanes.items():
            observations[index] = lane.observation if arrays else copy.deepcopy(lane.observation)
        return observations

    def results(self) -> tuple[Array, Array, Array, dict[str, Array]]:
        records = self.state.lanes
        info = {key: records[key].copy() for key in ("is_success", "outcome", "turns")}
        ended = (info["outcome"] == EpisodeEnd.TERMINATED), (info["outcome"] == self.truncation)
        return records["reward"].copy(), *ended, info

    def env_info(self) -> dict[str, Array]:
        columns: dict[str, Array] = defaultdict(lambda: np.full(self.count, None))
        for index, lane in self._lanes.items():
            for key, value in lane.info.items():
                columns[key][index] = value
        return dict(columns)

    def result_one(self) -> tuple[float, bool, bool, dict[str, Any]]:
        reward, outcome, success, _, turns = self.state.lanes.item(0)[:5]
        info = {"is_success": success, "outcome": EpisodeEnd(outcome), "turns": turns}
        info |= self._lanes[0].info
        return reward, outcome == EpisodeEnd.TERMINATED, outcome == self.truncation, info

    def tally(self, records: Array) -> dict[str, Array]:
        measured = {name: records[f"info {name}"] for name, _ in self.measured}
        return {"success": records["is_success"], "length": records["turns"], **measured}

    def _make(self) -> gym.Env[Any, Any]:
        return gym.make(self._env_id, **self._rules)

    def _in_words(self, action: Any, observation: Any) -> str:
        if self.text_interface:
            with suppress(InputError):  # `write` is optional.
                return self.text_interface.write(action, observation)
        return _written(action)

    def _in_space(self, action: Any, lane: int) -> Any:
        space = self.action_space
        if isinstance(space, gym.spaces.Box) and np.asarray(action).dtype.kind in "fiu":
            action = np.asarray(action, space.dtype if space.dtype.kind == "f" else None)
        if isinstance(space, gym.spaces.Text):
            # Its default characters lack even the space, and an unread reply is the empty string.
            inside = isinstance(action, str) and len(action) <= space.max_length
        else:
            inside = space.contains(action)
        if not inside:
            allowed = f"in the action space, {space}"
            error = ActionOutsideSpace(*checks.validation_error("action", allowed, action).args)
            error.lane = lane
            raise error
        return action

    def _reset(self, index: int) -> None:
        record = self.state.lanes[index]
        if index not in self._lanes:
            self._lanes[index] = _Lane(self._make(), self.pool[record["user"]].given)
        lane, dialogue = self._lanes[index], int(record["dialogue"])
        seed = int(np.random.SeedSequence([int(record["seed"]), dialogue]).generate_state(1)[0])
        options = {self.user_argument: lane.user}
        if self._dialogue_argument:
            options[self._dialogue_argument] = dialogue - int(record["met"])
        observation, lane.info = lane.env.reset(seed=seed, options=options)
        lane.observation = with_instructions(observation, lane.info)
        record["dialogue"] += 1
        record["outcome"] = record["turns"] = record["is_success"] = 0

    def _step(self, index: int, action: Any) -> None:
        record, lane = self.state.lanes[index], self._lanes[index]
        lane.last_move = action, lane.observation
        observation, record["reward"], terminated, truncated, lane.info = lane.env.step(action)
        lane.observation = with_instructions(observation, lane.info, lane.observation)
        record["turns"] += 1
        if not math.isfinite(record["reward"]):
            raise InputError(f"{self._env_id} gave the reward {record['reward']}")
        if terminated and "is_success" not in lane.info:
            raise InputError(f'{self._env_id} must say info["is_success"] when it ends')
        if terminated or truncated:
            record["outcome"] = EpisodeEnd.TERMINATED if terminated else EpisodeEnd.TRUNCATED
            record["is_success"] = lane.info.get("is_success", False)
            for name, _ in self.measured:
                record[f"info {name}"] = lane.info.get(name, math.nan)


def _written(value: Any) -> str:
    return str(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)
