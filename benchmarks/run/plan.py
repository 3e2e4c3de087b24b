"""What a run has to do: a plan for each track and method, and a job for each missing replicate."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from gymnasium.envs.registration import parse_env_id

from dialogym.benchmarks.methods import roles
from dialogym.benchmarks.metrics import Metric, metrics_of
from dialogym.benchmarks.run import results
from dialogym.benchmarks.run.results import Run, RunConfig, execute
from dialogym.benchmarks.run.specs import MethodSpec, parse_methods, storable
from dialogym.benchmarks.tracks import Track, track
from dialogym.envs.games import GAMES
from dialogym.errors import InputError
from dialogym.fingerprint import code_digest, digest, module_file, object_digest
from dialogym.transfer.task_split import TaskSplit


@dataclass(frozen=True)
class Plan:
    track: Track
    method: MethodSpec
    config: RunConfig
    replicates: int


def make_plan(
    one: Track, method: MethodSpec, seeds: int | None, seed: int, targets: int | None, forget: bool
) -> Plan:
    entry, role = method.entry, roles(one.game, one.references).get(method.base_name, "")
    neutral = method.declared("neutral_settings", ())
    config = RunConfig(
        track=one.settings,
        seed=seed,
        targets=targets if targets and targets < one.targets else None,
        synthetic=one.population.synthetic,
        method=method.name_without(neutral),
        settings=storable({k: v for k, v in method.settings.items() if k not in neutral}),
        forget=forget and not role,
        code=digest([method.code, _games_code(one.game), _metrics_code(one.game)]),
        versions=results.versions(entry.extra),
        role=role,
        note=entry.note,
        description=one.description,
        method_code=method.code,
        pretraining=str(method.declared("pretraining", "") or ""),
        game_version=parse_env_id(GAMES[one.game].env_id)[2] or 0,
    )
    return Plan(one, method, config, seeds or min(one.seeds, entry.most_seeds or one.seeds))


@dataclass(frozen=True)
class Job:
    """One replicate of a plan. `draw` is its track's `split`, which jobs may share."""

    plan: Plan
    replicate: int
    command: str
    draw: Callable[..., TaskSplit]

    def task(self, remote: bool = False) -> Callable[[], Run]:
        config = self.plan.config
        split = self.draw(config.seed, self.replicate, config.targets)
        run = _run_remotely if remote else execute
        return partial(
            run,
            config,
            self.plan.method,
            split,
            self.plan.track.scored,
            self.command,
            metrics_of(split.definition),
        )

    def failed(self, cause: str) -> Run:
        return results.failure(self.plan.config, self.replicate, self.command, cause)


def _run_remotely(
    config: RunConfig,
    method: MethodSpec,
    split: TaskSplit,
    scored: str,
    command: str,
    metrics: list[Metric],
) -> Run:
    """A result is stored under the client's code and versions, so the worker must have the same."""
    installed = isinstance(method.target, str) and method.source is None
    try:
        code = _installed_code(method.base_name) if installed else method.code
        for name, own in results.versions(method.entry.extra).items():
            if name != "python" and own != config.versions[name]:
                raise InputError(f"it has {name} {own}, and the client {config.versions[name]}")
        if digest([code, _games_code(split.game), _metrics_code(split.game)]) != config.code:
            raise InputError(f"its code of dialogym or of {method.base_name} is not the client's")
    except (InputError, ImportError) as error:
        cause = f"on a Dask worker: {error}; install the same on every worker, and restart them"
        return results.failure(config, split.seeds.replicate, command, cause)
    return execute(config, method, split, scored, command, metrics)


# These two are read once, since a process goes on running the code that it first imported.
@cache
def _games_code(game: str) -> str:
    simulator = GAMES[game].simulator.partition(":")[0] or "dialogym.envs.api.gym_lanes"
    own = filter(None, [module_file(simulator)])  # An outside game's is in the track's settings.
    return code_digest(Path(results.__file__), Path(track.__file__), *own)


def _metrics_code(game: str) -> list[Any]:
    return [[one.name, one.value and object_digest(one.value)] for one in metrics_of(GAMES[game])]


@cache
def _installed_code(name: str) -> str:
    return parse_methods([name])[0].code
