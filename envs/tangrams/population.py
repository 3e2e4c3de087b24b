"""The tangram game's population."""

from typing import Any

import numpy as np
from pydantic import Field

from dialogym.envs.populations.base import Users
from dialogym.envs.populations.recorded import RecordedPeople
from dialogym.envs.tangrams.speakers import interleave, trials_of


class Speakers(RecordedPeople):
    """Recorded speakers. Those at even places are the sources, and the others the targets.

    Attributes:
        speakers: Each as `Tangrams-v0` takes it.
        targets: Keep only the first so many targets.
        quoted: A text agent's instructions quote the first so many sources on each figure.
    """

    games = ("tangrams",)
    disclosure = "The speakers' words are real, and are replayed: they do not react to the agent."
    speakers: list[dict[str, Any]] = Field(repr=False)
    targets: int | None = Field(None, ge=1)
    quoted: int = Field(0, ge=0)

    def people(self) -> Users:
        return self.speakers[::2], self.speakers[1::2][: self.targets]

    def dialogues(self, users: list[Any]) -> list[int]:
        return [len(trials_of(speaker)) for speaker in users]

    def arrange(self, user: Any, rng: np.random.Generator) -> Any:
        return {**user, "trials": interleave(trials_of(user), rng)}

    def rules(self, sources: list[Any]) -> dict[str, Any]:
        """Sources' first descriptions, which are the ones that a stranger can follow."""
        examples: dict[str, list[str]] = {}
        for speaker in sources[: self.quoted]:
            firsts = {trial["figure"]: trial["messages"] for trial in trials_of(speaker)[::-1]}
            for figure, messages in sorted(firsts.items()):
                examples.setdefault(figure, []).append(" ".join(messages))
        return {"examples": examples}
