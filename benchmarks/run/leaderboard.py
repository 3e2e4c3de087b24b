"""Running the leaderboard: plan the runs, take the stored ones that still hold, run the rest."""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, chdir, closing
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from dialogym import checks, files
from dialogym.benchmarks.language.metering import run_metered
from dialogym.benchmarks.published.archive import runs_for
from dialogym.benchmarks.published.merging import beside
from dialogym.benchmarks.run import scoring
from dialogym.benchmarks.run.attempts import Attempt
from dialogym.benchmarks.run.bundle import set_aside
from dialogym.benchmarks.run.engines import Running, in_this_process, run_all
from dialogym.benchmarks.run.pairs import inspected, pairs
from dialogym.benchmarks.run.plan import Job, Plan, make_plan, track_facts
from dialogym.benchmarks.run.results import Run, RunConfig
from dialogym.benchmarks.run.specs import Factory, MethodSpec, parse_methods
from dialogym.benchmarks.run.store import Store
from dialogym.benchmarks.run.workers import Worker, checked_timeout
from dialogym.benchmarks.tracks.track import Track
from dialogym.errors import InputError
from dialogym.transfer.failures import MethodFailed
from dialogym.transfer.task_split import TaskSplit

log = logging.getLogger("dialogym")
SPLITS_KEPT = 16
MAX_SEEDS = 1000


@dataclass(frozen=True)
class Leaderboard:
    """What `bench` returns.

    Attributes:
        runs: Every run that was asked for.
        against: The method from which rows give paired differences, if any.
        stored: The folder's other runs on these tracks, if `against` is set.
        reused: How many of `runs` were taken from the folder.
    """

    runs: list[Run]
    against: str | None = None
    stored: list[Run] = field(default_factory=list, repr=False)
    reused: int = 0

    def rows(self, against: str | None = None, published: bool = False) -> list[scoring.Row]:
        """What `dialogym bench --json` prints: a dict for each track and method.

        Args:
            against: Give paired differences from this method.
            published: Add the published rows of the same tracks.
        """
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
    reuse: bool = False,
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
        seed: The root of all randomness. Publish 0, and tune with 1000 and up.
        jobs: Worker processes; None for all cores. With 1 and no `timeout`, this process.
        out: A folder that keeps each finished run. Runs of built-in code are taken from there, and
            an interrupted call resumes. Your own code runs again.
        reuse: Take the runs of your own code from `out` too, whatever has changed in it.
        targets: Keep only the first so many targets of each track.
        forget: Give every dialogue a fresh agent. References run as usual.
        against: A method that is run, stored or published. Rows give paired differences from it.
        scheduler: The address of a Dask scheduler to run on.
        timeout: A run that takes longer than so many seconds fails.
        record: Keep every dialogue in `out`, for `load_dialogues`, even those of recorded people.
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
    if (record or reuse) and out is None:
        raise InputError(f"{'record' if record else 'reuse'} needs out, a folder of results")
    tracks = [tracks] if isinstance(tracks, str | Path | Track) else tracks
    methods = [methods] if isinstance(methods, str | type | MethodSpec) else methods
    store = None if out is None else Store(out)
    report = progress or (lambda done, total: None)
    with ExitStack() as stack:
        stack.callback(set_aside)
        with Worker(timeout) as worker, chdir(Path.cwd()):
            specs = list(inspected(parse_methods(methods), None if here else worker, running))
            paired = list(pairs(tracks, specs))
        loaded = {track.name: track for track, _ in paired}
        facts = {name: track_facts(track, seed) for name, track in loaded.items()}
        plans = [make_plan(t, m, seeds, seed, targets, forget, facts[t.name]) for t, m in paired]
        configs = [plan.config for plan in plans]
        stored = store.others(configs) if store and against else []
        known = [run.config for run in [*runs_for(configs), *stored]] if against else []
        against = scoring.method_label(against, [*known, *configs])
        attempt = Attempt(plans, store, reuse)
        wanted = [(plan, n) for plan in attempt.plans for n in range(plan.replicates)]
        done = {
            _key(plan.config, n): _stored(store, plan, n, record, facts[plan.track.name])
            for plan, n in wanted
        }
        if store:
            store.announce(run.config for run in done.values() if run)
        missing = [(plan, n) for plan, n in wanted if not done[_key(plan.config, n)]]
        groups = _groups(missing, command, partial(_options, store, record, set() if pdb else None))
        report(reused := len(wanted) - len(missing), len(wanted))
        engine = partial(run_all, jobs=jobs, scheduler=scheduler, timeout=timeout, running=running)
        finished = stack.enter_context(closing(run_metered(engine, groups, list(done.values()))))
        for count, run in enumerate(map(attempt.checked, finished), reused + 1):
            run = replace(run, keep_dialogues=record)
            if store:
                store.save(run)
                store.announce([run.config])
            done[_key(run.config, run.replicate)] = replace(run, record="")
            report(count, len(wanted))
    runs = [run for run in done.values() if run]
    if store:  # Again, in case another command has shared the folder meanwhile.
        store.announce(run.config for run in runs)
    attempt.finish()
    return Leaderboard(runs, against, stored, reused)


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
        wanted = parse_methods([method])[0]
        loaded, spec = next(pairs([track], [wanted]))
        if spec.target != wanted.target:
            raise InputError(f"{wanted.base_name} cannot play {loaded.name}")
        plan = make_plan(loaded, spec, None, seed, targets, forget, track_facts(loaded, seed))
        return Job(plan, replicate, "", loaded.split).task()()
    finally:
        set_aside()


def _key(config: RunConfig, replicate: int) -> tuple[str, str, int]:
    return config.track_label, config.method_label, replicate


def _stored(
    store: Store | None, plan: Plan, replicate: int, record: bool, facts: dict[str, Any]
) -> Run | None:
    """The stored run, if it can be used. A failure is tried again, as its cause may be fixed."""
    if not store or plan.replays_answers:
        return None
    try:
        run = store.load(plan.config, replicate)
    except InputError as error:
        log.warning("%s; running it again", error)
        return None
    if not run or run.error or (record and not store.record_path(run.config, replicate).is_file()):
        return None
    # A track may have been imported or described again, with the same users.
    config = replace(run.config, **facts)
    if asdict(config) != asdict(run.config):
        store.save(run := replace(run, config=config))
    return run


def _options(
    store: Store | None, record: bool, debugged: set[str] | None, config: RunConfig, replicate: int
) -> dict[str, Any]:
    def debug(error: MethodFailed) -> None:
        if debugged is not None and config.method not in debugged:
            debugged.add(config.method)
            error.debug()

    folder = store and store.method_folder(config, replicate)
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
