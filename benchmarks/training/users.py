"""The users that a track offers for training. None of them is a target of `--seed 0`.

Training users are drawn as the track's sources are, from replicates that no benchmark reaches. So
they never show what a track keeps for its targets, such as wordings, kinds or recorded people.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from dialogym import checks
from dialogym.arrays import Array
from dialogym.benchmarks.tracks.loading import load_track
from dialogym.benchmarks.tracks.track import Track
from dialogym.envs.engine.lanes import Lanes
from dialogym.envs.games import GAMES
from dialogym.files import PathLike
from dialogym.seeds import Role, Seeds
from dialogym.transfer.task_split import TaskSplit

FIRST_REPLICATE = 1 << 32  # far beyond the replicates that `bench` can run


@dataclass(frozen=True)
class _TrainingSeeds(Seeds):
    """A replicate's shared draws, but other users than its sources.

    All users come from one generator, since seeding one for each costs more than drawing the user.
    """

    @cached_property
    def traits(self) -> np.random.Generator:
        return super().rng(Role.TARGET_TRAITS)

    def rng(self, role: Role, user: int = 0) -> np.random.Generator:
        return self.traits if role == Role.SOURCE_TRAITS else super().rng(role, user)


class TrainingUsers:
    """Draws training users from a track, given as a name, a file or a `Track`."""

    def __init__(self, track: Track | PathLike) -> None:
        self.track = load_track(track)
        self.game = GAMES[self.track.game]
        self.rules: Mapping[str, Any] = self.track._env_arguments(self.track.rules)
        self._lanes = self.lanes(1, self.track.action_modes[-1])

    def lanes(self, count: int, action_mode: str) -> Lanes:
        """Lanes with the track's rules, and no users yet."""
        return self.game.lanes(count, self.rules, action_mode)

    def draw(self, seed: int, count: int) -> tuple[list[Any], Array]:
        """`count` parsed users, and the number of learning dialogues with each.

        The users of one call share whatever a replicate draws once, such as taste groups.
        """
        seeds = _TrainingSeeds(0, FIRST_REPLICATE + checks.integer("seed", seed, 0))
        population, budgets = self.track.population, self.track.budgets
        drawn = population.draw(seeds, self.track.sources, 0, self._lanes.menu)[0]
        places = seeds.traits.integers(len(drawn), size=count).tolist()
        users = [self._lanes.parse_user(drawn[place]) for place in places]
        if budgets is None:
            return users, population.dialogues(users)
        return users, np.full(count, max(budgets.learning, 1))

    def split(self, seed: int, count: int = 1, with_sources: bool = False) -> TaskSplit:
        """A task split whose targets are the users of `draw(seed, count)`, with no test dialogues.

        Args:
            with_sources: Also draw the track's sources, for a method that learns from them. They
                share the replicate's taste groups with the training users.
        """
        users, dialogues = self.draw(seed, count)
        replicate = FIRST_REPLICATE + seed
        if with_sources:
            split = self.track.split(0, replicate, targets=1)
            return replace(split, targets=users, learning=dialogues, test=0)
        return TaskSplit(
            game=self.game.name,
            rules=self.rules,
            seeds=Seeds(0, replicate),
            sources=[],
            source_dialogues=np.zeros(1, np.int64),
            targets=users,
            learning=dialogues,
            action_modes=self.track.action_modes,
            track=self.track.name,
        )
