"""A track: a game, a population, budgets of dialogues, and which of them count."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import (
    Field,
    JsonValue,
    PrivateAttr,
    SerializeAsAny,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from dialogym import checks
from dialogym.arrays import Array
from dialogym.benchmarks.tracks.explaining import explain
from dialogym.envs.coffee.populations.habits import Habits
from dialogym.envs.coffee.populations.history import History
from dialogym.envs.coffee.populations.talkers import Talkers
from dialogym.envs.coffee.populations.tippers import Tippers
from dialogym.envs.engine.lanes import Lanes
from dialogym.envs.games import GAMES
from dialogym.envs.negotiation.populations import Calendars, Handcrafted, Models
from dialogym.envs.populations.base import Listed, Population
from dialogym.envs.populations.tables import KEY, BudgetTable, TrackTable, checked, whole
from dialogym.errors import InputError
from dialogym.fingerprint import digest, object_digest
from dialogym.registry import Registry
from dialogym.seeds import Seeds
from dialogym.transfer.task_split import TaskSplit

POPULATIONS: Registry[type[Population]] = Registry("population")


def register_population(name: str, population: type[Population]) -> None:
    """Let a track's `population.type` be this name. The table's other keys are its fields."""
    if not (isinstance(population, type) and issubclass(population, Population)):
        raise checks.validation_error("population", "a subclass of Population", population)
    POPULATIONS.add(name, population)


register_population("habits", Habits)
register_population("tippers", Tippers)
register_population("talkers", Talkers)
register_population("handcrafted", Handcrafted)
register_population("calendars", Calendars)
register_population("models", Models)
register_population("listed", Listed)
register_population("history", History)
POPULATIONS.seal()

_FILLED_IN: Any = Field(None, validate_default=True)


class Track(TrackTable):
    """The content of a track file, checked. `budgets` is None where the records set them."""

    format: Literal["dialogym-track"] = "dialogym-track"
    version: Literal[1] = 1
    name: Annotated[str, Field(min_length=1, max_length=200)]
    description: str = ""
    game: Annotated[str, checked(lambda _, name: GAMES.find(name).name)]
    seeds: Annotated[int, checked(whole, 1, 1000)] = 5
    menu: dict[str, list[str]] | None = None
    rules: dict[str, Any] = Field(default_factory=dict)
    population: SerializeAsAny[Population] = _FILLED_IN
    budgets: BudgetTable | None = _FILLED_IN
    methods: dict[str, dict[str, JsonValue]] = Field(default_factory=dict)
    references: list[str] | None = None
    intervals: Literal["seeds", "targets"] = "seeds"
    _folder: Path = PrivateAttr(default_factory=Path)
    _action_modes: tuple[str, ...] = PrivateAttr(())
    _menu: Any = PrivateAttr(None)

    @field_validator("population", mode="plain")
    @classmethod
    def _of_its_type(cls, table: Any, info: ValidationInfo) -> Population | None:
        if (game := info.data.get("game")) is None:
            return None  # The game has been refused already.
        suited = {name: one for name, one in POPULATIONS.items() if game in (one.games or [game])}
        if isinstance(table, Population):
            if game not in (table.games or [game]):
                raise InputError(f"the population {type(table).__name__} is not for {game}")
            return table.model_copy(deep=True)  # `prepare` fits it to this track.
        table = {} if table is None else table
        if not isinstance(table, dict):
            raise checks.validation_error(KEY, "a table", table)
        name = table.get("type", GAMES[game].population)
        checks.choice(f"population.type, in {game},", name, suited)
        return suited[name].model_validate({**table, "type": name})

    @field_validator("budgets", mode="plain")
    @classmethod
    def _with_defaults(cls, table: Any, info: ValidationInfo) -> BudgetTable | None:
        if (population := info.data.get("population")) is None:
            return None
        if population.replayed:
            if table is not None:
                raise InputError(
                    "budgets must be left out, since each customer's orders are replayed"
                )
            return None
        if isinstance(table, dict | None):
            table = {**GAMES[info.data["game"]].budgets, **population.counts(), **(table or {})}
        return BudgetTable.model_validate(table)

    @model_validator(mode="after")
    def _fits_together(self, info: ValidationInfo) -> "Track":
        game = GAMES[self.game]
        if self.menu is not None and not game.has_menu:
            others = checks.listed(name for name, other in GAMES.items() if other.has_menu)
            raise InputError(f"menu is only for the game {others}; game is {self.game}")
        if game.rules is not None:
            checks.known_keys(f"rules, in {self.game},", self.rules, game.rules)
        try:
            lanes = self._lanes(self.rules)
        except InputError as error:
            self._lanes({})  # If the fault is not in the rules, this raises it.
            raise InputError(f"rules.{error}") from error
        self._folder, self._menu = (info.context or {}).get("folder", Path()), lanes.menu
        self._action_modes = tuple(m for m in game.action_modes if m not in lanes.barred_modes)
        self.population.prepare(lanes, self.budgets, self._folder)
        return self

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """A track with these keys changed, and checked as a file's would be."""
        content = {key: getattr(self, key) for key in type(self).model_fields} | dict(update or {})
        return self.checked(content, self._folder)

    @classmethod
    def checked(cls, content: Mapping[str, Any], folder: Path) -> Self:
        try:
            return cls.model_validate(content, context={"folder": folder})
        except ValidationError as error:
            raise InputError(explain(error)) from error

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
        own |= {"menu": menu, "population": self.population.settings()}
        own |= {} if self.references is None else {"references": self.references}
        own |= {} if self.intervals == "seeds" else {"intervals": self.intervals}
        # Built-in code is pinned by the game's version. Anyone else's is part of the track.
        game, population = GAMES[self.game], type(self.population)
        outside = [] if population in POPULATIONS.built_in.values() else [object_digest(population)]
        if self.game not in GAMES.built_in:
            outside += [
                game.env_id,
                game.user_argument,
                object_digest(game.implementation(self.rules)),
            ]
        return own | {"code": digest(outside)} if outside else own

    def split(self, seed: int = 0, replicate: int = 0, targets: int | None = None) -> TaskSplit:
        """Draw one replicate's users. `targets` keeps only the first so many."""
        seeds, budgets = Seeds(seed, replicate), self.budgets
        count = min(targets or self.targets, self.targets)
        drawn = self.population.draw(seeds, self.sources, count, self._menu)
        parse = self._lanes(self.rules).parse_user
        source_users, target_users = (list(map(parse, users)) for users in drawn)
        shared = [self.settings.get(key) for key in ("game", "rules", "menu", "population", "code")]
        if budgets:
            shared += [budgets.sources, budgets.source_dialogues]
        return TaskSplit(
            game=self.game,
            rules=self._env_arguments(self.rules),
            seeds=seeds,
            sources=source_users,
            source_dialogues=self._each(
                source_users, budgets.source_dialogues if budgets else None
            ),
            targets=target_users,
            learning=self._each(target_users, budgets.learning if budgets else None),
            test=budgets.test if budgets else 0,
            action_modes=self.action_modes,
            identity=digest([*shared, seed, replicate]),
            track=self.name,
        )

    @property
    def action_modes(self) -> tuple[str, ...]:
        return self._action_modes

    def _env_arguments(self, rules: dict[str, Any]) -> dict[str, Any]:
        return rules if self.menu is None else {**rules, "menu": self.menu}

    def _lanes(self, rules: dict[str, Any]) -> Lanes:
        game = GAMES[self.game]
        return game.lanes(1, self._env_arguments(rules), game.action_modes[-1])

    def _each(self, users: list[Any], dialogues: int | None) -> Array:
        """So many dialogues with each user or, with None, as many as were recorded."""
        if dialogues is None:
            return self.population.dialogues(users)
        return np.full(len(users), dialogues)
