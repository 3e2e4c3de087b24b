"""Finding and reading tracks. The built-in ones are the TOML files beside this module."""

import os
import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from dialogym import checks, files
from dialogym.benchmarks.methods import METHODS
from dialogym.benchmarks.people.records import RECORDS
from dialogym.benchmarks.suites import SUITES
from dialogym.benchmarks.tracks.track import Track
from dialogym.envs.games import GAMES
from dialogym.errors import InputError
from dialogym.registry import Registry

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
# JSON may hold a shop's orders; TOML is written by hand, and slow to parse.
MAX_BYTES = {".toml": 4 << 20, ".json": 512 << 20}


class TrackEntry(NamedTuple):
    """A registered track, which is built only when it is needed."""

    load: Callable[[], Track]
    game: str
    description: str


TRACKS: Registry[TrackEntry] = Registry("track")


def register_track(
    name: str | Track,
    track: Track | dict[str, Any] | files.PathLike | Callable[[], Track] | None = None,
    *,
    game: str = "",
    description: str = "",
) -> None:
    """Let `bench` take a track by its name: `register_track(track)`, or with a name before it.

    Args:
        track: A `Track`, what `make_track` takes, a file, or a function that builds one.
        game, description: For `dialogym list`, if `track` is a function.
    """
    if isinstance(name, Track):
        name, track = name.name, name
    load: Callable[[], Track]
    if isinstance(track, str | os.PathLike):
        folder, track = Path(track).parent, _content(Path(track))
        load = partial(make_track, {**track, "name": name}, folder)
    elif isinstance(track, dict):
        load = partial(make_track, {**track, "name": name})
    elif isinstance(track, Track):
        load, track = partial(track.model_copy, update={"name": name}), vars(track)
    elif callable(track):
        load, track = track, {}
    else:
        raise checks.validation_error("track", "a Track, a dict, a file or a function", track)
    entry = TrackEntry(load, track.get("game", game), track.get("description", description))
    TRACKS.add(name, entry)


def names_a_track(word: str) -> bool:
    return Path(word).suffix.lower() in MAX_BYTES or word in TRACKS or word in SUITES


def load_track(track: Track | files.PathLike) -> Track:
    """A track from its name, or from a TOML or JSON file."""
    if isinstance(track, Track):
        return track
    if (path := Path(track)).suffix.lower() in MAX_BYTES:
        content = _content(path)
        with _in_file(path):
            return make_track({"name": path.stem, **content}, path.parent)
    if str(track) not in TRACKS:
        allowed = f"one of {checks.listed(TRACKS)}, or a .toml or .json file"
        raise checks.validation_error("track", allowed, str(track))
    return TRACKS[str(track)].load()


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
    """A track from what a file would hold, and a `name`. Models are looked for in `folder`."""
    # Of another kind of file, or of a later version, every key would be refused.
    stamp = files.stamp("track", 1)
    for key, value in stamp.items():
        if content.get(key, value) != value:
            raise checks.validation_error(key, repr(value), content[key])
    track = Track.checked(content, Path(folder))
    playing = [name for name, entry in METHODS.items() if entry.plays(track.game)]
    for name in track.references or []:
        checks.choice("references", name, [one for one in playing if METHODS[one].role])
    for name in track.methods:
        if ":" not in name and name not in playing:
            raise InputError(
                f"methods.{name} is no method of {track.game}; it takes {checks.listed(playing)}, "
                'or "file.py:Class" in quotes'
            )
        if name in playing and not METHODS[name].set_by_tracks:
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
    """JSON itself lets a repeated key win in silence."""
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


def _from_records(name: str) -> Track:
    from dialogym.benchmarks.people.building import build

    return build(name)


for _name, _path in BUILT_IN.items():
    register_track(_name, _path)
for _name, _record in RECORDS.items():
    _build = partial(_from_records, _name)
    register_track(_name, _build, game="coffee", description=_record.description)
TRACKS.seal()
