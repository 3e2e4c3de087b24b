"""What a track draws its sources and targets from.

Each user comes from a stream of its own, so fewer targets are the first few of the same ones.
"""

import json
import os
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, PrivateAttr

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.engine.lanes import Lanes
from dialogym.envs.populations.tables import BudgetTable, TrackTable
from dialogym.errors import InputError
from dialogym.fingerprint import digest, object_digest
from dialogym.seeds import Role, Seeds

Users = tuple[list[Any], list[Any]]


class Population(TrackTable):
    """A way to draw users. Its fields are the keys of a track's `population` table.

    One of your own needs only `user`. It may name the `games` that it suits.
    """

    games: ClassVar[tuple[str, ...]] = ()
    replayed: ClassVar[bool] = False  # Its records set the budgets, through `dialogues`.
    type: str = ""

    def user(self, rng: np.random.Generator) -> Any:
        """One user, as the env takes it."""
        raise InputError(f"the population {type(self).__name__} needs a method user(rng)")

    def draw(self, seeds: Seeds, sources: int, targets: int, menu: Any) -> Users:
        """One replicate's sources and targets."""
        of_sources, of_targets = streams(seeds, sources, targets)
        return list(map(self.user, of_sources)), list(map(self.user, of_targets))

    def counts(self) -> dict[str, int]:
        """Its own defaults for `budgets.sources` and `budgets.targets`."""
        return {}

    def dialogues(self, users: list[Any]) -> Array:
        """How many each of these replayed users has."""
        raise NotImplementedError

    def prepare(self, lanes: Lanes, budgets: BudgetTable | None, folder: Path) -> None:
        """Read any files, and refuse now whatever would not fit the game or the budgets later."""

    def settings(self) -> dict[str, Any]:
        """All that the users depend on, short enough to store with every result."""
        return dict(_plain(self.model_dump()))

    @property
    def synthetic(self) -> bool:
        return True


class Listed(Population):
    """Users, each written as the env takes it. Larger budgets repeat the lists."""

    type: Literal["listed"] = "listed"
    sources: Annotated[list[Any], Field(min_length=1, max_length=10_000)]
    targets: Annotated[list[Any], Field(min_length=1, max_length=10_000)]
    _users: dict[str, list[Any]] = PrivateAttr(default_factory=dict)
    _provenance: list[tuple[Any, bool]] = PrivateAttr(default_factory=list)

    def counts(self) -> dict[str, int]:
        return {"sources": len(self.sources), "targets": len(self.targets)}

    def prepare(self, lanes: Lanes, budgets: BudgetTable | None, folder: Path) -> None:
        self._users, find = {}, partial(beside, folder)
        for key, count in self.counts().items():
            if (budget := getattr(budgets, key)) < count:
                allowed = f"at least the {count} that population.{key} lists"
                raise checks.validation_error(f"budgets.{key}", allowed, budget)
            self._users[key] = []
            for place, user in enumerate(getattr(self, key)):
                with listed_at(key, place):
                    self._users[key].append(lanes.parse_user(lanes.locate(user, find)))
        self._provenance = [lanes.provenance(one) for side in self._users.values() for one in side]

    def draw(self, seeds: Seeds, sources: int, targets: int, menu: Any) -> Users:
        known, unknown = self._users.values()
        return (
            [known[user % len(known)] for user in range(sources)],
            [unknown[user % len(unknown)] for user in range(targets)],
        )

    def settings(self) -> dict[str, Any]:
        listed = _plain({"type": self.type, "sources": self.sources, "targets": self.targets})
        files = [content for content, _ in self._provenance if content]
        return {"type": self.type, **self.counts(), "digest": digest([listed, files])}

    @property
    def synthetic(self) -> bool:
        return any(synthetic for _, synthetic in self._provenance)


def streams(seeds: Seeds, sources: int, targets: int) -> list[list[np.random.Generator]]:
    counts = {Role.SOURCE_TRAITS: sources, Role.TARGET_TRAITS: targets}
    return [[seeds.rng(role, user) for user in range(count)] for role, count in counts.items()]


def beside(folder: Path, name: str) -> Path:
    """A file as seen from the track's own folder."""
    # The track's accents were composed on loading, but macOS writes file names decomposed.
    paths = [folder / name, folder / unicodedata.normalize("NFD", name)]
    return next(filter(os.path.exists, paths), paths[0])


@contextmanager
def listed_at(key: str, place: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"population.{key}[{place}]: {error}") from error


def _plain(content: Any) -> Any:
    """As JSON holds it, with a digest for each object written in Python."""
    return json.loads(json.dumps(content, default=object_digest))
