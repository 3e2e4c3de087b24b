"""What there is to do: a plan for each track and method, and a job for each missing replicate."""

import secrets
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, packages_distributions, version
from pathlib import Path
from typing import Any

from gymnasium.envs.registration import parse_env_id

from dialogym import __version__
from dialogym.benchmarks.methods import roles
from dialogym.benchmarks.metrics import metrics_of
from dialogym.benchmarks.run import executing
from dialogym.benchmarks.run.executing import execute
from dialogym.benchmarks.run.results import Run, RunConfig
from dialogym.benchmarks.run.specs import MethodSpec, parse_methods, storable
from dialogym.benchmarks.tracks import Track, track
from dialogym.envs.games import GAMES
from dialogym.errors import InputError
from dialogym.fingerprint import (
    Code,
    digest,
    holds_libraries,
    installed_root,
    module_file,
    object_digest,
    reachable,
    running_code,
)
from dialogym.transfer.task_split import TaskSplit

# Methods reach these through dialogym, and no figure depends on their versions.
_PLUMBING = {
    "cloudpickle",
    "lazy_loader",
    "openai",
    "pettingzoo",
    "platformdirs",
    "psutil",
    "threadpoolctl",
}


@dataclass(frozen=True)
class Plan:
    track: Track
    method: MethodSpec
    config: RunConfig
    replicates: int


def make_plan(
    one: Track, method: MethodSpec, seeds: int | None, seed: int, targets: int | None, forget: bool
) -> Plan:
    method, entry = method.inspected(), method.entry
    references = roles(one.game, one.references, one.population.replayed)
    role = entry.role if method.base_name in references else ""
    neutral = method.declared("neutral_settings", ())
    parts = [part.code for part in method.parts.values()]
    own = digest([method.code, *parts]) if parts else method.code
    metrics = [[m.name, m.value and object_digest(m.value)] for m in metrics_of(GAMES[one.game])]
    once = None if method.origin else secrets.token_hex(8)
    config = RunConfig(
        track=one.settings,
        seed=seed,
        targets=targets if targets and targets < one.targets else None,
        synthetic=one.population.synthetic,
        method=method.name_without(neutral),
        settings=storable({k: v for k, v in method.settings.items() if k not in neutral}),
        forget=forget and not role,
        code=digest([own, _games_code(one.game).digest, metrics, once]),
        versions=dict(_libraries(method)) | executing.versions(entry.extra),
        role=role,
        note=entry.note,
        description=one.description,
        method_code=own,
        built_in=method.built_in,
        recorded=one.population.replayed,
        game_version=parse_env_id(GAMES[one.game].env_id)[2] or 0,
        summary=entry.summary or method.declared("__doc__", "").strip().partition("\n")[0],
    )
    marks: dict[str, Any] = executing.marks_of(lambda name: method.declared(name, None))
    config = replace(config, **marks)
    return Plan(one, method, config, seeds or min(one.seeds, entry.most_seeds or one.seeds))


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
        metrics = metrics_of(split.definition)
        run = partial(execute, config, method, split, scored, self.command, metrics, **self.options)
        fail = partial(executing.failure, config, self.replicate, self.command)
        games = _games_code(split.game)
        if remote:
            return partial(_run_remotely, run, fail, config, method, split.game, games.digest)
        return partial(_run_here, run, fail, [games, *method.origins])

    def failed(self, cause: str, traceback: str = "") -> Run:
        return executing.failure(self.plan.config, self.replicate, self.command, cause, traceback)


def _run_here(run: Callable[[], Run], fail: Callable[[str], Run], planned: list[Code]) -> Run:
    """A worker, or an import inside a function, reads a file later than the plan did."""
    done = run()
    if edited := [file for code in planned for file in code.replaced()]:
        return fail(f"{edited[0]} was edited since bench read it; run it again in a new process")
    return done


def _run_remotely(
    run: Callable[[], Run],
    fail: Callable[[str], Run],
    config: RunConfig,
    method: MethodSpec,
    game: str,
    games_code: str,
) -> Run:
    """A result is stored under the client's code and versions, so the worker must have the same."""
    try:
        for name, theirs in config.versions.items():
            own = __version__ if name == "dialogym" else _version(name)
            if name != "python" and own not in (None, theirs):
                raise InputError(f"it has {name} {own}, and the client {theirs}")
        for spec in (method, *method.parts.values()):
            if _games_code(game).digest != games_code or _installed_code(spec) != spec.code:
                raise InputError(f"its code of dialogym or of {spec.base_name} is not the client's")
    except (InputError, ImportError) as error:
        return fail(
            f"on a Dask worker: {error}; install the same on every worker, and restart them"
        )
    return run()


def _installed_code(method: MethodSpec) -> str:
    """A file came with the run, and so did a class that no module of this process holds."""
    if isinstance(method.target, str) and not method.source:
        return parse_methods([method.base_name if method.built_in else method.target])[0].code
    module = getattr(method.target, "__module__", "__main__")
    if method.origin and not method.source and module != "__main__":
        return parse_methods([method.target])[0].code
    return method.code


@cache  # A process goes on running the code that it first imported.
def _games_code(game: str) -> Code:
    """The code of an outside game is in its tracks' settings."""
    places = GAMES[game].simulator or "dialogym.envs.api.gym_lanes", GAMES[game].reader
    own = filter(None, (module_file(place.partition(":")[0]) for place in places))
    return running_code(reachable([Path(executing.__file__), Path(track.__file__), *own]))


def _libraries(method: MethodSpec) -> Iterator[tuple[str, str]]:
    """The version of each installed library that the method's code imports."""
    modules = {module for code in method.origins for module in code.imports}
    if isinstance(method.target, str) and not method.source:
        modules.add(method.target.replace(":", ".").partition(".")[0])
    for module in sorted(modules - {"dialogym", "sklearn", *_PLUMBING, *sys.stdlib_module_names}):
        if (root := installed_root(module)) and holds_libraries(root):
            same = module.replace("_", "-").lower()
            for name in [same] if _version(same) else _distributions().get(module, []):
                yield name, _version(name) or ""


@cache
def _version(distribution: str) -> str | None:
    with suppress(PackageNotFoundError):
        return version(distribution)
    return None


_distributions = cache(packages_distributions)  # It reads every distribution's list of files.
