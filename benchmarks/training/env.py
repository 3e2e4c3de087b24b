"""`Track-v0`: a track as an ordinary Gymnasium env, for training."""

from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import iterate

from dialogym import checks
from dialogym.agents.summaries import new_summary
from dialogym.arrays import Array
from dialogym.benchmarks.tracks.track import Track
from dialogym.benchmarks.training.users import TrainingUsers
from dialogym.envs.api.scalar import DialogueEnv
from dialogym.envs.api.vector import DialogueVectorEnv
from dialogym.envs.game import GENERAL_MODES, Game
from dialogym.envs.memory import TrackObserver
from dialogym.envs.meta import Info, MultiDialogueEnv
from dialogym.errors import DialogueOver, InputError
from dialogym.files import PathLike

DEFAULT_TRACK = "coffee-mixed"
USERS_PER_REPLICATE = 64  # at most so many share taste groups, or whatever else is drawn once


def track_observer(game: Game, spaces: Any, lanes: int, summary: bool) -> TrackObserver:
    """What builds the observations of `Track-v0`. `spaces` is a `Task` or the game's `Lanes`."""
    remembered = new_summary(game, spaces, lanes) if checks.flag("summary", summary) else None
    return TrackObserver(spaces.observation_space, spaces.action_space, lanes, remembered)


class TrackEnv(gym.Env[Array, Any]):
    """All the learning dialogues of a track with one newly drawn user, as one episode.

    The users are drawn as the track's sources are, and none is a target of `--seed 0`.

    ## Actions
    The game's, in `action_mode`.

    ## Observations
    A float32 `Box`. `layout` has a slice for each of these parts, in this order:
    - `game`: the game's observation, flattened. `game_layout` says what it holds.
    - `action`: the last action, one-hot. A continuous one goes through tanh.
    - `reward`: tanh(last reward / 2).
    - `first`: 1 in the first turn of a dialogue.
    - `previous`: the last observation of the previous dialogue, which shows a tip, for example.
    - `progress`: n / (n + 10), after n dialogues with this user.
    - `summary`: the game's summary of those dialogues.

    ## Rewards
    The game's. The step that ends a dialogue returns that dialogue's reward and `info`, with the
    first observation of the next. `info` also has `dialogue`, from 0, and `dialogue_ended`.

    ## Episode end
    Terminated when the last dialogue ends, in whatever way. Never truncated.

    ## Arguments
    - `track`: a name, a file or a `Track`.
    - `summary`: False leaves the summary out, for policies with a memory of their own.
    - `action_mode`: by default factored in coffee, and free where users have usual costs.
    - `render_mode`: "ansi" for the transcript of the episode.

    ## Versions
    - v0: the first.
    """

    metadata = DialogueEnv.metadata

    def __init__(
        self,
        track: Track | PathLike = DEFAULT_TRACK,
        summary: bool = True,
        action_mode: str | None = None,
        render_mode: str | None = None,
    ) -> None:
        shown = render_mode if render_mode == "ansi" else None  # gym.make warns of any other.
        self._lane = lane = TrackVectorEnv(1, track, summary, action_mode, shown, "Disabled")
        self.observation_space = lane.single_observation_space
        self.action_space, self.action_mode = lane.single_action_space, lane.action_mode
        self.layout, self.game_layout, self.render_mode = lane.layout, lane.game_layout, shown
        self.synthetic, self._under_way = lane.synthetic, False

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        super().reset(seed=None if seed is None else checks.integer("seed", seed, 0))
        users = {key: [user] for key, user in (options or {}).items()}
        observations, info = self._lane.reset(seed=seed, options=users)
        self._lane.texts()  # From now on, the lane keeps each dialogue's last words.
        self._under_way = True
        return observations[0], _of_the_lane(info)

    def step(self, action: Any) -> tuple[Array, float, bool, bool, Info]:
        if not self._under_way:
            raise DialogueOver("no episode is under way: call reset() to begin one")
        observations, rewards, terminated, _, info = self._lane.step([action])
        self._under_way = not terminated.item()
        return observations[0], rewards.item(), terminated.item(), False, _of_the_lane(info)

    def render(self) -> Any:
        """The transcript of the episode so far, with `render_mode="ansi"`."""
        return self._lane.render()[0] if self.render_mode else None

    def action_masks(self) -> Array:
        """1 for each action that makes sense now, as int8; a factored space's parts end to end."""
        mask: Array = self._lane.action_masks()[0]
        return mask

    def text(self) -> str:
        """What the user has said since the last action, with a line for each dialogue."""
        return self._lane.texts()[0]


class TrackVectorEnv(MultiDialogueEnv):
    """`TrackEnv`, with its arguments, in many lanes."""

    def __init__(
        self,
        num_envs: int = 1,
        track: Track | PathLike = DEFAULT_TRACK,
        summary: bool = True,
        action_mode: str | None = None,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        self._users = users = TrainingUsers(track)
        wanted = action_mode or users.default_mode()
        checks.choice(
            "action_mode", wanted, dict.fromkeys([*GENERAL_MODES, *users.game.action_modes])
        )
        mode = users.game.action_mode(wanted)
        self.action_mode = checks.choice(
            "action_mode on this track", mode, users.track.action_modes
        )
        self.synthetic = users.track.synthetic
        lanes = users.lanes(num_envs, mode)
        observer = track_observer(users.game, lanes, num_envs, summary)
        env = DialogueVectorEnv(lanes, render_mode, autoreset_mode)
        super().__init__(env, observer, users.dialogues or 0)

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, Info]:
        if self.single_action_space.shape is None and not isinstance(actions, list):
            actions = list(iterate(self.action_space, actions))  # such as a dict of batches
        return super().step(actions)

    def _prepare(self, chosen: Array, seed: Any, options: Info) -> None:
        if self._lanes.user_argument in options and not self._dialogues:
            raise InputError("on a track of recorded people, reset cannot be given a user")
        super()._prepare(chosen, seed, options)

    def _draw(self, count: int) -> tuple[list[Any], Any]:
        draws = [
            self._users.draw(
                int(self._rng.integers(1 << 63)), min(count - done, USERS_PER_REPLICATE)
            )
            for done in range(0, count, USERS_PER_REPLICATE)
        ]
        return [user for users, _ in draws for user in users], np.hstack([d for _, d in draws])


def _of_the_lane(info: Info) -> Info:
    return {key: values.tolist()[0] for key, values in info.items() if not key.startswith("_")}
