"""Checking a submitted result by running one of its seeds again."""

import secrets
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dialogym import checks, files
from dialogym.benchmarks.published.merging import agree
from dialogym.benchmarks.report.joining import load_results
from dialogym.benchmarks.run import scoring
from dialogym.benchmarks.run.leaderboard import run_one
from dialogym.benchmarks.run.pairs import custom_name
from dialogym.benchmarks.run.specs import Factory, MethodSpec, parse_methods
from dialogym.benchmarks.suites import expand
from dialogym.benchmarks.tracks.loading import TRACKS, load_track
from dialogym.benchmarks.tracks.track import Track
from dialogym.errors import InputError


class Verification(NamedTuple):
    """`rerun` is None if the method failed, and `error` then says how."""

    track: str
    method: str
    replicate: int
    stored: float
    rerun: float | None
    agrees: bool
    error: str | None = None


def verify(
    folder: files.PathLike,
    method: str | Factory | MethodSpec,
    tracks: Sequence[Track | files.PathLike] = (),
    replicate: int | None = None,
) -> Iterator[Verification]:
    """Run one seed of each of a method's stored rows again, and compare every metric's mean.

    Args:
        folder: A folder of results.
        method: As for `bench`. It is never taken from the folder, since that would run its code.
        tracks: By default, each registered track on which the folder has the method.
        replicate: By default, one drawn at random, which a submitter cannot foresee.
    """
    spec = parse_methods([method])[0]
    given = {track.name: track for track in map(load_track, expand(tracks))}
    stored = load_results(folder)
    names = dict.fromkeys(run.config.method for run in stored)
    row = (
        spec.name
        if spec.built_in or custom_name(spec.name) not in names
        else custom_name(spec.name)
    )
    checks.choice("method", row, names)
    scored = [run for run in stored if run.config.method == row and not run.error]
    if not (scored := [run for run in scored if run.config.track["name"] in (given or TRACKS)]):
        raise InputError(f"{folder} has no score of {row} on these tracks; give their files")
    for label, results in scoring.by_track(scored).items():
        for name, runs in results.items():
            config, by_replicate = runs[0].config, {run.replicate: run for run in runs}
            track = given.get(config.track["name"]) or load_track(config.track["name"])
            if track.settings != config.track:
                raise InputError(f"the results of {label} are of another track of that name")
            number = secrets.choice(list(by_replicate)) if replicate is None else replicate
            old = by_replicate[checks.choice("replicate", number, by_replicate)]
            new = run_one(
                track, spec, number, seed=config.seed, targets=config.targets, forget=config.forget
            )
            score = None if new.error else new.mean()
            yield Verification(label, name, number, old.mean(), score, agree(old, new), new.error)
