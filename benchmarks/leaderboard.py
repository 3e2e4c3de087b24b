"""Running the leaderboard: plan the units, reuse those that are stored, and run the rest."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from dialogym import checks, files
from dialogym.benchmarks import scoring, units
from dialogym.benchmarks.engines import run_all
from dialogym.benchmarks.entries import Factory, MethodSpec, parse_methods
from dialogym.benchmarks.methods import DEFAULT_METHODS, DEFAULT_TRACKS, METHODS
from dialogym.benchmarks.store import Store
from dialogym.benchmarks.tracks import Track, load_track, track
from dialogym.benchmarks.units import Setup, Unit, run_unit
from dialogym.errors import DialogymError, InputError
from dialogym.fingerprint import code_digest, digest
from dialogym.transfer.orchestrator import Entrant, MethodFailed

log = logging.getLogger("dialogym")


@dataclass(frozen=True)
class Leaderboard:
    units: list[Unit]

    def rows(self, against: str | None = None) -> list[scoring.Row]:
        """What `dialogym bench --json` prints."""
        return scoring.rows(self.units, against)


@dataclass(frozen=True)
class _Plan:
    track: Track
    method: MethodSpec
    setup: Setup
    replicates: int


def bench(
    tracks: Sequence[Track | files.PathLike] = (),
    methods: Sequence[str | Factory | MethodSpec] = (),
    *,
    seeds: int | None = None,
    seed: int = 0,
    jobs: int | None = 1,
    out: files.PathLike | None = None,
    targets: int | None = None,
    forget: bool = False,
    scheduler: str | None = None,
    command: str = "",
    progress: Callable[[int, int], None] | None = None,
) -> Leaderboard:
    """Run methods on tracks, beside each track's generic and informed references.

    Args:
        tracks: Names, files or `Track`s. By default, a selection.
        methods: Names, "file.py:Class" or classes. By default, a selection.
        seeds: How many replicates. By default, each track's own number.
        jobs: Processes; None for all cores.
        out: A folder that keeps each finished unit, so that only what is missing is run.
        targets: Keep only the first so many targets of each track.
        forget: Give every dialogue a fresh agent. References run as ever.
        scheduler: The address of a Dask scheduler to run on.
        command: Stored with the results, to say what made them.
        progress: Called with the number of units done, and their total.
    """
    checks.integer("seed", seed, 0)
    for name, count in {"seeds": seeds, "jobs": jobs, "targets": targets}.items():
        if count is not None:
            checks.integer(name, count, 1)
    plans = [
        _plan(one, method, seeds, seed, targets, forget) for one, method in _pairs(tracks, methods)
    ]
    store = None if out is None else Store(out)
    if store:
        store.announce([plan.setup for plan in plans])
    wanted = [(plan, replicate) for plan in plans for replicate in range(plan.replicates)]
    done = {_key(plan.setup, number): _stored(store, plan, number) for plan, number in wanted}
    missing = [(plan, number) for plan, number in wanted if not done[_key(plan.setup, number)]]
    finished = run_all(_tasks(missing, command), len(missing), jobs, scheduler) if missing else ()
    report = progress or (lambda done, total: None)
    report(len(wanted) - len(missing), len(wanted))
    for count, unit in enumerate(finished, len(wanted) - len(missing) + 1):
        if store and not unit.error:
            store.save(unit)
        done[_key(unit.setup, unit.replicate)] = unit
        report(count, len(wanted))
    return Leaderboard([unit for unit in done.values() if unit])


def _pairs(
    tracks: Sequence[Track | files.PathLike], methods: Sequence[str | Factory | MethodSpec]
) -> Iterator[tuple[Track, MethodSpec]]:
    """Each track with its references and with those of the methods that play its game."""
    specs = parse_methods(methods or DEFAULT_METHODS)
    references = parse_methods(name for name, entry in METHODS.items() if entry.role)
    loaded: dict[str, Track] = {}
    for one in map(load_track, tracks or DEFAULT_TRACKS):
        if loaded.setdefault(one.name, one).settings != one.settings:
            raise InputError(f"two different tracks are both named {one.name}: rename one")
    for spec in specs if methods else ():
        if not any(one.game in spec.entry.games for one in loaded.values()):
            raise InputError(
                f"{spec.name} plays only {spec.entry.games[0]}, and no track here does"
            )
    for one in loaded.values():
        for name in one.methods:
            if ":" not in name:
                checks.choice(f"each name under methods in {one.name}", name, METHODS)
        playing = [spec for spec in specs if one.game in spec.entry.games]
        if playing or tracks:
            playing += [spec for spec in references if one.game in spec.entry.games]
        for spec in parse_methods(playing):
            spec = spec.with_defaults(one.methods.get(spec.base_name, {}))
            if _can_play(one, spec):
                yield one, spec


def _can_play(one: Track, method: MethodSpec) -> bool:
    """Find the user's mistakes now. What an outside method raises is left for its own row."""
    try:
        factory = method.load()
    except DialogymError:
        raise
    except (Exception, SystemExit):
        return True
    if getattr(factory, "action_mode", None) == "flat" and "flat" not in one.action_modes:
        log.warning("%s is left out of %s, which has factored actions only", method.name, one.name)
        return False
    if method.base_name in METHODS:
        try:
            Entrant(
                one.meeting(targets=1), factory, method.settings, method.entry.role == "informed"
            )
        except MethodFailed as error:
            raise InputError(f"{method.name} on {one.name}: {error.__cause__}") from error
    return True


def _plan(
    one: Track, method: MethodSpec, seeds: int | None, seed: int, targets: int | None, forget: bool
) -> _Plan:
    entry = method.entry
    setup = Setup(
        track=one.settings,
        seed=seed,
        targets=targets if targets and targets < one.targets else None,
        synthetic=one.population.synthetic,
        method=method.name,
        settings=dict(method.settings),
        forget=forget and not entry.role,
        code=digest([method.code, code_digest(Path(units.__file__), Path(track.__file__))]),
        versions=units.versions(entry.extra),
        role=entry.role,
        note=entry.note,
    )
    return _Plan(one, method, setup, seeds or min(one.seeds, entry.most_seeds or one.seeds))


def _key(setup: Setup, replicate: int) -> tuple[str, str, int]:
    return setup.track_label, setup.method_label, replicate


def _stored(store: Store | None, plan: _Plan, replicate: int) -> Unit | None:
    try:
        return store.load(plan.setup, replicate) if store else None
    except InputError as error:
        log.warning("%s; running it again", error)
        return None


def _tasks(missing: Iterable[tuple[_Plan, int]], command: str) -> Iterator[Callable[[], Unit]]:
    """Replicate by replicate, so that users are drawn once and workers' shared work is reused."""
    groups: dict[tuple[str, int], list[_Plan]] = {}
    for plan, replicate in missing:
        groups.setdefault((plan.track.name, replicate), []).append(plan)
    for (_, replicate), plans in groups.items():
        one, setup = plans[0].track, plans[0].setup
        meeting = one.meeting(setup.seed, replicate, setup.targets)
        for plan in plans:
            yield partial(run_unit, plan.setup, plan.method, meeting, one.scored, command)
