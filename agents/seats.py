"""Leaderboard agents and simulated users as players of the two-player games.

Each has `act()`, which returns what `env.step` takes when it is that player's turn::

    for name in env.agent_iter():
        env.step(seats[name].act())
"""

from typing import Any

import numpy as np
from gymnasium.spaces import Discrete

from dialogym import checks
from dialogym.agents.protocol import Agent, Step, Turn
from dialogym.arrays import Array
from dialogym.envs.coffee.menu import ACTION_MODES
from dialogym.envs.coffee.rules import Manner
from dialogym.envs.coffee.two_player.env import BARISTA, CUSTOMER, TwoPlayerCoffeeOrder
from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.rules import Move, NegotiationOutcome
from dialogym.envs.negotiation.two_player import AGENTS, TwoPlayerNegotiation
from dialogym.envs.negotiation.users import SYSTEM_RECOGNITION

# As one of `players`, the system of `Negotiation-v0`, which is never misheard.
SYSTEM = dict(SYSTEM_RECOGNITION)
_MIRRORED = {
    NegotiationOutcome.SYSTEM_ENDED: NegotiationOutcome.USER_ENDED,
    NegotiationOutcome.USER_ENDED: NegotiationOutcome.SYSTEM_ENDED,
}


class _Barista:
    """The barista's side of the two-player game, as `CoffeeOrder-v0` shows it."""

    def __init__(self, game: TwoPlayerCoffeeOrder, name: str, action_mode: str) -> None:
        checks.choice("the seat of an agent", name, [BARISTA])
        self._game, self._mode = game, action_mode
        self.action_space = game.menu.action_space(action_mode)

    def masks(self) -> Array:
        return self._game.barista_mask(self._mode)

    def texts(self) -> str:
        return self._game.text(BARISTA)

    def move(self, action: Any) -> Any:
        if self._mode == self._game.action_mode:
            return action
        menu = self._game.menu
        return menu.factored[action] if self._mode == "flat" else int(menu.flatten(action))

    def outcome(self, outcome: Any) -> Any:
        return outcome


class _System:
    """Either side of the two-player game, as `Negotiation-v0` shows it."""

    def __init__(self, game: TwoPlayerNegotiation, name: str) -> None:
        self._game, self._name = game, checks.choice("the seat", name, AGENTS)
        self.action_space = Discrete(len(Action))

    def masks(self) -> Array:
        mask = np.ones(len(Action), np.int8)
        mask[Action.ACCEPT] = self._game.infos[self._name]["action_mask"][Move.ACCEPT]
        return mask

    def texts(self) -> str:
        return self._game.text(self._name)

    def move(self, action: Any) -> int:
        if action < Action.NEXT_BEST:
            return int(action)
        layout = self._game.layout
        offered: int | None = layout.read(self._game.observe(self._name)).offered
        rank = 0 if offered is None else offered + int(action == Action.NEXT_BEST)
        return int(Move.PROPOSE + rank % layout.slots)

    def outcome(self, outcome: Any) -> Any:
        return outcome if self._name == AGENTS[0] else _MIRRORED.get(outcome, outcome)


class Seat:
    """An agent for one user, as the barista or as either negotiator.

    It is given the turns and steps that it would get on the leaderboard, and lives on from one
    dialogue to the next.

    Args:
        env: `dialogym/CoffeeOrder-v0` or `dialogym/Negotiation-v0`.
        name: The player whose place it takes.
        action_mode: The agent's own, which need not be the env's.
        learning: False makes test dialogues. It may be changed between dialogues.
    """

    def __init__(
        self, env: Any, name: str, agent: Agent, action_mode: str = "flat", learning: bool = True
    ) -> None:
        game = _game(env)
        checks.choice("action_mode", action_mode, ACTION_MODES)
        self._side: _Barista | _System = (
            _Barista(game, name, action_mode)
            if isinstance(game, TwoPlayerCoffeeOrder)
            else _System(game, name)
        )
        self.agent, self.learning = agent, learning
        self._env, self._name = env, name
        self._last: tuple[Array, Any] | None = None

    def act(self) -> Any:
        """The move to step with; None once the dialogue is over, when the agent hears its end."""
        checks.choice("the player to move", self._env.agent_selection, [self._name])
        observation, reward, terminated, truncated, info = self._env.last()
        first, last, self._last = info["turns"] == 0, self._last, None
        if last and not first and self.learning and hasattr(self.agent, "observe"):
            info = {key: value for key, value in info.items() if key != "action_mask"}
            info["outcome"] = self._side.outcome(info["outcome"])
            ended = terminated, truncated
            self.agent.observe(Step(*last, reward, observation, *ended, info, True, self._side))
        if terminated or truncated:
            return None
        action = self.agent.act(Turn(observation, first, self.learning, True, self._side))
        if not self._side.action_space.contains(action):
            raise checks.validation_error(
                "the agent's action", f"in {self._side.action_space}", action
            )
        self._last = observation, action
        return self._side.move(action)


class UserSeat:
    """The user that the env was given for this player, acting as in the one-player game."""

    def __init__(self, env: Any, name: str) -> None:
        self._game = _game(env)
        self._coffee = isinstance(self._game, TwoPlayerCoffeeOrder)
        self._name = checks.choice(
            "the seat of a user", name, [CUSTOMER] if self._coffee else AGENTS
        )

    def act(self) -> int | None:
        game: Any = self._game
        checks.choice("the player to move", game.agent_selection, [self._name])
        if game.terminations[self._name] or game.truncations[self._name]:
            return None
        if self._coffee:
            return Manner.ANSWER
        opening = not any(info["turns"] for info in game.infos.values())
        move: int = game.user_move()
        return max(move, Move.PROPOSE) if opening else move


def _game(env: Any) -> TwoPlayerCoffeeOrder | TwoPlayerNegotiation:
    game = getattr(env, "unwrapped", None)
    if not isinstance(game, TwoPlayerCoffeeOrder | TwoPlayerNegotiation):
        raise checks.validation_error(
            "env", "dialogym/CoffeeOrder-v0 or dialogym/Negotiation-v0", env
        )
    return game
