"""A native vector env behind the `VecEnv` interface of Stable-Baselines3."""

import inspect
import time
from collections import ChainMap
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common import env_util
from stable_baselines3.common.monitor import Monitor, ResultsWriter
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.engine.commands import Command
from dialogym.envs.engine.lanes import MAX_LANES, Lanes
from dialogym.envs.games import NATIVE_IDS
from dialogym.errors import DialogueOver, InputError
from dialogym.files import PathLike

# The scalar env's methods, and the vector env's that answer for every lane.
_METHODS = {"action_masks": "action_masks", "text": "texts", "render": "render"}


def make_vec_env(
    env_id: str,
    n_envs: int = 1,
    seed: int | None = None,
    *,
    monitor_dir: PathLike | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    **arguments: Any,
) -> "NativeVecEnv":
    """A faster `make_vec_env` than SB3's own, whose envs are the lanes of one native vector env.

    On the plain games it gives the same steps as SB3's function.

    Args:
        env_id: "Track-v0", "CoffeeOrder-v0" or "Negotiation-v0".
        n_envs: The number of envs.
        seed: Env i gets `seed + i`. An algorithm's own `seed` replaces it.
        monitor_dir: Where to write monitor.csv, with a row for each episode of any env.
        arguments: Those of `gym.make`, here or in `env_kwargs`. `customer` or `user` may be a list,
            with one for each env.
    """
    if isinstance(env_id, str):
        env_id = env_id.removeprefix("dialogym:")
    checks.choice("env_id", env_id, ["Track-v0", *NATIVE_IDS.values()])
    checks.integer("n_envs", n_envs, 1, MAX_LANES)
    for name in inspect.signature(env_util.make_vec_env).parameters:
        if arguments.pop(name, None):
            raise InputError(
                f"{name} needs separate envs, and these are lanes of one: "
                "use stable_baselines3.common.env_util.make_vec_env"
            )
    arguments |= env_kwargs or {}
    limit = arguments.pop("max_episode_steps", None)
    native = gym.make_vec(env_id, n_envs, autoreset_mode=AutoresetMode.DISABLED, **arguments)
    plain = env_id in NATIVE_IDS.values() and not native.render_mode
    env = (_LaneVecEnv if plain else NativeVecEnv)(native, limit, monitor_dir)
    if seed is not None:
        env.seed(checks.integer("seed", seed, 0))
    return env


class NativeVecEnv(VecEnv):
    """SB3's API on a vector env whose autoreset is disabled.

    An episode that ends is followed by the next in the same step. Its `info` then holds
    `terminal_observation`, and `episode` as `Monitor` would give it.
    """

    def __init__(
        self, native: Any, max_episode_steps: int | None = None, monitor_dir: PathLike | None = None
    ) -> None:
        if (mode := native.metadata["autoreset_mode"]) != AutoresetMode.DISABLED:
            raise checks.validation_error("the env's autoreset_mode", "Disabled", mode.value)
        self.native = native
        self._limit = None
        if max_episode_steps not in (None, -1):  # To gym.make, −1 means no limit too.
            self._limit = checks.integer("max_episode_steps", max_episode_steps, 1)
        self._returns = np.zeros(native.num_envs)
        self._lengths = np.zeros(native.num_envs, np.int64)
        self._opened = time.time()
        self._monitor = None if monitor_dir is None else self._open_monitor(monitor_dir)
        spaces = native.single_observation_space, native.single_action_space
        super().__init__(native.num_envs, *spaces)

    def _open_monitor(self, folder: PathLike) -> ResultsWriter:
        header: dict[str, Any] = {"t_start": self._opened, "env_id": str(self.native.spec.id)}
        try:
            return ResultsWriter(str(Path(folder, Monitor.EXT)), header)
        except OSError as error:
            raise InputError(f"cannot write to monitor_dir {folder}: {error}") from error

    def reset(self) -> Array:
        options: dict[str, Any] = {}
        for key, given in ChainMap(*self._options).items():
            options[key] = [lane.get(key, given) for lane in self._options]
            if not all(mask := [key in lane for lane in self._options]):
                options[f"_{key}"] = mask
        observations, info = self.native.reset(seed=self._seeds, options=options)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        self.reset_infos = _split(info)
        for lane_info in self.reset_infos:
            del lane_info["TimeLimit.truncated"]
        return np.asarray(observations)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, infos = self._act(self._actions)
        self._returns += rewards
        self._lengths += 1
        if self._limit:
            truncated = truncated | (self._lengths >= self._limit)
        dones = terminated | truncated
        if (lanes := dones.nonzero()[0]).size:
            seconds = round(time.time() - self._opened, 6)
            totals = self._returns[lanes].tolist(), self._lengths[lanes].tolist()
            for lane, score, length in zip(lanes.tolist(), *totals, strict=True):
                info = infos[lane]
                info["terminal_observation"] = observations[lane]
                info["episode"] = {"r": score, "l": length, "t": seconds}
                if self._monitor:
                    self._monitor.write_row(info["episode"])
            for lane in (truncated > terminated).nonzero()[0].tolist():
                infos[lane]["TimeLimit.truncated"] = True
            self._returns[lanes] = self._lengths[lanes] = 0
            observations = self._begin(dones)
        return observations, rewards.astype(np.float32), dones, infos

    def _act(self, actions: Array) -> Any:
        *results, info = self.native.step(actions)
        return *results, _split(info)

    def _begin(self, chosen: Array) -> Any:
        return self.native.reset(options={"reset_mask": chosen})[0]

    def close(self) -> None:
        self.native.close()
        if self._monitor:
            self._monitor.close()

    def render(self, mode: str | None = None) -> Any:
        """Each env's transcript, with `render_mode="ansi"`."""
        return self.native.render()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        if attr_name in _METHODS:
            return [partial(self._ask, attr_name, lane) for lane in self._get_indices(indices)]
        name = f"single_{attr_name}" if attr_name.endswith("_space") else attr_name
        owner = self.native if hasattr(self.native, name) else self.native.unwrapped
        return [getattr(owner, name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise AttributeError(
            f"{attr_name} cannot be set, since these envs are lanes of one: "
            "give it to make_vec_env, or change users with set_options"
        )

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        name = _METHODS[checks.choice("method_name", method_name, _METHODS)]
        answers: Sequence[Any] | None = getattr(self.native.unwrapped, name)(*args, **kwargs)
        return [None if answers is None else answers[lane] for lane in self._get_indices(indices)]

    def _ask(self, method_name: str, lane: int) -> Any:
        return self.env_method(method_name, indices=lane)[0]

    def env_is_wrapped(self, wrapper_class: type[Any], indices: VecEnvIndices = None) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]


class _LaneVecEnv(NativeVecEnv):
    """Steps the lanes themselves, which takes half the time of going through Gymnasium's API."""

    def __init__(self, native: Any, *arguments: Any) -> None:
        super().__init__(native, *arguments)
        self._lanes: Lanes = native._lanes
        self._all_act = np.full(self.num_envs, Command.ACT, np.uint8)
        self._outcomes = np.array(list(self._lanes.Outcome), object)
        self._known: dict[int, dict[str, Any]] = {}
        self._under_way = False

    def reset(self) -> Array:
        observations = super().reset()
        self._under_way = True
        return observations

    def _act(self, actions: Array) -> Any:
        if not self._under_way:
            raise DialogueOver
        actions = self._lanes.checked(self._all_act, actions)
        self._under_way = False  # A Python user that raises leaves the turn half played.
        observations = self._lanes.advance(self._all_act, actions)
        self._under_way = True
        rewards, terminated, truncated, info = self._lanes.results()
        return observations, rewards, terminated, truncated, self._infos(info)

    def _infos(self, info: dict[str, Array]) -> list[dict[str, Any]]:
        """Few different infos ever occur, and a dict is copied faster than it is built."""
        known = self._known
        keys = ((info.get("effort", 0) << 16) + (info["turns"] << 8) + info["outcome"]).tolist()
        try:
            return [known[key].copy() for key in keys]
        except KeyError:
            info["outcome"] = self._outcomes.take(info["outcome"])
            known.update(zip(keys, _split(info), strict=True))
            return [known[key].copy() for key in keys]

    def _begin(self, chosen: Array) -> Any:
        return self._lanes.begin(chosen)


def _split(info: dict[str, Array]) -> list[dict[str, Any]]:
    """A dict of plain values for each lane."""
    columns = {key: values.tolist() for key, values in info.items() if not key.startswith("_")}
    return [
        {**dict(zip(columns, row, strict=True)), "TimeLimit.truncated": False}
        for row in zip(*columns.values(), strict=True)
    ]
