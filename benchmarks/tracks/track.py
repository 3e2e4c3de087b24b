"""A track: a game, a population, budgets of dialogues, and which of them count."""

from collections.abc import Mapping
from dataclasses import replace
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
from dialogym.envs.populations.base import Listed, Population, Users, repeated
from dialogym.envs.populations.tables import KEY, BudgetTable, TrackTable, checked, whole
from dialogym.envs.tangrams.population import Speakers
from dialogym.errors import InputError
from dialogym.fingerprint import digest, source_digest
from dialogym.registry import Registry
from dialogym.seeds import Seeds
from dialogym.transfer.task_split import TaskSplit

POPULATIONS: Registry[type[Population]] = Registry("population")


def register_population(name: str, population: type[Population]) -> None:
    """Let track files use a population.

    Args:
        name: The value of `population.type` that selects it.
        population: A subclass of `Population`. The table's other keys are its fields.
    """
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
register_population("speakers", Speakers)
POPULATIONS.seal()

TUNING_SEED = 1000  # Seeds from here on are for tuning.
_SOURCE_SETTINGS = ("game", "rules", "menu", "menu_digest", "population", "code")
_FILLED_IN: Any = Field(None, validate_default=True)


class Track(TrackTable):
    """One experiment: a game, a population of users, and budgets of dialogues.

    Get one from `load_track` or `make_track`. Its attributes are the keys of a track file.

    Attributes:
        seeds: How many replicates `bench` runs by default.
        menu: For a game with a menu, each slot's values.
        rules: Arguments of the game's env.
        budgets: How many users and dialogues. None where each person's record sets the number.
        methods: Default settings on this track, by method.
        references: The methods that set the normalised scale, in place of the game's.
        intervals: What confidence intervals are over, unless the users are recorded people.
        credit: Whose data the track holds. The terminal and the report show it.
        licence: The terms of that data.
        made: When the track was made, as ISO text in UTC. The report puts the latest first.
    """

    format: Literal["dialogym-track"] = "dialogym-track"
    version: Literal[1] = 1
    name: Annotated[str, Field(min_length=1, max_length=200)]
    description: str = ""
    credit: str = ""
    licence: str = ""
    made: Annotated[str, Field(pattern=r"^([0-9]{4}-[0-9-]{5}([T ][0-9:.+Z-]{5,})?)?$")] = ""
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
        suited = {name: cls for name, cls in POPULATIONS.items() if game in (cls.games or [game])}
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
                raise InputError("budgets must be left out, since each person's record is replayed")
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
        self._action_modes = tuple(
            mode for mode in game.action_modes if mode not in lanes.barred_modes
        )
        self.population.prepare(lanes, self.budgets, self._folder)
        self.population.counts()  # This raises if a replayed population does not define it.
        return self

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """A copy with the keys in `update` changed, and checked like a track file."""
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

    @property
    def recorded(self) -> bool:
        """Whether the users are recorded people. Their values and words are then private."""
        return self.population.recorded

    @property
    def synthetic(self) -> bool:
        """Whether any of the users is invented."""
        return self.population.synthetic

    @property
    def disclosure(self) -> str:
        """A sentence on what is recorded and what is simulated, or nothing."""
        return self.population.disclosure

    @property
    def has_user_code(self) -> bool:
        """Whether the game, the population or a user is code from outside dialogym."""
        return self.game not in GAMES.built_in or self.population.has_user_code

    def tunes(self, seed: int) -> bool:
        """Whether this seed selects the tuning split, which leaves the targets out."""
        return self.recorded and seed >= TUNING_SEED

    def people(self, seed: int = 0) -> tuple[int, int]:
        """How many different sources and targets there are. Budgets may repeat listed people."""
        if not self.recorded:
            return self.sources, self.targets
        counts = self.population.counts()
        sources, targets = counts["sources"], counts["targets"]
        if not self.tunes(seed):
            return sources, targets
        if sources < 2:
            raise InputError(
                f"{self.name} has one source, and a seed of {TUNING_SEED} or more needs two: it "
                "leaves the recorded targets out, and splits the sources into sources and targets"
            )
        return sources - sources // 2, min(sources // 2, targets)

    @cached_property
    def settings(self) -> dict[str, Any]:
        """What results depend on, apart from the method and the seed. Every result stores it."""
        settings = self.model_dump(mode="json", include={"name", "game", "rules"})
        settings["budgets"] = self.budgets and self.budgets.model_dump()
        settings["population"] = self.population.settings()
        # As pairs, since the order of the slots matters.
        settings["menu"] = self.menu and [[slot, values] for slot, values in self.menu.items()]
        if self.recorded:
            settings["recorded"] = True
        if self.recorded and self.menu:  # Its values are people's, such as their addresses.
            settings["menu_digest"] = digest(settings["menu"])
            settings["menu"] = [[slot, len(values)] for slot, values in self.menu.items()]
        if self.references is not None:
            settings["references"] = self.references
        if self.intervals != "seeds":
            settings["intervals"] = self.intervals
        if self.has_user_code:  # Built-in code is pinned by the game's version instead.
            game = GAMES[self.game]
            code = [source_digest(type(self.population))]
            if self.game not in GAMES.built_in:
                env = source_digest(game.implementation(self.rules))
                code += [game.env_id, game.user_argument, env]
            settings["code"] = digest(code)
        return settings

    def split(self, seed: int = 0, replicate: int = 0, targets: int | None = None) -> TaskSplit:
        """Draw one replicate's users.

        Args:
            seed: On recorded people, 1000 or more selects the tuning split.
            replicate: Its number, from 0.
            targets: Keep only the first so many targets.
        """
        seeds, count = Seeds(seed, replicate), min(targets or self.targets, self.targets)
        if self.tunes(seed):
            return self.split_of(seeds, *self._tuning_users(seeds, count))
        return self.split_of(seeds, *self.population.draw(seeds, self.sources, count, self._menu))

    def split_for_serving(self, seed: int = 0) -> TaskSplit:
        """A split for training that is never scored: every replayed record is a source, whole."""
        if self.budgets:
            return self.split(seed)
        seeds = Seeds(seed, 0)
        everyone = self.population.everyone(seeds, self._menu)
        return replace(self.split_of(seeds, everyone, everyone), identity=None)

    def _tuning_users(self, seeds: Seeds, targets: int) -> Users:
        """The sources alone, dealt to the two sides in turn."""
        source_count, target_count = self.people(seeds.seed)
        people, _ = self.population.draw(seeds, self.population.counts()["sources"], 1, self._menu)
        if self.budgets:
            source_count = self.budgets.sources
        else:
            targets = min(targets, target_count)
        return repeated(people[::2], source_count), repeated(people[1::2][:target_count], targets)

    def split_of(self, seeds: Seeds, sources: list[Any], targets: list[Any]) -> TaskSplit:
        """The task split of these users, which are as the population draws them."""
        budgets, parse = self.budgets, self._lanes(self.rules).parse_user
        shared = [self.settings.get(key) for key in _SOURCE_SETTINGS]
        if budgets:
            shared += [budgets.sources, budgets.source_dialogues]
        return TaskSplit(
            game=self.game,
            rules=self._env_arguments(self.rules | self.population.rules(sources)),
            seeds=seeds,
            sources=list(map(parse, sources)),
            source_dialogues=self._dialogues(sources, "source_dialogues"),
            targets=list(map(parse, targets)),
            learning=self._dialogues(targets, "learning"),
            test=budgets.test if budgets else 0,
            action_modes=self.action_modes,
            identity=digest([*shared, seeds.seed, seeds.replicate]),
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

    def _dialogues(self, users: list[Any], budget: str) -> Array:
        """Each user's number of dialogues: from the budgets, or else from its record."""
        if self.budgets:
            return np.full(len(users), getattr(self.budgets, budget))
        counts = np.asarray(self.population.dialogues(users))
        if counts.shape != (len(users),) or counts.dtype.kind not in "iu" or counts.min() < 1:
            allowed = "a whole number of at least 1 for each user"
            raise checks.validation_error("what dialogues(users) returns", allowed, counts)
        return counts
