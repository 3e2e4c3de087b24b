"""Populations of the negotiation game."""

import dataclasses
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field, PrivateAttr

from dialogym import checks
from dialogym.envs.engine.lanes import Lanes
from dialogym.envs.negotiation.model import HumanModel
from dialogym.envs.negotiation.users import HANDCRAFTED, User, locate_model, parse_model
from dialogym.envs.populations.base import Population, Users, beside, listed_at, streams
from dialogym.envs.populations.tables import BudgetTable, Count, checked
from dialogym.errors import InputError
from dialogym.fingerprint import digest
from dialogym.seeds import Role, Seeds

Kinds = Annotated[list[Literal[HANDCRAFTED]], Field(min_length=1)]  # type: ignore[valid-type]
Names = Annotated[list[str], Field(min_length=1, max_length=10_000)]
Probability = Annotated[float, checked(checks.probability)]
# Not `HANDCRAFTED`: a new kind of user must not change which users a track draws.
PAPER_KINDS = ("deterministic", "random", "always-best", "always-accept", "one-turn")
_ACCEPTANCE = {"deterministic": (0.1, 0.9), "random": (0.3, 0.9)}


def _varied(user: User, rng: np.random.Generator) -> User:
    """The ranges of the negotiation paper's section 5.4."""
    score, error_rate, cooperation = rng.uniform(0, (5, 0.5, 1)).tolist()
    return dataclasses.replace(
        user, score_right=score, score_wrong=-score, error_rate=error_rate, cooperation=cooperation
    )


class Handcrafted(Population):
    """Negotiation users of uniformly drawn kinds. By default, targets have the sources' kinds."""

    games = ("negotiation",)
    type: Literal["handcrafted"] = "handcrafted"
    kinds: Kinds = Field(list(PAPER_KINDS))
    target_kinds: Kinds | None = None

    def draw(self, seeds: Seeds, sources: int, targets: int, menu: Any) -> Users:
        source_rngs, target_rngs = streams(seeds, sources, targets)
        return (
            [self._user(self.kinds, rng) for rng in source_rngs],
            [self._user(self.target_kinds or self.kinds, rng) for rng in target_rngs],
        )

    def _user(self, kinds: Sequence[str], rng: np.random.Generator) -> User:
        kind = kinds[int(rng.integers(len(kinds)))]
        acceptance = rng.uniform(*_ACCEPTANCE[kind]) if kind in _ACCEPTANCE else User.acceptance
        return _varied(User(kind, acceptance), rng)


class Calendars(Population):
    """Deterministic negotiators with uniformly drawn usual costs and acceptance."""

    games = ("negotiation",)
    type: Literal["calendars"] = "calendars"
    loyalty: Probability = 0.8
    acceptance: Annotated[list[Probability], Field(min_length=2, max_length=2)] = Field([0.1, 0.4])
    _slots: int = PrivateAttr(0)

    def prepare(self, lanes: Lanes, budgets: BudgetTable | None, folder: Path) -> None:
        if self.acceptance != sorted(self.acceptance):
            raise checks.validation_error("population.acceptance", "[low, high]", self.acceptance)
        self._slots = lanes.layout.slots

    def user(self, rng: np.random.Generator) -> User:
        low, high = self.acceptance
        acceptance, costs = rng.uniform(low, high), rng.random(self._slots).tolist()
        user = User("deterministic", acceptance, usual_costs=costs, loyalty=self.loyalty)
        return _varied(user, rng)


class Models(Population):
    """Negotiation users drawn uniformly from kNN models: stand-ins, or files from `fit-user`.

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
                with listed_at(key, place):
                    if name not in self._models:
                        self._models[name] = parse_model(
                            locate_model(name, partial(beside, folder))
                        )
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

    def draw(self, seeds: Seeds, sources: int, targets: int, menu: Any) -> Users:
        source_names, target_names = self.sources or [], self.targets or []
        if self.players:
            shuffled = seeds.rng(Role.POPULATION).permutation(self.players).tolist()
            source_names, target_names = shuffled[self.held_out :], shuffled[: self.held_out]
        source_rngs, target_rngs = streams(seeds, sources, targets)
        return (
            [self._user(source_names, rng) for rng in source_rngs],
            [self._user(target_names, rng) for rng in target_rngs],
        )

    def identity(self, user: User) -> bytes | None:
        """A held-out player is the same person whatever its parameters. So is an unvaried one."""
        if user.model is None or (self.vary and not self.players):
            return None
        return user.model.states.tobytes() + user.model.moves.tobytes()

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
