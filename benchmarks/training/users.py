"""The users that a track offers for training. None of them is a target of `--seed 0`.

Training users are drawn as the track's sources are, from replicates that no benchmark reaches. So
they never show what a track keeps for its targets, such as wordings, kinds or recorded people.
"""

from collections.abc import Hashable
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
from dialogym.errors import InputError
from dialogym.files import PathLike
from dialogym.seeds import Role, Seeds
from dialogym.transfer.task_split import TaskSplit

FIRST_REPLICATE = 1 << 32  # far beyond the replicates that `bench` can run
MAX_ATTEMPTS = 1000  # to draw anyone who is not a target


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
    """Draws training users from a track, given as a name, a file or a `Track`.

    Attributes:
        rules: The env's arguments.
        dialogues: The number with each user, or None where each one's record sets it.
    """

    def __init__(self, track: Track | PathLike) -> None:
        self.track = track = load_track(track)
        self.game, self.dialogues = GAMES[track.game], None
        if track.budgets:
            self.dialogues = max(track.budgets.learning, 1)
        self._example = example = track.split(targets=1)
        self.rules = example.rules
        self._lanes = self.lanes(1, track.action_modes[-1])

    def lanes(self, count: int, action_mode: str) -> Lanes:
        """Lanes with the track's rules, and no users yet."""
        return self.game.lanes(count, self.rules, action_mode)

    def default_mode(self) -> str:
        """The action mode in which a policy can do well on this track."""
        return self._lanes.training_mode(self._example.sources)

    def draw(self, seed: int, count: int) -> tuple[list[Any], Array]:
        """`count` users, as the env takes them, and the number of learning dialogues with each.

        The users of one call share whatever a replicate draws once, such as taste groups.
        """
        population, replicate = self.track.population, _replicate(seed)
        for attempt in range(1 if population.counts() else MAX_ATTEMPTS):
            seeds = _TrainingSeeds(0, replicate + (attempt << 64))
            drawn = population.draw_for_training(seeds, count, self._lanes.menu)
            if self._scored:
                drawn = [user for user in drawn if population.identity(user) not in self._scored]
            if drawn:
                break
        else:
            raise InputError(
                f"{self.track.name} has no users to train on, since each of its sources is also a "
                "target of --seed 0: give it sources of its own"
            )
        places = seeds.traits.choice(len(drawn), count, replace=count > len(drawn))
        drawn = [drawn[place] for place in places.tolist()]
        dialogues = [self.dialogues] * count if self.dialogues else population.dialogues(drawn)
        return drawn, np.array(dialogues)

    @cached_property
    def _scored(self) -> set[Hashable]:
        """The identities of the targets of `--seed 0`, where a draw could repeat one."""
        track, population = self.track, self.track.population
        if population.identity(self._example.targets[0]) is None:
            return set()
        splits = (track.split(0, replicate) for replicate in range(track.seeds))
        return {population.identity(user) for split in splits for user in split.targets}

    def split(self, seed: int, count: int = 1, with_sources: bool = False) -> TaskSplit:
        """A task split whose targets are the users of `draw(seed, count)`, with no test dialogues.

        Args:
            with_sources: Also draw the track's sources, for a method that learns from them. They
                share the replicate's taste groups with the training users.
        """
        users, dialogues = self.draw(seed, count)
        replicate = _replicate(seed)
        split = self._example
        if with_sources:
            split = self.track.split(0, replicate, targets=1)
        else:
            split = replace(split, seeds=Seeds(0, replicate), sources=[], identity=None)
        targets = list(map(self._lanes.parse_user, users))
        return replace(split, targets=targets, learning=dialogues, test=0)


def _replicate(seed: int) -> int:
    return FIRST_REPLICATE + checks.integer("seed", seed, 0)
