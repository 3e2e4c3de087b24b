"""Playing chosen dialogues again, in any order, and keeping what was said."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from dialogym.agents.protocol import Agent, Step, Turn
from dialogym.benchmarks.steady import Reseed, reseeders
from dialogym.envs.transcript import Transcript
from dialogym.transfer.orchestrator import Entrant, blame
from dialogym.transfer.rounds import play_round

# The lines of each dialogue, by its number. Unlike actions, they leave out values that go unused.
Record = dict[int, list[str]]
_MOST_MOVES = 64


class Twin(NamedTuple):
    """A further agent that is shown the same turns, to see whether chance alone sets it apart.

    Attributes:
        branch: Gives it another seed than the first agent's.
        stutters: How many more times it is shown the opening turn of each test dialogue.
    """

    branch: tuple[int, ...] = ()
    stutters: int = 0


def scattered(answers: Sequence[object]) -> bool:
    """Whether answers to one turn look like chance. Learning from that turn changes them once."""
    return sum(one != other for one, other in pairwise(answers)) > 1


def generators(entrant: Entrant, *agents: object) -> list[Reseed]:
    lazy = entrant.task.action_space.np_random  # A space makes its generator at first use.
    return reseeders(entrant.method, *agents, lazy, module=type(entrant.method).__module__)


class Replay:
    """A fresh agent with a lane for each of `targets`.

    Before each call, every generator that the agent can reach is reseeded from the dialogue's
    number and the turn. `held` are the method's `generators`; with none, all are left alone.
    Twins all act before any of them observes, so that what `observe` learns, even into a table
    that they share, cannot set them apart.
    """

    def __init__(
        self,
        entrant: Entrant,
        targets: Sequence[int],
        held: Sequence[Reseed],
        twins: Sequence[Twin] = (),
    ) -> None:
        self._entrant, self._targets = entrant, targets
        self._lanes = entrant.meeting.open_targets(targets, entrant.task.action_mode)
        self._reseeders, self._moment = held, 0
        self._agents: list[tuple[Agent, int]] = []
        self.chance_showed = False
        with blame("when its agent was made", targets):
            for twin in (Twin(), *twins):
                self._hold_still()
                agent = entrant.new_agent(self._lanes, targets, *twin.branch)
                self._agents.append((agent, twin.stutters))
        if held:
            self._reseeders = generators(entrant, self._agents)

    def swap_users(self) -> None:
        """Each lane goes on with the next target, from whom there is much to learn."""
        meeting = self._entrant.meeting
        self._targets = [(target + 1) % len(meeting.targets) for target in self._targets]
        self._lanes = meeting.open_targets(self._targets, self._entrant.task.action_mode)

    def play(self, numbers: Iterable[int], learning: int) -> list[Record]:
        """Each lane's record of these dialogues. Those numbered `learning` and up are tests."""
        records: list[Record] = [{} for _ in self._targets]
        for number in numbers:
            self._lanes.skip_to(slice(None), number)
            self._moment = number * _MOST_MOVES
            self._transcripts = [Transcript(self._lanes, lane) for lane in range(len(records))]
            everyone = np.ones(len(records), bool)
            with blame(f"in dialogue {number}", self._targets):
                play_round(self._lanes, self, everyone, number < learning, self._follow)
            for record, transcript in zip(records, self._transcripts, strict=True):
                record[number] = transcript.lines
        return records

    def act(self, turn: Turn) -> Any:
        opens_a_test = bool(turn.first.any() and not turn.learning.any())
        actions = []
        for agent, stutters in self._agents:
            for _ in range(1 + stutters * opens_a_test):
                self._hold_still()
                action = agent.act(turn)
            actions.append(action)
        if len(actions) > 1:
            by_lane = np.swapaxes(actions, 0, 1)[turn.active].tolist()
            self.chance_showed |= any(map(scattered, by_lane))
        return actions[0]

    def observe(self, step: Step) -> None:
        for agent, _ in self._agents:
            if observe := getattr(agent, "observe", None):
                self._hold_still()
                observe(step)

    def _follow(self) -> None:
        self._moment += 1
        for transcript in self._transcripts:
            transcript.follow()

    def _hold_still(self) -> None:
        for reseed in self._reseeders:
            reseed(self._moment)
