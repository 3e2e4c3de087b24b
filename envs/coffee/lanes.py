"""The coffee game's lanes: its customers put into arrays, its masks and its words."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.coffee import habits, kernels, rules
from dialogym.envs.coffee.customers import Customer, parse_customer
from dialogym.envs.coffee.habits import TIMES, CustomerPool
from dialogym.envs.coffee.kernels import CoffeeState
from dialogym.envs.coffee.menu import MAX_FLAT_ACTIONS, Menu
from dialogym.envs.coffee.observation import CoffeeLayout
from dialogym.envs.coffee.rules import Act
from dialogym.envs.coffee.words import barista_words, customer_words
from dialogym.envs.engine.lanes import Lanes, Utterance

MAX_REMEMBERED_WORDS = 50_000


class CoffeeLanes(Lanes):
    user_argument = "customer"
    Outcome = rules.CoffeeOutcome
    success = rules.CoffeeOutcome.PAID.value
    truncation = rules.CoffeeOutcome.TOO_LONG.value
    has_effort = True

    state: CoffeeState
    layout: CoffeeLayout
    menu: Menu

    def __init__(
        self,
        count: int,
        menu: Mapping[str, Sequence[str]] | None = None,
        action_mode: str = "flat",
        history: bool = False,
        drift: float = 0.0,
        context: bool = False,
        error_rate: float = 0.0,
        terse: bool = False,
        threads: int | None = None,
    ) -> None:
        self.menu = menu = menu if isinstance(menu, Menu) else Menu(menu)
        house = np.zeros(1, rules.HOUSE)
        for name, rate in {"drift": drift, "error_rate": error_rate}.items():
            house[name] = checks.probability(name, rate)
        for name, on in {"history": history, "context": context, "terse": terse}.items():
            house[name] = checks.flag(name, on)
        self.barred_modes = ("flat",) * (menu.flat_actions > MAX_FLAT_ACTIONS)
        self.layout = CoffeeLayout(menu, context, error_rate > 0, history)
        super().__init__(count, self.layout.space(), menu.action_space(action_mode), threads)
        house["values"], house["factored"] = sum(menu.sizes), self._factored
        self.state = CoffeeState(
            lanes=np.zeros(count, rules.LANE),
            slots=np.zeros((count, len(menu)), rules.SLOT),
            paid=np.zeros((count, sum(menu.sizes) * history), np.int32),
            menu=np.array(list(zip(menu.sizes, menu.offsets, strict=True)), rules.MENU_SLOT),
            house=house,
            flat=np.zeros((0, 0), np.int64) if self._factored else menu.factored,
            pool=self._tabulate([]),
        )
        self._words: dict[bytes, str] = {}

    def kernel(self) -> Any:
        return kernels.advance

    def parse_user(self, user: Any) -> Customer:
        return parse_customer(user, self.menu, self.layout.context)

    def _tabulate(self, pool: Sequence[Customer]) -> CustomerPool:
        customers = np.zeros(len(pool), habits.CUSTOMER)
        customers["kind"] = [customer.kind for customer in pool]
        customers["loyalty"] = [customer.loyalty for customer in pool]
        customers["visits"] = [0 if one.orders is None else len(one.orders) for one in pool]
        customers["first_visit"] = customers["visits"].cumsum() - customers["visits"]
        usuals = np.zeros((len(pool), len(TIMES), len(self.menu)), habits.USUAL)
        values, by_time = usuals["value"], usuals["by_time"]
        visits = np.zeros(customers["visits"].sum(), habits.VISIT)
        orders = np.zeros((len(visits), len(self.menu)), np.int16)
        for place, (customer, first) in enumerate(zip(pool, customers["first_visit"], strict=True)):
            values[place], by_time[place] = customer.usual, customer.by_time
            if customer.orders is not None:
                own = slice(first, first + len(customer.orders))
                orders[own], visits[own] = customer.orders, customer.visits
        return CustomerPool(customers, usuals, visits, orders)

    def _install(self, pool: Sequence[Customer]) -> int:
        self.state = self.state._replace(pool=self._tabulate(pool))
        return int(self.state.pool.customers["visits"].max())

    def _consult(self, lane: int) -> tuple[int, ...]:
        record = self.state.lanes[lane]
        script = self.pool[record["user"]].script
        time = TIMES[record["time"]] if self.layout.context else None
        order = script.order(self.menu, time, self.script_rng(lane))
        return self.menu.places(order, f"the order of {type(script).__name__}", whole=True)

    def masks(self) -> Array:
        heads = np.empty((self.count, self.menu.offer + 1), np.int8)
        kernels.sensible_heads(self.state, heads)
        if self._factored:
            return np.hstack([heads, np.ones((self.count, sum(self.menu.sizes)), np.int8)])
        return heads.take(self.state.flat[:, 0], axis=1)

    def usuals(self) -> Array:
        """Each lane's usual for the current dialogue. For the oracle alone."""
        usuals = np.empty((self.count, len(self.menu)), np.int64)
        kernels.current_usuals(self.state, usuals)
        return usuals

    def texts(self) -> list[str]:
        return self._texts(0, self.count)

    def latest(self, lane: int) -> list[Utterance]:
        record = self.state.lanes[lane]
        number = 2 * int(record["turns"])
        reply = Utterance(number, "Customer", self._texts(lane, 1)[0])
        if number == 0:
            return [reply]
        menu, slot = self.menu, int(record["slot"])
        heads = {Act.ASK: slot, Act.PAY: menu.pay, Act.SUGGEST: menu.suggest(slot)}
        action = [heads.get(record["act"], menu.offer), *self.state.slots[lane]["named"].tolist()]
        return [Utterance(number - 1, "Barista", barista_words(menu, action)), reply]

    def _texts(self, start: int, count: int) -> list[str]:
        rows = np.empty((count, 3 + 2 * len(self.menu)), np.int16)
        kernels.describe_replies(self.state, start, rows)
        words = self._words
        if len(words) > MAX_REMEMBERED_WORDS:
            words.clear()
        keys = rows.view(f"V{rows[0].nbytes}").ravel().tolist()
        for row, key in enumerate(keys):
            if key not in words:
                words[key] = customer_words(self.menu, rows[row].tolist())
        return [words[key] for key in keys]
