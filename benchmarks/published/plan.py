"""What is published, and the run that makes it."""

from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import NamedTuple

from dialogym import files
from dialogym.benchmarks.methods import METHODS
from dialogym.benchmarks.published import archive
from dialogym.benchmarks.run.leaderboard import bench
from dialogym.benchmarks.run.results import Run
from dialogym.benchmarks.suites import SUITES, expand
from dialogym.benchmarks.tracks.loading import TRACKS
from dialogym.errors import DialogymError

COMMAND = "make publish"
TANGRAMS = ["tangrams", "tangrams-small"]
_SB3 = ["ppo", "maskable-ppo", "dqn", "ppo-history", "rl2"]
_SMOLLM2 = "examples/tangram_model.py:SmolLM2,memory="

# The methods that need an extra or a setting, and the tracks and suites on which they run.
FURTHER = [
    (_SB3, ["coffee-mixed", "negotiation-cold", "people-charging", "hard"]),
    (["bayes,greedy=true", "ppo-tasting"], ["coffee-discovery"]),
    (["attention"], ["coffee", "people", "coffee-remarks"]),
    (["attention"], ["language-mixed", "language-drift", "language-remarks"]),
    (["encoder"], TANGRAMS),
    (["recall,history=stranger"], ["tangrams"]),
]
# These take so long that they run only when they are named.
ON_REQUEST = [
    (["gru"], ["coffee-mixed", "coffee-discovery", "negotiation-calendar"]),
    ([_SMOLLM2 + "none", _SMOLLM2 + "conversation"], ["tangrams-small"]),
]
FORGETTING = ("negotiation-calendar", "language")


class Batch(NamedTuple):
    track: str
    methods: list[str]
    forget: bool = False


def batches(on_request: bool = False) -> Iterator[Batch]:
    """On each track, every built-in method that needs no extra, and then the further ones."""
    for track in dict.fromkeys([*expand(SUITES.built_in), *TANGRAMS]):
        methods = [
            name
            for name, entry in METHODS.built_in.items()
            if entry.plays(TRACKS[track].game) and not (entry.extra or entry.role)
        ]
        for names, tracks in FURTHER + ON_REQUEST if on_request else FURTHER:
            if track in expand(tracks):
                methods += names
        yield Batch(track, methods)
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
    for track, planned, forget in batches(on_request=bool(methods)):
        chosen = [name for name in planned if name in (methods or planned)]
        if track not in (expand(tracks) or [track]) or not chosen:
            continue
        show = partial(progress, track) if progress else None
        board = bench(
            [track], chosen, jobs=jobs, out=out, forget=forget, command=COMMAND, progress=show
        )
        add(track, board.runs)


def add(track: str, runs: list[Run]) -> None:
    """Publish these rows. The track's other rows stay, unless its settings have changed."""
    if failed := [run for run in runs if run.error]:
        raise DialogymError(f"{failed[0].config.method} on {track}: {failed[0].error}")
    key, labels = runs[0].config.track_key, {run.config.method_label for run in runs}
    kept = [
        run
        for run in archive.of_track(track)
        if run.config.track_key == key and run.config.method_label not in labels
    ]
    archive.save(track, sorted(runs + kept, key=lambda run: run.config.method_label))
