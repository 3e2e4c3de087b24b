"""The coffee game's lanes: its customers put into arrays, its masks and its words."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from dialogym.arrays import Array
from dialogym.envs.coffee import habits, kernels, rules
from dialogym.envs.coffee.customers import Customer, parse_customer
from dialogym.envs.coffee.habits import TIMES, CustomerPool
from dialogym.envs.coffee.kernels import CoffeeState
from dialogym.envs.coffee.menu import MAX_FLAT_ACTIONS, Menu
from dialogym.envs.coffee.observation import CoffeeLayout
from dialogym.envs.coffee.options import CoffeeOptions
from dialogym.envs.coffee.remarks.rules import RemarkKind, RemarkState, advance_with_remarks
from dialogym.envs.coffee.remarks.words import remark_words
from dialogym.envs.coffee.rules import DRINK, Act, Rewards
from dialogym.envs.coffee.tips import TipState, advance_with_tips
from dialogym.envs.coffee.words import barista_words, customer_words, tip_words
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

    def __init__(self, count: int, *, threads: int | None = None, **named: Any) -> None:
        """All other arguments are those of `CoffeeOptions`."""
        self.options = options = CoffeeOptions(**named)
        self.menu = menu = options.menu if isinstance(options.menu, Menu) else Menu(options.menu)
        self.barred_modes = ("flat",) if menu.flat_actions > MAX_FLAT_ACTIONS else ()
        self.layout = layout = CoffeeLayout(
            menu,
            options.context,
            options.error_rate > 0,
            options.history,
            options.tips,
            options.remarks,
            Rewards.of(options.rewards),
        )
        super().__init__(count, layout.space(), menu.action_space(options.action_mode), threads)
        settings = vars(options) | {"values": sum(menu.sizes), "factored": self._factored}
        settings |= {f"{name}_reward": value for name, value in layout.rewards._asdict().items()}
        house = np.array([tuple(settings[name] for name in rules.HOUSE.names or ())], rules.HOUSE)
        keeper = TipState if options.tips else RemarkState if options.remarks else None
        self.state = CoffeeState(
            lanes=np.zeros(count, rules.LANE),
            slots=np.zeros((count, len(menu)), rules.SLOT),
            paid=np.zeros((count, sum(menu.sizes) * options.history), np.int32),
            menu=np.array(list(zip(menu.sizes, menu.offsets, strict=True)), rules.MENU_SLOT),
            house=house,
            flat=np.zeros((0, 0), np.int64) if self._factored else menu.factored,
            pool=self._tabulate([]),
            extra=keeper.of(count, menu) if keeper else (),
        )
        self._words: dict[bytes, str] = {}

    @cached_property
    def text_interface(self) -> Any:
        from dialogym.envs.coffee.reader import CoffeeText  # slow to import

        return CoffeeText(self.layout, self.options.terse, self._factored)

    def kernel(self) -> Any:
        if self.options.tips:
            return advance_with_tips
        return advance_with_remarks if self.options.remarks else kernels.advance

    def parse_user(self, user: Any) -> Customer:
        options = self.options
        return parse_customer(user, self.menu, options.context, options.tips, options.remarks)

    def provenance(self, user: Customer) -> tuple[Any, bool]:
        return None, user.synthetic

    def _tabulate(self, pool: Sequence[Customer]) -> CustomerPool:
        customers = np.zeros(len(pool), habits.CUSTOMER)
        customers["kind"] = [customer.kind for customer in pool]
        customers["loyalty"] = [customer.loyalty for customer in pool]
        customers["visits"] = [0 if user.orders is None else len(user.orders) for user in pool]
        customers["first_visit"] = customers["visits"].cumsum() - customers["visits"]
        usuals = np.zeros((len(pool), len(TIMES), len(self.menu)), habits.USUAL)
        values, by_time = usuals["value"], usuals["by_time"]
        visits = np.zeros(customers["visits"].sum(), habits.VISIT)
        orders = np.zeros((len(visits), len(self.menu)), np.int16)
        for place, (customer, first) in enumerate(zip(pool, customers["first_visit"], strict=True)):
            values[place], by_time[place] = customer.usual, customer.by_time
            if customer.orders is not None:
                rows = slice(first, first + len(customer.orders))
                orders[rows], visits[rows] = customer.orders, customer.visits
        return CustomerPool(customers, usuals, visits, orders)

    def _install(self, pool: Sequence[Customer]) -> int:
        extra = self.state.extra and self.state.extra.seating(pool)
        self.state = self.state._replace(pool=self._tabulate(pool), extra=extra)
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
        """What each lane's customer wants today if they are loyal. Only the oracle reads it."""
        if self.options.remarks:
            return np.array(self.state.extra.meant, np.int64)
        usuals = np.empty((self.count, len(self.menu)), np.int64)
        kernels.current_usuals(self.state, usuals)
        if self.options.tips:
            usuals[:, DRINK] = self.state.extra.usuals
        return usuals

    def loyalties(self) -> Array:
        """The probability that each customer is loyal today. Only the oracle reads it."""
        if self.options.remarks:
            return np.array(self.state.extra.loyalty)
        return np.array(self.state.pool.customers["loyalty"][self.state.lanes["user"]])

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
        texts = [words[key] for key in keys]
        if self.options.tips:
            self._add_tips(texts, slice(start, start + count))
        elif self.options.remarks:
            self._add_remarks(texts, slice(start, start + count))
        return texts

    def _add_tips(self, texts: list[str], lanes: slice) -> None:
        for row in np.flatnonzero(self.state.lanes["outcome"][lanes] == self.success):
            texts[row] += " " + tip_words(self.state.extra.given[lanes][row])

    def _add_remarks(self, texts: list[str], lanes: slice) -> None:
        records = self.state.lanes[lanes]
        users, (greetings, farewells) = records["user"], self.state.extra.remarks[lanes].T
        for row in np.flatnonzero(records["turns"] == 0):
            texts[row] = remark_words(self.menu, self.pool[users[row]], greetings.item(row))
        announcing = (records["outcome"] != 0) & (farewells["kind"] != RemarkKind.PLAIN)
        for row in np.flatnonzero(announcing):
            texts[row] += " " + remark_words(self.menu, self.pool[users[row]], farewells.item(row))
