"""What is published, and the run that makes it."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import NamedTuple

from dialogym import files
from dialogym.benchmarks.methods import METHODS
from dialogym.benchmarks.published import archive
from dialogym.benchmarks.run.leaderboard import bench
from dialogym.benchmarks.suites import SUITES, expand
from dialogym.benchmarks.tracks.loading import TRACKS
from dialogym.errors import DialogymError

COMMAND = "make publish"
# These take much longer than the others, so they run on a few tracks only.
NEURAL = ("ppo", "maskable-ppo", "dqn", "ppo-history", "rl2")
NEURAL_TRACKS = ("coffee-mixed", "negotiation-cold", "people-charging", "hard")
FURTHER = {"coffee-discovery": ["bayes,greedy=true", "ppo-tasting"]}
FORGETTING = ("negotiation-calendar", "language")


class Batch(NamedTuple):
    track: str
    methods: list[str]
    forget: bool = False


def batches() -> Iterator[Batch]:
    """On every track of a built-in suite, every method that needs no extra and can play it."""
    for track in dict.fromkeys(expand(SUITES.built_in)):
        methods = [
            name
            for name, entry in METHODS.built_in.items()
            if entry.plays(TRACKS[track].game) and not (entry.extra or entry.role)
        ]
        methods += NEURAL if track in expand(NEURAL_TRACKS) else ()
        yield Batch(track, methods + FURTHER.get(track, []))
        if track in expand(FORGETTING):
            yield Batch(track, ["bayes"], forget=True)


def publish(
    out: files.PathLike,
    tracks: Collection[str] = (),
    methods: Collection[str] = (),
    jobs: int | None = None,
    progress: Callable[[str, int, int], None] | None = None,
) -> None:
    """Run what `out` lacks, and put it into the package. What is not chosen stays as it was."""
    for track, planned, forget in batches():
        chosen = [name for name in planned if name in (methods or planned)]
        if track not in (expand(tracks) or [track]) or not chosen:
            continue
        show = partial(progress, track) if progress else None
        runs = bench(
            [track], chosen, jobs=jobs, out=out, forget=forget, command=COMMAND, progress=show
        ).runs
        if failed := [run for run in runs if run.error]:
            raise DialogymError(f"{failed[0].config.method} on {track}: {failed[0].error}")
        key, labels = runs[0].config.track_key, {run.config.method_label for run in runs}
        kept = [
            run
            for run in archive.of_track(track)
            if run.config.track_key == key
            and run.config.method_label not in labels
            and (methods or forget or run.config.forget)
        ]
        archive.save(track, sorted(runs + kept, key=lambda run: run.config.method_label))
