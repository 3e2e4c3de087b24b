"""Which method meets which track. A user's mistakes are found here, before any work."""

import logging
import secrets
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from dialogym import checks, files
from dialogym.benchmarks.methods import DEFAULT_METHODS, DEFAULT_TRACKS, METHODS, roles
from dialogym.benchmarks.run.engines import Running
from dialogym.benchmarks.run.specs import MethodSpec, parse_methods, read_attributes
from dialogym.benchmarks.run.workers import Worker, WorkerFailed
from dialogym.benchmarks.suites import expand
from dialogym.benchmarks.tracks import Track, load_track
from dialogym.errors import InputError
from dialogym.transfer.failures import MethodFailed
from dialogym.transfer.orchestrator import Evaluator

log = logging.getLogger("dialogym")


def inspected(
    specs: Sequence[MethodSpec], worker: Worker | None, running: Running = lambda names: None
) -> Iterator[MethodSpec]:
    """With their attributes. A `worker` imports the outside ones, which may crash or hang."""
    for spec in specs:
        if spec.origin and spec.origin.stale and not spec.built_in:
            log.warning(
                "%s was edited after this process had imported it, so other processes will not "
                "reuse the results of %s; restart to be sure of running the new code",
                spec.origin.stale[0],
                spec.base_name,
            )
            if worker:  # It reads the new text, where this process would run the old one.
                spec = replace(spec, code=secrets.token_hex(8), origin=None)
        running([f"the import of {spec.base_name}"])
        if worker and isinstance(spec.target, str) and not spec.built_in:
            spec = replace(spec, attributes={})
            with suppress(WorkerFailed):  # Its own row will say so.
                spec = replace(spec, attributes=worker.call(partial(read_attributes, spec)))
        yield spec.inspected()


def pairs(
    tracks: Sequence[Track | files.PathLike], specs: Sequence[MethodSpec]
) -> Iterator[tuple[Track, MethodSpec]]:
    """Each track with its references and with those of the methods that play its game."""
    loaded: dict[str, Track] = {}
    for one in map(load_track, expand(tracks) or DEFAULT_TRACKS):
        if loaded.setdefault(one.name, one).settings != one.settings:
            raise InputError(f"two different tracks are both named {one.name}: rename one")
    for spec in specs:
        if not any(spec.plays(one.game) for one in loaded.values()):
            raise InputError(
                f"{spec.base_name} plays only {checks.listed(spec.games)}, and no track here does"
            )
    for one in loaded.values():
        playing = [spec for spec in specs or _defaults(one) if spec.plays(one.game)]
        if playing or tracks:
            playing += _references(one, taken={spec.base_name for spec in playing})
        labels: dict[str, MethodSpec] = {}
        for spec in parse_methods(playing):
            spec = spec.inspected().with_defaults(one.methods.get(spec.base_name, {}))
            label = spec.name_without(spec.declared("neutral_settings", ()))
            if labels.setdefault(label, spec) is spec and _can_play(one, spec):
                yield one, spec


def _references(one: Track, taken: set[str]) -> list[MethodSpec]:
    """The scale's always run. A mere comparison gives way to a method of its name."""
    wanted = roles(one.game, one.references, one.population.replayed)
    return parse_methods(n for n, role in wanted.items() if role != "comparison" or n not in taken)


def _defaults(one: Track) -> list[MethodSpec]:
    """A selection; but a shop's owner wants to know which of all methods suits the shop."""
    without_extras = [name for name, e in METHODS.items() if e.by_default and not e.extra]
    return parse_methods(without_extras if one.population.replayed else DEFAULT_METHODS)


def _can_play(one: Track, method: MethodSpec) -> bool:
    """What an outside method raises is left for its own row."""
    if method.declared("action_mode", None) == "flat" and "flat" not in one.action_modes:
        name = method.base_name
        log.warning("%s is left out of %s, which has factored actions only", name, one.name)
        return False
    if method.built_in:
        try:
            Evaluator(one.split(targets=1), method.load(), method.arguments(), method.informed)
        except MethodFailed as error:
            raise InputError(f"{method.base_name} on {one.name}: {error.__cause__}") from error
    return True
