"""Everything that can be named, with a line about each."""

from dialogym.benchmarks.methods import METHODS
from dialogym.benchmarks.tracks import BUILT_IN, load_track
from dialogym.envs.coffee import customers
from dialogym.envs.games import IDS
from dialogym.envs.negotiation import users


def catalogue() -> list[dict[str, str]]:
    lines = []
    for game, name in IDS.items():
        lines.append(("environment", name, game, "Gymnasium, scalar and vector"))
        lines.append(("environment", f"dialogym/{name}", game, "PettingZoo, two players"))
    lines += [("user", name, "coffee", summary) for name, summary in customers.PRESETS.items()]
    for name, user in users.PRESETS.items():
        summary = f"{user.kind}, recognition scores ±{user.score_right:g}"
        if user.kind in ("deterministic", "random"):
            summary += f", acceptance {user.acceptance:g}"
        lines.append(("user", name, "negotiation", summary))
    lines += [
        ("user", name, "negotiation", "kNN model of synthetic logs") for name in users.STAND_INS
    ]
    lines += [("track", t.name, t.game, t.description) for t in map(load_track, BUILT_IN)]
    for name, entry in METHODS.items():
        summary = f"{entry.role} reference: " * bool(entry.role) + entry.summary
        summary += f" (extra {entry.extra})" * bool(entry.extra)
        lines.append(("method", name, "both" if entry.games[1:] else entry.games[0], summary))
    return [dict(zip(("type", "name", "game", "summary"), line, strict=True)) for line in lines]
