"""Coffee customers whose tastes show in their tips."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field
from scipy.special import expit

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.coffee.customers import MAX_TIP, Customer
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.populations.habits import Habits, ends, probability_or_span
from dialogym.envs.coffee.rules import DRINK
from dialogym.envs.engine.lanes import Lanes
from dialogym.envs.populations.base import Users, streams
from dialogym.envs.populations.tables import BudgetTable, checked, whole
from dialogym.errors import InputError
from dialogym.seeds import Role, Seeds


class Tippers(Habits):
    """A tip is `max_tip` × logistic(tastes · drink + N(0, `noise`²) + `offset`).

    Attributes:
        openness: One value for all, or the two ends of a uniform draw.
        dimensions: Of a customer's tastes, which are N(0, 1) in each.
        length: Of each drink's direction, which each replicate draws anew.
    """

    type: Literal["tippers"] = "tippers"  # type: ignore[assignment]
    openness: Annotated[float | list[float], checked(probability_or_span)] = Field([0.3, 0.9])
    dimensions: Annotated[int, checked(whole, 1, 1000)] = 4
    length: Annotated[float, checked(checks.number, 0, 1000)] = 2.0
    noise: Annotated[float, checked(checks.number, 0, 1000)] = 0.5
    offset: Annotated[float, checked(checks.number, -1000, 1000)] = -4.0
    max_tip: Annotated[float, checked(checks.number, 0, MAX_TIP)] = 2.0

    def prepare(self, lanes: Lanes, budgets: BudgetTable | None, folder: Path) -> None:
        if not lanes.layout.tips:
            raise InputError("a population of tippers needs tips: set rules.tips to true")
        super().prepare(lanes, budgets, folder)

    def drinks(self, seeds: Seeds, menu: Menu) -> Array:
        """One replicate's directions, a row for each drink."""
        # Spawned streams, here and below, since the usuals take the first draws of their parents.
        world = seeds.rng(Role.POPULATION).spawn(1)[0]
        drinks = world.normal(size=(menu.sizes[DRINK], self.dimensions))
        drinks *= self.length / np.linalg.norm(drinks, axis=1, keepdims=True)
        return drinks

    def draw(self, seeds: Seeds, sources: int, targets: int, menu: Menu) -> Users:
        drinks = self.drinks(seeds, menu)
        sides = super().draw(seeds, sources, targets, menu)
        source_users, target_users = (
            [self._tipper(user, drinks, rng.spawn(1)[0]) for user, rng in zip(*side, strict=True)]
            for side in zip(sides, streams(seeds, sources, targets), strict=True)
        )
        return source_users, target_users

    def _tipper(self, customer: Customer, drinks: Array, rng: np.random.Generator) -> Customer:
        liking = drinks @ rng.normal(size=self.dimensions) + rng.normal(0, self.noise, len(drinks))
        low, high = ends(self.openness)
        tips = self.max_tip * expit(liking + self.offset)
        return replace(customer, tips=tips, openness=rng.uniform(low, high))
