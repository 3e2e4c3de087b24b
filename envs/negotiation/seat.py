"""Either side of the two-player game, as `Negotiation-v0` shows it."""

from typing import Any

import numpy as np

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.negotiation.kernels import Action, move_for_action
from dialogym.envs.negotiation.lanes import action_space
from dialogym.envs.negotiation.observation import NegotiationLayout
from dialogym.envs.negotiation.rules import Move, NegotiationOutcome
from dialogym.envs.negotiation.two_player import AGENTS, TwoPlayerNegotiation
from dialogym.envs.negotiation.users import SYSTEM_RECOGNITION

# As one of `players`, the system of `Negotiation-v0`, which is never misheard.
SYSTEM = dict(SYSTEM_RECOGNITION)
_MIRRORED = {
    NegotiationOutcome.SYSTEM_ENDED: NegotiationOutcome.USER_ENDED,
    NegotiationOutcome.USER_ENDED: NegotiationOutcome.SYSTEM_ENDED,
}


class SystemSide:
    user_seats = AGENTS

    def __init__(self, game: TwoPlayerNegotiation, name: str, action_mode: str) -> None:
        self._game, self._name = game, checks.choice("the seat", name, AGENTS)
        self._free = action_mode == "free"
        self.action_space = action_space(NegotiationLayout(game.layout.slots, action_mode))

    def masks(self) -> Array:
        mask = np.ones(self.action_space.n, np.int8)
        mask[Action.ACCEPT] = self._game.infos[self._name]["action_mask"][Move.ACCEPT]
        return mask

    def texts(self) -> str:
        return self._game.text(self._name)

    def move(self, action: Any) -> int:
        if self._free:
            return int(action)
        return move_for_action(self._game._lanes.state, AGENTS.index(self._name), int(action))

    def outcome(self, outcome: Any) -> Any:
        return outcome if self._name == AGENTS[0] else _MIRRORED.get(outcome, outcome)

    @staticmethod
    def user_move(game: TwoPlayerNegotiation) -> int:
        opening = not any(info["turns"] for info in game.infos.values())
        move = game.user_move()
        return max(move, Move.PROPOSE) if opening else move
