import gymnasium
import pettingzoo
import pytest

from dialogym.benchmarks.methods import METHODS
from dialogym.benchmarks.tracks.loading import TRACKS
from dialogym.envs.games import GAMES


@pytest.fixture(autouse=True)
def only_built_in_games(monkeypatch):
    """Other tests register games of their own."""
    monkeypatch.setattr(GAMES, "_entries", dict(GAMES.built_in))


def test_everything_that_can_be_named_has_a_line(cli):
    rows = cli("list", "--json").rows
    names = {row["type"]: [r["name"] for r in rows if r["type"] == row["type"]] for row in rows}
    assert (names["track"], names["method"]) == (list(TRACKS), list(METHODS))
    assert {"pu1", "pu7", "undecided", "alex-like"} < set(names["user"])
    assert all(row["summary"] for row in rows)
    assert all("synthetic" in row["summary"] for row in rows if row["name"].endswith("-like"))
    lines = cli("list").out.splitlines()
    assert [line.split()[:3] for line in lines] == [[r["type"], r["name"], r["game"]] for r in rows]


def test_every_listed_environment_can_be_made(cli):
    names = [row["name"] for row in cli("list", "--json").rows if row["type"] == "environment"]
    assert len(names) == 5
    for name in names:
        env = pettingzoo.make("aec", name) if "/" in name else gymnasium.make(name)
        assert env.render_mode is None
