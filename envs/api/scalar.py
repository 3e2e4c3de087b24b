"""The Gymnasium API of either game."""

from typing import Any

import gymnasium as gym

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.engine.lanes import Lanes
from dialogym.envs.engine.transcript import Transcript
from dialogym.errors import DialogueOver

SEEDS = 1 << 64


class DialogueEnv(gym.Env[Array, Any]):
    """One lane, and an episode for each dialogue."""

    metadata = {"render_modes": ["ansi"], "render_fps": 1}  # noqa: RUF012

    def __init__(self, lanes: Lanes, user: Any, render_mode: str | None) -> None:
        # gym.make warns of any other mode.
        self._transcript = Transcript(lanes) if render_mode == "ansi" else None
        self.render_mode = render_mode if self._transcript else None
        self.observation_space, self.action_space = lanes.observation_space, lanes.action_space
        self.layout, self.user_argument = lanes.layout, lanes.user_argument
        self._lanes = lanes
        self._seeded = self._under_way = False
        lanes.seat(user)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Begin the next dialogue; with a seed, the first of that seed's stream."""
        lanes = self._lanes
        if seed is not None:
            seed = checks.integer("seed", seed, 0)
        if options:
            checks.known_keys("options", options, [lanes.user_argument])
            lanes.seat(options[lanes.user_argument])
        if seed is not None or not self._seeded:
            super().reset(seed=seed)
            lanes.seed(0, int(self.np_random.integers(1 << 63)) if seed is None else seed % SEEDS)
            self._seeded = True
        self._under_way = False
        observation = lanes.begin_one()
        self._under_way = True
        if self._transcript:
            self._transcript.follow()
        return observation, lanes.result_one()[3]

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if not self._under_way:
            raise DialogueOver
        lanes = self._lanes
        actions = lanes.checked_one(action)
        self._under_way = False  # A Python user that raises leaves the turn half played.
        observation = lanes.advance_one(actions)
        reward, terminated, truncated, info = lanes.result_one()
        self._under_way = not (terminated or truncated)
        if self._transcript:
            self._transcript.follow()
        return observation, reward, terminated, truncated, info

    def render(self) -> Any:
        """The transcript of the current dialogue, with `render_mode="ansi"`."""
        return str(self._transcript) if self._transcript else None

    def action_masks(self) -> Array:
        """1 for each action that makes sense now, as int8; a factored space's parts end to end."""
        mask: Array = self._lanes.masks()[0]
        return mask

    def text(self) -> str:
        """What the user has just said, as the agent heard it."""
        return self._lanes.texts()[0]
