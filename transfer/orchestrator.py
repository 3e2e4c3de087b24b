"""The one orchestrator: a method learns from the sources, then meets each target afresh."""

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
from dialogym.agents.protocol import Agent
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
LANES_LIKE_A_ROLLOUT = 100  # A rollout costs about as much in itself as so many lanes in it do.
TRANSCRIBED_TARGETS = 2
_ONE_LANE = np.ones(1, bool)
# What the game has `measured` follows these.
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
    """Every dialogue with the targets, as `DIALOGUE` records, and a few of them in words.

    `reported` has the means over the targets of what the agents' `report()` gave.
    """

    dialogues: Array
    transcripts: list[dict[str, Any]] = field(default_factory=list)
    reported: dict[str, float] = field(default_factory=dict)


class Evaluator:
    """A method in a task split. `factory(task, seed, **settings)` builds it."""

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
            told = text_task(self.task) if wanted == TEXT else self.task
            method = factory(told, split.seeds.small(Role.METHOD), **(settings or {}))
            return TextMethod(method, self.task) if wanted == TEXT else method

        with catch_failure("when it was built"):
            mode = getattr(factory, "action_mode", split.action_modes[0])
            self.method = build(mode)
            if getattr(self.method, "action_mode", mode) != mode:  # It chose on seeing the task.
                self.method = build(self.method.action_mode)
            self.batched = informed or hasattr(self.method, "new_agents")
            if not (self.batched or hasattr(self.method, "new_agent")):
                raise InputError("a method needs new_agent(seed) or new_agents(seeds)")
            self._threads = 1 if self.batched else targets_at_once(self.method)
            if split.voice:
                self.method = VoicedMethod(self.method, self.task, split.voice)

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
        record: bool = False,
    ) -> Episodes:
        """Play all dialogues with these targets (default: all).

        Args:
            forget: Give every dialogue a fresh agent.
            progress: Called with the number of dialogues that have just been played.
            record: Keep the transcript of every dialogue, and not only of a few.
        """
        counts = self.split.learning + self.split.test
        chosen = np.arange(len(counts)) if targets is None else np.asarray(targets)
        tables, transcriber = [], _Transcriber(counts, record)
        self._reported: dict[str, list[float]] = {}
        singly = self._meet_in_threads if self._threads > 1 else self._meet_in_turn
        play = self._meet_together if self.batched else singly
        for table in play(chosen, counts, forget, transcriber):
            tables.append(table)
            if progress:
                progress(len(table))
        dialogues = np.concatenate(tables, dtype=tables[0].dtype)
        order = np.lexsort((dialogues["number"], dialogues["target"]))
        means = {name: float(np.mean(own)) for name, own in self._reported.items() if own}
        if isinstance(self.method, MethodWrapper):
            means |= self.method.shares()
        return Episodes(dialogues[order], transcriber.samples(), means)

    def report(self) -> dict[str, float]:
        """The method's own numbers, such as how many calls it has made."""
        with catch_failure("in its report"):
            return {name: own[0] for name, own in _report(self.method, 1).items() if own}

    def _retire(self, agent: Any, active: Array) -> None:
        for name, own in _report(agent, len(active), active).items():
            self._reported.setdefault(name, []).extend(own)

    def new_agent(self, lanes: Lanes, targets: Sequence[int], *branch: int) -> Agent:
        """A fresh batched agent for these targets' lanes."""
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
            learning, own = self.split.learning[group].max(), counts[group]
            followed = transcriber.followed(targets)
            for number in range(own.max()):
                active = number < own
                with catch_failure(f"in dialogue {number + 1}", targets):
                    if number == 0 or forget:
                        agent = self._new_agent(lanes, targets, *[number] * (number > 0))
                    watch = transcriber.watch(lanes, followed, number)
                    scores = rollout(lanes, agent, active, number < learning, watch)
                    if forget or number == own.max() - 1:
                        self._retire(agent, active | (not forget))
                transcriber.keep(scores, agent)
                yield _table(lanes, lanes.state.lanes, group, number, scores)[active]

    def _meet_in_threads(
        self, chosen: Array, counts: Array, forget: bool, transcriber: "_Transcriber"
    ) -> Iterator[Array]:
        """Each target at its own pace. Lanes would all wait for the longest dialogue."""

        def meet(target: int) -> Array:
            own = copy(transcriber)  # It keeps its transcripts in the same list.
            return next(self._meet_in_turn(np.array([target]), counts, forget, own))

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
                        agent = self._new_agent(lanes, [target], *[number] * (number > 0))
                    watch = transcriber.watch(lanes, followed, number) if followed else None
                    scores.append(rollout_one(lanes, agent, number < learning, watch))
                    records.append(lanes.state.lanes.tobytes())
                    if watch:
                        transcriber.keep(scores[-1:], agent)
                    if forget or number == last:
                        self._retire(agent, _ONE_LANE)
            ended = np.frombuffer(b"".join(records), lanes.state.lanes.dtype)
            yield _table(lanes, ended, target, np.arange(len(scores)), scores)


def samples(transcripts: list[dict[str, Any]], split: TaskSplit) -> list[dict[str, Any]]:
    """Of the transcripts of all dialogues, those that are kept anyway."""
    last = split.learning + split.test - 1
    first_users = (one for one in transcripts if one["target"] < TRANSCRIBED_TARGETS)
    return [one for one in first_users if one["number"] in (0, last[one["target"]])]


class _Transcriber:
    """Writes down the first and last dialogues of the first targets, or else everything."""

    def __init__(self, counts: Array, everything: bool) -> None:
        self._counts, self._everything = counts, everything
        self._kept: list[dict[str, Any]] = []
        self._open: list[tuple[int, dict[str, Any], Transcript]] = []

    def followed(self, targets: Sequence[int]) -> list[tuple[int, int]]:
        """Lanes and their targets."""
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


def _report(owner: Any, lanes: int, active: Any = slice(None)) -> dict[str, list[float]]:
    """Each number of an optional `report()`, for each lane in which it is finite."""
    given = owner.report() if callable(getattr(owner, "report", None)) else None
    try:
        numbers = {
            checks.printable(str(name), ""): np.broadcast_to(np.asarray(value, float), lanes)[
                active
            ]
            for name, value in ({} if given is None else given).items()
        }
    except (AttributeError, TypeError, ValueError):
        allowed = "a dict of numbers" + ", or of arrays with one for each lane" * (lanes > 1)
        raise checks.validation_error("what report() returns", allowed, given) from None
    return {name: own[np.isfinite(own)].tolist() for name, own in numbers.items()}


def _batches(chosen: Array, counts: Array) -> Iterator[Array]:
    """Lanes wait for the longest in their batch, so a new one starts where that would cost more."""
    chosen = chosen[np.argsort(counts[chosen], kind="stable")]
    ordered = counts[chosen]
    while len(chosen):
        shorter = np.arange(1, len(chosen) + 1)
        saved = np.minimum(shorter, MAX_LANES) * (ordered[-1] - ordered)
        cuts = np.flatnonzero(saved > LANES_LIKE_A_ROLLOUT * ordered)
        cut = int(np.searchsorted(ordered, ordered[cuts[-1]], "right")) if len(cuts) else 0
        yield from np.split(chosen[cut:], range(MAX_LANES, len(chosen) - cut, MAX_LANES))
        chosen, ordered = chosen[:cut], ordered[:cut]


def _table(lanes: Lanes, records: Array, target: Any, number: Any, score: Any) -> Array:
    table = np.empty(len(records), [*DIALOGUE.descr, *lanes.measured])
    columns = {"target": target, "number": number, "score": score, **lanes.tally(records)}
    for name, column in columns.items():
        table[name] = column
    return table
