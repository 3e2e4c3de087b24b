"""What a learned policy sees of a customer who tips, and the barista that carries out its choice.

A choice is a row of two numbers: whether to try a drink instead of the usual, and which.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dialogym.agents.coffee.tries import TipBook
from dialogym.agents.protocol import Step, Task, Turn
from dialogym.arrays import Array
from dialogym.envs.coffee.rules import DRINK, NONE

CUSTOMER_FEATURES, DRINK_FEATURES = 15, 7
_RANKS = np.linspace(-2, 2, 201)


class TipSurvey(NamedTuple):
    """Two plain statistics of other customers' tips."""

    quantiles: Array
    likeness: Array  # of two drinks, from −1 to 1

    @classmethod
    def of(cls, tips: Array) -> "TipSurvey":
        """From tips by customer and drink, of which NaN are unseen."""
        seen = ~np.isnan(tips)
        quantiles = np.quantile(tips[seen] if seen.any() else 0, np.linspace(0, 1, len(_RANKS)))
        ranks = np.nan_to_num(np.interp(tips, quantiles, _RANKS))
        together = ranks.T @ ranks / (seen.T.astype(float) @ seen + 1)
        # Few customers have had any one pair, so drinks are compared by their whole rows.
        rows = together / np.linalg.norm(together, axis=1, keepdims=True).clip(1e-9)
        return cls(quantiles, rows @ rows.T)

    def features(self, book: TipBook, visits: int) -> Array:
        """Each lane's row: the customer's features, and then each drink's.

        The customer's begin with the share of the visits left, and a drink's with whether the
        customer has had it. The drink's others are sums over the drinks that the customer has had,
        weighted by their likeness to it.
        """
        had, tips = ~np.isnan(book.tips), np.nan_to_num(book.tips)
        ranks = np.zeros_like(tips)
        ranks[had] = np.interp(tips[had], self.quantiles, _RANKS)
        count = had.sum(axis=1, keepdims=True).clip(1)
        mean_rank, mean_tip = (part.sum(axis=1, keepdims=True) / count for part in (ranks, tips))
        usual = np.arange(had.shape[1]) == book.usuals[:, None]
        weights = [
            ranks / np.sqrt(count),
            (ranks - mean_rank * had) / np.sqrt(count),
            2 * (tips - mean_tip * had),
            2 * usual,
            2 * had / count,
        ]
        sums = [weight @ self.likeness for weight in weights]
        drinks = np.stack([had, *sums, 2 * had / count @ self.likeness**2], 2, dtype=np.float32)
        left, usual_tip = 1 - book.visits / visits, book.usual_tips.clip(0)
        customer = [
            left,
            4 * left - 2,
            book.usuals == NONE,
            2 * usual_tip - 2,
            2 * usual_tip * left,
            (ranks * usual).sum(axis=1),
            mean_rank,
            (ranks**2).sum(axis=1, keepdims=True) / count - 1,
            np.log(count) - 1,
            4 * (book.accepted + 1) / (book.tries + 2) - 2,
            *((total * ~had).max(axis=1) for total in sums),
        ]
        return np.column_stack([*customer, drinks.reshape(len(had), -1)]).astype(np.float32)


class TastingBarista:
    """Opens each visit with the drink that `choose` picks, asks for what is open, and for payment.

    Until it knows a usual, to choose the usual is to ask. In test dialogues it tries nothing.
    """

    def __init__(self, task: Task, lanes: int, choose: Callable[[TipBook, Turn], Array]) -> None:
        self._layout, self._menu, self._choose = task.layout, task.menu, choose
        self.book = TipBook(lanes, task.menu)

    def act(self, turn: Turn) -> Array:
        menu, unsettled = self._menu, self._layout.settled(turn.observation) == NONE
        actions = np.zeros((len(unsettled), 1 + len(menu)), np.int64)
        actions[:, 0] = np.where(unsettled.any(axis=1), menu.ask(unsettled.argmax(1)), menu.pay)
        if turn.first.any():
            trying, drinks = self._choose(self.book, turn).T
            self._tried = np.where((trying == 1) & turn.learning, drinks, NONE)
            drinks = np.where(self._tried == NONE, self.book.usuals, self._tried)
            named = drinks != NONE
            actions[named, 0], actions[named, 1 + DRINK] = menu.suggest(DRINK), drinks[named]
        return actions

    def observe(self, step: Step) -> None:
        ended = step.terminated | step.truncated
        lanes = np.flatnonzero(ended & step.info["is_success"])
        final = step.next_observation[lanes]
        drinks, tips = self._layout.settled(final)[:, DRINK], final[:, self._layout["tip"].start]
        self.book.note(lanes, self._tried[lanes], drinks, tips)
        self.book.visits += ended
