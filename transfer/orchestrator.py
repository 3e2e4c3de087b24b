"""The one orchestrator: a method learns from the sources, then meets each target afresh."""

import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dialogym import checks
from dialogym.agents.adapters import AsBatched
from dialogym.agents.protocol import Agent
from dialogym.arrays import Array
from dialogym.envs.coffee.menu import ACTION_MODES
from dialogym.envs.engine.lanes import ActionOutsideSpace, Lanes
from dialogym.envs.engine.transcript import Transcript
from dialogym.errors import BudgetSpent, DialogymError, InputError
from dialogym.transfer.rollouts import rollout
from dialogym.transfer.seeds import Role
from dialogym.transfer.task_split import PrivilegedInfo, TaskSplit

MAX_LANES = 1000
TRANSCRIBED_TARGETS = 2
DIALOGUE = np.dtype(
    [
        ("target", "i4"),
        ("number", "i4"),  # among that target's, from 0
        ("score", "f8"),
        ("success", "?"),
        ("length", "i1"),
        ("effort", "i2"),
        ("first_guess", "?"),
    ]
)


class MethodFailed(DialogymError):
    """A method raised, or left the action space. The message says with whom, and when."""


@dataclass
class Episodes:
    """Every dialogue with the targets, as `DIALOGUE` records, and a few of them in words."""

    dialogues: Array
    transcripts: list[dict[str, Any]] = field(default_factory=list)


class Evaluator:
    """A method in a task split. `factory(task, seed, **settings)` builds it."""

    def __init__(
        self,
        split: TaskSplit,
        factory: Callable[..., Any],
        settings: Mapping[str, Any] | None = None,
        informed: bool = False,
    ) -> None:
        self.split, self.informed = split, informed

        def build(wanted: str) -> Any:
            self.task = split.task(self._allowed(wanted))
            return factory(self.task, split.seeds.small(Role.METHOD), **(settings or {}))

        with catch_failure("when it was built"):
            mode = getattr(factory, "action_mode", split.action_modes[0])
            self.method = build(mode)
            if getattr(self.method, "action_mode", mode) != mode:  # It chose on seeing the task.
                self.method = build(self.method.action_mode)
            self.batched = informed or hasattr(self.method, "new_agents")
            if not (self.batched or hasattr(self.method, "new_agent")):
                raise InputError("a method needs new_agent(seed) or new_agents(seeds)")

    def pretrain(self) -> None:
        """Let the method learn from the sources. Running into the budget just ends that."""
        if hasattr(self.method, "pretrain"):
            with catch_failure("with the source users"), suppress(BudgetSpent):
                self.method.pretrain(self.split.open_sources(self.task.action_mode))

    def meet(
        self,
        targets: Sequence[int] | None = None,
        forget: bool = False,
        progress: Callable[[int], None] | None = None,
    ) -> Episodes:
        """Play all dialogues with these targets (default: all).

        Args:
            forget: Give every dialogue a fresh agent.
            progress: Called with the number of dialogues that have just been played.
        """
        counts = self.split.learning + self.split.test
        chosen = np.arange(len(counts)) if targets is None else np.asarray(targets)
        if self.batched:  # Lanes wait for each other, so those of like length go together.
            chosen = chosen[np.argsort(counts[chosen], kind="stable")]
        size = MAX_LANES if self.batched else 1
        rounds: list[Array] = []
        transcripts: list[dict[str, Any]] = []
        for start in range(0, len(chosen), size):
            for played in self._meet_group(chosen[start : start + size], forget, transcripts):
                rounds.append(played)
                if progress:
                    progress(len(played))
        dialogues = np.concatenate(rounds, dtype=DIALOGUE)
        order = np.lexsort((dialogues["number"], dialogues["target"]))
        transcripts.sort(key=lambda sample: (sample["target"], sample["number"]))
        return Episodes(dialogues[order], transcripts)

    def new_agent(self, lanes: Lanes, targets: Sequence[int], *branch: int) -> Agent:
        """A fresh batched agent for these targets' lanes."""
        seeds = [self.split.seeds.small(Role.AGENT, target, *branch) for target in targets]
        agent: Agent
        if self.informed:
            privileged = PrivilegedInfo(self.split, targets, self.task.action_mode, lanes)
            agent = self.method.new_informed_agents(seeds, privileged)
        elif self.batched:
            agent = self.method.new_agents(seeds)
        else:
            agent = AsBatched(self.method.new_agent(seeds[0]), lanes.Outcome)
        return agent

    def _meet_group(
        self, group: Array, forget: bool, transcripts: list[dict[str, Any]]
    ) -> Iterator[Array]:
        targets = group.tolist()
        lanes = self.split.open_targets(targets, self.task.action_mode)
        learning = self.split.learning[group]
        counts = learning + self.split.test
        followed = np.flatnonzero(group < TRANSCRIBED_TARGETS).tolist()
        for number in range(counts.max()):
            active = number < counts
            sampled = {
                lane: Transcript(lanes, lane)
                for lane in followed
                if number in (0, counts[lane] - 1)
            }
            with catch_failure(f"in dialogue {number}", targets):
                if number == 0 or forget:
                    agent = self.new_agent(lanes, targets, *[number] * (number > 0))
                watch = _follower(list(sampled.values()))
                scores = rollout(lanes, agent, active, number < learning.max(), watch)
            for lane, transcript in sampled.items():
                sample = {"target": targets[lane], "number": number, "score": float(scores[lane])}
                transcripts.append({**sample, "lines": transcript.lines})
            yield _tally(lanes, group, number, scores)[active]

    def _allowed(self, action_mode: str) -> str:
        checks.choice("action_mode", action_mode, ACTION_MODES)
        if self.split.game == "negotiation":
            return "flat"
        return checks.choice("action_mode on this track", action_mode, self.split.action_modes)


def _follower(transcripts: list[Transcript]) -> Callable[[], None] | None:
    def follow() -> None:
        for transcript in transcripts:
            transcript.follow()

    return follow if transcripts else None


def _tally(lanes: Lanes, targets: Array, number: int, scores: Array) -> Array:
    records, played = lanes.state.lanes, np.empty(lanes.count, DIALOGUE)
    played["target"], played["number"], played["score"] = targets, number, scores
    played["success"], played["length"] = records["outcome"] == lanes.success, records["turns"]
    played["effort"], played["first_guess"] = records["effort"], records["first_guess"]
    return played


@contextmanager
def catch_failure(when: str, targets: Sequence[int] = ()) -> Iterator[None]:
    """Report whatever a method raises, with the user, the dialogue and the line at fault."""
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, ActionOutsideSpace) and error.lane is not None:
            targets = targets[error.lane : error.lane + 1]
        if len(targets) == 1:
            when = f"with target user {targets[0]}, {when}"
        elif targets:
            when = f"with target users {min(targets)} to {max(targets)}, {when}"
        cause = str(error)
        if not isinstance(error, DialogymError):
            frame = traceback.extract_tb(error.__traceback__)[-1]
            cause = f"{type(error).__name__}: {error} ({frame.filename}, line {frame.lineno})"
        raise MethodFailed(f"{when}: {cause}") from error
