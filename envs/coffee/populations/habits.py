"""Coffee customers with a usual order."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from dialogym import checks
from dialogym.envs.coffee.customers import LOYALTY, Customer
from dialogym.envs.coffee.habits import TIMES, CustomerKind
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.engine.lanes import Lanes
from dialogym.envs.populations.base import Population, Users, streams
from dialogym.envs.populations.tables import BudgetTable, CountOrZero, checked, whole
from dialogym.errors import InputError
from dialogym.seeds import Role, Seeds


def probability_or_span(name: str, value: Any) -> float | list[float]:
    try:
        if isinstance(value, list) and len(value) == 2:
            return [checks.probability(name, end) for end in value]
        return checks.probability(name, value)
    except InputError:
        raise checks.validation_error(
            name, "a number from 0 to 1, or a list of two", value
        ) from None


def ends(span: float | list[float]) -> list[float]:
    return sorted(span) if isinstance(span, list) else [span] * 2


class Habits(Population):
    """Customers who each have a usual, drawn from the probabilities of their taste group.

    Attributes:
        loyalty: One value for all, or the two ends of a uniform draw.
        undecided_sources: This many of the sources have no habits.
        new_usuals: No target has the usual of a source.
        groups: Taste groups, each with probabilities for every slot. With 0, usuals are uniform.
        concentration: Of the Dirichlet that a group's probabilities are drawn from.
        by_time: The slots that have a usual for each time of day.
    """

    games = ("coffee",)
    type: Literal["habits"] = "habits"
    loyalty: Annotated[float | list[float], checked(probability_or_span)] = LOYALTY
    undecided_sources: CountOrZero = 0
    new_usuals: bool = False
    groups: Annotated[int, checked(whole, 0, 1000)] = 0
    concentration: Annotated[float, checked(checks.number, 0.001, 1000)] = 0.3
    by_time: list[str] = Field(default_factory=list)

    def prepare(self, lanes: Lanes, budgets: BudgetTable | None, folder: Path) -> None:
        assert budgets is not None
        menu = lanes.layout.menu
        for place, slot in enumerate(self.by_time):
            checks.choice(f"population.by_time[{place}]", slot, menu.slots)
        if self.by_time and not lanes.layout.context:
            raise InputError("population.by_time needs a time of day: set rules.context to true")
        if "concentration" in self.model_fields_set and not self.groups:
            raise InputError("population.concentration shapes taste groups: set population.groups")
        checks.integer("population.undecided_sources", self.undecided_sources, 0, budgets.sources)
        regulars, orders = budgets.sources - self.undecided_sources, math.prod(menu.sizes)
        if self.new_usuals and self.groups:
            raise InputError(
                "population.new_usuals cannot go with population.groups, since the sources may "
                "take every order that a group likes"
            )
        if self.new_usuals and regulars >= orders:
            raise InputError(
                f"population.new_usuals needs fewer sources with a usual than the menu's {orders} "
                f"orders; budgets.sources gives {regulars}"
            )

    def draw(self, seeds: Seeds, sources: int, targets: int, menu: Menu) -> Users:
        world = seeds.rng(Role.POPULATION)
        tastes = [
            [world.dirichlet([self.concentration] * size).cumsum().tolist() for size in menu.sizes]
            for _ in range(self.groups)
        ] or [[(np.arange(1, size + 1) / size).tolist() for size in menu.sizes]]
        source_rngs, target_rngs = streams(seeds, sources - self.undecided_sources, targets)
        regulars = [self._customer(menu, tastes, rng, set()) for rng in source_rngs]
        undecided = [Customer(CustomerKind.HABITUAL, menu.sizes, label="undecided")]
        taken = {self.identity(user) for user in regulars} - {None}
        return (
            regulars + undecided * self.undecided_sources,
            [self._customer(menu, tastes, rng, taken) for rng in target_rngs],
        )

    def draw_for_training(self, seeds: Seeds, count: int, menu: Menu) -> list[Any]:
        """Regulars only, as all targets are."""
        return self.draw(seeds, count + self.undecided_sources, 0, menu)[0][:count]

    def identity(self, user: Customer) -> bytes | None:
        return np.asarray(user.usual).tobytes() if self.new_usuals else None

    def _customer(
        self, menu: Menu, tastes: Sequence[Any], rng: np.random.Generator, taken: set[Any]
    ) -> Customer:
        low, high = ends(self.loyalty)
        loyalty, taste = rng.uniform(low, high), tastes[int(rng.integers(len(tastes)))]
        by_time = [slot in self.by_time for slot in menu.slots]
        label = "regular"
        if low < high:
            label = ("fickle", "wavering", "loyal")[min(int(3 * loyalty), 2)]
        while True:
            draws = rng.random((len(by_time), len(TIMES))).tolist()
            usual = np.empty((len(TIMES), len(by_time)), np.int64)
            for slot, (odds, row) in enumerate(zip(taste, draws, strict=True)):
                if by_time[slot]:
                    usual[:, slot] = [bisect_left(odds, draw, hi=len(odds) - 1) for draw in row]
                else:
                    usual[:, slot] = bisect_left(odds, row[0], hi=len(odds) - 1)
            if usual.tobytes() not in taken:
                return Customer(
                    CustomerKind.HABITUAL,
                    menu.sizes,
                    loyalty,
                    usual,
                    np.array(by_time),
                    label=label,
                )
