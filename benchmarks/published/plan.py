"""What is published, and the run that makes it."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import NamedTuple

from dialogym import files
from dialogym.benchmarks.leaderboard import bench
from dialogym.benchmarks.methods import METHODS
from dialogym.benchmarks.published import archive
from dialogym.benchmarks.suites import SUITES, expand
from dialogym.benchmarks.tracks.loading import TRACKS
from dialogym.errors import DialogymError

COMMAND = "make publish"
# These take minutes a seed, so they run on a few tracks only.
NEURAL_TRACKS = ("coffee-mixed", "negotiation-cold", "people-charging", "hard")
VARIANTS: dict[str, list[str]] = {}
FORGETTING = ("negotiation-calendar", "language")


class Batch(NamedTuple):
    track: str
    methods: list[str]
    forget: bool = False


def batches() -> Iterator[Batch]:
    """On every track of a built-in suite, every method that needs no extra and can play it."""
    for track in dict.fromkeys(expand(SUITES.built_in)):
        extras = ["", "sb3"] if track in expand(NEURAL_TRACKS) else [""]
        methods = [
            name
            for name, entry in METHODS.built_in.items()
            if entry.plays(TRACKS[track].game) and entry.extra in extras and not entry.role
        ]
        yield Batch(track, methods + VARIANTS.get(track, []))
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
