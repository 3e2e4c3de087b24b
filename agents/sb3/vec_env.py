"""A native vector env behind the `VecEnv` interface of Stable-Baselines3."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn

from dialogym import checks
from dialogym.envs.games import IDS
from dialogym.envs.lanes import MOST_LANES
from dialogym.jit import Array

# The scalar env's methods, and the vector env's that answer for every lane.
_METHODS = {"action_masks": "action_masks", "text": "texts", "render": "render"}


def make_vec_env(
    env_id: str, n_envs: int = 1, seed: int | None = None, **arguments: Any
) -> "NativeVecEnv":
    """What SB3's own `make_vec_env` gives, step for step, from one native vector env.

    Args:
        env_id: "CoffeeOrder-v0" or "Negotiation-v0".
        seed: Env i gets `seed + i`. An algorithm's own `seed` replaces it.
        arguments: The env's. `customer` or `user` may be a list, with one for each env.
    """
    if isinstance(env_id, str):
        env_id = env_id.removeprefix("dialogym:")
    checks.choice("env_id", env_id, IDS.values())
    checks.integer("n_envs", n_envs, 1, MOST_LANES)
    arguments |= arguments.pop("env_kwargs", None) or {}  # as SB3's own function takes them
    native = gym.make_vec(env_id, n_envs, autoreset_mode=AutoresetMode.DISABLED, **arguments)
    env = NativeVecEnv(native)
    if seed is not None:
        env.seed(checks.integer("seed", seed, 0))
    return env


class NativeVecEnv(VecEnv):
    """SB3's face on a vector env whose autoreset is disabled.

    An episode that ends is followed by the next in the same step. Its `info` then holds
    `terminal_observation`, and `episode` as `Monitor` would give it.
    """

    def __init__(self, native: Any) -> None:
        if (mode := native.metadata["autoreset_mode"]) != AutoresetMode.DISABLED:
            raise checks.refusal("the env's autoreset_mode", "Disabled", mode.value)
        self.native = native
        self._returns = np.zeros(native.num_envs)
        self._lengths = np.zeros(native.num_envs, np.int64)
        self._opened = time.time()
        spaces = native.single_observation_space, native.single_action_space
        super().__init__(native.num_envs, *spaces)

    def reset(self) -> Array:
        given = next(filter(None, self._options), {})
        changing = np.array([bool(options) for options in self._options])
        if not changing.all():
            observations, info = self.native.reset(seed=self._seeds)
        if given:
            options = {key: [own.get(key, given[key]) for own in self._options] for key in given}
            mask = {"reset_mask": changing}
            observations, _ = self.native.reset(seed=self._seeds, options=options | mask)
            info = _ if changing.all() else info
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        self.reset_infos = _split(info)
        for own in self.reset_infos:
            del own["TimeLimit.truncated"]
        return np.asarray(observations)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, info = self.native.step(self._actions)
        infos, dones = _split(info), terminated | truncated
        self._returns += rewards
        self._lengths += 1
        if (lanes := dones.nonzero()[0]).size:
            seconds = round(time.time() - self._opened, 6)
            totals = self._returns[lanes].round(6).tolist(), self._lengths[lanes].tolist()
            cut_short = truncated.tolist()
            for lane, score, length in zip(lanes.tolist(), *totals, strict=True):
                own = infos[lane]
                own["TimeLimit.truncated"] = cut_short[lane]
                own["terminal_observation"] = observations[lane]
                own["episode"] = {"r": score, "l": length, "t": seconds}
            self._returns[lanes] = self._lengths[lanes] = 0
            observations, _ = self.native.reset(options={"reset_mask": dones})
        return observations, rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        self.native.close()

    def render(self, mode: str | None = None) -> Any:
        """Each env's transcript, with `render_mode="ansi"`."""
        return self.native.render()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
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

    def env_is_wrapped(self, wrapper_class: type[Any], indices: VecEnvIndices = None) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]


def _split(info: dict[str, Array]) -> list[dict[str, Any]]:
    """A dict for each lane. Literals are built three times as fast as `dict(zip(...))`."""
    columns = [info[key].tolist() for key in ("is_success", "outcome", "turns")]
    infos = [
        {"is_success": success, "outcome": outcome, "turns": turns, "TimeLimit.truncated": False}
        for success, outcome, turns in zip(*columns, strict=True)
    ]
    if "effort" in info:
        for own, effort in zip(infos, info["effort"].tolist(), strict=True):
            own["effort"] = effort
    return infos
