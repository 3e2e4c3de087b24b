"""Running the leaderboard: plan the runs, reuse those that are stored, and run the rest."""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, chdir, closing
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from dialogym import checks, files
from dialogym.benchmarks.language.metering import run_metered
from dialogym.benchmarks.published import beside, runs_for
from dialogym.benchmarks.run import scoring
from dialogym.benchmarks.run.bundle import set_aside
from dialogym.benchmarks.run.engines import Running, in_this_process, run_all
from dialogym.benchmarks.run.pairs import inspected, pairs
from dialogym.benchmarks.run.plan import Job, Plan, make_plan
from dialogym.benchmarks.run.results import Run, RunConfig
from dialogym.benchmarks.run.specs import Factory, MethodSpec, parse_methods
from dialogym.benchmarks.run.store import Store
from dialogym.benchmarks.run.workers import Worker, checked_timeout
from dialogym.benchmarks.tracks import Track
from dialogym.errors import InputError
from dialogym.transfer.failures import MethodFailed
from dialogym.transfer.task_split import TaskSplit

log = logging.getLogger("dialogym")
SPLITS_KEPT = 16
MAX_SEEDS = 1000


@dataclass(frozen=True)
class Leaderboard:
    """The runs that were asked for. `stored` has the folder's others, if `against` is set."""

    runs: list[Run]
    against: str | None = None
    stored: list[Run] = field(default_factory=list, repr=False)

    def rows(self, against: str | None = None, published: bool = False) -> list[scoring.Row]:
        """What `dialogym bench --json` prints."""
        shown = beside(self.runs) if published else self.runs
        return scoring.rows(shown, against or self.against, beside([*self.runs, *self.stored]))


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
    timeout: float | None = None,
    record: bool = False,
    pdb: bool = False,
    command: str = "",
    progress: Callable[[int, int], None] | None = None,
    running: Running = lambda names: None,
) -> Leaderboard:
    """Run methods on tracks, beside each track's generic and informed references.

    Args:
        tracks: Names, files or `Track`s. By default, a selection.
        methods: Names, "file.py:Class" or classes. By default, a selection.
        seeds: How many replicates. By default, each track's own number.
        jobs: Worker processes; None for all cores. With 1 and no `timeout`, this process.
        out: A folder that keeps each finished run, so that only what is missing is run.
        targets: Keep only the first so many targets of each track.
        forget: Give every dialogue a fresh agent. References run as ever.
        against: A method that is run, stored or published. Rows give paired differences from it.
        scheduler: The address of a Dask scheduler to run on.
        timeout: A run that takes longer than so many seconds fails.
        record: Keep every dialogue in `out`, for `load_dialogues`.
        pdb: Open the debugger at each method's first failure.
        command: Stored with the results, to say what made them.
        progress: Called with the number of runs done, and their total.
        running: Called with the names of what is under way.
    """
    checks.integer("seed", seed, 0)
    for name, count in {"seeds": seeds, "jobs": jobs, "targets": targets}.items():
        if count is not None:
            checks.integer(name, count, 1, MAX_SEEDS if name == "seeds" else None)
    here = in_this_process(jobs, scheduler, checked_timeout(timeout))
    if pdb and not here:
        raise InputError("pdb needs this process: leave out jobs, timeout and scheduler")
    if record and out is None:
        raise InputError("record needs a folder, out, in which to keep the dialogues")
    tracks = [tracks] if isinstance(tracks, str | Path | Track) else tracks
    methods = [methods] if isinstance(methods, str | type | MethodSpec) else methods
    store = None if out is None else Store(out)
    report = progress or (lambda done, total: None)
    with ExitStack() as stack:
        stack.callback(set_aside)
        with Worker(timeout) as worker, chdir(Path.cwd()):
            specs = list(inspected(parse_methods(methods), None if here else worker, running))
            plans = [
                make_plan(*pair, seeds, seed, targets, forget) for pair in pairs(tracks, specs)
            ]
        configs = [plan.config for plan in plans]
        wanted = [(plan, replicate) for plan in plans for replicate in range(plan.replicates)]
        done = {_key(plan.config, n): _stored(store, plan, n, record) for plan, n in wanted}
        stored = store.others(configs) if store and against else []
        known = [run.config for run in [*runs_for(configs), *stored]] if against else []
        against = scoring.method_label(against, [*known, *configs])
        if store:
            store.announce(run.config for run in done.values() if run)
        missing = [(plan, n) for plan, n in wanted if not done[_key(plan.config, n)]]
        groups = _groups(missing, command, partial(_options, store, record, set() if pdb else None))
        report(len(wanted) - len(missing), len(wanted))
        engine = partial(run_all, jobs=jobs, scheduler=scheduler, timeout=timeout, running=running)
        finished = stack.enter_context(closing(run_metered(engine, groups, list(done.values()))))
        for count, run in enumerate(finished, len(wanted) - len(missing) + 1):
            if store:
                store.save(run)
                store.announce([run.config])
            done[_key(run.config, run.replicate)] = replace(run, record="")
            report(count, len(wanted))
    runs = [run for run in done.values() if run]
    if store:  # Again, in case another command has shared the folder meanwhile.
        store.announce(run.config for run in runs)
    return Leaderboard(runs, against, stored)


def run_one(
    track: Track | files.PathLike,
    method: str | Factory | MethodSpec,
    replicate: int = 0,
    *,
    seed: int = 0,
    targets: int | None = None,
    forget: bool = False,
) -> Run:
    """One replicate of one method in this process, with no references and no store."""
    checks.integer("replicate", replicate, 0, MAX_SEEDS - 1)
    try:
        specs = parse_methods([method])[:1]
        one, spec = next(pairs([track], specs))
        if spec.name != specs[0].name:
            raise InputError(f"{specs[0].base_name} cannot play {one.name}")
        plan = make_plan(one, spec, None, seed, targets, forget)
        return Job(plan, replicate, "", one.split).task()()
    finally:
        set_aside()


def _key(config: RunConfig, replicate: int) -> tuple[str, str, int]:
    return config.track_label, config.method_label, replicate


def _stored(store: Store | None, plan: Plan, replicate: int, record: bool) -> Run | None:
    """A failure is tried again, since its cause may have been mended."""
    if not store or (record and not store.record_path(plan.config, replicate).is_file()):
        return None
    try:
        run = store.load(plan.config, replicate)
    except InputError as error:
        log.warning("%s; running it again", error)
        return None
    return None if run is None or run.error else run


def _options(
    store: Store | None, record: bool, debugged: set[str] | None, config: RunConfig, replicate: int
) -> dict[str, Any]:
    def debug(error: MethodFailed) -> None:
        if debugged is not None and config.method not in debugged:
            debugged.add(config.method)
            error.debug()

    folder = store and store.own_folder(config, replicate)
    return {"folder": folder, "record": record, "on_failure": None if debugged is None else debug}


def _groups(
    missing: Iterable[tuple[Plan, int]],
    command: str,
    options: Callable[[RunConfig, int], dict[str, Any]],
) -> list[list[Job]]:
    """By track and replicate, so that users are drawn once and methods' shared work is reused."""
    groups: dict[tuple[str, int], list[Job]] = {}
    draws: dict[str, Callable[..., TaskSplit]] = {}
    for plan, replicate in missing:
        name = plan.track.name
        draw = draws.setdefault(name, lru_cache(SPLITS_KEPT)(plan.track.split))
        job = Job(plan, replicate, command, draw, options(plan.config, replicate))
        groups.setdefault((name, replicate), []).append(job)
    # Workers then begin on different tracks, and do not all compile the same kernels.
    return [groups[key] for key in sorted(groups, key=lambda key: key[1])]
