"""One dialogue with a real customer, who takes a seat in the two-player game."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from dialogym import checks
from dialogym.agents.protocol import Agent
from dialogym.agents.seats import Seat
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.rules import Act, Manner
from dialogym.envs.coffee.two_player.env import BARISTA, CUSTOMER, TwoPlayerCoffeeOrder
from dialogym.envs.coffee.words import barista_words
from dialogym.errors import DialogueOver

# Each past order is played again, and older ones than these have next to no weight.
REMEMBERED = 200


class Prompt(NamedTuple):
    """What to put to the customer: a question about the slot `ask`, or the values in `suggest`."""

    text: str
    ask: str | None
    suggest: dict[str, str]


class CustomerVisit:
    """Put `prompt` to the customer and pass on the answer, until `prompt` is None.

    Attributes:
        order: What is settled so far. In the end, add it to the customer's past orders.
        skipped: The places of past orders that were not used, since a value is not on the menu.
    """

    def __init__(
        self,
        agent: Agent,
        rules: Mapping[str, Any],
        orders: Sequence[Mapping[str, str]],
        times: Sequence[str | datetime] | None,
        now: str | datetime,
        seed: int = 0,
    ) -> None:
        self._menu: Menu = rules["menu"]
        if not isinstance(orders, list | tuple):
            raise checks.validation_error("orders", "a list of orders, oldest first", orders)
        _check_time("now", now)
        times = [now] * len(orders) if times is None else times
        if not isinstance(times, list | tuple) or len(times) != len(orders):
            raise checks.validation_error("times", f"a list of {len(orders)} times", times)
        for at, time in enumerate(times):
            _check_time(f"times[{at}]", time)
        usable = [self._is_on_menu(order, f"orders[{at}]") for at, order in enumerate(orders)]
        self.skipped = [at for at, on_menu in enumerate(usable) if not on_menu]
        used = [at for at, on_menu in enumerate(usable) if on_menu][-REMEMBERED:]
        undecided = self._menu.order([0] * len(self._menu))
        customer = {
            "orders": [*(orders[at] for at in used), undecided],
            "times": [*(times[at] for at in used), now],
        }
        self._env = TwoPlayerCoffeeOrder(customer, action_mode="factored", **rules)
        self._seat = Seat(self._env, BARISTA, agent, "factored")
        self._env.reset(seed=seed)
        for _ in used:
            while self._barista_speaks():
                self._env.step(Manner.ANSWER.value)
            self._env.reset()
        self._seat.learning = False
        self.order: dict[str, str] = {}
        self.prompt: Prompt | None = None
        self._playing = True
        self._refused: list[dict[str, str]] = []
        self._find_prompt()

    def reply(self, values: Mapping[str, str] | None = None) -> Prompt | None:
        """Pass on what the customer has named, which need not be on the menu.

        Suggested values that are not corrected are accepted, so `reply()` is a plain yes.

        Args:
            values: The named values, by slot.

        Returns:
            The next prompt.
        """
        prompt = self._open_prompt()
        values = self._checked({} if values is None else values, "the reply")
        if prompt.ask and not values:
            raise checks.validation_error("the reply", f"a value for {prompt.ask}", values)
        settled = prompt.suggest | self.order | values
        self.order = {slot: settled[slot] for slot in self._menu if slot in settled}
        if prompt.ask is None or prompt.ask in values:
            self._answer(prompt.suggest)
            self._find_prompt()
        return self.prompt

    def decline(self) -> Prompt | None:
        """The customer says no to a suggestion, without saying what is wrong with it."""
        prompt = self._open_prompt()
        if prompt.ask is not None:
            raise checks.validation_error("the reply", f"a value for {prompt.ask}", "no")
        self._refused.append(prompt.suggest)
        self._env.step(Manner.DECLINE.value)
        self._find_prompt()
        return self.prompt

    def _find_prompt(self) -> None:
        """What makes no sense, is already known or was refused is answered for the customer."""
        self.prompt = None
        while len(self.order) < len(self._menu):
            self._playing = self._playing and self._barista_speaks()
            if not self._playing:  # The game's turns are used up, but the order must be taken.
                slot = next(slot for slot in self._menu if slot not in self.order)
                action = [self._menu.ask(self._menu.slots.index(slot))]
                self.prompt = Prompt(barista_words(self._menu, action), slot, {})
                return
            request = self._env.request()
            if request.puzzling or set(request.about) <= set(self.order):
                self._answer(request.named)
            elif self._was_refused(request.named):
                self._env.step(Manner.DECLINE.value)
            else:
                asked = request.about[0] if request.act == Act.ASK else None
                self.prompt = Prompt(self._env.text(CUSTOMER), asked, request.named)
                return

    def _was_refused(self, suggested: dict[str, str]) -> bool:
        """Whether a yes would complete a combination of values that the customer has refused."""
        before, after = self.order.items(), (suggested | self.order).items()
        return any(
            values.items() <= after and not values.items() <= before for values in self._refused
        )

    def _barista_speaks(self) -> bool:
        if (move := self._seat.act()) is not None:
            self._env.step(move)
        return move is not None

    def _answer(self, suggested: dict[str, str]) -> None:
        if self._playing:
            self._env.want({slot: self._in_game(slot, suggested) for slot in self.order})
            self._env.step(Manner.ANSWER.value)

    def _in_game(self, slot: str, suggested: dict[str, str]) -> str:
        """For a value that is not on the menu, any other than the suggested one stands in."""
        values = self._menu[slot]
        if self.order[slot] in values:
            return self.order[slot]
        return values[0] if suggested.get(slot) == values[-1] else values[-1]

    def _open_prompt(self) -> Prompt:
        if self.prompt is None:
            raise DialogueOver("the order is complete: nothing is left to reply to")
        return self.prompt

    def _is_on_menu(self, order: Any, name: str) -> bool:
        if len(self._checked(order, name)) < len(self._menu):
            raise checks.validation_error(name, f"whole, with {checks.listed(self._menu)}", order)
        return all(value in self._menu[slot] for slot, value in order.items())

    def _checked(self, values: Any, name: str) -> dict[str, str]:
        texts = isinstance(values, Mapping) and all(
            isinstance(value, str) and value.strip() for value in values.values()
        )
        if not texts:
            raise checks.validation_error(name, "a dict of slots and their values, as text", values)
        checks.known_keys(f"{name}: the menu", values, self._menu.slots)
        return dict(values)


def _check_time(name: str, time: Any) -> None:
    try:
        datetime.fromisoformat(str(time))
    except ValueError:
        raise checks.validation_error(name, "an ISO time such as 2025-06-30T08:15", time) from None
