"""The marks on tracks and methods, which the report, the terminal and the docs all use."""

from collections import Counter
from collections.abc import Iterator

from dialogym.benchmarks.methods import METHODS
from dialogym.benchmarks.report.document import Cell, as_json
from dialogym.benchmarks.report.standings import Standings
from dialogym.benchmarks.run import scoring
from dialogym.benchmarks.run.results import Run

PUBLISHED_SIGN = "°"
_SIGNS = f"*†‡§¶{PUBLISHED_SIGN}"  # In the order in which they are printed.


def track_marks(track: Standings) -> list[str]:
    """What a reader must know before comparing the track's figures with any others."""
    config = track.config
    marks = {
        "synthetic users": config.synthetic,
        "shrunk: not comparable with full results": config.targets,
        "tuning split: none of the scored people": config.tuning,
        "not the built-in track of this name": config.changed_track,
    }
    return [mark for mark, applies in marks.items() if applies]


def noted(name: str, *tracks: Standings) -> Cell:
    """The method's name, followed by the signs of its footnotes."""
    signs = "".join(dict.fromkeys(note[0] for note in notes(list(tracks), [name])))
    return tracks[-1].named(name)._replace(text=f"{name} {signs}" if signs else name)


def notes(tracks: list[Standings], names: list[str]) -> list[str]:
    """The footnotes of these methods. A sign with several meanings lists the methods of each."""
    found: dict[tuple[str, str], dict[str, None]] = {}
    for name in names:
        for runs in (track.results[name] for track in tracks if name in track.results):
            for footnote in _footnotes(runs, brief=len(tracks) > 1):
                found.setdefault(footnote, {})[name] = None
    meanings = Counter(sign for sign, _ in found)
    return [
        f"{sign} {text} ({', '.join(methods)})." if meanings[sign] > 1 else f"{sign} {text}."
        for (sign, text), methods in sorted(
            found.items(), key=lambda note: _SIGNS.index(note[0][0])
        )
    ]


def _footnotes(runs: list[Run], brief: bool) -> Iterator[tuple[str, str]]:
    config = runs[0].config
    if not config.built_in and config.method.partition(",")[0] in METHODS.built_in:
        yield "*", "Your method, and not the built-in one of this name"
    if config.note:
        yield "†", config.note[:1].upper() + config.note[1:].rstrip(".")
    if config.endpoint:
        yield "†", f"Answered by {config.endpoint}"
    if config.pretraining:
        yield "‡", f"Pretrained outside the track: {config.pretraining.rstrip('.')}"
    if config.track_settings:
        listed = (f"{key}={as_json(value)}" for key, value in config.track_settings.items())
        text = "Has settings from the track's [methods] table"
        yield "§", text if brief else f"{text}: {', '.join(listed)}"
    if scoring.trained_once(runs):
        yield "¶", "One trained model: its intervals leave out the variance of training"
    if scoring.is_published(runs):
        yield PUBLISHED_SIGN, "Published with dialogym, and not run here"
