"""The negotiation paper's methods. They differ only in the arms that the bandit gets."""

from collections.abc import Sequence
from dataclasses import fields
from typing import Any, ClassVar

import numpy as np

from dialogym import checks
from dialogym.agents.protocol import Task
from dialogym.transfer.clustered.adaptation import Adaptation, Schedule
from dialogym.transfer.clustered.database import Source, pool
from dialogym.transfer.clustered.representatives import POOLED_DIALOGUES, by_means, by_medoids
from dialogym.transfer.clustered.specialists import source_database
from dialogym.transfer.sources import Sources

_SCHEDULE = [field.name for field in fields(Schedule)]


class Scratch:
    """No transfer. Each method takes the settings of `Schedule`, and those in its `defaults`."""

    defaults: ClassVar[dict[str, Any]] = {}

    def __init__(self, task: Task, seed: int, **settings: Any) -> None:
        checks.known_keys("the method", settings, list(dict.fromkeys([*self.defaults, *_SCHEDULE])))
        settings = self.defaults | settings
        self.schedule = Schedule(**{key: settings.pop(key) for key in _SCHEDULE if key in settings})
        for name, value in settings.items():
            checks.integer(name, value, 0 if name == "sampled_sets" else 1)
        self.settings = settings
        self.rng = np.random.default_rng(seed)
        self.arms: Sequence[Source] = []

    def new_agents(self, seeds: Sequence[int]) -> Adaptation:
        return Adaptation(self.arms, seeds, self.schedule)


class AllSources(Scratch):
    """Every source is an arm (Genevay and Laroche, 2016)."""

    def pretrain(self, sources: Sources) -> None:
        self.arms = self.representatives(sources.shared(source_database))

    def representatives(self, database: Sequence[Source]) -> Sequence[Source]:
        return database


class Agglo(AllSources):
    defaults: ClassVar[dict[str, Any]] = {"dialogues": POOLED_DIALOGUES}

    def representatives(self, database: Sequence[Source]) -> Sequence[Source]:
        return [pool(database, rng=self.rng, **self.settings)]


class KMeans(AllSources):
    defaults: ClassVar[dict[str, Any]] = {"clusters": 5, "dialogues": POOLED_DIALOGUES}

    def representatives(self, database: Sequence[Source]) -> Sequence[Source]:
        return by_means(database, self.rng, **self.settings)


class KMedoids(AllSources):
    defaults: ClassVar[dict[str, Any]] = {"clusters": 5, "sampled_sets": 0}

    def representatives(self, database: Sequence[Source]) -> Sequence[Source]:
        return by_medoids(database, self.rng, **self.settings)


class KMedoidsGreedy(KMedoids):
    defaults: ClassVar[dict[str, Any]] = {**KMedoids.defaults, "explore": False}
