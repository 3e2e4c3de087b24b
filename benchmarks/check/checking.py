"""Whether a method keeps the protocol's rules. This guards against mistakes; it is no sandbox."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, redirect_stdout
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Literal

import numpy as np
from threadpoolctl import threadpool_limits

from dialogym import checks, files
from dialogym.agents.generators import global_generators_kept
from dialogym.benchmarks.check.replays import Record, Replay, Twin, generators, scattered
from dialogym.benchmarks.run.bundle import set_aside
from dialogym.benchmarks.run.engines import Running
from dialogym.benchmarks.run.pairs import inspected, with_track_settings
from dialogym.benchmarks.run.specs import Factory, MethodSpec, parse_methods
from dialogym.benchmarks.run.workers import Worker, WorkerFailed, checked_timeout
from dialogym.benchmarks.tracks.built_in import BUILT_IN
from dialogym.benchmarks.tracks.loading import TRACKS, load_track
from dialogym.benchmarks.tracks.track import Track
from dialogym.envs.games import GAMES
from dialogym.errors import DialogymError, InputError
from dialogym.fingerprint import digest
from dialogym.transfer.failures import MethodFailed, catch_failure
from dialogym.transfer.orchestrator import Evaluator
from dialogym.transfer.task_split import TaskSplit

SOURCES, SOURCE_DIALOGUES, TARGETS, DIALOGUES = 20, 60, 3, 30
RULES = {
    "runs": "runs, and stays in the action space",
    "targets": "carries nothing from one target to another",
    "tests": "learns nothing in test dialogues",
    "seeded": "draws its randomness from each agent's seed",
}
_TWINS, _COPIES = 7, 32
_UNFINISHED = "It did not finish: "

Verdict = Literal["kept", "broken", "unsure", "warning", "skipped"]
_Outcome = tuple[Verdict, str]


@dataclass(frozen=True)
class Finding:
    """The result of testing one rule on one track. Only the verdict "broken" fails the check.

    Attributes:
        method: The method's name.
        track: The track's name.
        rule: "runs", "targets", "tests" or "seeded".
        verdict: "kept", "broken", "unsure", "warning" or "skipped".
        detail: What differed or failed, and what to change.
        traceback: Of the method's error, if it raised one.
    """

    method: str
    track: str
    rule: str
    verdict: Verdict
    detail: str = ""
    traceback: str = field(default="", repr=False)

    def __str__(self) -> str:
        line = f"{self.verdict:8}{self.track}: {RULES[self.rule]}"
        return f"{line}\n{'':8}{self.detail}" if self.detail else line


def check(
    method: str | Factory | MethodSpec,
    tracks: Sequence[Track | files.PathLike] = (),
    *,
    seed: int = 0,
    dialogues: int = DIALOGUES,
    timeout: float | None = None,
    pdb: bool = False,
    progress: Callable[[int, int], None] | None = None,
    running: Running = lambda names: None,
) -> list[Finding]:
    """Try a method on small copies of tracks.

    Args:
        method: A name, "file.py:Class" or a class, as `bench` takes them.
        tracks: By default one of each game, of which an outside method need play only one.
        seed: Draws other users and dialogues.
        dialogues: How many learning dialogues each target gives, and how many test dialogues.
        timeout: A track on which it takes longer than so many seconds gets the verdict "broken".
        pdb: Stay in this process, and open the debugger where it fails.
        progress: Called with the number of findings so far, and their total.
        running: Called with the name of what is under way.
    """
    checks.integer("seed", seed, 0)
    checks.integer("dialogues", dialogues, 2, 10_000)
    spec, *others = parse_methods([method])
    if others:
        raise checks.validation_error(
            "method", "one method, with any settings as name=value", method
        )
    if pdb and checked_timeout(timeout):
        raise InputError("pdb needs this process: leave out timeout")
    # A class in hand is checked here, where its author can watch it.
    in_worker = not pdb and (timeout or (isinstance(spec.target, str) and not spec.built_in))
    report = progress or (lambda done, total: None)
    findings: list[Finding] = []
    with Worker(checked_timeout(timeout)) as worker:
        (spec,) = inspected([spec], worker if in_worker else None, running)
        chosen = [load_track(track) for track in tracks or _default_tracks(spec)]
        for track in chosen:
            if not spec.plays(track.game):
                raise InputError(
                    f"{spec.base_name} plays only {checks.listed(spec.games)}, unlike {track.name}"
                )
        report(0, len(chosen) * len(RULES))
        for place, track in enumerate(chosen, 1):
            running([f"{spec.base_name} on {track.name}"])
            split = _small_split(track, seed, dialogues)
            examine = partial(_findings, with_track_settings(spec, track), split, pdb)
            try:
                findings += worker.call(examine) if in_worker else examine()
            except WorkerFailed as error:
                detail = f"{_UNFINISHED}{error}"
                findings += [
                    Finding(spec.name, track.name, "runs", "broken", detail, error.traceback)
                ]
            report(place * len(RULES), len(chosen) * len(RULES))
    return findings if tracks or spec.games else _one_game_is_enough(findings)


def _default_tracks(spec: MethodSpec) -> list[str]:
    """One of each game that it plays, but none that is downloaded unless it names that game."""
    found = {name: GAMES[name].track for name in reversed(GAMES.built_in)}
    for name, entry in TRACKS.items():
        if entry.game in GAMES:
            found.setdefault(entry.game, GAMES[entry.game].track or name)
    if not spec.games:
        downloaded = TRACKS.built_in.keys() - BUILT_IN.keys()
        found = {game: track for game, track in found.items() if track not in downloaded}
    if not (chosen := [track for game, track in found.items() if spec.plays(game)]):
        raise InputError(f"no track of {checks.listed(spec.games)} is registered: give one")
    return chosen


def _small_split(track: Track, seed: int, dialogues: int) -> TaskSplit:
    split = track.split(seed, targets=TARGETS)
    return replace(
        split,
        sources=split.sources[:SOURCES],
        source_dialogues=np.minimum(split.source_dialogues[:SOURCES], SOURCE_DIALOGUES),
        learning=np.full(len(split.targets), dialogues),
        test=dialogues,
        identity=digest([split.identity, SOURCES, SOURCE_DIALOGUES]),
    )


def _one_game_is_enough(findings: list[Finding]) -> list[Finding]:
    failed = [found for found in findings if (found.rule, found.verdict) == ("runs", "broken")]
    if len(failed) == sum(found.rule == "runs" for found in findings):
        return findings
    failed = [found for found in failed if not found.detail.startswith(_UNFINISHED)]
    note = "It seems made for another game; --track insists on this one. "
    return [
        replace(found, verdict="skipped", detail=note + found.detail) if found in failed else found
        for found in findings
    ]


def _findings(spec: MethodSpec, split: TaskSplit, pdb: bool) -> list[Finding]:
    finding, found = partial(Finding, spec.name, split.track), []
    with global_generators_kept(), chdir(Path.cwd()), redirect_stdout(sys.stderr):
        try:
            for rule, outcome in _test_rules(_build(spec, split)):
                found.append(finding(rule, *outcome))
        except MethodFailed as error:
            if pdb:
                error.debug()
            return [*found, finding("runs", "broken", f"It failed {error}", error.traceback)]
        finally:
            set_aside()
    return [*found, finding("runs", "kept")]


def _test_rules(evaluator: Evaluator) -> Iterator[tuple[str, _Outcome]]:
    with threadpool_limits(1):
        evaluator.pretrain()
        trial = _Trial(evaluator)
        apart = trial.targets_apart()
        yield "targets", apart
        yield "tests", trial.tests_forgotten()
        if apart[0] == "kept":  # Else replays differ whatever the seeds do.
            yield "seeded", trial.seeded()


def _build(spec: MethodSpec, split: TaskSplit) -> Evaluator:
    """Build the method. A wrong name or a built-in method's wrong setting is the user's mistake."""
    factory = None
    try:
        with catch_failure("when it was imported"):
            factory, settings = spec.load(), spec.arguments()
        return Evaluator(split, factory, settings, spec.informed)
    except MethodFailed as error:
        if factory is None and isinstance(error.__cause__, DialogymError):
            raise error.__cause__ from None
        if spec.built_in:
            raise InputError(f"{spec.base_name}: {error.__cause__}") from error
        raise


class _Trial:
    """A pretrained method's replays. A difference counts once chance has been ruled out."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator, self._dialogues = evaluator, evaluator.split.test
        self._held = generators(evaluator)
        self._targets = targets = list(range(len(evaluator.split.targets)))
        self._groups = [targets] if evaluator.batched else [[target] for target in targets]

    def targets_apart(self) -> _Outcome:
        first = self._meet(self._groups)
        if difference := _difference(first, self._meet(self._groups[::-1])):
            if self._chance_shows([Twin()] * _TWINS):
                return "unsure", (
                    "Agents with one seed answer the same turns differently, so replays show "
                    "nothing. Seed its randomness, or turn that off for the check."
                )
            return "broken", f"Met again after the others, {difference}"
        return self._lanes_apart(first) if self._evaluator.batched else ("kept", "")

    def tests_forgotten(self) -> _Outcome:
        # An agent that has learned much is slow to change, and one that has not may not yet act
        # on what it learns.
        for learning in (1, self._dialogues):
            forwards: dict[int, Record] = {}
            backwards: dict[int, Record] = {}
            tests = range(learning, learning + self._dialogues)
            for group in self._groups:
                replay = self._ready_for_tests(group, learning)
                forwards.update(zip(group, replay.play(tests, learning), strict=True))
                backwards.update(zip(group, replay.play(tests[::-1], learning), strict=True))
            if difference := _difference(forwards, backwards):
                if self._chance_shows_in_tests(learning):
                    return "unsure", (
                        "It has randomness that the check cannot hold still, so replays show "
                        "nothing. Draw from a generator that the agent keeps, such as NumPy's."
                    )
                return "broken", f"With its test dialogues in another order, {difference}"
        return "kept", ""

    def seeded(self) -> _Outcome:
        once, again = (self._meet(self._groups[:1], steady=False) for _ in range(2))
        if _difference(once, again):
            return "warning", (
                "It draws from a global, shared or unseeded generator, so its figures may depend "
                "on more than --seed."
            )
        return "kept", ""

    def _lanes_apart(self, together: dict[int, Record]) -> _Outcome:
        # Alone among copies of itself, since sums may round otherwise in a batch of another size.
        count = len(self._targets)
        copies = {target: self._play([target] * count) for target in self._targets}
        difference = _difference(together, {target: copies[target][target] for target in copies})
        if not difference:
            return "kept", ""
        if any(
            scattered(_first_differing_lines(self._play([target] * _COPIES))) for target in copies
        ):
            return "unsure", (
                "Lanes with one seed and one user act differently, so replays show nothing. Give "
                "each lane a generator of its own, or use dialogym.Dice."
            )
        return "broken", f"With no other user in the batch, {difference}"

    def _meet(self, groups: list[list[int]], steady: bool = True) -> dict[int, Record]:
        return {
            target: record
            for group in groups
            for target, record in zip(group, self._play(group, steady), strict=True)
        }

    def _play(self, group: list[int], steady: bool = True) -> list[Record]:
        """All learning dialogues, and a few tests, in which an explorer shows what it knows."""
        numbers = range(self._dialogues + 1 + self._dialogues // 5)
        replay = Replay(self._evaluator, group, self._held if steady else ())
        return replay.play(numbers, self._dialogues)

    def _ready_for_tests(
        self, group: list[int], learning: int, twins: Sequence[Twin] = ()
    ) -> Replay:
        replay = Replay(self._evaluator, group, self._held, twins)
        replay.play(range(learning), learning)
        replay.swap_users()
        return replay

    def _chance_shows(self, twins: Sequence[Twin], learning: int | None = None) -> bool:
        learning = learning or self._dialogues
        for group in self._groups:
            replay = self._ready_for_tests(group, learning, twins)
            replay.play(range(learning, learning + self._dialogues), learning)
            if replay.chance_showed:
                return True
        return False

    def _chance_shows_in_tests(self, learning: int) -> bool:
        """Either no seed governs it, or it depends on the seed and moves on with every call."""
        places = range(1, _TWINS + 1)
        return self._chance_shows([Twin()] * _TWINS, learning) or (
            self._chance_shows([Twin(branch=(place,)) for place in places], learning)
            and self._chance_shows([Twin(repeats=place) for place in places], learning)
        )


def _first_differing_lines(records: list[Record]) -> Sequence[str]:
    """What each says in the first line in which they do not all agree."""
    for number in records[0]:
        for lines in zip_longest(*(record[number] for record in records)):
            if len(set(lines)) > 1:
                return lines
    return ()


def _difference(before: dict[int, Record], after: dict[int, Record]) -> str:
    """The first line in which two plays of the same dialogues part."""
    for target, record in before.items():
        for number, lines in record.items():
            for old, new in zip_longest(lines, after[target][number]):
                if old != new:
                    return (
                        f"target {target}'s dialogue {number + 1} has {new!r} in place of {old!r}."
                    )
    return ""
