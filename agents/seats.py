"""Leaderboard agents and simulated users as players of the two-player games.

Each has `act()`, which returns what `env.step` takes when it is that player's turn::

    for name in env.agent_iter():
        env.step(seats[name].act())
"""

from typing import Any, Protocol

from gymnasium import spaces
from pettingzoo import AECEnv

from dialogym import checks
from dialogym.agents.protocol import Agent, CurrentState, LazyTurnData, Step, Turn, observer
from dialogym.arrays import Array
from dialogym.envs.game import Game


class SeatSide(LazyTurnData, Protocol):
    """One player's part in a two-player game, as the one-player game would show it.

    It is built as `SeatSide(env, name, action_mode)`.

    Attributes:
        user_seats: The players whose moves `user_move(env)` can make for a simulated user.
    """

    action_space: spaces.Space[Any]
    user_seats: tuple[str, ...]

    def move(self, action: Any) -> Any:
        """The two-player game's move for the one-player game's action."""

    def outcome(self, outcome: Any) -> Any:
        """The outcome as seen from this side."""


class Seat:
    """Lets an agent play in a two-player game, as the barista or as either negotiator.

    The agent receives the same turns and steps as on the leaderboard, and keeps its memory from one
    dialogue to the next.

    Args:
        env: `dialogym/CoffeeOrder-v0` or `dialogym/Negotiation-v0`.
        name: The player that the agent controls.
        agent: An agent for one user, not a batched agent.
        action_mode: The agent's action mode, which may differ from the env's.
        learning: False makes test dialogues. It may be changed between dialogues.
    """

    def __init__(
        self, env: Any, name: str, agent: Agent, action_mode: str = "flat", learning: bool = True
    ) -> None:
        game = _game(env)
        self._side: SeatSide = game.load("seat")(env.unwrapped, name, game.action_mode(action_mode))
        self.agent, self.learning = agent, learning
        self._env, self._name = env, name
        self._last: tuple[Array, Any] | None = None

    def act(self) -> Any:
        """The action for `env.step`. After the end, the agent observes it and this returns None."""
        checks.choice("the player to move", self._env.agent_selection, [self._name])
        state = CurrentState(self._side)
        try:
            return self._move(state)
        finally:
            state.expire()

    def _move(self, state: CurrentState) -> Any:
        observation, reward, terminated, truncated, info = self._env.last()
        first, last, self._last = info["turns"] == 0, self._last, None
        if last and not first and (observe := observer(self.agent, self.learning)):
            info = {key: value for key, value in info.items() if key != "action_mask"}
            info["outcome"] = self._side.outcome(info["outcome"])
            ended = terminated, truncated
            observe(Step(*last, reward, observation, *ended, info, True, state))
        if terminated or truncated:
            return None
        action = self.agent.act(Turn(observation, first, self.learning, True, state))
        if not self._side.action_space.contains(action):
            raise checks.validation_error(
                "the agent's action", f"in {self._side.action_space}", action
            )
        self._last = observation, action
        return self._side.move(action)


class UserSeat:
    """Lets the env's simulated user play in a two-player game, as in the one-player game.

    Args:
        env: `dialogym/CoffeeOrder-v0` or `dialogym/Negotiation-v0`.
        name: The player that the simulated user controls.
    """

    def __init__(self, env: Any, name: str) -> None:
        self._side, self._env = _game(env).load("seat"), env.unwrapped
        self._name = checks.choice("the seat of a user", name, self._side.user_seats)

    def act(self) -> int | None:
        """The action for `env.step`, or None once the dialogue is over."""
        env = self._env
        checks.choice("the player to move", env.agent_selection, [self._name])
        over = env.terminations[self._name] or env.truncations[self._name]
        return None if over else self._side.user_move(env)


def _game(env: Any) -> Game:
    game = getattr(getattr(env, "unwrapped", None), "game", None)
    if not (isinstance(game, Game) and isinstance(env, AECEnv)):
        raise checks.validation_error(
            "env", "dialogym/CoffeeOrder-v0 or dialogym/Negotiation-v0", env
        )
    return game
