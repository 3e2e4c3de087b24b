"""The orchestrator: a method learns from the sources, and then a fresh agent meets each target."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from dialogym import checks
from dialogym.agents.adapters import AsBatched
from dialogym.agents.language.speaking import TEXT, TextMethod, text_task
from dialogym.agents.language.voice import VoicedMethod
from dialogym.agents.language.wrapping import MethodWrapper, transcript_of
from dialogym.agents.protocol import (
    Agent,
    BatchedMethod,
    Method,
    Pretrains,
    Reports,
    declared,
    offers,
)
from dialogym.arrays import Array
from dialogym.envs.engine.lanes import Lanes
from dialogym.envs.engine.transcript import Transcript
from dialogym.errors import BudgetSpent, InputError
from dialogym.seeds import Role
from dialogym.transfer.failures import catch_failure
from dialogym.transfer.rollouts import rollout, rollout_one
from dialogym.transfer.side_by_side import side_by_side, targets_at_once
from dialogym.transfer.task_split import PrivilegedInfo, TaskSplit

MAX_LANES = 1000
ROLLOUT_OVERHEAD = 100  # The fixed cost of a rollout, as a number of lanes that cost the same.
TRANSCRIBED_TARGETS = 2
_ONE_LANE = np.ones(1, bool)
# The columns that every game has. The game's own metrics follow them.
DIALOGUE = np.dtype(
    [
        ("target", "i4"),
        ("number", "i4"),  # among that target's, from 0
        ("score", "f8"),
        ("success", "?"),
        ("length", "i4"),
    ]
)


@dataclass
class Episodes:
    """The results of `Evaluator.meet`.

    Attributes:
        dialogues: A `DIALOGUE` record for every dialogue with the targets.
        transcripts: A few of those dialogues in words, or all if they were recorded.
        reported: The means over the targets of what the agents' `report()` gave.
    """

    dialogues: Array
    transcripts: list[dict[str, Any]] = field(default_factory=list)
    reported: dict[str, float] = field(default_factory=dict)


class Evaluator:
    """Trains and runs one method on one replicate of a track, in this process.

    Args:
        split: The replicate's users and budgets, from `track.split()`.
        factory: The method's class, or anything else that is called as
            `factory(task, seed, **settings)`.
        settings: The method's settings.
        informed: Whether it is an informed reference, which is told who the targets are.
        folder: Where the method may keep its files.

    Attributes:
        method: The method that was built, for you to inspect.
        task: What the method was told about the track.
    """

    def __init__(
        self,
        split: TaskSplit,
        factory: Callable[..., Any],
        settings: Mapping[str, Any] | None = None,
        informed: bool = False,
        folder: Path | None = None,
    ) -> None:
        self.split, self.informed = split, informed

        def build(wanted: str) -> Any:
            mode = split.definition.action_mode(wanted)
            checks.choice("action_mode on this track", mode, split.action_modes)
            self.task = split.task(mode, folder)
            task = text_task(self.task) if wanted == TEXT else self.task
            method = factory(task, split.seeds.small(Role.METHOD), **(settings or {}))
            return TextMethod(method, self.task) if wanted == TEXT else method

        with catch_failure("when it was built"):
            mode = declared(factory, "action_mode") or split.action_modes[0]
            self.method = build(mode)
            # A method may choose its mode only when it has seen the task.
            if (chosen := declared(self.method, "action_mode") or mode) != mode:
                self.method = build(chosen)
            self.batched = informed or offers(self.method, BatchedMethod)
            if not (self.batched or offers(self.method, Method)):
                raise InputError("a method needs new_agent(seed) or new_agents(seeds)")
            self._threads = 1 if self.batched else targets_at_once(self.method)
            if split.voice:
                self.method = VoicedMethod(self.method, self.task, split.voice)

    def pretrain(self) -> None:
        """Let the method learn from the sources. Spending the whole budget ends this normally."""
        if offers(self.method, Pretrains):
            with catch_failure("with the source users"), suppress(BudgetSpent):
                self.method.pretrain(self.split.open_sources(self.task.action_mode))

    def meet(
        self,
        targets: Sequence[int] | None = None,
        forget: bool = False,
        progress: Callable[[int], None] | None = None,
        record: bool = False,
    ) -> Episodes:
        """Play all the dialogues with the target users.

        Args:
            targets: Their indices. By default, all of them.
            forget: Give every dialogue a fresh agent.
            progress: Called with the number of dialogues that have just been played.
            record: Keep the transcript of every dialogue, and not only of a few.
        """
        counts = self.split.learning + self.split.test
        chosen = np.arange(len(counts)) if targets is None else np.asarray(targets)
        tables, transcriber = [], _Transcriber(counts, record)
        self._reported: dict[str, list[float]] = {}
        unbatched = self._meet_in_threads if self._threads > 1 else self._meet_in_turn
        play = self._meet_together if self.batched else unbatched
        for table in play(chosen, counts, forget, transcriber):
            tables.append(table)
            if progress:
                progress(len(table))
        dialogues = np.concatenate(tables, dtype=tables[0].dtype)
        order = np.lexsort((dialogues["number"], dialogues["target"]))
        means = {name: float(np.mean(values)) for name, values in self._reported.items() if values}
        if isinstance(self.method, MethodWrapper):
            means |= self.method.shares()
        return Episodes(dialogues[order], transcriber.samples(), means)

    def report(self) -> dict[str, float]:
        """The method's own numbers, such as how many calls it has made."""
        with catch_failure("in its report"):
            return {name: values[0] for name, values in _report(self.method, 1).items() if values}

    def _collect_report(self, agent: Any, active: Array) -> None:
        for name, values in _report(agent, len(active), active).items():
            self._reported.setdefault(name, []).extend(values)

    def new_agent(self, lanes: Lanes, targets: Sequence[int], *branch: int) -> Agent:
        """A fresh batched agent for these targets' lanes. Another `branch` gives other seeds."""
        agent = self._new_agent(lanes, targets, *branch)
        return agent if self.batched else AsBatched(agent, lanes.Outcome)

    def _new_agent(self, lanes: Lanes, targets: Sequence[int], *branch: int) -> Any:
        seeds = [self.split.seeds.small(Role.AGENT, target, *branch) for target in targets]
        if self.informed:
            privileged = PrivilegedInfo(self.split, targets, self.task.action_mode, lanes)
            return self.method.new_informed_agents(seeds, privileged)
        return self.method.new_agents(seeds) if self.batched else self.method.new_agent(seeds[0])

    def _meet_together(
        self, chosen: Array, counts: Array, forget: bool, transcriber: "_Transcriber"
    ) -> Iterator[Array]:
        for group in _batches(chosen, counts):
            targets = group.tolist()
            lanes = self.split.open_targets(targets, self.task.action_mode)
            learning, lengths = self.split.learning[group].max(), counts[group]
            followed = transcriber.followed(targets)
            for number in range(lengths.max()):
                active = number < lengths
                with catch_failure(f"in dialogue {number + 1}", targets):
                    if number == 0 or forget:
                        agent = self._new_agent(lanes, targets, *_branch(number))
                    watch = transcriber.watch(lanes, followed, number)
                    scores = rollout(lanes, agent, active, number < learning, watch)
                    if forget or number == lengths.max() - 1:
                        self._collect_report(agent, active | (not forget))
                transcriber.keep(scores, agent)
                yield _table(lanes, lanes.state.lanes, group, number, scores)[active]

    def _meet_in_threads(
        self, chosen: Array, counts: Array, forget: bool, transcriber: "_Transcriber"
    ) -> Iterator[Array]:
        """Each target goes at its own pace, where lanes would wait for the longest dialogue."""

        def meet(target: int) -> Array:
            follower = copy(transcriber)  # The copy adds its transcripts to the same list.
            return next(self._meet_in_turn(np.array([target]), counts, forget, follower))

        return side_by_side(meet, chosen.tolist(), self.method)

    def _meet_in_turn(
        self, chosen: Array, counts: Array, forget: bool, transcriber: "_Transcriber"
    ) -> Iterator[Array]:
        split = self.split
        lanes = split.open_targets(chosen[:1].tolist(), self.task.action_mode)
        lanes.set_pool([lanes.unshared(split.targets[target]) for target in chosen])
        streams = split.seeds.streams(Role.TARGET_DIALOGUES, chosen.tolist())
        for place, target in enumerate(chosen.tolist()):
            lanes.assign(0, place)
            lanes.seed(0, streams[place])
            records, scores, learning = [], [], int(split.learning[target])
            followed, number, last = transcriber.followed([target]), 0, int(counts[target]) - 1
            with catch_failure(lambda: f"in dialogue {number + 1}", [target]):  # noqa: B023
                for number in range(counts[target]):
                    if number == 0 or forget:
                        agent = self._new_agent(lanes, [target], *_branch(number))
                    watch = transcriber.watch(lanes, followed, number) if followed else None
                    scores.append(rollout_one(lanes, agent, number < learning, watch))
                    records.append(lanes.state.lanes.tobytes())
                    if watch:
                        transcriber.keep(scores[-1:], agent)
                    if forget or number == last:
                        self._collect_report(agent, _ONE_LANE)
            ended = np.frombuffer(b"".join(records), lanes.state.lanes.dtype)
            yield _table(lanes, ended, target, np.arange(len(scores)), scores)


def samples(transcripts: list[dict[str, Any]], split: TaskSplit) -> list[dict[str, Any]]:
    """Of a recorded run's transcripts, those that a run keeps even without `record`."""
    last = split.learning + split.test - 1
    return [
        sample
        for sample in transcripts
        if sample["target"] < TRANSCRIBED_TARGETS
        and sample["number"] in (0, last[sample["target"]])
    ]


class _Transcriber:
    """Writes down the first and last dialogues of the first targets, or else everything."""

    def __init__(self, counts: Array, everything: bool) -> None:
        self._counts, self._everything = counts, everything
        self._kept: list[dict[str, Any]] = []
        self._open: list[tuple[int, dict[str, Any], Transcript]] = []

    def followed(self, targets: Sequence[int]) -> list[tuple[int, int]]:
        """The lanes whose dialogues are written down, each with its target."""
        pairs = enumerate(targets)
        return [pair for pair in pairs if self._everything or pair[1] < TRANSCRIBED_TARGETS]

    def watch(
        self, lanes: Lanes, followed: list[tuple[int, int]], number: int
    ) -> Callable[[], None] | None:
        self._open = [
            (lane, {"target": target, "number": number}, Transcript(lanes, lane))
            for lane, target in followed
            if number in (0, self._counts[target] - 1)
            or (self._everything and number < self._counts[target])
        ]
        return self._follow if self._open else None

    def keep(self, scores: Sequence[float] | Array, agent: Any) -> None:
        for lane, sample, transcript in self._open:
            lines = transcript_of(agent, transcript.lines, lane)
            self._kept.append({**sample, "score": float(scores[lane]), "lines": lines})

    def samples(self) -> list[dict[str, Any]]:
        return sorted(self._kept, key=lambda sample: (sample["target"], sample["number"]))

    def _follow(self) -> None:
        for _, _, transcript in self._open:
            transcript.follow()


def _branch(dialogue: int) -> list[int]:
    """With `forget`, the agent of each later dialogue gets seeds of its own."""
    return [dialogue] if dialogue else []


def _report(owner: Any, lanes: int, active: Any = slice(None)) -> dict[str, list[float]]:
    """Each number of an optional `report()`, for each lane in which it is finite."""
    given = owner.report() if offers(owner, Reports) else None
    try:
        numbers = {
            checks.printable(str(name), ""): np.broadcast_to(np.asarray(value, float), lanes)[
                active
            ]
            for name, value in ({} if given is None else given).items()
        }
    except (AttributeError, TypeError, ValueError):
        allowed = "a dict of numbers"
        if lanes > 1:
            allowed += ", or of arrays with one for each lane"
        raise checks.validation_error("what report() returns", allowed, given) from None
    return {name: values[np.isfinite(values)].tolist() for name, values in numbers.items()}


def _batches(chosen: Array, counts: Array) -> Iterator[Array]:
    """Group the targets by their numbers of dialogues.

    Every lane waits for the longest in its batch, so a batch is split where the waiting would cost
    more than another rollout.
    """
    chosen = chosen[np.argsort(counts[chosen], kind="stable")]
    ordered = counts[chosen]
    while len(chosen):
        shorter = np.arange(1, len(chosen) + 1)
        saved = np.minimum(shorter, MAX_LANES) * (ordered[-1] - ordered)
        cuts = np.flatnonzero(saved > ROLLOUT_OVERHEAD * ordered)
        cut = int(np.searchsorted(ordered, ordered[cuts[-1]], "right")) if len(cuts) else 0
        yield from np.split(chosen[cut:], range(MAX_LANES, len(chosen) - cut, MAX_LANES))
        chosen, ordered = chosen[:cut], ordered[:cut]


def _table(lanes: Lanes, records: Array, target: Any, number: Any, score: Any) -> Array:
    table = np.empty(len(records), [*DIALOGUE.descr, *lanes.measured])
    columns = {"target": target, "number": number, "score": score, **lanes.tally(records)}
    for name, column in columns.items():
        table[name] = column
    return table
