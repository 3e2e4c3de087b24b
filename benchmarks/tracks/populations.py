"""The populations that a track can draw its sources and targets from.

Each user comes from a stream of its own, so fewer targets are the first few of the same ones.
"""

import dataclasses
import os
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, PrivateAttr

from dialogym import checks
from dialogym.benchmarks.tracks.sections import BudgetTable, Count, TrackTable
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.engine.lanes import Lanes
from dialogym.envs.negotiation.model import HumanModel
from dialogym.envs.negotiation.users import HANDCRAFTED, PRESETS, STAND_INS, User, parse_model
from dialogym.errors import InputError
from dialogym.fingerprint import digest
from dialogym.transfer.seeds import Role, Seeds

Kinds = Annotated[list[Literal[HANDCRAFTED]], Field(min_length=1)]  # type: ignore[valid-type]
Names = Annotated[list[str], Field(min_length=1, max_length=10_000)]
Users = tuple[list[Any], list[Any]]
_ACCEPTANCE = {"deterministic": (0.1, 0.9), "random": (0.3, 0.9)}


class Population(TrackTable):
    games: ClassVar[tuple[str, ...]]

    def counts(self) -> dict[str, int]:
        """Its own defaults for `budgets.sources` and `budgets.targets`."""
        return {}

    def prepare(self, lanes: Lanes, budgets: BudgetTable | None, folder: Path) -> None:
        """Read any files, and refuse now whatever would not fit the game or the budgets later."""

    def draw(self, seeds: Seeds, sources: int, targets: int, menu: Menu) -> Users:
        raise NotImplementedError

    def settings(self) -> dict[str, Any]:
        """All that the users depend on, short enough to store with every result."""
        return self.model_dump(mode="json")

    @property
    def synthetic(self) -> bool:
        return True


@contextmanager
def _entry(key: str, place: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"population.{key}[{place}]: {error}") from error


def _beside(folder: Path, name: Any) -> Any:
    """A stand-in's name as it is, and a file as seen from the track's own folder."""
    if not isinstance(name, str) or name in STAND_INS:
        return name
    # The track's accents were composed on loading, but macOS writes file names decomposed.
    paths = [folder / name, folder / unicodedata.normalize("NFD", name)]
    return next(filter(os.path.exists, paths), paths[0])


def _varied(user: User, rng: np.random.Generator) -> User:
    """The ranges of the negotiation paper's section 5.4."""
    score, error_rate, cooperation = rng.uniform(0, (5, 0.5, 1)).tolist()
    return dataclasses.replace(
        user, score_right=score, score_wrong=-score, error_rate=error_rate, cooperation=cooperation
    )


def streams(seeds: Seeds, sources: int, targets: int) -> list[list[np.random.Generator]]:
    counts = {Role.SOURCE_TRAITS: sources, Role.TARGET_TRAITS: targets}
    return [[seeds.rng(role, user) for user in range(count)] for role, count in counts.items()]


class Handcrafted(Population):
    """Negotiation users of evenly drawn kinds. Targets are of the sources' kinds unless told."""

    games = ("negotiation",)
    type: Literal["handcrafted"] = "handcrafted"
    kinds: Kinds = Field(list(HANDCRAFTED))
    target_kinds: Kinds | None = None

    def draw(self, seeds: Seeds, sources: int, targets: int, menu: Menu) -> Users:
        of_sources, of_targets = streams(seeds, sources, targets)
        return (
            [self._user(self.kinds, rng) for rng in of_sources],
            [self._user(self.target_kinds or self.kinds, rng) for rng in of_targets],
        )

    def _user(self, kinds: Sequence[str], rng: np.random.Generator) -> User:
        kind = kinds[int(rng.integers(len(kinds)))]
        acceptance = rng.uniform(*_ACCEPTANCE[kind]) if kind in _ACCEPTANCE else User.acceptance
        return _varied(User(kind, acceptance), rng)


class Models(Population):
    """Negotiation users drawn evenly from kNN models: stand-ins, or files from `fit-user`.

    Either `sources` and `targets` name the models of each side, or each replicate draws `held_out`
    of the `players` as the targets' models and leaves the others to the sources.
    """

    games = ("negotiation",)
    type: Literal["models"]
    sources: Names | None = None
    targets: Names | None = None
    players: Names | None = None
    held_out: Count | None = None
    vary: bool = True
    _models: dict[str, HumanModel] = PrivateAttr(default_factory=dict)

    def prepare(self, lanes: Lanes, budgets: BudgetTable | None, folder: Path) -> None:
        given = self.model_dump(exclude={"type", "vary"}, exclude_none=True)
        if set(given) not in ({"sources", "targets"}, {"players", "held_out"}):
            raise InputError(
                "population of type models needs either sources and targets, or players and "
                f"held_out; got {checks.listed(given) or 'none of them'}"
            )
        for key in ("sources", "targets", "players"):
            for place, name in enumerate(given.get(key, [])):
                with _entry(key, place):
                    if name not in self._models:
                        self._models[name] = parse_model(_beside(folder, name))
                    if (slots := self._models[name].slots) != lanes.layout.slots:
                        raise InputError(
                            f"{name} was recorded with {slots} slots, but rules.slots is "
                            f"{lanes.layout.slots}"
                        )
        if self.players:
            different = len(set(self._contents().values()))
            if different < max(2, len(self.players)):
                allowed = "two or more models, none of them twice"
                raise checks.validation_error("population.players", allowed, self.players)
            checks.integer("population.held_out", self.held_out, 1, different - 1)

    def draw(self, seeds: Seeds, sources: int, targets: int, menu: Menu) -> Users:
        known, unknown = self.sources or [], self.targets or []
        if self.players:
            shuffled = seeds.rng(Role.POPULATION).permutation(self.players).tolist()
            known, unknown = shuffled[self.held_out :], shuffled[: self.held_out]
        of_sources, of_targets = streams(seeds, sources, targets)
        return (
            [self._user(known, rng) for rng in of_sources],
            [self._user(unknown, rng) for rng in of_targets],
        )

    def _user(self, names: Sequence[str], rng: np.random.Generator) -> User:
        user = User("knn", model=self._models[names[int(rng.integers(len(names)))]])
        return _varied(user, rng) if self.vary else user

    def settings(self) -> dict[str, Any]:
        return {**self.model_dump(mode="json", exclude_none=True), "contents": self._contents()}

    def _contents(self) -> dict[str, str]:
        return {name: digest(model.content()) for name, model in self._models.items()}

    @property
    def synthetic(self) -> bool:
        return any(model.synthetic for model in self._models.values())


class Listed(Population):
    """Users or customers, each written as `gym.make` takes it. Larger budgets repeat the lists."""

    games = ("negotiation", "coffee")
    type: Literal["listed"]
    sources: Annotated[list[Any], Field(min_length=1, max_length=10_000)]
    targets: Annotated[list[Any], Field(min_length=1, max_length=10_000)]
    _users: dict[str, list[Any]] = PrivateAttr(default_factory=dict)

    def counts(self) -> dict[str, int]:
        return {"sources": len(self.sources), "targets": len(self.targets)}

    def prepare(self, lanes: Lanes, budgets: BudgetTable | None, folder: Path) -> None:
        for key, count in self.counts().items():
            if (budget := getattr(budgets, key)) < count:
                allowed = f"at least the {count} that population.{key} lists"
                raise checks.validation_error(f"budgets.{key}", allowed, budget)
            self._users[key] = []
            for place, user in enumerate(getattr(self, key)):
                with _entry(key, place):
                    self._users[key].append(lanes.parse_user(self._located(user, lanes, folder)))

    def _located(self, user: Any, lanes: Lanes, folder: Path) -> Any:
        if lanes.user_argument == "customer":
            return user
        if isinstance(user, dict) and "model" in user:
            return {**user, "model": _beside(folder, user["model"])}
        is_file = isinstance(user, str) and user not in PRESETS and "." in user
        return _beside(folder, user) if is_file else user

    def draw(self, seeds: Seeds, sources: int, targets: int, menu: Menu) -> Users:
        known, unknown = self._users.values()
        return (
            [known[user % len(known)] for user in range(sources)],
            [unknown[user % len(unknown)] for user in range(targets)],
        )

    def settings(self) -> dict[str, Any]:
        models = [model.content() for model in self._models() if model]
        return {"type": self.type, **self.counts(), "digest": digest([super().settings(), models])}

    @property
    def synthetic(self) -> bool:
        return any(model is None or model.synthetic for model in self._models())

    def _models(self) -> list[HumanModel | None]:
        return [getattr(user, "model", None) for side in self._users.values() for user in side]
