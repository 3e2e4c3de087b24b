"""Suites: fixed, named sets of tracks, over which methods are ranked."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from dialogym import checks
from dialogym.registry import Registry


class Suite(NamedTuple):
    tracks: tuple[str, ...]
    description: str


SUITES: Registry[Suite] = Registry("suite")


def register_suite(name: str, tracks: Iterable[str], description: str = "") -> None:
    """Name a set of tracks, so that `bench` takes the name and the report ranks over them.

    Args:
        name: The suite's name.
        tracks: The names of registered tracks.
        description: One line for `dialogym list` and the report.
    """
    if isinstance(tracks, str) or not (tracks := tuple(tracks)):
        raise checks.validation_error("tracks", "a list of the names of tracks", tracks)
    SUITES.add(name, Suite(tracks, description))


def expand(tracks: Iterable[Any]) -> list[Any]:
    """The same tracks, with each suite's in place of its name."""
    expanded: list[Any] = []
    for track in tracks:
        expanded += SUITES[track].tracks if isinstance(track, str) and track in SUITES else [track]
    return expanded


def _of(prefix: str, names: str) -> list[str]:
    return [f"{prefix}-{name}" for name in names.split()]


register_suite(
    "coffee",
    _of("coffee", "paper cold mixed drift context noisy terse large"),
    "synthetic customers with a usual order",
)
register_suite(
    "negotiation",
    _of("negotiation", "paper knn cold"),
    "the negotiation paper's synthetic users",
)
register_suite(
    "people",
    _of("people", "canteen charging margarine travel"),
    "real people's choices, from four public records",
)
register_suite(
    "hard",
    ["coffee-discovery", "negotiation-calendar", "coffee-remarks"],
    "synthetic users with whom counting is not enough: exploring, remembering and listening",
)
register_suite(
    "language",
    _of("language", "mixed drift remarks calendar"),
    "small tracks for language models, of synthetic users",
)
SUITES.seal()
