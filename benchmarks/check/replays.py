"""Playing chosen dialogues again, in any order, and keeping what was said."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from dialogym.agents.protocol import Agent, Step, Turn, observer
from dialogym.benchmarks.check.reseeding import Reseed, reseeders
from dialogym.envs.engine.transcript import Transcript
from dialogym.transfer.failures import catch_failure
from dialogym.transfer.orchestrator import Evaluator
from dialogym.transfer.rollouts import rollout

# The lines of each dialogue, by its number. Unlike actions, they leave out values that go unused.
Record = dict[int, list[str]]
_MAX_MOVES = 64


class Twin(NamedTuple):
    """A further agent that is shown the same turns, to see whether chance alone sets it apart.

    Attributes:
        branch: Gives it another seed than the first agent's.
        repeats: How many more times it is shown the opening turn of each test dialogue.
    """

    branch: tuple[int, ...] = ()
    repeats: int = 0


def scattered(answers: Sequence[object]) -> bool:
    """Whether answers to one turn look like chance. Learning from that turn changes them once."""
    return sum(before != after for before, after in pairwise(answers)) > 1


def generators(evaluator: Evaluator, *agents: object) -> list[Reseed]:
    lazy = evaluator.task.action_space.np_random  # A space makes its generator at first use.
    return reseeders(evaluator.method, *agents, lazy, module=type(evaluator.method).__module__)


class Replay:
    """A fresh agent with a lane for each of `targets`.

    Before each call, every generator that the agent can reach is reseeded from the dialogue's
    number and the turn. `held` are the method's `generators`; with none, all are left alone.
    Twins all act before any of them observes, so that what `observe` learns, even into a table
    that they share, cannot set them apart.
    """

    def __init__(
        self,
        evaluator: Evaluator,
        targets: Sequence[int],
        held: Sequence[Reseed],
        twins: Sequence[Twin] = (),
    ) -> None:
        self._evaluator, self._targets = evaluator, targets
        self._lanes = evaluator.split.open_targets(targets, evaluator.task.action_mode)
        self._reseeders, self._moment = held, 0
        self._agents: list[tuple[Agent, int]] = []
        self.chance_showed = False
        with catch_failure("when its agent was made", targets):
            for twin in (Twin(), *twins):
                self._hold_still()
                agent = evaluator.new_agent(self._lanes, targets, *twin.branch)
                self._agents.append((agent, twin.repeats))
        if held:
            self._reseeders = generators(evaluator, self._agents)

    def swap_users(self) -> None:
        """Each lane goes on with the next target, from whom there is much to learn."""
        split = self._evaluator.split
        self._targets = [(target + 1) % len(split.targets) for target in self._targets]
        self._lanes = split.open_targets(self._targets, self._evaluator.task.action_mode)

    def play(self, numbers: Iterable[int], learning: int) -> list[Record]:
        """Each lane's record of these dialogues. Those numbered `learning` and up are tests."""
        records: list[Record] = [{} for _ in self._targets]
        for number in numbers:
            self._lanes.skip_to(slice(None), number)
            self._moment = number * _MAX_MOVES
            self._transcripts = [Transcript(self._lanes, lane) for lane in range(len(records))]
            self._learning = number < learning
            everyone = np.ones(len(records), bool)
            with catch_failure(f"in dialogue {number + 1}", self._targets):
                rollout(self._lanes, self, everyone, self._learning, self._follow)
            for record, transcript in zip(records, self._transcripts, strict=True):
                record[number] = transcript.lines
        return records

    def act(self, turn: Turn) -> Any:
        opens_a_test = bool(turn.first.any() and not turn.learning.any())
        actions = []
        for agent, repeats in self._agents:
            for _ in range(1 + repeats * opens_a_test):
                self._hold_still()
                action = agent.act(turn)
            actions.append(action)
        if len(actions) > 1:
            by_lane = np.swapaxes(actions, 0, 1)[turn.active].tolist()
            self.chance_showed |= any(map(scattered, by_lane))
        return actions[0]

    def observe(self, step: Step) -> None:
        for agent, _ in self._agents:
            if observe := observer(agent, self._learning):
                self._hold_still()
                observe(step)

    observe_test = observe

    def _follow(self) -> None:
        self._moment += 1
        for transcript in self._transcripts:
            transcript.follow()

    def _hold_still(self) -> None:
        for reseed in self._reseeders:
            reseed(self._moment)
