"""One dialogue between an agent and each of its users: the only loops that play."""

from collections.abc import Callable

import numpy as np

from dialogym.agents.adapters import OnlyLane
from dialogym.agents.protocol import Agent, CurrentState, Step, Turn, observer
from dialogym.arrays import Array
from dialogym.envs.engine.commands import Command
from dialogym.envs.engine.lanes import Lanes


def rollout(
    lanes: Lanes,
    agent: Agent,
    active: Array,
    learning: bool,
    watch: Callable[[], None] | None = None,
) -> Array:
    """Play a dialogue in each active lane, and return its reward. `watch` follows every move."""
    observe = observer(agent, learning)
    returns = np.zeros(lanes.count)
    observation, state = lanes.begin(active), CurrentState(lanes)
    first, later = active.copy(), np.zeros(lanes.count, bool)
    learning_lanes = np.full(lanes.count, learning)
    if watch:
        watch()
    while active.any():
        # The agent gets copies of the flags, so that no slip of its own can change the count.
        actions = agent.act(Turn(observation, first, learning_lanes, active.copy(), state))
        state.expire()
        commands = (~active).view(np.uint8) * np.uint8(Command.WAIT)
        next_observation = lanes.advance(commands, lanes.checked(commands, actions))
        reward, terminated, truncated, info = lanes.results()
        state = CurrentState(lanes)
        returns += reward
        if watch:
            watch()
        acted, active = active, active & (info["outcome"] == 0)
        if observe:
            ended = terminated & acted, truncated & acted
            taken, info = np.asarray(actions), lanes.env_info() | info
            observe(Step(observation, taken, reward, next_observation, *ended, info, acted, state))
        observation, first = next_observation, later
    state.expire()
    return returns


def rollout_one(
    lanes: Lanes, agent: Agent, learning: bool, watch: Callable[[], None] | None = None
) -> float:
    """The same for one user's agent, in the only lane and without the cost of arrays."""
    observe = observer(agent, learning)
    lane, total, first = OnlyLane(lanes), 0.0, True
    observation, state = lanes.begin_one(), CurrentState(lane)
    if watch:
        watch()
    while True:
        action = agent.act(Turn(observation, first, learning, True, state))
        state.expire()
        after = lanes.advance_one(lanes.checked_one(action))
        reward, terminated, truncated, info = lanes.result_one()
        state = CurrentState(lane)
        total += reward
        if watch:
            watch()
        if observe:
            observe(
                Step(observation, action, reward, after, terminated, truncated, info, True, state)
            )
        if terminated or truncated:
            state.expire()
            return total
        observation, first = after, False
