"""One replicate of a track, as the orchestrator takes it: the drawn users and their budgets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from dialogym.agents.protocol import Budgets, Task
from dialogym.arrays import Array
from dialogym.envs.engine.lanes import Lanes
from dialogym.envs.game import Game
from dialogym.envs.games import GAMES
from dialogym.seeds import Role, Seeds
from dialogym.transfer.budget import Budget
from dialogym.transfer.sources import Sources


@dataclass(frozen=True, eq=False)
class TaskSplit:
    """The sources and targets of one replicate, and the number of dialogues with each.

    Attributes:
        rules: The env's arguments, apart from the user and the action mode.
        source_dialogues: The budget of each source.
        learning: The number of learning dialogues with each target. `test` more follow them.
        action_modes: Those allowed, the default first.
        identity: The same for task splits with the same sources, whose shared work is then cached.
        track: Its name.
        voice: The settings of a model that rewords the users' turns.
        attempt: See `Task.attempt`.
    """

    game: str
    rules: Mapping[str, Any]
    seeds: Seeds
    sources: Sequence[Any] = field(repr=False)
    source_dialogues: Array = field(repr=False)
    targets: Sequence[Any] = field(repr=False)
    learning: Array = field(repr=False)
    test: int = 0
    action_modes: tuple[str, ...] = ("flat", "factored")
    identity: str | None = None
    track: str = ""
    voice: Mapping[str, Any] | None = None
    attempt: str = ""

    def __getstate__(self) -> tuple[Any, ...]:
        """Pickle the game too: a worker does not know a game that a script registered."""
        return vars(self), self.definition, gymnasium.registry.get(self.definition.env_id)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        fields, game, spec = state
        vars(self).update(fields)
        if game.name not in GAMES.built_in:
            GAMES.add(game.name, game)
            gymnasium.registry.update({spec.id: spec} if spec else {})

    @property
    def definition(self) -> Game:
        return GAMES.find(self.game)

    def task(self, action_mode: str, folder: Path | None = None) -> Task:
        game = self.definition
        lanes = game.lanes(1, self.rules, action_mode)
        hidden = (*game.hidden_rules, "menu") if game.has_menu else game.hidden_rules
        most = int(self.source_dialogues.max()), int(self.learning.max())
        return Task(
            game=self.game,
            action_mode=action_mode,
            observation_space=lanes.observation_space,
            action_space=lanes.action_space,
            budgets=Budgets(len(self.sources), *most, self.test),
            layout=lanes.layout,
            menu=lanes.menu,
            rules={name: value for name, value in self.rules.items() if name not in hidden},
            track=self.track,
            replicate=self.seeds.replicate,
            folder=folder,
            attempt=self.attempt,
            training_mode=lanes.training_mode(self.sources),
        )

    def open_sources(self, action_mode: str = "flat") -> Sources:
        """The sources, with their whole budgets."""
        streams = self.seeds.streams(Role.SOURCE_DIALOGUES, range(len(self.sources)))
        limit = self.source_dialogues
        budget = Budget(self.definition, self.rules, action_mode, self.sources, streams, limit)
        return Sources(budget, self.seeds.small(Role.SHARED_WORK), self.identity)

    def open_targets(self, targets: Sequence[int], action_mode: str) -> Lanes:
        """A lane for each of these targets, before its first dialogue."""
        lanes = self.definition.lanes(len(targets), self.rules, action_mode)
        lanes.seat([lanes.unshared(self.targets[target]) for target in targets])
        lanes.seed(slice(None), self.seeds.streams(Role.TARGET_DIALOGUES, targets))
        return lanes


@dataclass(frozen=True)
class PrivilegedInfo:
    """The target users' hidden parameters. Only informed references receive this."""

    split: TaskSplit
    targets: Sequence[int]
    action_mode: str
    lanes: Lanes

    def practice(self, dialogues: int) -> Sources:
        """The targets themselves as sources, in other dialogues than the scored ones."""
        split = self.split
        streams = split.seeds.streams(Role.PRACTICE_DIALOGUES, self.targets)
        users = [split.targets[target] for target in self.targets]
        limit = np.full(len(users), dialogues)
        budget = Budget(split.definition, split.rules, self.action_mode, users, streams, limit)
        return Sources(budget, split.seeds.small(Role.SHARED_WORK))
