"""A shop's customers, who come back with their recorded orders."""

import dataclasses
import hashlib
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PrivateAttr

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.coffee.customers import Customer
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.engine.lanes import Lanes
from dialogym.envs.populations.base import Population, Users
from dialogym.envs.populations.tables import BudgetTable, checked, whole
from dialogym.errors import InputError
from dialogym.seeds import Seeds

MAX_ORDERS = 5_000_000
_LONG = Field(min_length=1, max_length=MAX_ORDERS, fail_fast=True)
# Checked by pydantic's compiled core, since there are millions. Lax, so that 3.0 is 3.
_Visits = Annotated[int, Field(ge=1, le=MAX_ORDERS, strict=False)]
_Place = Annotated[int, Field(strict=False)]
_Time = Annotated[str, Field(pattern=r"^[0-9]{4}-[0-9-]{5}([T ][0-9:.]{5,})?$")]


class History(Population):
    """Orders in columns, customer after customer, and each customer's oldest first.

    Attributes:
        sources: The first so many customers are the sources, and the others the targets.
        customers: Their ids, by first visit.
        visits: How many orders each made.
        times: Of every order, as ISO text on the shop's clock, which may be put back in autumn.
        orders: For each slot, every order's value as its place in the menu.
    """

    games = ("coffee",)
    replayed = True
    type: Literal["history"]
    invented: bool = Field(False, alias="synthetic")
    sources: Annotated[int, checked(whole, 1, MAX_ORDERS)]
    customers: Annotated[list[str], _LONG] = Field(repr=False)
    visits: Annotated[list[_Visits], _LONG] = Field(repr=False)
    times: Annotated[list[_Time], _LONG] = Field(repr=False)
    orders: dict[str, Annotated[list[_Place], _LONG]] = Field(repr=False)
    _orders: Array = PrivateAttr()
    _times: Array = PrivateAttr()
    _bounds: Array = PrivateAttr()
    _replays: list[Customer] = PrivateAttr(default_factory=list)

    def counts(self) -> dict[str, int]:
        return {"sources": self.sources, "targets": len(self.customers) - self.sources}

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
        self._times = self._checked_times()
        self._orders = self._checked_orders(lanes.layout.menu)

    def record(self, customer: int) -> tuple[Array, Array]:
        """The orders (places, by visit and slot) and the times of the customer at this place."""
        own = slice(*self._bounds[customer : customer + 2])
        return self._orders[own], self._times[own]

    def draw(self, seeds: Seeds, sources: int, targets: int, menu: Menu) -> Users:
        if not self._replays:  # They are the same in every replicate.
            everyone = Customer.recorded(menu, self._orders, self._times)
            assert everyone.visits is not None
            self._replays = [
                dataclasses.replace(
                    everyone,
                    orders=self._orders[start:stop],
                    visits=everyone.visits[start:stop],
                    label=_label(stop - start),
                )
                for start, stop in pairwise(self._bounds.tolist())
            ]
        return self._replays[:sources], self._replays[sources : sources + targets]

    def dialogues(self, users: list[Any]) -> Array:
        return np.array([len(customer.orders) for customer in users])

    def settings(self) -> dict[str, Any]:
        """Results are shared more freely than a shop's file, so they hold no id and no order."""
        records = hashlib.sha256()
        for part in (self._bounds, self._times, self._orders):
            records.update(part.astype("<i8").tobytes())
        short = records.hexdigest()[:16]
        return {"type": self.type, **self.counts(), "orders": len(self.times), "digest": short}

    @property
    def synthetic(self) -> bool:
        return self.invented

    def _checked_times(self) -> Array:
        _check_length("times", self.times, self._bounds[-1], "visits")
        try:
            return np.array(self.times, "M8[s]")
        except ValueError as error:
            raise InputError(f"population.times must be ISO dates and times: {error}") from error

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


def _check_length(key: str, entries: list[Any], count: int, of: str) -> None:
    if len(entries) != count:
        raise InputError(
            f"population.{key} must have an entry for each of the {count} {of}; got {len(entries)}"
        )


def _label(visits: int) -> str:
    return "1 visit" if visits == 1 else "2 to 9 visits" if visits < 10 else "10 or more visits"
