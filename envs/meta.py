"""Several dialogues with one user as a single episode, for meta-reinforcement learning."""

from collections.abc import Callable, Sequence
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorWrapper
from gymnasium.vector.utils import batch_space

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.api.scalar import DialogueEnv
from dialogym.envs.games import GAMES
from dialogym.envs.memory import LastStep, Memory, Transitions, widened, with_memory
from dialogym.errors import DialogueOver

Info = dict[str, Any]
Users = Sequence[Any] | Callable[[np.random.Generator], Any]
_THE_LANE = np.ones(1, bool)


class MetaEpisode(gym.Wrapper[Array, Any, Array, Any], gym.utils.RecordConstructorArgs):
    """Makes a number of dialogues with one drawn user a single episode.

    ## Observations
    The env's, followed by the row of `LastStep`. The step that ends a dialogue returns that
    dialogue's reward and `info`, with the opening of the next. `info` gains `dialogue`, its number
    from 0, and `dialogue_ended`.

    ## Episode end
    Terminated when the last dialogue ends, in whatever way. Never truncated.

    ## Arguments
    - `dialogues`: how many make an episode.
    - `users`: a list to draw from at each reset, or a function from a NumPy generator to a user.
      By default the env's own user stays. A user in `reset`'s options takes the place of the draw.
    """

    def __init__(self, env: gym.Env[Array, Any], dialogues: int, users: Users | None = None):
        if not isinstance(env, gym.Env) or not isinstance(env.observation_space, gym.spaces.Box):
            raise checks.validation_error("env", "a game from gym.make", env)
        gym.utils.RecordConstructorArgs.__init__(self, dialogues=dialogues, users=users)
        super().__init__(env)
        listed = isinstance(users, list | tuple) and len(users) > 0
        if not (listed or users is None or callable(users)):
            raise checks.validation_error(
                "users", "a list of users, or a function that draws one", users
            )
        self._dialogues, self._users = checks.integer("dialogues", dialogues, 1), users
        self._memory = LastStep(env.action_space, 1, dialogues)
        self.observation_space = widened(env.observation_space, self._memory)
        self._rng = np.random.default_rng()
        self._number = dialogues
        self._user_argument = _user_argument(env)
        # A plain env is told its user at every reset. Ours keep theirs, and would meet it afresh.
        self._reminder: Info | None = None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        if seed is not None:
            self._rng = np.random.default_rng([checks.integer("seed", seed, 0), 1])
        if not options and self._users is not None:
            options = {self._user_argument: self._draw()}
        if options and not isinstance(self.unwrapped, DialogueEnv):
            self._reminder = options
        options = options or self._reminder
        self._observation, info = self.env.reset(seed=seed, options=options)
        self._memory.forget(_THE_LANE)
        self._number = 0
        unused = np.zeros(self.action_space.shape or (), self.action_space.dtype)
        return self._shown(True, unused), {**info, "dialogue": 0, "dialogue_ended": False}

    def step(self, action: Any) -> tuple[Array, SupportsFloat, bool, bool, Info]:
        if self._number == self._dialogues:
            raise DialogueOver("no episode is under way: call reset() to begin one")
        before = self._observation
        self._observation, reward, terminated, truncated, info = self.env.step(action)
        ended = terminated or truncated
        parts: Any = [np.array([part]) for part in (before, action, reward, self._observation)]
        success = {"is_success": np.array([info.get("is_success", False)])}
        self._memory.note(Transitions._make([*parts, np.array([ended]), success, _THE_LANE]))
        info = {**info, "dialogue": self._number, "dialogue_ended": ended}
        self._number += ended
        over = self._number == self._dialogues
        if ended and not over:
            self._observation, _ = self.env.reset(options=self._reminder)
        return self._shown(ended, action), reward, over, False, info

    def _draw(self) -> Any:
        users: Any = self._users
        return users(self._rng) if callable(users) else users[self._rng.integers(len(users))]

    def _shown(self, first: bool, action: Any) -> Array:
        lane = np.array([first]), np.array([action], self.action_space.dtype)
        shown: Array = with_memory(self._observation[None], self._memory, *lane)[0]
        return shown


def _user_argument(env: gym.Env[Any, Any]) -> str:
    if isinstance(env.unwrapped, DialogueEnv):
        return env.unwrapped.user_argument
    by_id = {game.env_id.rpartition(":")[2]: game.user_argument for game in GAMES.values()}
    return by_id.get(env.spec.id if env.spec else "", "user")


class Stretches(VectorWrapper):
    """Lanes that keep a user for a stretch of dialogues, each of which is still an episode.

    Args:
        env: A native vector env with autoreset disabled, as this one's then is.
        meet: Called with the mask of the lanes that begin a stretch. It may give them new users,
            and returns how many dialogues each of them is to play.
        memory: Shown after the observation, and cleared for each stretch.
    """

    def __init__(self, env: Any, meet: Callable[[Array], Any], memory: Memory | None = None):
        if (mode := env.metadata["autoreset_mode"]) != AutoresetMode.DISABLED:
            raise checks.validation_error("the env's autoreset_mode", "Disabled", mode.value)
        super().__init__(env)
        self.single_observation_space = widened(env.single_observation_space, memory)
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)
        self._meet, self._memory = meet, memory
        self._left = np.zeros(env.num_envs, np.int64)  # dialogues that have had no step yet
        self._first, self._everyone = np.ones((2, env.num_envs), bool)
        self._actions = np.zeros(env.action_space.shape, env.action_space.dtype)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Array, Info]:
        chosen = (options or {}).get("reset_mask", self._everyone)
        if (fresh := chosen & (self._left == 0)).any():
            self._left[fresh] = self._meet(fresh)
            if self._memory:
                self._memory.forget(fresh)
        self._observations, info = self.env.reset(seed=seed, options=options)
        self._first = self._first | chosen
        return self._shown(), info

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, Info]:
        after, rewards, terminated, truncated, info = self.env.step(actions)
        self._left -= self._first
        self._actions, self._first = np.asarray(actions), terminated | truncated
        if self._memory:
            moves = self._observations, self._actions, rewards, after
            self._memory.note(Transitions(*moves, self._first, info, self._everyone))
        self._observations = after
        return self._shown(), rewards, terminated, truncated, info

    def _shown(self) -> Array:
        return with_memory(self._observations, self._memory, self._first, self._actions)


class VectorMetaEpisode(Stretches):
    """`MetaEpisode` in every lane of a native vector env with autoreset disabled.

    Users are changed through `reset`'s options, or by `meet`, which is as for `Stretches`.
    """

    def __init__(self, env: Any, dialogues: int, meet: Callable[[Array], Any] | None = None):
        self._dialogues = checks.integer("dialogues", dialogues, 1)
        memory = LastStep(env.single_action_space, env.num_envs, dialogues)
        super().__init__(env, meet or self._always_the_same, memory)

    def reset(self, *, seed: Any = None, options: Info | None = None) -> tuple[Array, Info]:
        self._left[(options or {}).get("reset_mask", self._everyone)] = 0
        observations, info = super().reset(seed=seed, options=options)
        return observations, {**info, "dialogue_ended": ~self._everyone}

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, Info]:
        observations, rewards, terminated, truncated, info = super().step(actions)
        ended = terminated | truncated
        over = ended & (self._left == 0)
        if (going_on := ended & ~over).any():
            observations, _ = super().reset(options={"reset_mask": going_on})
        return observations, rewards, over, ~self._everyone, {**info, "dialogue_ended": ended}

    def _always_the_same(self, lanes: Array) -> int:
        return self._dialogues
