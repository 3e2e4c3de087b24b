"""Registering, finding and reading tracks."""

import logging
import os
import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from dialogym import checks, files
from dialogym.benchmarks.methods import playing
from dialogym.benchmarks.suites import SUITES
from dialogym.benchmarks.tracks.track import Track
from dialogym.envs.games import GAMES
from dialogym.errors import InputError
from dialogym.registry import Registry

log = logging.getLogger("dialogym")
# JSON may hold a shop's orders; TOML is written by hand, and slow to parse.
MAX_BYTES = {".toml": 4 << 20, ".json": 512 << 20}
Content = dict[str, Any]


class TrackEntry(NamedTuple):
    """A registered track, which is built only when it is needed."""

    load: Callable[[], Track]
    game: str
    description: str


TRACKS: Registry[TrackEntry] = Registry("track")


def register_track(
    name: str | Track,
    track: Track | Content | files.PathLike | Callable[[], Track | Content] | None = None,
    *,
    game: str = "",
    description: str = "",
) -> None:
    """Let `bench` and `load_track` take a track by its name.

    Args:
        name: The track's name. Or the `Track` itself, as the only argument.
        track: A `Track`, a dict for `make_track`, or a file. Or a function that returns a `Track`
            or a dict. It is called only when the track is used, so it may download data.
        game: The track's game, if `track` is a function.
        description: A line for `dialogym list`, if `track` is a function.
    """
    if isinstance(name, Track):
        name, track = name.name, name
    folder = Path()
    if isinstance(track, str | os.PathLike):
        folder, track = Path(track).parent, _content(Path(track))
    if isinstance(track, Track | dict):
        keys = vars(track) if isinstance(track, Track) else track
        game, description = keys.get("game", game), keys.get("description", description)
    elif not callable(track):
        raise checks.validation_error("track", "a Track, a dict, a file or a function", track)

    def load() -> Track:
        built = track() if callable(track) else track
        if isinstance(built, Track):
            return built.model_copy(update={"name": name})
        if not isinstance(built, dict):
            raise checks.validation_error(f"the track {name}", "a Track or a dict", built)
        return make_track({"game": game, "description": description, **built, "name": name}, folder)

    TRACKS.add(name, TrackEntry(load, game, description))


def names_a_track(word: str) -> bool:
    return Path(word).suffix.lower() in MAX_BYTES or word in TRACKS or word in SUITES


def load_track(track: Track | files.PathLike) -> Track:
    """Load a track, and log whose data it holds.

    Args:
        track: A registered name, or a TOML or JSON file. A `Track` is returned as it is.
    """
    if isinstance(track, Track):
        return track
    if (path := Path(track)).suffix.lower() in MAX_BYTES:
        content = _content(path)
        with _in_file(path):
            loaded = make_track({"name": path.stem, **content}, path.parent)
    elif str(track) in TRACKS:
        loaded = TRACKS[str(track)].load()
    else:
        allowed = f"one of {checks.listed(TRACKS)}, or a .toml or .json file"
        raise checks.validation_error("track", allowed, str(track))
    if loaded.credit:
        terms = f"data by {loaded.credit}. Licence: {loaded.licence or 'not stated'}"
        log.warning("%s.", checks.printable(f"{loaded.name}: {terms}", keep=""))
    return loaded


def is_changed_copy(track: Track) -> bool:
    """Whether the track has the name of a built-in one, but is not that track."""
    if (entry := TRACKS.built_in.get(track.name)) is None:
        return False
    # The description is compared first, so that an unrelated file does not cause a download.
    return entry.description != track.description or entry.load().settings != track.settings


def _content(path: Path) -> dict[str, Any]:
    suffix = checks.choice(f"the ending of {path}", path.suffix.lower(), MAX_BYTES)
    text = files.read_text(path, MAX_BYTES[suffix])
    with _in_file(path):
        if not isinstance(content := _parse(text, suffix), dict):
            raise InputError("a track must be a table of keys, such as game and budgets")
    return content


@contextmanager
def _in_file(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def make_track(content: dict[str, Any], folder: files.PathLike = "") -> Track:
    """Build a track in Python.

    Args:
        content: The keys of a track file, and a `name`. `population` may be a `Population`.
        folder: Where to look for any files that the track names, such as user models.
    """
    # Checked first: another kind of file, or a later version, would fail on every key.
    stamp = files.stamp("track", 1)
    for key, value in stamp.items():
        if content.get(key, value) != value:
            raise checks.validation_error(key, repr(value), content[key])
    track = Track.checked(content, Path(folder))
    methods = playing(track.game)
    for name in track.references or []:
        checks.choice("references", name, [method for method in methods if methods[method].role])
    for name in track.methods:
        if ":" not in name and name not in methods:
            raise InputError(
                f"methods.{name} is no method of {track.game}; it takes {checks.listed(methods)}, "
                'or "file.py:Class" in quotes'
            )
        if name in methods and not methods[name].set_by_tracks:
            raise InputError(f"methods.{name}: give its settings in the command, not in a track")
    return track


def _parse(text: str, suffix: str) -> Any:
    # Values that look the same must be the same, however an editor stores accents.
    text = unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n")
    if not text.strip():
        games = " or ".join(f'"{name}"' for name in GAMES)
        raise InputError(f"it is empty; a track needs at least a game, {games}")
    try:
        if suffix == ".toml":
            return tomllib.loads(text)
        return files.loads(text, object_pairs_hook=_table)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"not valid {suffix[1:].upper()}: {error}{_quoted(text, error)}"
        ) from error


def _table(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a repeated key, of which the JSON parser would silently keep the last."""
    for key, times in Counter(key for key, _ in pairs).items():
        if times > 1:
            raise InputError(f"the key {checks.shown(key)} stands twice in one table")
    return dict(pairs)


def _quoted(text: str, error: Exception) -> str:
    """The text where a parser stopped, with any invisible characters spelled out."""
    if not (place := re.search(r"line (\d+),? column (\d+)", str(error))):
        return ""
    line, column = text.split("\n")[int(place[1]) - 1], int(place[2])
    near = line[max(0, column - 40) : column + 40].strip(" ")
    hint = ", which may follow a comma too many" if near.lstrip()[:1] in ("}", "]") else ""
    return f", at {near!r}{hint}"
