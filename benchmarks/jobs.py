"""What a run has to do: a plan for each track and method, and a job for each missing replicate."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from dialogym.benchmarks import units
from dialogym.benchmarks.entries import MethodSpec, parse_methods, storable
from dialogym.benchmarks.tracks import Track, track
from dialogym.benchmarks.units import Setup, Unit, run_unit
from dialogym.errors import InputError
from dialogym.fingerprint import code_digest, digest
from dialogym.transfer.meeting import Meeting


@dataclass(frozen=True)
class Plan:
    track: Track
    method: MethodSpec
    setup: Setup
    replicates: int


def make_plan(
    one: Track, method: MethodSpec, seeds: int | None, seed: int, targets: int | None, forget: bool
) -> Plan:
    entry = method.entry
    setup = Setup(
        track=one.settings,
        seed=seed,
        targets=targets if targets and targets < one.targets else None,
        synthetic=one.population.synthetic,
        method=method.name,
        settings=storable(method.settings),
        forget=forget and not entry.role,
        code=digest([method.code, _games_code()]),
        versions=units.versions(entry.extra),
        role=entry.role,
        note=entry.note,
        description=one.description,
    )
    return Plan(one, method, setup, seeds or min(one.seeds, entry.most_seeds or one.seeds))


@dataclass(frozen=True)
class Job:
    """One replicate of a plan. `draw` is its track's `meeting`, which jobs may share."""

    plan: Plan
    replicate: int
    command: str
    draw: Callable[..., Meeting]

    def task(self, remote: bool = False) -> Callable[[], Unit]:
        setup = self.plan.setup
        meeting = self.draw(setup.seed, self.replicate, setup.targets)
        run = _run_remotely if remote else run_unit
        return partial(run, setup, self.plan.method, meeting, self.plan.track.scored, self.command)

    def failed(self, cause: str) -> Unit:
        return units.failure(self.plan.setup, self.replicate, self.command, cause)


def _run_remotely(
    setup: Setup, method: MethodSpec, meeting: Meeting, scored: str, command: str
) -> Unit:
    """A result is stored under the client's code and versions, so the worker must have the same."""
    installed = isinstance(method.target, str) and method.source is None
    try:
        code = _installed_code(method.base_name) if installed else method.code
        for name, own in units.versions(method.entry.extra).items():
            if name != "python" and own != setup.versions[name]:
                raise InputError(f"it has {name} {own}, and the client {setup.versions[name]}")
        if digest([code, _games_code()]) != setup.code:
            raise InputError(f"its code of dialogym or of {method.base_name} is not the client's")
    except (InputError, ImportError) as error:
        cause = f"on a Dask worker: {error}; install the same on every worker, and restart them"
        return units.failure(setup, meeting.seeds.replicate, command, cause)
    return run_unit(setup, method, meeting, scored, command)


# These two are read once, since a process goes on running the code that it first imported.
@cache
def _games_code() -> str:
    return code_digest(Path(units.__file__), Path(track.__file__))


@cache
def _installed_code(name: str) -> str:
    return parse_methods([name])[0].code
