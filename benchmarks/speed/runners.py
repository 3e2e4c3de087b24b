"""Random play through each interface, with the actions drawn beforehand."""

from collections.abc import Callable, Iterator
from itertools import count, cycle, islice
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import pettingzoo

from dialogym.agents.protocol import Step, Task, Turn
from dialogym.benchmarks.tracks.loading import load_track
from dialogym.benchmarks.training.session import Session
from dialogym.envs.coffee.rules import MAX_TURNS
from dialogym.transfer.orchestrator import Evaluator


class Tally(NamedTuple):
    """Transitions; and apart from them, steps of a lane that only began its next episode."""

    steps: int
    resets: int = 0


Runner = Callable[[], Tally]  # Plays for a few milliseconds.
_DRAWN = 1021  # a prime, so that the actions fall on other turns each time round
# Random coffee dialogues mostly run out of turns together, so a run must take in their reset.
_CYCLE = MAX_TURNS + 1


def _actions(choices: Any, lanes: int | None = None) -> Iterator[Any]:
    rng = np.random.default_rng(0)
    if lanes is None:
        return cycle(rng.integers(choices, size=_DRAWN).tolist())
    return cycle(list(rng.integers(choices, size=(min(_DRAWN, 3 + 2**21 // lanes), lanes))))


def scalar(env_id: str, **arguments: Any) -> Runner:
    """Through `gym.make` and its default wrappers. The time of `reset` counts too."""
    env: Any = gym.make(env_id, **arguments)
    env.reset(seed=0)
    actions = _actions(env.action_space.n)

    def run() -> Tally:
        for action in islice(actions, 500):
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return Tally(500)

    return run


class InOrder:
    """A method and its per-user agent, which takes the actions in order and sums its rewards.

    Its dialogues are as short as real ones: in the coffee game, it asks for all and then charges.
    """

    def __init__(self, choices: int) -> None:
        self._choices, self._turns, self.total = choices, 0, 0.0

    def new_agent(self, seed: int) -> "InOrder":
        return InOrder(self._choices)

    def act(self, turn: Turn) -> int:
        self._turns = 0 if turn.first else self._turns + 1
        return self._turns % self._choices

    def observe(self, step: Step) -> None:
        self.total += step.reward


def bare_loop(env_id: str) -> Runner:
    """What `InOrder` plays, with no agent and no leaderboard."""
    env: Any = gym.make(env_id)
    env.reset(seed=0)
    choices = int(env.action_space.n)

    def run() -> Tally:
        steps = 0
        for _ in range(200):
            env.reset()
            turns, terminated, truncated = 0, False, False
            while not (terminated or truncated):
                _, _, terminated, truncated, _ = env.step(turns % choices)
                turns += 1
            steps += turns
        return Tally(steps)

    return run


def on_the_leaderboard(track: str, targets: int) -> Runner:
    """`InOrder` with a track's targets, until every dialogue has its row of figures."""

    def method(task: Task, seed: int) -> InOrder:
        return InOrder(gym.spaces.flatdim(task.action_space))

    evaluator = Evaluator(load_track(track).split(0, targets=targets), method)
    return lambda: Tally(int(evaluator.meet().dialogues["length"].sum()))


def vector(env_id: str, lanes: int, **arguments: Any) -> Runner:
    env: Any = gym.make_vec(env_id, lanes, "vector_entry_point", **arguments)
    env.reset(seed=0)
    return _next_step(env, _actions(env.single_action_space.n, lanes), lanes)


def track(name: str, lanes: int) -> Runner:
    """`Track-v0`. A run has an episode for each lane, so that it pays for drawing their users."""
    env: Any = gym.make_vec("Track-v0", lanes, track=name)
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = cycle([env.action_space.sample() for _ in range(101)])

    def run() -> Tally:
        calls = resets = 0
        while resets < lanes:
            calls, resets = calls + 1, resets + int(np.count_nonzero(env.step(next(actions))[2]))
        return Tally(calls * lanes - resets, resets)

    return run


def session(name: str) -> Runner:
    """Whole sessions with new users. The model's replies repeat, so their readings are cached."""
    seeds = count()
    replies = ["Which drink?", "Hot or iced?", "What size?", "Where to?", "Please pay."]

    def run() -> Tally:
        played, steps = Session(name, next(seeds)), 0
        while not played.done:
            played.messages  # noqa: B018 (A model would read them, and they are built on demand.)
            played.step(replies[steps % len(replies)])
            steps += 1
        return Tally(steps)

    return run


def envpool_taxi(lanes: int) -> Runner:
    import envpool

    env = envpool.make_gymnasium("Taxi-v3", num_envs=lanes, seed=0)
    env.reset()
    return _next_step(env, _actions(env.action_space.n, lanes), lanes)


def _next_step(env: Any, actions: Iterator[Any], lanes: int) -> Runner:
    """For envs that spend the step after an episode's end on beginning the next."""
    calls, ended = _CYCLE * min(5, 1 + 2**10 // lanes), 0

    def run() -> Tally:
        nonlocal ended
        resets = 0
        for action in islice(actions, calls):
            _, _, terminated, truncated, _ = env.step(action)
            resets, ended = resets + ended, int(np.count_nonzero(terminated | truncated))
        return Tally(calls * lanes - resets, resets)

    return run


def sb3(env_id: str, lanes: int, native: bool, **arguments: Any) -> Runner:
    """Our adapter, or SB3's DummyVecEnv of scalar envs. Both reset within the step."""
    from stable_baselines3.common.vec_env import DummyVecEnv

    from dialogym.agents.sb3 import make_vec_env

    env: Any
    if native:
        env = make_vec_env(env_id, lanes, **arguments)
    else:
        env = DummyVecEnv([lambda: gym.make(env_id, **arguments)] * lanes)
    env.seed(0)
    env.reset()
    actions = _actions(env.action_space.n, lanes)

    def run() -> Tally:
        for action in islice(actions, 10):
            env.step(action)
        return Tally(10 * lanes)

    return run


def two_player(env_id: str) -> Runner:
    """A step is one player's move, with the observation that it was chosen on."""
    env = pettingzoo.make("aec", f"dialogym/{env_id}")
    env.reset(seed=0)
    actions = _actions(env.action_space(env.agent_selection).n)

    def run() -> Tally:
        for action in islice(actions, 200):
            _, _, terminated, truncated, _ = env.last()
            if terminated or truncated:
                env.reset()
                env.last()
            env.step(action)
        return Tally(200)

    return run


def open_spiel_negotiation() -> Runner:
    """As `two_player`. The draws made beforehand choose among the legal actions."""
    import pyspiel

    game = pyspiel.load_game("negotiation")
    state, draws = game.new_initial_state(), _actions(1 << 30)

    def run() -> Tally:
        nonlocal state
        for draw in islice(draws, 200):
            if state.is_terminal():
                state = game.new_initial_state()
            while state.is_chance_node():
                state.apply_action(state.chance_outcomes()[0][0])
            state.observation_tensor()
            legal = state.legal_actions()
            state.apply_action(legal[draw % len(legal)])
        return Tally(200)

    return run


def memory_limit(env_id: str, lanes: int) -> Runner:
    """No game at all: only the filling of a new array of observations."""
    shape = (lanes, *(gym.make(env_id).observation_space.shape or ()))
    calls = min(100, 1 + 2**16 // lanes)

    def run() -> Tally:
        for _ in range(calls):
            np.empty(shape, np.float32).fill(1)
        return Tally(calls * lanes)

    return run
