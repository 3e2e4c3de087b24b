"""Which method meets which track. A user's mistakes are found here, before any work."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from dialogym import checks, files
from dialogym.benchmarks.methods import (
    DEFAULT_METHODS,
    DEFAULT_TRACKS,
    METHODS,
    SCALE,
    playing,
    roles,
)
from dialogym.benchmarks.run.engines import Running
from dialogym.benchmarks.run.specs import (
    MethodSpec,
    built_in_method,
    parse_methods,
    read_attributes,
)
from dialogym.benchmarks.run.workers import Worker, WorkerFailed
from dialogym.benchmarks.suites import expand
from dialogym.benchmarks.tracks.loading import TRACKS, load_track
from dialogym.benchmarks.tracks.track import Track
from dialogym.errors import InputError
from dialogym.transfer.failures import MethodFailed
from dialogym.transfer.orchestrator import Evaluator

log = logging.getLogger("dialogym")


def inspected(
    specs: Sequence[MethodSpec], worker: Worker | None, running: Running = lambda names: None
) -> Iterator[MethodSpec]:
    """The methods with their attributes. A `worker` imports a user's, which may crash or hang."""
    for spec in specs:
        running([f"the import of {spec.base_name}"])
        if worker and isinstance(spec.target, str) and not spec.built_in:
            spec = replace(spec, attributes={})
            with suppress(WorkerFailed):  # Its row will say so.
                spec = replace(spec, attributes=worker.call(partial(read_attributes, spec)))
        yield spec.inspected()


def pairs(
    tracks: Sequence[Track | files.PathLike], specs: Sequence[MethodSpec]
) -> Iterator[tuple[Track, MethodSpec]]:
    """Each track with those of the methods that play its game, and then with its references."""
    loaded: dict[str, Track] = {}
    for track in map(load_track, expand(tracks) or DEFAULT_TRACKS):
        if loaded.setdefault(track.name, track).settings != track.settings:
            raise InputError(f"two different tracks are both named {track.name}: rename one")
    for spec in specs:
        if not any(spec.plays(track.game) for track in loaded.values()):
            raise InputError(
                f"{spec.base_name} plays only {checks.listed(spec.games)}, and no track here does"
            )
    for track in loaded.values():
        chosen = [spec for spec in specs or _defaults(track) if spec.plays(track.game)]
        if chosen or tracks:
            # The references of the scale always run. A comparison gives way to its namesake.
            taken = {spec.base_name for spec in chosen}
            chosen += [r for r in references(track) if r.entry.role in SCALE or r.name not in taken]
        built_in_names = {spec.base_name for spec in chosen if spec.built_in}
        labels: dict[str, MethodSpec] = {}
        for spec in parse_methods(chosen):
            spec = with_track_settings(spec, track)
            if not spec.built_in and spec.base_name in built_in_names:
                spec = replace(spec, name=custom_name(spec.name))
            label = spec.name_without(spec.declared("neutral_settings", ()))
            if labels.setdefault(label, spec) is spec and _can_play(track, spec):
                yield track, spec


def references(track: Track) -> list[MethodSpec]:
    """The methods that always run on a track. No user's method stands in for a built-in one."""
    names = roles(track.game, track.references, track.population.replayed)
    entries, built_in = playing(track.game), METHODS.built_in
    return parse_methods(built_in_method(n) if entries[n] is built_in.get(n) else n for n in names)


def custom_name(name: str) -> str:
    """The name of a user's method where the built-in one of the same name runs beside it."""
    base, comma, settings = name.partition(",")
    return f"{base} (custom){comma}{settings}"


def with_track_settings(spec: MethodSpec, track: Track) -> MethodSpec:
    """The method with the settings of the track's `[methods]` table, if they are meant for it."""
    name = spec.base_name
    # Only a user's track can mean the method that the user registered under a built-in name.
    registered = spec.entry is METHODS.get(name) and track.name not in TRACKS.built_in
    meant = spec.built_in or registered or name not in METHODS.built_in
    return spec.inspected().with_defaults(track.methods.get(name, {}) if meant else {})


def _defaults(track: Track) -> list[MethodSpec]:
    """A selection; but a shop's owner wants to know which of all methods suits the shop."""
    without_extras = [name for name, e in METHODS.items() if e.by_default and not e.extra]
    return parse_methods(without_extras if track.population.replayed else DEFAULT_METHODS)


def _can_play(track: Track, method: MethodSpec) -> bool:
    """Try to build a built-in method. What a user's method raises is left for its row."""
    if method.declared("action_mode", None) == "flat" and "flat" not in track.action_modes:
        name = method.base_name
        log.warning("%s is left out of %s, which has factored actions only", name, track.name)
        return False
    if method.built_in:
        try:
            Evaluator(track.split(targets=1), method.load(), method.arguments(), method.informed)
        except MethodFailed as error:
            raise InputError(f"{method.base_name} on {track.name}: {error.__cause__}") from error
    return True
