"""A track: a game, a population, budgets of dialogues, and which of them count."""

from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import (
    Field,
    JsonValue,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)

from dialogym import checks
from dialogym.arrays import Array
from dialogym.benchmarks.tracks.habits import Habits
from dialogym.benchmarks.tracks.history import History
from dialogym.benchmarks.tracks.populations import Handcrafted, Listed, Models, Population
from dialogym.benchmarks.tracks.sections import KEY, BudgetTable, TrackTable, checked, whole
from dialogym.envs.coffee.menu import MAX_FLAT_ACTIONS, Menu
from dialogym.envs.games import make_lanes
from dialogym.errors import InputError
from dialogym.fingerprint import digest
from dialogym.transfer.seeds import Seeds
from dialogym.transfer.task_split import TaskSplit

# A game's first is its default.
POPULATIONS: dict[str, type[Population]] = {
    "habits": Habits,
    "handcrafted": Handcrafted,
    "models": Models,
    "listed": Listed,
    "history": History,
}
_RULES = {"negotiation": ["slots"], "coffee": ["drift", "context", "error_rate", "terse"]}
_BUDGETS = {
    "negotiation": {"sources": 100, "source_dialogues": 1200, "targets": 500, "learning": 25},
    "coffee": {"sources": 500, "source_dialogues": 40, "targets": 500, "learning": 40},
}
_FILLED_IN: Any = Field(None, validate_default=True)


class Track(TrackTable):
    """The content of a track file, checked. `budgets` is None where the records set them."""

    format: Literal["dialogym-track"] = "dialogym-track"
    version: Literal[1] = 1
    name: Annotated[str, Field(min_length=1, max_length=200)]
    description: str = ""
    game: Literal["coffee", "negotiation"]
    seeds: Annotated[int, checked(whole, 1, 1000)] = 5
    menu: dict[str, list[str]] | None = None
    rules: dict[str, Any] = Field(default_factory=dict)
    population: SerializeAsAny[Population] = _FILLED_IN
    budgets: BudgetTable | None = _FILLED_IN
    methods: dict[str, dict[str, JsonValue]] = Field(default_factory=dict)

    @field_validator("population", mode="plain")
    @classmethod
    def _of_its_type(cls, table: Any, info: ValidationInfo) -> Population | None:
        if (game := info.data.get("game")) is None:
            return None  # The game has been refused already.
        table = {} if table is None else table
        if not isinstance(table, dict):
            raise checks.validation_error(KEY, "a table", table)
        types = [name for name, population in POPULATIONS.items() if game in population.games]
        name = checks.choice(f"population.type, in {game},", table.get("type", types[0]), types)
        return POPULATIONS[name].model_validate(table)

    @field_validator("budgets", mode="plain")
    @classmethod
    def _with_defaults(cls, table: Any, info: ValidationInfo) -> BudgetTable | None:
        population = info.data.get("population")
        if isinstance(population, History) and table is not None:
            raise InputError("budgets must be left out, since each customer's orders are replayed")
        if population is None or isinstance(population, History):
            return None
        if isinstance(table, dict | None):
            table = {**_BUDGETS[info.data["game"]], **population.counts(), **(table or {})}
        return BudgetTable.model_validate(table)

    @model_validator(mode="after")
    def _fits_together(self, info: ValidationInfo) -> "Track":
        if self.menu is not None and self.game != "coffee":
            raise InputError(f"menu is only for the game coffee; game is {self.game}")
        Menu(self.menu)
        checks.known_keys(f"rules, in {self.game},", self.rules, _RULES[self.game])
        try:
            lanes = make_lanes(self.game, 1, self._env_arguments, "factored")
        except InputError as error:
            raise InputError(f"rules.{error}") from error
        if isinstance(self.population, History) and self.rules.get("drift"):
            raise InputError("rules.drift must be left out, since recorded orders cannot drift")
        self.population.prepare(lanes, self.budgets, (info.context or {}).get("folder", Path()))
        return self

    @property
    def sources(self) -> int:
        return self.budgets.sources if self.budgets else self.population.counts()["sources"]

    @property
    def targets(self) -> int:
        return self.budgets.targets if self.budgets else self.population.counts()["targets"]

    @property
    def scored(self) -> str:
        """Which dialogues count: "learning" or "test"."""
        return self.budgets.scored if self.budgets else "learning"

    @cached_property
    def settings(self) -> dict[str, Any]:
        """All that results depend on, but for the method and the seed."""
        own = self.model_dump(mode="json", include={"name", "game", "rules"})
        own["budgets"] = self.budgets and self.budgets.model_dump()
        # As pairs, since the order of the slots matters.
        menu = self.menu and [[slot, values] for slot, values in self.menu.items()]
        return {**own, "menu": menu, "population": self.population.settings()}

    def split(self, seed: int = 0, replicate: int = 0, targets: int | None = None) -> TaskSplit:
        """Draw one replicate's users. `targets` keeps only the first so many."""
        seeds, budgets, menu = Seeds(seed, replicate), self.budgets, Menu(self.menu)
        count = min(targets or self.targets, self.targets)
        source_users, target_users = self.population.draw(seeds, self.sources, count, menu)
        shared = [self.settings[key] for key in ("rules", "menu", "population")]
        if budgets:
            shared += [budgets.sources, budgets.source_dialogues]
        return TaskSplit(
            game=self.game,
            rules=self._env_arguments,
            seeds=seeds,
            sources=source_users,
            source_dialogues=_each(source_users, budgets.source_dialogues if budgets else None),
            targets=target_users,
            learning=_each(target_users, budgets.learning if budgets else None),
            test=budgets.test if budgets else 0,
            action_modes=self.action_modes,
            identity=digest([*shared, seed, replicate]),
        )

    @property
    def action_modes(self) -> tuple[str, ...]:
        flat = Menu(self.menu).flat_actions <= MAX_FLAT_ACTIONS
        return ("flat", "factored") if flat else ("factored",)

    @property
    def _env_arguments(self) -> dict[str, Any]:
        return self.rules if self.menu is None else {**self.rules, "menu": self.menu}


def _each(users: list[Any], dialogues: int | None) -> Array:
    """So many dialogues with each user or, with None, one for each of its recorded orders."""
    return np.array([len(user.orders) if dialogues is None else dialogues for user in users])
