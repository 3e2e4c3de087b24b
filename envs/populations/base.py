"""Populations: how a track draws its source and target users.

Each user has a random stream of its own, so asking for fewer targets gives the first few of the
same ones.
"""

import json
import os
import unicodedata
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, PrivateAttr

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.engine.lanes import Lanes
from dialogym.envs.populations.tables import BudgetTable, TrackTable
from dialogym.errors import InputError
from dialogym.fingerprint import digest, source_digest
from dialogym.seeds import Role, Seeds

Users = tuple[list[Any], list[Any]]  # The sources and the targets.


class Population(TrackTable):
    """A way to draw users. Its fields are the keys of a track's `population` table.

    A subclass needs only `user`. For a fixed set of people, subclass `RecordedPeople` instead.

    Attributes:
        games: The games that it suits. By default, any.
        replayed: Each user's record sets its number of dialogues, so the track has no `budgets`.
            Such a population also needs `counts`, `draw` and `dialogues`.
        disclosure: A sentence for the report, on what is recorded and what is simulated.
    """

    games: ClassVar[tuple[str, ...]] = ()
    replayed: ClassVar[bool] = False
    disclosure: ClassVar[str] = ""
    type: str = ""

    def user(self, rng: np.random.Generator) -> Any:
        """Draw one user, in the form that the env takes."""
        raise self._missing("user(rng)")

    def draw(self, seeds: Seeds, sources: int, targets: int, menu: Any) -> Users:
        """Draw one replicate's sources and targets."""
        source_rngs, target_rngs = streams(seeds, sources, targets)
        return list(map(self.user, source_rngs)), list(map(self.user, target_rngs))

    def draw_for_training(self, seeds: Seeds, count: int, menu: Any) -> list[Any]:
        """`count` users like the sources, or all the sources where they are a fixed list."""
        return self.draw(seeds, self.counts().get("sources", count), 0, menu)[0]

    def identity(self, user: Any) -> Hashable | None:
        """What a training user must not share with any target. None if every draw is a new user."""
        return None

    def counts(self) -> dict[str, int]:
        """The population's defaults for `budgets.sources` and `budgets.targets`."""
        if self.replayed:
            raise self._missing("counts()")
        return {}

    def dialogues(self, users: list[Any]) -> Sequence[int] | Array:
        """The number of recorded dialogues of each of these replayed users."""
        raise self._missing("dialogues(users)")

    def everyone(self, seeds: Seeds, menu: Any) -> list[Any]:
        """All replayed users with their whole records, for training that is never scored."""
        counts = self.counts()
        sources, targets = self.draw(seeds, counts["sources"], counts["targets"], menu)
        return [*sources, *targets]

    def rules(self, sources: list[Any]) -> dict[str, Any]:
        """Further arguments for the env, computed from the sources. Results never store them."""
        return {}

    def prepare(self, lanes: Lanes, budgets: BudgetTable | None, folder: Path) -> None:
        """Read any files, and raise now if the population does not fit the game or the budgets."""

    def settings(self) -> dict[str, Any]:
        """What the users depend on, for storing with every result. Records become a digest."""
        fields = as_json(self.model_dump())
        if self.replayed:
            return {"type": self.type, **self.counts(), "digest": digest(fields)}
        return dict(fields)

    @property
    def synthetic(self) -> bool:
        """Whether any of the users is invented."""
        return True

    @property
    def recorded(self) -> bool:
        """Whether the users are a fixed set of recorded people."""
        return self.replayed

    @property
    def has_user_code(self) -> bool:
        """Whether the users depend on code from outside dialogym."""
        return type(self).__module__.partition(".")[0] != "dialogym"

    def _missing(self, method: str) -> InputError:
        return InputError(f"the population {type(self).__name__} needs a method {method}")


class Listed(Population):
    """Users that are written out, each as the env takes it. Larger budgets repeat the lists."""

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
        users = self._users["sources"] + self._users["targets"]
        self._provenance = [lanes.provenance(user) for user in users]

    def draw(self, seeds: Seeds, sources: int, targets: int, menu: Any) -> Users:
        return repeated(self._users["sources"], sources), repeated(self._users["targets"], targets)

    def draw_for_training(self, seeds: Seeds, count: int, menu: Any) -> list[Any]:
        return [self._users["sources"][place] for place in self._only_sources]

    @cached_property
    def _only_sources(self) -> list[int]:
        """The places of the sources that are not listed among the targets too."""
        written = partial(json.dumps, sort_keys=True)
        targets = set(map(written, as_json(self.targets)))
        sources = map(written, as_json(self.sources))
        return [place for place, source in enumerate(sources) if source not in targets]

    def settings(self) -> dict[str, Any]:
        listed = as_json({"type": self.type, "sources": self.sources, "targets": self.targets})
        files = [content for content, _ in self._provenance if content]
        return {"type": self.type, **self.counts(), "digest": digest([listed, files])}

    @property
    def synthetic(self) -> bool:
        return any(synthetic for _, synthetic in self._provenance)

    @property
    def recorded(self) -> bool:
        return not all(synthetic for _, synthetic in self._provenance)

    @property
    def has_user_code(self) -> bool:
        objects: list[Any] = []
        json.dumps([self.sources, self.targets], default=objects.append)
        return bool(objects) or super().has_user_code


def repeated(users: Sequence[Any], count: int) -> list[Any]:
    """The first `count` users, starting over where the list ends."""
    return [users[index % len(users)] for index in range(count)]


def streams(seeds: Seeds, sources: int, targets: int) -> list[list[np.random.Generator]]:
    """A random generator for each source, and one for each target."""
    counts = {Role.SOURCE_TRAITS: sources, Role.TARGET_TRAITS: targets}
    return [[seeds.rng(role, user) for user in range(count)] for role, count in counts.items()]


def beside(folder: Path, name: str) -> Path:
    """The path of a file that a track names, relative to the track's folder."""
    # The track's accents were composed on loading, but macOS writes file names decomposed.
    paths = [folder / name, folder / unicodedata.normalize("NFD", name)]
    return next(filter(os.path.exists, paths), paths[0])


@contextmanager
def listed_at(key: str, place: int) -> Iterator[None]:
    """Prefix any error with the position of the listed user that caused it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"population.{key}[{place}]: {error}") from error


def as_json(content: Any) -> Any:
    """The content as plain JSON, with a digest in place of each other Python object."""
    return json.loads(json.dumps(content, default=source_digest))
