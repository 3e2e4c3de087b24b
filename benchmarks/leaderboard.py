"""Running the leaderboard: plan the runs, reuse those that are stored, and run the rest."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from dialogym import checks, files
from dialogym.benchmarks import scoring
from dialogym.benchmarks.methods import DEFAULT_METHODS, DEFAULT_TRACKS, METHODS, roles
from dialogym.benchmarks.run.engines import run_all
from dialogym.benchmarks.run.plan import Job, Plan, make_plan
from dialogym.benchmarks.run.results import Run, RunConfig
from dialogym.benchmarks.run.specs import Factory, MethodSpec, parse_methods
from dialogym.benchmarks.run.store import Store
from dialogym.benchmarks.suites import expand
from dialogym.benchmarks.tracks import Track, load_track
from dialogym.errors import DialogymError, InputError
from dialogym.transfer.failures import MethodFailed
from dialogym.transfer.orchestrator import Evaluator
from dialogym.transfer.task_split import TaskSplit

log = logging.getLogger("dialogym")
SPLITS_KEPT = 16


@dataclass(frozen=True)
class Leaderboard:
    runs: list[Run]
    against: str | None = None

    def rows(self, against: str | None = None) -> list[scoring.Row]:
        """What `dialogym bench --json` prints."""
        return scoring.rows(self.runs, against or self.against)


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
    against: str | None = None,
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
        out: A folder that keeps each finished run, so that only what is missing is run.
        targets: Keep only the first so many targets of each track.
        forget: Give every dialogue a fresh agent. References run as ever.
        against: A method of this run, from which the rows give paired differences.
        scheduler: The address of a Dask scheduler to run on.
        command: Stored with the results, to say what made them.
        progress: Called with the number of runs done, and their total.
    """
    checks.integer("seed", seed, 0)
    for name, count in {"seeds": seeds, "jobs": jobs, "targets": targets}.items():
        if count is not None:
            checks.integer(name, count, 1)
    pairs = _pairs(
        [tracks] if isinstance(tracks, str | Path | Track) else tracks,
        [methods] if isinstance(methods, str | type | MethodSpec) else methods,
    )
    plans = [make_plan(one, method, seeds, seed, targets, forget) for one, method in pairs]
    against = scoring.method_label(against, [plan.config for plan in plans])
    store = None if out is None else Store(out)
    wanted = [(plan, replicate) for plan in plans for replicate in range(plan.replicates)]
    done = {_key(plan.config, number): _stored(store, plan, number) for plan, number in wanted}
    missing = [(plan, number) for plan, number in wanted if not done[_key(plan.config, number)]]
    if store:
        store.announce([run.config for run in done.values() if run])
    report = progress or (lambda done, total: None)
    report(len(wanted) - len(missing), len(wanted))
    with closing(run_all(_groups(missing, command), jobs, scheduler)) as finished:
        for count, run in enumerate(finished, len(wanted) - len(missing) + 1):
            if store:
                store.save(run)
                store.announce([run.config])
            done[_key(run.config, run.replicate)] = run
            report(count, len(wanted))
    if store:  # Again, in case another run has shared the folder meanwhile.
        store.announce([run.config for run in done.values() if run])
    return Leaderboard([run for run in done.values() if run], against)


def _pairs(
    tracks: Sequence[Track | files.PathLike], methods: Sequence[str | Factory | MethodSpec]
) -> Iterator[tuple[Track, MethodSpec]]:
    """Each track with its references and with those of the methods that play its game."""
    specs = parse_methods(methods)
    loaded: dict[str, Track] = {}
    for one in map(load_track, expand(tracks) or DEFAULT_TRACKS):
        if loaded.setdefault(one.name, one).settings != one.settings:
            raise InputError(f"two different tracks are both named {one.name}: rename one")
    for spec in specs:
        if not any(spec.plays(one.game) for one in loaded.values()):
            raise InputError(
                f"{spec.name} plays only {checks.listed(spec.games)}, and no track here does"
            )
    for one in loaded.values():
        playing = [spec for spec in specs or _defaults(one) if spec.plays(one.game)]
        if playing or tracks:
            playing += parse_methods(roles(one.game, one.references))
        for spec in parse_methods(playing):
            spec = spec.with_defaults(one.methods.get(spec.base_name, {}))
            if _can_play(one, spec):
                yield one, spec


def _defaults(one: Track) -> list[MethodSpec]:
    """A selection; but a shop's owner wants to know which of all methods suits the shop."""
    without_extras = [
        name for name, entry in METHODS.items() if entry.by_default and not entry.extra
    ]
    return parse_methods(without_extras if one.population.replayed else DEFAULT_METHODS)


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
    if method.base_name in METHODS.built_in:
        try:
            Evaluator(
                one.split(targets=1), factory, method.settings, method.entry.role == "informed"
            )
        except MethodFailed as error:
            raise InputError(f"{method.base_name} on {one.name}: {error.__cause__}") from error
    return True


def _key(config: RunConfig, replicate: int) -> tuple[str, str, int]:
    return config.track_label, config.method_label, replicate


def _stored(store: Store | None, plan: Plan, replicate: int) -> Run | None:
    """A failure is tried again, since its cause may have been mended."""
    try:
        run = store.load(plan.config, replicate) if store else None
    except InputError as error:
        log.warning("%s; running it again", error)
        return None
    return None if run is None or run.error else run


def _groups(missing: Iterable[tuple[Plan, int]], command: str) -> list[list[Job]]:
    """By track and replicate, so that users are drawn once and methods' shared work is reused."""
    groups: dict[tuple[str, int], list[Job]] = {}
    draws: dict[str, Callable[..., TaskSplit]] = {}
    for plan, replicate in missing:
        name = plan.track.name
        draw = draws.setdefault(name, lru_cache(SPLITS_KEPT)(plan.track.split))
        groups.setdefault((name, replicate), []).append(Job(plan, replicate, command, draw))
    return list(groups.values())
