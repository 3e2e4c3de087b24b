"""One dialogue between an agent and each of its users: the only loops that play."""

from collections.abc import Callable

import numpy as np

from dialogym.agents.adapters import OnlyLane
from dialogym.agents.protocol import Agent, Step, Turn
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
    observe = getattr(agent, "observe", None) if learning else None
    returns = np.zeros(lanes.count)
    observation = lanes.begin(active)
    first, later = active.copy(), np.zeros(lanes.count, bool)
    learning_lanes = np.full(lanes.count, learning)
    if watch:
        watch()
    while active.any():
        # The agent gets copies of the flags, so that no slip of its own can change the count.
        actions = agent.act(Turn(observation, first, learning_lanes, active.copy(), lanes))
        commands = (~active).view(np.uint8) * np.uint8(Command.WAIT)
        next_observation = lanes.advance(commands, lanes.checked(commands, actions))
        reward, terminated, truncated, info = lanes.results()
        returns += reward
        if watch:
            watch()
        acted, active = active, active & (info["outcome"] == 0)
        if observe:
            ended = terminated & acted, truncated & acted
            taken = np.asarray(actions)
            observe(Step(observation, taken, reward, next_observation, *ended, info, acted, lanes))
        observation, first = next_observation, later
    return returns


def rollout_one(
    lanes: Lanes, agent: Agent, learning: bool, watch: Callable[[], None] | None = None
) -> float:
    """The same for one user's agent, in the only lane and without the cost of arrays."""
    observe = getattr(agent, "observe", None) if learning else None
    lazy, total, first = OnlyLane(lanes), 0.0, True
    observation = lanes.begin_one()
    if watch:
        watch()
    while True:
        action = agent.act(Turn(observation, first, learning, True, lazy))
        after = lanes.advance_one(lanes.checked_one(action))
        reward, terminated, truncated, info = lanes.result_one()
        total += reward
        if watch:
            watch()
        if observe:
            observe(
                Step(observation, action, reward, after, terminated, truncated, info, True, lazy)
            )
        if terminated or truncated:
            return total
        observation, first = after, False
