import pytest

from dialogym.benchmarks.opponents import Opponent
from dialogym.benchmarks.tracks.loading import make_track
from dialogym.cli.room import tables
from dialogym.cli.room.tables import Room
from dialogym.envs.negotiation.log import read_log
from dialogym.errors import InputError


def move(table, name, slot=None):
    side = [view["my_turn"] for view in table.views].index(True)
    table.move(side, table.views[side]["step"], name, slot)


def test_a_game_that_cannot_be_saved_is_not_finished_until_it_is(tmp_path, caplog):
    log = tmp_path / "games.jsonl"
    table = Room(log).open_table("Ann", with_agent=False)
    table.join("Bo")
    log.mkdir()
    move(table, "propose", 0)
    move(table, "accept")
    for side in (0, 1):
        view = table.views[side]
        assert (view["unsaved"], view["result"], view["total"], view["game"]) == (True, None, 0, 1)
        table.next(side)
    assert "cannot write" in caplog.text
    log.rmdir()
    table.next(0)
    table.next(1)
    [(_, game)] = read_log(log)
    assert [view["result"]["points"] for view in table.views] == game.returns


def test_fifty_utterances_end_a_game(tmp_path):
    table = Room(tmp_path / "games.jsonl", slots=12).open_table("Ann", with_agent=False)
    table.join("Bo")
    for _ in range(50):
        move(table, "propose", 11)
    assert table.views[0]["result"] == {"words": "Time ran out without an agreement.", "points": 0}


def test_only_tables_that_nobody_has_open_make_way(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MOST_TABLES", 2)
    now = [0]
    room = Room(tmp_path / "games.jsonl", clock=lambda: now[0])
    watched, left = (room.open_table(name, with_agent=False) for name in ("Ann", "Bo"))
    watched.pages[0].append(object())
    with pytest.raises(InputError, match="all 2 tables are taken"):
        room.open_table("Cy", with_agent=False)
    now[0] = tables.IDLE_SECONDS + 1
    new = room.open_table("Cy", with_agent=False)
    assert set(room.seats) == {*watched.keys, *new.keys}
    assert left.invitation not in room.invitations


class Faulty:
    def __init__(self, task, seed):
        pass

    def new_agent(self, seed):
        return self

    def act(self, turn):
        raise KeyError("private detail")


def test_an_agent_that_fails_is_reported_to_the_host_alone(tmp_path, caplog):
    track = make_track({"name": "small", "game": "negotiation", "budgets": {"sources": 1}})
    table = Room(tmp_path / "games.jsonl", Opponent(Faulty, track)).open_table("Ann", True)
    table.seat_agent()
    if table.views[0]["page"] == "game":
        move(table, "propose", 0)
    assert table.views[0] == {"page": "broken"}
    assert "private detail" in caplog.text
