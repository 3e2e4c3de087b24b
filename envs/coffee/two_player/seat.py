"""The barista's side of the two-player game, as `CoffeeOrder-v0` shows it."""

from typing import Any

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.coffee.rules import Manner
from dialogym.envs.coffee.two_player.env import BARISTA, CUSTOMER, TwoPlayerCoffeeOrder


class BaristaSide:
    user_seats = (CUSTOMER,)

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

    @staticmethod
    def user_move(game: TwoPlayerCoffeeOrder) -> int:
        return Manner.ANSWER
