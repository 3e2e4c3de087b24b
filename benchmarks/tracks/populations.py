"""The populations that a track can draw its sources and targets from.

Each user comes from a stream of its own, so fewer targets are the first few of the same ones.
"""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, ValidationInfo, model_validator

from dialogym import checks
from dialogym.envs.coffee.customers import LOYALTY, Customer
from dialogym.envs.coffee.habits import TIMES, Kind
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.negotiation.model import HumanModel
from dialogym.envs.negotiation.users import HANDCRAFTED, STAND_INS, User, parse_model
from dialogym.errors import InputError
from dialogym.fingerprint import digest
from dialogym.transfer.seeds import Role, Seeds

Share = Annotated[float, Field(ge=0, le=1)]
Kinds = Annotated[list[Literal[HANDCRAFTED]], Field(min_length=1)]  # type: ignore[valid-type]
Users = tuple[list[Any], list[Any]]
_ACCEPTANCE = {"deterministic": (0.1, 0.9), "random": (0.3, 0.9)}


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Population(Section):
    game: ClassVar[str]

    def draw(self, seeds: Seeds, sources: int, targets: int, menu: Menu) -> Users:
        raise NotImplementedError

    def settings(self) -> dict[str, Any]:
        """All that the users depend on, short enough to store with every result."""
        return self.model_dump(mode="json")

    @property
    def synthetic(self) -> bool:
        return True


def _varied(user: User, rng: np.random.Generator) -> User:
    """The ranges of the negotiation paper's section 5.4."""
    score, error_rate, cooperation = rng.uniform(0, (5, 0.5, 1)).tolist()
    return dataclasses.replace(
        user, score_right=score, score_wrong=-score, error_rate=error_rate, cooperation=cooperation
    )


def _streams(seeds: Seeds, sources: int, targets: int) -> list[list[np.random.Generator]]:
    counts = {Role.SOURCE_TRAITS: sources, Role.TARGET_TRAITS: targets}
    return [[seeds.rng(role, user) for user in range(count)] for role, count in counts.items()]


class Handcrafted(Population):
    """Negotiation users of evenly drawn kinds. Targets are of the sources' kinds unless told."""

    game = "negotiation"
    type: Literal["handcrafted"] = "handcrafted"
    kinds: Kinds = list(HANDCRAFTED)
    target_kinds: Kinds | None = None

    def draw(self, seeds: Seeds, sources: int, targets: int, menu: Menu) -> Users:
        of_sources, of_targets = _streams(seeds, sources, targets)
        return (
            [self._user(self.kinds, rng) for rng in of_sources],
            [self._user(self.target_kinds or self.kinds, rng) for rng in of_targets],
        )

    def _user(self, kinds: Sequence[str], rng: np.random.Generator) -> User:
        kind = kinds[rng.integers(len(kinds))]
        acceptance = rng.uniform(*_ACCEPTANCE[kind]) if kind in _ACCEPTANCE else User.acceptance
        return _varied(User(kind, acceptance), rng)


class Models(Population):
    """Negotiation users drawn evenly from kNN models: stand-ins, or files from `fit-user`."""

    game = "negotiation"
    type: Literal["models"]
    sources: Annotated[list[str], Field(min_length=1)]
    targets: Annotated[list[str], Field(min_length=1)]
    vary: bool = True
    _models: dict[str, HumanModel] = PrivateAttr(default_factory=dict)

    @model_validator(mode="after")
    def _load(self, info: ValidationInfo) -> "Models":
        folder = (info.context or {}).get("folder", Path())
        for name in [*self.sources, *self.targets]:
            if name not in self._models:
                self._models[name] = parse_model(name if name in STAND_INS else folder / name)
        return self

    def draw(self, seeds: Seeds, sources: int, targets: int, menu: Menu) -> Users:
        of_sources, of_targets = _streams(seeds, sources, targets)
        return (
            [self._user(self.sources, rng) for rng in of_sources],
            [self._user(self.targets, rng) for rng in of_targets],
        )

    def _user(self, names: Sequence[str], rng: np.random.Generator) -> User:
        user = User("knn", model=self._models[names[rng.integers(len(names))]])
        return _varied(user, rng) if self.vary else user

    def settings(self) -> dict[str, Any]:
        contents = {name: digest(model.content()) for name, model in self._models.items()}
        return {**super().settings(), "contents": contents}

    @property
    def synthetic(self) -> bool:
        return any(model.synthetic for model in self._models.values())


class Habits(Population):
    """Coffee customers with a usual order.

    Attributes:
        loyalty: One for all, or the two ends of an even draw.
        undecided_sources: This many of the sources have no habits.
        new_usuals: No target has the usual of a source.
        groups: Taste groups, each with its own odds for every slot. With none, odds are even.
        concentration: Of the Dirichlet that a group's odds are drawn from.
        by_time: The slots that have a usual for each time of day.
    """

    game = "coffee"
    type: Literal["habits"] = "habits"
    loyalty: Share | Annotated[list[Share], Field(min_length=2, max_length=2)] = LOYALTY
    undecided_sources: Annotated[int, Field(ge=0)] = 0
    new_usuals: bool = False
    groups: Annotated[int, Field(ge=0, le=1000)] = 0
    concentration: Annotated[float, Field(gt=0, le=1e6)] = 0.3
    by_time: list[str] = []

    def draw(self, seeds: Seeds, sources: int, targets: int, menu: Menu) -> Users:
        checks.known_keys("population.by_time: the menu", self.by_time, menu.slots)
        checks.integer("population.undecided_sources", self.undecided_sources, 0, sources)
        world = seeds.rng(Role.POPULATION)
        tastes = [
            [world.dirichlet([self.concentration] * size).cumsum() for size in menu.sizes]
            for _ in range(self.groups)
        ] or [[np.arange(1, size + 1) / size for size in menu.sizes]]
        of_sources, of_targets = _streams(seeds, sources - self.undecided_sources, targets)
        regulars = [self._customer(menu, tastes, rng, set()) for rng in of_sources]
        undecided = [Customer(Kind.HABITUAL, menu.sizes, label="undecided")]
        taken = {np.asarray(one.usual).tobytes() for one in regulars if self.new_usuals}
        return (
            regulars + undecided * self.undecided_sources,
            [self._customer(menu, tastes, rng, taken) for rng in of_targets],
        )

    def _customer(
        self, menu: Menu, tastes: Sequence[Any], rng: np.random.Generator, taken: set[bytes]
    ) -> Customer:
        low, high = sorted(self.loyalty) if isinstance(self.loyalty, list) else [self.loyalty] * 2
        loyalty, taste = rng.uniform(low, high), tastes[rng.integers(len(tastes))]
        by_time = np.array([slot in self.by_time for slot in menu])
        label = "regular"
        if low < high:
            label = ("fickle", "wavering", "loyal")[min(int(3 * loyalty), 2)]
        for _ in range(10_000):
            draws = rng.random((len(menu), len(TIMES)))
            drawn = [odds[:-1].searchsorted(own) for odds, own in zip(taste, draws, strict=True)]
            usual = np.where(by_time, np.transpose(drawn), np.transpose(drawn)[0])
            if usual.tobytes() not in taken:
                return Customer(Kind.HABITUAL, menu.sizes, loyalty, usual, by_time, label=label)
        raise InputError("population.new_usuals: the sources have every usual on this menu")
