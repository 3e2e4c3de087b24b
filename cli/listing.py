"""`dialogym list`."""

from collections.abc import Iterable, Iterator

from dialogym.cli import console
from dialogym.cli.console import Json


def command(json: Json = False) -> None:
    """List the games, environments, users, suites, tracks and methods."""
    rows = list(_rows())
    if json:
        keys = ("type", "name", "game", "summary")
        console.print_json(dict(zip(keys, row, strict=True)) for row in rows)
        return
    for kind, name, game, summary in rows:
        console.out.print(f"{kind:<11} {name:<24} {game:<18} {summary}", soft_wrap=True)


def _rows() -> Iterator[tuple[str, str, str, str]]:
    from dialogym.benchmarks.methods import METHODS
    from dialogym.benchmarks.suites import SUITES
    from dialogym.benchmarks.tracks.loading import TRACKS
    from dialogym.envs.games import GAMES

    for name, game in GAMES.items():
        yield "game", name, name, game.description
        apis = "Gymnasium, scalar and vector" if game.vector_env else "Gymnasium"
        yield "environment", game.env_id, name, apis
        if game.two_player_env:
            yield "environment", f"dialogym/{game.env_id}", name, "PettingZoo, two players"
    for name, game in GAMES.items():
        presets = game.load("presets") if game.presets else {}
        yield from (("user", user, name, summary) for user, summary in presets.items())
    for name, suite in SUITES.items():
        games = {TRACKS[track].game for track in suite.tracks if track in TRACKS}
        yield "suite", name, _games(games), suite.description
    yield from (("track", name, track.game, track.description) for name, track in TRACKS.items())
    for name, entry in METHODS.items():
        role = f"{entry.role} reference: " if entry.role else ""
        extra = f" (extra {entry.extra})" if entry.extra else ""
        yield "method", name, _games(entry.games), role + entry.summary + extra


def _games(names: Iterable[str]) -> str:
    return ",".join(sorted(names)) or "any"
