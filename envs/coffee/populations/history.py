"""A shop's customers, who come back with their recorded orders."""

import dataclasses
import hashlib
from collections import Counter
from itertools import compress, pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PrivateAttr

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.coffee.customers import Customer
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.engine.lanes import Lanes
from dialogym.envs.populations.base import Users
from dialogym.envs.populations.recorded import RecordedPeople
from dialogym.envs.populations.tables import BudgetTable, checked, whole
from dialogym.errors import InputError
from dialogym.seeds import Seeds

MAX_ORDERS = 5_000_000
_LONG = Field(min_length=1, max_length=MAX_ORDERS, fail_fast=True)
# Checked by pydantic's compiled core, since there are millions. Lax, so that 3.0 is 3.
_Visits = Annotated[int, Field(ge=1, le=MAX_ORDERS, strict=False)]
_Place = Annotated[int, Field(strict=False)]
_Time = Annotated[str, Field(pattern=r"^[0-9]{4}-[0-9-]{5}([T ][0-9:.]{5,})?$")]


class History(RecordedPeople):
    """Orders in columns, customer after customer, and each customer's oldest first.

    Attributes:
        sources: The first so many customers are the sources, and the others are the targets.
        cut: A date or time. If given, sources play only their orders before it, and targets only
            their orders from it on. A customer who has no such order is not played.
        customers: Their ids.
        visits: How many orders each made.
        times: Of every order, as ISO text on the shop's clock, which may be put back in autumn.
        orders: For each slot, every order's value as its index in the menu.
    """

    games = ("coffee",)
    disclosure = "Only the choices are recorded: the conversation around them is simulated."
    type: Literal["history"]
    sources: Annotated[int, checked(whole, 1, MAX_ORDERS)]
    cut: _Time | None = None
    customers: Annotated[list[str], _LONG] = Field(repr=False)
    visits: Annotated[list[_Visits], _LONG] = Field(repr=False)
    times: Annotated[list[_Time], _LONG] = Field(repr=False)
    orders: dict[str, Annotated[list[_Place], _LONG]] = Field(repr=False)
    _menu: Menu = PrivateAttr()
    _orders: Array = PrivateAttr()
    _times: Array = PrivateAttr()
    _bounds: Array = PrivateAttr()  # where each customer's orders begin, and the last ones end
    _played: Array = PrivateAttr()  # for each order, whether the cut keeps it
    _played_visits: Array = PrivateAttr()  # for each customer
    _people: list[Customer] = PrivateAttr(default_factory=list)

    def prepare(self, lanes: Lanes, budgets: BudgetTable | None, folder: Path) -> None:
        if lanes.state.house["drift"][0]:
            raise InputError("rules.drift must be left out, since recorded orders cannot drift")
        customer, times = Counter(self.customers).most_common(1)[0]
        if times > 1:
            raise InputError(f"population.customers lists {checks.shown(customer)} twice")
        if self.sources >= len(self.customers):
            allowed = f"fewer than the {len(self.customers)} customers, so that a target is left"
            raise checks.validation_error("population.sources", allowed, self.sources)
        _check_length("visits", self.visits, len(self.customers), "customers")
        self._bounds = np.cumsum([0, *self.visits])
        _check_length("times", self.times, self._bounds[-1], "visits")
        self._menu, self._people = lanes.layout.menu, []
        self._times = _parsed_times("times", self.times)
        self._orders = self._checked_orders(self._menu)
        self._played = np.ones(len(self.times), bool)
        if self.cut is not None:
            of_sources = np.arange(len(self.times)) < self._bounds[self.sources]
            self._played = of_sources == (self._times < _parsed_times("cut", [self.cut]))
        self._played_visits = np.add.reduceat(self._played, self._bounds[:-1], dtype=np.int64)
        if not all(self.counts().values()):
            allowed = "after an order of a source, and no later than an order of a target"
            raise checks.validation_error("population.cut", allowed, self.cut)

    def counts(self) -> dict[str, int]:
        sources, targets = np.split(self._played_visits > 0, [self.sources])
        return {"sources": int(sources.sum()), "targets": int(targets.sum())}

    @property
    def source_ids(self) -> list[str]:
        return list(compress(self.customers[: self.sources], self._played_visits))

    @property
    def target_ids(self) -> list[str]:
        return list(compress(self.customers[self.sources :], self._played_visits[self.sources :]))

    def record(self, customer: int) -> tuple[Array, Array]:
        """All orders (by visit and slot) of the customer at this index, and their times."""
        rows = slice(*self._bounds[customer : customer + 2])
        return self._orders[rows], self._times[rows]

    def people(self) -> Users:
        if not self._people:  # They are the same in every replicate.
            self._people = self._replays(self._played, self._played_visits)
        sources = self.counts()["sources"]
        return self._people[:sources], self._people[sources:]

    def draw(self, seeds: Seeds, sources: int, targets: int, menu: Any) -> Users:
        all_sources, all_targets = self.people()  # Nothing to arrange, for up to millions of them.
        return all_sources[:sources], all_targets[:targets]

    def everyone(self, seeds: Seeds, menu: Any) -> list[Any]:
        return self._replays(slice(None), np.array(self.visits))

    def dialogues(self, users: list[Any]) -> list[int]:
        return [len(customer.orders) for customer in users]

    def settings(self) -> dict[str, Any]:
        """Results are shared more freely than a shop's file, so they hold no id and no order."""
        records = hashlib.sha256()
        for part in (self._bounds, self._times, self._orders):
            records.update(part.astype("<i8").tobytes())
        settings = {"type": self.type, **self.counts(), "orders": int(self._played.sum())}
        if self.cut is not None:
            records.update(self._played.tobytes())
            settings["cut"] = self.cut
        return settings | {"digest": records.hexdigest()[:16]}

    def _replays(self, rows: Array | slice, visits: Array) -> list[Customer]:
        """Split these orders among the customers, who have so many of them each."""
        orders, times = self._orders[rows], self._times[rows]
        joined = Customer.recorded(self._menu, orders, times, synthetic=self.invented)
        assert joined.visits is not None
        return [
            dataclasses.replace(
                joined,
                orders=orders[start:stop],
                visits=joined.visits[start:stop],
                label=_label(stop - start),
            )
            for start, stop in pairwise([0, *visits.cumsum().tolist()])
            if start < stop
        ]

    def _checked_orders(self, menu: Menu) -> Array:
        if set(self.orders) != set(menu):
            allowed = f"a table of the menu's slots, {checks.listed(menu)}"
            raise checks.validation_error("population.orders", allowed, list(self.orders))
        for slot, size in zip(menu, menu.sizes, strict=True):
            places = self.orders[slot]
            _check_length(f"orders.{slot}", places, self._bounds[-1], "visits")
            for extreme in (min(places), max(places)):
                key = f"population.orders.{slot}[{places.index(extreme)}]"
                checks.integer(f"{key}, a place in menu.{slot},", extreme, 0, size - 1)
        return np.column_stack([np.array(self.orders[slot], np.int16) for slot in menu])


def _parsed_times(key: str, times: list[str]) -> Array:
    try:
        return np.array(times, "M8[s]")
    except ValueError as error:
        raise InputError(f"population.{key} must be ISO dates and times: {error}") from error


def _check_length(key: str, entries: list[Any], count: int, of: str) -> None:
    if len(entries) != count:
        raise InputError(
            f"population.{key} must have an entry for each of the {count} {of}; got {len(entries)}"
        )


def _label(visits: int) -> str:
    return "1 visit" if visits == 1 else "2 to 9 visits" if visits < 10 else "10 or more visits"
