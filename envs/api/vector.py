"""The native Gymnasium vector API of a game."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.api.enum_array import EnumArray, enum_dtype
from dialogym.envs.api.scalar import SEEDS, DialogueEnv
from dialogym.envs.engine.lanes import EVERY, Lanes
from dialogym.envs.engine.transcript import Transcript, wants_transcript
from dialogym.errors import DialogueOver

Results = tuple[Array, Array, Array, dict[str, Array]]  # rewards, terminated, truncated, info


class DialogueVectorEnv(VectorEnv[Array, Array, Array]):
    """Lane i, reset with seed s, equals the scalar env reset with seed s + i.

    In the default next-step mode, the step after a dialogue's end begins the next one. It ignores
    its action and is no transition, so learners must drop it. In same-step mode, the step that ends
    a dialogue also begins the next, and `info` gains `final_obs` and `final_info`. With autoreset
    disabled, begin dialogues with `reset(options={"reset_mask": ended})`.

    The option that changes users may come with a mask of the lanes that it is meant for, named as
    masks are in `info`: `{"user": "pu5", "_user": mask}`.
    """

    metadata = {**DialogueEnv.metadata, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self,
        lanes: Lanes,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        name = getattr(autoreset_mode, "value", autoreset_mode)
        mode = AutoresetMode(
            checks.choice("autoreset_mode", name, [m.value for m in AutoresetMode])
        )
        self.metadata = {**self.metadata, "autoreset_mode": mode}
        self.autoreset_mode = mode
        self.num_envs = lanes.count
        self.single_observation_space = lanes.observation_space
        self.single_action_space = lanes.action_space
        self.action_space = batch_space(lanes.action_space, lanes.count)
        self.observation_space = batch_space(lanes.observation_space, lanes.count)
        self.layout = lanes.layout
        followed = lanes.count if wants_transcript(render_mode) else 0
        self._transcripts = [Transcript(lanes, lane) for lane in range(followed)]
        self.render_mode = render_mode if followed else None
        self._lanes = lanes
        self._outcome_dtype = enum_dtype(lanes.Outcome)
        self._ended = np.ones(lanes.count, bool)
        self._everyone = np.ones(lanes.count, bool)
        self._seeded = self._under_way = False

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Array, dict[str, Any]]:
        options = options or {}
        chosen = self._chosen(options)
        self._prepare(chosen, seed, options)
        self._under_way = False
        observations = self._begin(chosen)
        self._under_way = True
        self._ended = self._ended & ~chosen
        info = {key: np.zeros_like(values) for key, values in self._results()[3].items()}
        return observations, self._finish(info, chosen)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if not self._under_way:
            raise DialogueOver
        if self.autoreset_mode == AutoresetMode.DISABLED and self._ended.any():
            lane = self._ended.argmax()
            raise DialogueOver(f"the episode in lane {lane} has ended: reset it with reset_mask")
        actions = self._lanes.checked(self._ended.view(np.uint8), actions)
        self._before_step(self._ended)
        self._under_way = False  # A Python user that raises leaves the turn half played.
        observations, (rewards, terminated, truncated, info) = self._advance(self._ended, actions)
        ended = terminated | truncated
        if self.autoreset_mode == AutoresetMode.SAME_STEP and ended.any():
            observations, info = self._autoreset(ended, observations, info)
        else:
            self._ended, info = ended, self._finish(info, self._everyone)
        self._under_way = True
        return observations, rewards, terminated, truncated, info

    def render(self) -> Any:
        """Each lane's transcript, with `render_mode="ansi"`."""
        return tuple(map(str, self._transcripts)) or None

    def action_masks(self) -> Array:
        """The scalar env's mask, a row for each lane."""
        return self._lanes.masks()

    def texts(self) -> list[str]:
        """What each lane's user has just said, as the agent heard it."""
        return self._lanes.texts()

    def _chosen(self, options: dict[str, Any]) -> Array:
        chosen = self._mask(options, "reset_mask")
        if not (self._under_way or chosen.all()):
            raise DialogueOver("reset all lanes once before resetting some with reset_mask")
        return chosen

    def _mask(self, options: dict[str, Any], key: str) -> Array:
        mask = np.asarray(options.get(key, self._everyone))
        if mask.shape != (self.num_envs,) or mask.dtype != bool:
            raise checks.validation_error(key, f"{self.num_envs} booleans", options[key])
        return mask

    def _prepare(self, chosen: Array, seed: Any, options: dict[str, Any]) -> None:
        """Seat and seed the lanes that are about to be reset."""
        lanes, argument = self._lanes, self._lanes.user_argument
        checks.known_keys("options", options, [argument, f"_{argument}", "reset_mask"])
        seeds, given = self._seeds(seed)
        if argument in options:
            lanes.seat(options[argument], chosen & self._mask(options, f"_{argument}"))
        if isinstance(seed, int):
            super().reset(seed=seed)
        if not self._seeded:
            lanes.seed(EVERY, self.np_random.integers(1 << 63, size=self.num_envs))
            self._seeded = True
        if seed is not None:
            lanes.seed(chosen & given, seeds[chosen & given])

    def _seeds(self, seed: Any) -> tuple[Array, Array]:
        """Each lane's seed, and whether it was given one."""
        if not isinstance(seed, list | tuple | np.ndarray):
            first = 0 if seed is None else checks.integer("seed", seed, 0) % SEEDS
            return np.arange(self.num_envs, dtype=np.uint64) + np.uint64(first), self._everyone
        if len(seed) != self.num_envs:
            raise checks.validation_error(
                "seed", f"a whole number or a list of {self.num_envs}", seed
            )
        seeds = [0 if entry is None else checks.integer("seed", entry, 0) % SEEDS for entry in seed]
        return np.array(seeds, np.uint64), np.array([entry is not None for entry in seed])

    def _before_step(self, restarting: Array) -> None:
        """A hook for envs that meter dialogues or change users. If it raises, no lane moves."""

    def _begin(self, chosen: Array) -> Array:
        """Begin an episode in the chosen lanes, and return every lane's observation."""
        observations = self._lanes.begin(chosen)
        self._follow()
        return observations

    def _advance(self, restarting: Array, actions: Any) -> tuple[Array, Results]:
        """Begin an episode in the `restarting` lanes, and act in the others."""
        observations = self._lanes.advance(restarting.view(np.uint8), actions)
        self._follow()
        return observations, self._results()

    def _results(self) -> Results:
        return self._lanes.results()

    def _follow(self) -> None:
        for transcript in self._transcripts:
            transcript.follow()

    def _autoreset(
        self, ended: Array, final: Array, info: dict[str, Array]
    ) -> tuple[Array, dict[str, Any]]:
        """Begin the next episodes at once. Their `info` is that of a reset: all zeros."""
        ongoing = ~ended
        current = {key: values * ongoing for key, values in info.items()}
        ending: dict[str, Any] = {"final_obs": final, "_final_obs": ended}
        ending |= {"final_info": self._finish(info, ended), "_final_info": ended.copy()}
        return self._begin(ended), self._finish(current, self._everyone) | ending

    def _finish(self, info: dict[str, Any], reporting: Array) -> dict[str, Any]:
        """Give each entry of `info` its mask, as SyncVectorEnv does."""
        info["outcome"] = info["outcome"].astype(self._outcome_dtype).view(EnumArray)
        for key in list(info):
            info[f"_{key}"] = reporting.copy()
        return info
