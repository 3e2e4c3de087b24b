"""Several dialogues with one user as a single episode, for meta-reinforcement learning."""

from collections.abc import Callable, Sequence
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.vector.utils import batch_space

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.api.scalar import DialogueEnv
from dialogym.envs.api.vector import DialogueVectorEnv, Results
from dialogym.envs.games import GAMES
from dialogym.envs.memory import MetaObserver, Observer, Transitions
from dialogym.errors import DialogueOver

Info = dict[str, Any]
Users = Sequence[Any] | Callable[[np.random.Generator], Any]
_THE_LANE = np.ones(1, bool)


class MetaEpisode(gym.Wrapper[Array, Any, Array, Any], gym.utils.RecordConstructorArgs):
    """Makes a number of dialogues with one drawn user a single episode.

    ## Observations
    `layout` has a slice for each of these parts, in this order:
    - `game`: the env's observation.
    - `action`: the last action of this dialogue, one-hot.
    - `previous`: the last observation of the previous dialogue, which shows a tip, for example.
    - `first`: 1 in the first turn of a dialogue.
    - `return`, `success`: in that turn, tanh(return / 2) and the success of the previous dialogue.
    - `progress`: the share of the dialogues that are over.

    The step that ends a dialogue returns that dialogue's reward and `info`, with the first
    observation of the next. `info` gains `dialogue`, its number from 0, and `dialogue_ended`.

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
        self._dialogues, self._users = checks.integer("dialogues", dialogues, 1), _checked(users)
        self._observer = MetaObserver(env.observation_space, env.action_space, 1, dialogues)
        self.observation_space, self.layout = self._observer.space, self._observer.layout
        self._rng = np.random.default_rng()
        self._number = dialogues
        self._user_argument = _user_argument(env)
        # A plain env is told its user at every reset. Ours keep theirs, and would meet it afresh.
        self._reminder: Info | None = None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        if seed is not None:
            self._rng = np.random.default_rng([checks.integer("seed", seed, 0), 1])
        if not options and self._users is not None:
            options = {self._user_argument: _draw(self._users, self._rng)}
        if options and not isinstance(self.unwrapped, DialogueEnv):
            self._reminder = options
        options = options or self._reminder
        self._observation, info = self.env.reset(seed=seed, options=options)
        self._observer.forget(_THE_LANE)
        self._observer.begin(_THE_LANE, self._observation[None])
        self._number = 0
        return self._observer.rows[0].copy(), {**info, "dialogue": 0, "dialogue_ended": False}

    def step(self, action: Any) -> tuple[Array, SupportsFloat, bool, bool, Info]:
        if self._number == self._dialogues:
            raise DialogueOver("no episode is under way: call reset() to begin one")
        before = self._observation
        self._observation, reward, terminated, truncated, info = self.env.step(action)
        ended = terminated or truncated
        parts = [np.array([part]) for part in (before, action, reward, self._observation, ended)]
        success = {"is_success": np.array([info.get("is_success", False)])}
        step = Transitions._make([*parts, success, _THE_LANE])
        self._observer.note(step)
        info = {**info, "dialogue": self._number, "dialogue_ended": ended}
        self._number += ended
        over = self._number == self._dialogues
        if ended and not over:
            self._observation, _ = self.env.reset(options=self._reminder)
        self._observer.begin(step.ended, self._observation[None])
        return self._observer.rows[0].copy(), reward, over, False, info


class MultiDialogueEnv(DialogueVectorEnv):
    """A vector env whose episode is several dialogues of a native one, all with the same user.

    A subclass says who is met, by `_draw` or `_meet`.
    """

    def __init__(self, env: DialogueVectorEnv, observer: Observer, dialogues: int) -> None:
        super().__init__(env._lanes, None, env.autoreset_mode)
        self.single_observation_space = observer.space
        self.observation_space = batch_space(observer.space, self.num_envs)
        self.layout, self.game_layout = observer.layout, env.layout
        self.render_mode = env.render_mode
        self._env, self._observer, self._dialogues = env, observer, dialogues
        self._rng = np.random.default_rng()
        self._finished, self._lengths = np.zeros((2, self.num_envs), np.int64)
        self._waiting = np.zeros((0, 2), np.int64)  # unmet users: place in the pool, dialogues
        self._earlier = [""] * self.num_envs  # each episode's transcript, up to this dialogue
        self._closing_words: Array | None = None

    def step(self, actions: Any) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        self._actions = actions
        return super().step(actions)

    def render(self) -> Any:
        """The transcript of each lane's episode so far, with `render_mode="ansi"`."""
        current = self._env.render()
        return current and tuple(map(str.__add__, self._earlier, current))

    def texts(self) -> list[str]:
        """What each lane's user has said since the last action.

        When a dialogue has just ended, that is its last words, and on a new line the first of the
        next. Words cost time, so last words are kept only once this method has been called.
        """
        if self._closing_words is None:
            self._closing_words = np.full(self.num_envs, "", object)
        pairs = zip(self._closing_words, self._lanes.texts(), strict=True)
        return ["\n".join(filter(None, pair)) for pair in pairs]

    def _draw(self, count: int) -> tuple[list[Any], Any]:
        """New users, and the number of dialogues with each."""
        raise NotImplementedError

    def _meet(self, chosen: Array) -> Any:
        """Give the chosen lanes new users, and return the number of dialogues with each."""
        lanes, count = self._lanes, np.count_nonzero(chosen)
        if count > len(self._waiting):  # Renewing the pool is slow, so it gets many users at once.
            users, dialogues = self._draw(self.num_envs)
            first = lanes.renew_pool(list(map(lanes.unshared, users)), ~chosen)
            self._waiting = np.column_stack([first + np.arange(len(users)), dialogues])
        met, self._waiting = self._waiting[:count], self._waiting[count:]
        lanes.assign(chosen, met[:, 0])
        return met[:, 1]

    def _prepare(self, chosen: Array, seed: Any, options: Info) -> None:
        self._env._prepare(chosen, seed, options)
        argument, drawing = self._lanes.user_argument, chosen
        seeds, given = self._seeds(seed)
        if reseeded := seed is not None and (chosen & given).any():
            self._rng = np.random.default_rng([*seeds[chosen & given].tolist(), 1])
        if reseeded or argument in options:
            self._waiting = self._waiting[:0]
        if argument in options:
            drawing = chosen & ~self._mask(options, f"_{argument}")
        self._new_episodes(chosen, drawing)

    def _before_step(self, restarting: Array) -> None:
        if restarting.any():
            self._new_episodes(restarting, restarting)
        self._env._before_step(restarting)

    def _autoreset(self, ended: Array, final: Array, info: Info) -> tuple[Array, Info]:
        self._new_episodes(ended, ended)
        return super()._autoreset(ended, final, info)

    def _new_episodes(self, chosen: Array, drawing: Array) -> None:
        lanes = chosen.nonzero()[0]
        self._finished[lanes], self._lengths[lanes] = 0, self._dialogues
        if drawing.any():
            self._lengths[drawing] = self._meet(drawing)
        self._observer.forget(lanes)
        if self._closing_words is not None:
            self._closing_words[lanes] = ""
        for lane in lanes.tolist():
            self._earlier[lane] = ""

    def _begin(self, chosen: Array) -> Array:
        self._observations = self._env._begin(chosen)
        self._observer.begin(chosen, self._observations)
        return self._observer.rows.copy()

    def _advance(self, restarting: Array, actions: Any) -> tuple[Array, Results]:
        after, results = self._env._advance(restarting, actions)
        rewards, terminated, truncated, info = results
        ended, taken = terminated | truncated, self._actions
        arrays = self.single_action_space.shape is not None
        taken = np.asarray(taken) if arrays else np.fromiter(taken, object)
        self._observer.note(
            Transitions(self._observations, taken, rewards, after, ended, info, ~restarting)
        )
        info |= {"dialogue": self._finished.copy(), "dialogue_ended": ended}
        self._finished += ended
        over = self._finished == self._lengths
        continuing = ended & ~over
        self._keep_words(continuing)
        self._observations = self._env._begin(continuing) if continuing.any() else after
        self._observer.begin(ended | restarting, self._observations)
        return self._observer.rows.copy(), (rewards, over, np.zeros_like(over), info)

    def _results(self) -> Results:
        results = super()._results()
        results[3].update(dialogue=self._finished, dialogue_ended=self._ended)
        return results

    def _keep_words(self, continuing: Array) -> None:
        """Save what the next dialogue is about to replace in these lanes."""
        if self._closing_words is not None:
            words = np.array(self._lanes.texts() if continuing.any() else "", object)
            self._closing_words = np.where(continuing, words, "")
        if self.render_mode:
            transcripts = self._env.render()
            for lane in continuing.nonzero()[0].tolist():
                self._earlier[lane] += f"{transcripts[lane]}\n\n"


class VectorMetaEpisode(MultiDialogueEnv):
    """`MetaEpisode` in every lane of a native vector env.

    Args:
        env: A game from `gym.make_vec`, with no wrapper around it. Its `autoreset_mode` applies to
            whole episodes.
        dialogues: How many make an episode.
        users: A list to draw from for each episode, or a function from a NumPy generator to a user.
            By default each lane's own user stays. Users in `reset`'s options replace the draw.

    Example:
        ```python
        envs = VectorMetaEpisode(gym.make_vec("Negotiation-v0", 64), 25, users=["pu1", "pu4"])
        ```
    """

    def __init__(self, env: Any, dialogues: int, users: Users | None = None) -> None:
        if not isinstance(env, DialogueVectorEnv):
            raise checks.validation_error("env", "a game from gym.make_vec, not wrapped", env)
        dialogues, self._users = checks.integer("dialogues", dialogues, 1), _checked(users)
        spaces = env.single_observation_space, env.single_action_space
        super().__init__(env, MetaObserver(*spaces, env.num_envs, dialogues), dialogues)

    def _meet(self, chosen: Array) -> Any:
        return self._dialogues if self._users is None else super()._meet(chosen)

    def _draw(self, count: int) -> tuple[list[Any], Any]:
        return [_draw(self._users, self._rng) for _ in range(count)], [self._dialogues] * count


def _checked(users: Users | None) -> Users | None:
    listed = isinstance(users, list | tuple) and len(users) > 0
    if not (listed or users is None or callable(users)):
        allowed = "a list of users, or a function that draws one"
        raise checks.validation_error("users", allowed, users)
    return users


def _draw(users: Any, rng: np.random.Generator) -> Any:
    return users(rng) if callable(users) else users[rng.integers(len(users))]


def _user_argument(env: gym.Env[Any, Any]) -> str:
    if isinstance(env.unwrapped, DialogueEnv):
        return env.unwrapped.user_argument
    by_id = {game.env_id.rpartition(":")[2]: game.user_argument for game in GAMES.values()}
    return by_id.get(env.spec.id if env.spec else "", "user")
