"""Finding and reading tracks. The built-in ones are the TOML files beside this module."""

import re
import tomllib
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from dialogym import checks, files
from dialogym.benchmarks.methods import METHODS
from dialogym.benchmarks.tracks.explaining import explain
from dialogym.benchmarks.tracks.track import Track
from dialogym.errors import InputError

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
# JSON may hold a shop's orders; TOML is written by hand, and slow to parse.
MAX_BYTES = {".toml": 4 << 20, ".json": 512 << 20}


def names_a_track(word: str) -> bool:
    return word in BUILT_IN or Path(word).suffix.lower() in MAX_BYTES


def load_track(track: Track | files.PathLike) -> Track:
    """A track from a built-in name, or from a TOML or JSON file."""
    if isinstance(track, Track):
        return track
    if not names_a_track(str(track)):
        allowed = f"one of {checks.listed(BUILT_IN)}, or a .toml or .json file"
        raise checks.validation_error("track", allowed, str(track))
    path = BUILT_IN.get(str(track), Path(track))
    suffix = path.suffix.lower()
    text = files.read_text(path, MAX_BYTES[suffix])
    try:
        if not isinstance(content := _parse(text, suffix), dict):
            raise InputError("a track must be a table of keys, such as game and budgets")
        return make_track({"name": path.stem, **content}, path.parent)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


def make_track(content: dict[str, Any], folder: files.PathLike = "") -> Track:
    """A track from what a file would hold, and a `name`. Models are looked for in `folder`."""
    # Of another kind of file, or of a later version, every key would be refused.
    stamp = files.stamp("track", 1)
    for key, value in stamp.items():
        if content.get(key, value) != value:
            raise checks.validation_error(key, repr(value), content[key])
    try:
        track = Track.model_validate(content, context={"folder": Path(folder)})
    except ValidationError as error:
        raise InputError(explain(error)) from error
    playing = [name for name, entry in METHODS.items() if track.game in entry.games]
    for name in track.methods:
        if ":" not in name and name not in playing:
            raise InputError(
                f"methods.{name} is no method of {track.game}; it takes {checks.listed(playing)}, "
                'or "file.py:Class" in quotes'
            )
    return track


def _parse(text: str, suffix: str) -> Any:
    # Values that look the same must be the same, however an editor stores accents.
    text = unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\r", "\n")
    if not text.strip():
        raise InputError('it is empty; a track needs at least a game, "coffee" or "negotiation"')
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
