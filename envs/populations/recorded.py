"""A fixed set of recorded people, for any game."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from dialogym.envs.engine.lanes import Lanes
from dialogym.envs.populations.base import Population, Users, as_json, streams
from dialogym.envs.populations.tables import BudgetTable
from dialogym.errors import InputError
from dialogym.fingerprint import digest
from dialogym.seeds import Seeds


class RecordedPeople(Population):
    """People whose records are replayed. A subclass defines `people` and `dialogues`.

    Their track needs no `budgets`. Its intervals are over the targets, a seed of 1000 or more
    leaves the targets out, and its results hold none of the records.

    Attributes:
        invented: The key `synthetic` of the table. Set it if the records are not real people's.

    Example:
        ```python
        class Diaries(RecordedPeople):
            diaries: list[list[str]]

            def people(self):
                return self.diaries[::2], self.diaries[1::2]

            def dialogues(self, users):
                return [len(diary) for diary in users]
        ```
    """

    replayed = True
    invented: bool = Field(False, alias="synthetic")

    def people(self) -> Users:
        """The sources and the targets, each person in the form that the env takes."""
        raise self._missing("people()")

    def arrange(self, user: Any, rng: np.random.Generator) -> Any:
        """The person as one replicate meets them. Override it to return a shuffled copy."""
        return user

    def counts(self) -> dict[str, int]:
        sources, targets = self.people()
        return {"sources": len(sources), "targets": len(targets)}

    def prepare(self, lanes: Lanes, budgets: BudgetTable | None, folder: Path) -> None:
        if not all(self.counts().values()):
            raise InputError(f"{type(self).__name__}.people() must give a source and a target")

    def draw(self, seeds: Seeds, sources: int, targets: int, menu: Any) -> Users:
        all_sources, all_targets = self.people()
        source_rngs, target_rngs = streams(seeds, sources, targets)
        return (
            list(map(self.arrange, all_sources, source_rngs)),
            list(map(self.arrange, all_targets, target_rngs)),
        )

    def settings(self) -> dict[str, Any]:
        content = as_json([self.model_dump(), self.people()])
        return {"type": self.type, **self.counts(), "digest": digest(content)}

    @property
    def synthetic(self) -> bool:
        return self.invented
