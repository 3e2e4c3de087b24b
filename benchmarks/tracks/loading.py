"""Finding and reading tracks. The built-in ones are the TOML files beside this module."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from dialogym import checks, files
from dialogym.benchmarks.tracks.track import Track
from dialogym.errors import InputError

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}
SUFFIXES = (".toml", ".json")


def names_a_track(word: str) -> bool:
    return word in BUILT_IN or word.lower().endswith(SUFFIXES)


def load_track(track: Track | files.PathLike) -> Track:
    """A track from a built-in name, or from a TOML or JSON file."""
    if isinstance(track, Track):
        return track
    if not names_a_track(str(track)):
        allowed = f"one of {checks.listed(BUILT_IN)}, or a .toml or .json file"
        raise checks.refusal("track", allowed, track)
    path = BUILT_IN.get(str(track), Path(track))
    content = _parse(path)
    if not isinstance(content, dict):
        raise InputError(f"{path}: a track must be a table of keys, such as game and budgets")
    try:
        return Track.model_validate({"name": path.stem, **content}, context={"folder": path.parent})
    except ValidationError as error:
        raise InputError(f"{path}: " + "; ".join(map(_explain, error.errors()[:5]))) from error


def _parse(path: Path) -> Any:
    text = files.read_text(path)
    if path.suffix.lower() == ".json":
        return files.parse_json(text, path)
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from error


def _explain(problem: Any) -> str:
    key = ".".join(map(str, problem["loc"]))
    message = problem["msg"].removeprefix("Value error, ")
    return f"{key}: {message}" if key else message
