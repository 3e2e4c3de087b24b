"""What there is to do: a plan for each track and method, and a job for each missing replicate."""

import secrets
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib.metadata import packages_distributions
from typing import Any

from gymnasium.envs.registration import parse_env_id

from dialogym.benchmarks.metrics import METRICS, metrics_of
from dialogym.benchmarks.run import executing
from dialogym.benchmarks.run.bundle import loaded_sources
from dialogym.benchmarks.run.executing import installed_version
from dialogym.benchmarks.run.pairs import references
from dialogym.benchmarks.run.results import Run, RunConfig
from dialogym.benchmarks.run.specs import MethodSpec, parse_methods, storable
from dialogym.benchmarks.tracks.loading import is_changed_copy
from dialogym.benchmarks.tracks.track import Track
from dialogym.envs.games import GAMES
from dialogym.errors import InputError
from dialogym.fingerprint import digest, package_digest
from dialogym.transfer.task_split import TaskSplit


@dataclass(frozen=True)
class Plan:
    """One row of the leaderboard: a method, a track, and how many replicates to run.

    Attributes:
        custom_track: The game, the population or a metric is the user's code.
    """

    track: Track
    method: MethodSpec
    config: RunConfig
    replicates: int
    custom_track: bool

    @property
    def replays_answers(self) -> bool:
        """Its runs are always played again, since an endpoint may serve another model by now."""
        return bool(self.method.declared("replays_answers", False)) or "voice" in self.config.track


def make_plan(
    track: Track,
    method: MethodSpec,
    seeds: int | None,
    seed: int,
    targets: int | None,
    forget: bool,
    facts: dict[str, Any],
) -> Plan:
    """Plan a row. If it uses anything of the user's, its config gets a new `attempt`.

    Args:
        facts: The track's `track_facts`.
    """
    method, entry, game = method.inspected(), method.entry, GAMES[track.game]
    role = entry.role if any(entry is spec.entry for spec in references(track)) else ""
    neutral = method.declared("neutral_settings", ())
    method_code = digest([spec.code for spec in method.with_parts])
    custom_metrics = any(m.value and m.name not in METRICS.built_in for m in metrics_of(game))
    custom_track = track.has_user_code or custom_metrics
    reusable = method.purely_built_in and not custom_track and "voice" not in track.settings
    config = RunConfig(
        track=track.settings,
        seed=seed,
        targets=targets if targets and targets < track.targets else None,
        method=method.name_without(neutral),
        settings=storable({k: v for k, v in method.settings.items() if k not in neutral}),
        forget=forget and not role,
        code=digest([package_digest(), method_code]),
        versions=dict(_libraries(method)) | executing.versions(entry.extra),
        role=role,
        method_code=method_code,
        game_version=parse_env_id(game.env_id)[2] or 0,
        package=package_digest(),
        built_in=method.built_in,
        attempt="" if reusable else secrets.token_hex(8),
        summary=entry.summary or method.declared("__doc__", "").strip().partition("\n")[0],
        note=entry.note,
        track_settings=storable(method.track_settings),
        **facts,
    )
    config = executing.with_marks(config, lambda name: method.declared(name, None))
    replicates = seeds or min(track.seeds, entry.most_seeds or track.seeds)
    if config.trainings > 1:
        replicates = seeds or config.trainings
        if replicates > config.trainings:
            raise InputError(
                f"{method.name} has {config.trainings} models, one for each seed, so seeds must be "
                f"at most {config.trainings}; got {seeds}"
            )
    return Plan(track, method, config, replicates, custom_track)


def track_facts(track: Track, seed: int) -> dict[str, Any]:
    """The fields of `RunConfig` that describe the track. This may load a built-in track."""
    return {
        "synthetic": track.synthetic,
        "description": track.description,
        "recorded": track.recorded,
        "disclosure": track.disclosure,
        "people": list(track.people(seed)),
        "tuning": track.tunes(seed),
        "credit": track.credit,
        "licence": track.licence,
        "changed_track": is_changed_copy(track),
        "track_made": track.made,
    }


@dataclass(frozen=True)
class Job:
    """One replicate of a plan.

    Attributes:
        draw: Its track's `split`, which jobs may share.
        options: Keyword arguments of `execute`.
    """

    plan: Plan
    replicate: int
    command: str
    draw: Callable[..., TaskSplit]
    options: dict[str, Any] = field(default_factory=dict)

    def __str__(self) -> str:
        config = self.plan.config
        return f"{config.method_label} on {config.track_label} (replicate {self.replicate})"

    def task(self, remote: bool = False) -> Callable[[], Run]:
        config, method, scored = self.plan.config, self.plan.method, self.plan.track.scored
        split = self.draw(config.seed, self.replicate, config.targets)
        if config.attempt:  # Work that a process has shared may predate a change of the user's.
            identity = digest([split.identity, config.attempt])
            attempt = digest([config.attempt, config.method_label, config.settings])
            split = replace(split, identity=identity, attempt=attempt)
        arguments = config, method, split, scored, self.command, metrics_of(split.definition)
        run = partial(executing.execute, *arguments, **self.options)
        fail = partial(executing.failure, config, self.replicate, self.command)
        return partial(_run_on_cluster if remote else _run_locally, run, fail, config, method)

    def failed(self, cause: str, traceback: str = "") -> Run:
        return executing.failure(self.plan.config, self.replicate, self.command, cause, traceback)


def _run_locally(
    run: Callable[[], Run], fail: Callable[[str], Run], config: RunConfig, method: MethodSpec
) -> Run:
    if package_digest() != config.package:
        return fail("dialogym's files changed after bench read them; run it again in a new process")
    return replace(run(), sources=loaded_sources()) if config.attempt else run()


def _run_on_cluster(
    run: Callable[[], Run], fail: Callable[[str], Run], config: RunConfig, method: MethodSpec
) -> Run:
    """A result is stored under the client's code and versions, so the worker must have the same."""
    try:
        for name, wanted in config.versions.items():
            found = installed_version(name)
            if name not in ("python", "dialogym") and found not in (None, wanted):
                raise InputError(f"it has {name} {found}, and the client {wanted}")
        if package_digest() != config.package:
            raise InputError("its code of dialogym is not the client's")
        for spec in method.with_parts:
            if spec.sources and not spec.bundle and _installed_code(spec.target) != spec.code:
                raise InputError(f"its code of {spec.base_name} is not the client's")
    except (InputError, ImportError) as error:
        return fail(
            f"on a Dask worker: {error}; install the same on every worker, and restart them"
        )
    return run()


@cache  # A process keeps running the code that it first imported.
def _installed_code(target: str) -> str:
    return parse_methods([target])[0].code


def _libraries(method: MethodSpec) -> Iterator[tuple[str, str]]:
    """The versions of the installed packages that hold a user's method, or that it imports."""
    modules: set[str] = set()
    for spec in method.with_parts:
        if spec.bundle:
            modules |= spec.bundle.imported
        elif isinstance(spec.target, str):
            modules.add(spec.target.replace(":", ".").partition(".")[0])
    for module in sorted(modules - {"dialogym", *sys.stdlib_module_names}):
        name = module.replace("_", "-").lower()
        names = [name] if installed_version(name) else _distributions().get(module, [])
        for distribution in names:
            yield distribution, installed_version(distribution) or ""


_distributions = cache(packages_distributions)  # It reads every distribution's list of files.
