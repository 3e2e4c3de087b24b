"""A track: a game, a population, budgets of dialogues, and which of them count."""

from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, model_validator

from dialogym import checks
from dialogym.benchmarks.tracks.populations import Habits, Handcrafted, Models, Section
from dialogym.envs.coffee.menu import MOST_FLAT_ACTIONS, Menu
from dialogym.envs.games import make_lanes
from dialogym.errors import InputError
from dialogym.fingerprint import digest
from dialogym.transfer.meeting import Meeting
from dialogym.transfer.seeds import Seeds

_RULES = {"negotiation": ["slots"], "coffee": ["drift", "context", "error_rate", "terse"]}
Count = Annotated[int, Field(ge=1, le=1_000_000)]
Dialogues = Annotated[int, Field(ge=0, le=1_000_000)]


class Budgets(Section):
    sources: Count
    source_dialogues: Count
    targets: Count
    learning: Dialogues
    test: Dialogues = 0
    scored: Literal["learning", "test"] = "learning"


class Track(Section):
    """The content of a track file, checked."""

    format: Literal["dialogym-track"] = "dialogym-track"
    version: Literal[1] = 1
    name: Annotated[str, Field(min_length=1, max_length=200)]
    description: str = ""
    game: Literal["coffee", "negotiation"]
    seeds: Annotated[int, Field(ge=1, le=1000)] = 5
    menu: dict[str, list[str]] | None = None
    rules: dict[str, Any] = {}
    population: Annotated[Handcrafted | Models | Habits, Field(discriminator="type")]
    budgets: Budgets
    methods: dict[str, dict[str, Any]] = {}

    @model_validator(mode="after")
    def _fits_together(self) -> "Track":
        if self.population.game != self.game:
            raise InputError(f"population.type {self.population.type} is not for {self.game}")
        if self.menu is not None and self.game != "coffee":
            raise InputError("menu is only for the game coffee")
        if not getattr(self.budgets, self.budgets.scored):
            raise InputError(f"budgets.{self.budgets.scored} is scored, so it cannot be 0")
        checks.known_keys("rules", self.rules, _RULES[self.game])
        make_lanes(self.game, 1, self._env_arguments, "factored")
        return self

    @property
    def targets(self) -> int:
        return self.budgets.targets

    @property
    def scored(self) -> str:
        """Which dialogues count: "learning" or "test"."""
        return self.budgets.scored

    @cached_property
    def settings(self) -> dict[str, Any]:
        """All that results depend on, but for the method and the seed."""
        own = self.model_dump(mode="json", include={"name", "game", "rules", "budgets"})
        # As pairs, since the order of the slots matters.
        menu = self.menu and [[slot, values] for slot, values in self.menu.items()]
        return {**own, "menu": menu, "population": self.population.settings()}

    def meeting(self, seed: int = 0, replicate: int = 0, targets: int | None = None) -> Meeting:
        """Draw one replicate's users. `targets` keeps only the first so many."""
        seeds, budgets, menu = Seeds(seed, replicate), self.budgets, Menu(self.menu)
        count = min(targets or self.targets, self.targets)
        source_users, target_users = self.population.draw(seeds, budgets.sources, count, menu)
        shared = [self.settings[key] for key in ("rules", "menu", "population")]
        return Meeting(
            game=self.game,
            rules=self._env_arguments,
            seeds=seeds,
            sources=source_users,
            source_dialogues=np.full(budgets.sources, budgets.source_dialogues),
            targets=target_users,
            learning=np.full(count, budgets.learning),
            test=budgets.test,
            action_modes=self.action_modes,
            identity=digest([*shared, budgets.sources, budgets.source_dialogues, seed, replicate]),
        )

    @property
    def action_modes(self) -> tuple[str, ...]:
        flat = Menu(self.menu).flat_actions <= MOST_FLAT_ACTIONS
        return ("flat", "factored") if flat else ("factored",)

    @property
    def _env_arguments(self) -> dict[str, Any]:
        return self.rules if self.menu is None else {**self.rules, "menu": self.menu}
