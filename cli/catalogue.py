"""Everything that can be named, with a line about each."""

from collections.abc import Iterator

from dialogym.benchmarks.methods import METHODS
from dialogym.benchmarks.suites import SUITES
from dialogym.benchmarks.tracks.loading import TRACKS
from dialogym.envs.games import GAMES


def catalogue() -> list[dict[str, str]]:
    return [dict(zip(("type", "name", "game", "summary"), line, strict=True)) for line in _lines()]


def _lines() -> Iterator[tuple[str, str, str, str]]:
    for name, game in GAMES.items():
        yield "game", name, name, game.description
        yield "environment", game.env_id, name, "Gymnasium" + ", scalar and vector" * bool(game.env)
        if game.two_player_env:
            yield "environment", f"dialogym/{game.env_id}", name, "PettingZoo, two players"
    for name, game in GAMES.items():
        presets = game.load("presets") if game.presets else {}
        yield from (("user", user, name, summary) for user, summary in presets.items())
    for name, suite in SUITES.items():
        games = {TRACKS[track].game for track in suite.tracks if track in TRACKS}
        yield "suite", name, _games(*games), suite.description
    yield from (("track", name, one.game, one.description) for name, one in TRACKS.items())
    for name, entry in METHODS.items():
        summary = f"{entry.role} reference: " * bool(entry.role) + entry.summary
        summary += f" (extra {entry.extra})" * bool(entry.extra)
        yield "method", name, _games(*entry.games), summary


def _games(*names: str) -> str:
    return "both" if set(names) == set(GAMES.built_in) else ", ".join(sorted(names)) or "any"
