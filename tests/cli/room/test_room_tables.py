import json
from datetime import UTC, datetime

import pytest

from dialogym.benchmarks.serving.opponents import Opponent
from dialogym.benchmarks.tracks.loading import make_track
from dialogym.cli.match import Match, people_on
from dialogym.cli.room import tables
from dialogym.cli.room.tables import Room
from dialogym.envs.negotiation.log import read_log
from dialogym.envs.negotiation.two_player import TwoPlayerNegotiation
from dialogym.errors import InputError

SMALL = {"name": "small", "game": "negotiation", "budgets": {"sources": 1}}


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


@pytest.mark.parametrize("fixed", ["before leaving", "before closing", "never"])
def test_leaving_loses_no_finished_game(tmp_path, caplog, fixed):
    room = Room(log := tmp_path / "games.jsonl")
    table = room.open_table("Ann", with_agent=False)
    table.join("Bo")
    log.mkdir()
    move(table, "end")
    [line] = [line for line in caplog.text.splitlines() if line.startswith("{")]
    if fixed == "before leaving":
        log.rmdir()
    for side in (0, 1):
        room.leave(table, side)
    table.worker.shutdown()
    assert table.unsaved == (fixed != "before leaving")
    if fixed == "before closing":
        log.rmdir()
    room.close()
    if fixed == "never":
        (log := tmp_path / "copy.jsonl").write_text(line)
    assert [game.players for _, game in read_log(log)] == [["Ann", "Bo"]]


@pytest.mark.parametrize("kept", [1, 20, 100])
def test_a_cut_off_first_line_does_not_stop_the_room(tmp_path, caplog, kept):
    log = tmp_path / "games.jsonl"
    for cut in (kept, None):
        table = Room(log).open_table("Ann", with_agent=False)
        table.join("Bo")
        move(table, "end")
        log.write_bytes(log.read_bytes()[:cut])
    Room(log)
    assert caplog.text.count(f"{log}, line 1: not valid JSON, or cut off") == 2
    log.write_text('{\n  "format": "notes"\n}')
    with pytest.raises(InputError, match="only be added to a log"):
        Room(log)


def test_fifty_utterances_end_a_game(tmp_path):
    table = Room(tmp_path / "games.jsonl", slots=12).open_table("Ann", with_agent=False)
    table.join("Bo")
    for _ in range(50):
        move(table, "propose", 11)
    assert table.views[0]["result"] == {"words": "Time ran out without an agreement.", "points": 0}


def test_only_tables_that_nobody_has_open_make_way(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_TABLES", 2)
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


def test_an_idle_table_stays_until_its_place_is_needed(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_TABLES", 3)
    now = [0]
    room = Room(tmp_path / "games.jsonl", clock=lambda: now[0])
    opened = []
    for name in ("Ann", "Bo", "Cy", "Di"):
        assert set(room.invitations.values()) == set(opened)
        now[0] += 2 * tables.IDLE_SECONDS
        opened.append(room.open_table(name, with_agent=False))
    assert set(room.invitations.values()) == set(opened[1:])


def test_a_table_closes_when_the_last_person_leaves(tmp_path):
    room = Room(tmp_path / "games.jsonl")
    alone, pair = (room.open_table("Ann", with_agent=False) for _ in range(2))
    pair.join("Bo")
    for table in (alone, pair):
        room.leave(table, 0)
    assert list(room.seats) == [pair.keys[1]]
    with pytest.raises(InputError, match="has left"):
        alone.join("Cy")
    with pytest.raises(InputError, match="no game"):
        move(pair, "end")
    room.leave(pair, 1)
    assert room.seats == room.invitations == {}


def test_only_the_guests_own_ticket_gets_the_seat_again(tmp_path):
    room = Room(tmp_path / "games.jsonl")
    for ticket, others in [("mine", ["other", None]), (None, [None])]:
        table = room.open_table("Ann", with_agent=False)
        key = table.join("Bo", ticket)
        for other in others:
            with pytest.raises(InputError, match="taken"):
                table.join("Bo", other)
        assert not ticket or table.join("Bo", ticket) == key


def test_a_late_request_for_the_next_game_skips_no_result(tmp_path):
    table = Room(tmp_path / "games.jsonl").open_table("Ann", with_agent=False)
    table.join("Bo")
    for game in (1, 2):
        move(table, "end")
        table.next(0, game=1)
        table.next(1, game=game)
    assert [(view["game"], view["awaited"]) for view in table.views] == [(2, True), (2, False)]


def test_two_people_of_one_name_become_two_users(tmp_path, cli):
    log = tmp_path / "games.jsonl"
    room, began, ids = Room(log), datetime.now(UTC).replace(microsecond=0), []
    for partner, count in [("Ann", 5), ("Bo", 6)]:
        table = room.open_table("Sam", with_agent=False)
        table.join(partner)
        ids.append(table.views[0]["participant"])
        for _ in range(count):
            move(table, "propose", 0)
            move(table, "accept")
            table.next(0)
            table.next(1)
    games = [game for _, game in read_log(log)]
    assert len({one for game in games for one in game.participants}) == 4
    assert len({game.table for game in games}) == 2
    assert all(began <= datetime.fromisoformat(game.time) <= datetime.now(UTC) for game in games)

    def fit(*chosen):
        options = [f"--participant={one}" for one in chosen]
        return cli("fit-user", log, log, "--player", "Sam", "--out", "sam.json", "--json", *options)

    for run in (fit(), fit("typo")):
        assert (run.status, run.out) == (2, "")
        assert f"{ids[1]}  6 games with Bo, table {games[5].table}, from {games[5].time}" in run.err
    counts = [fit(*chosen).rows[0]["dialogues"] for chosen in (ids[:1], ids[1:], ids, ["all"])]
    assert counts == [5, 6, 11, 11]


def test_the_parts_of_a_score_are_the_rules_and_add_up(tmp_path):
    match = Match(TwoPlayerNegotiation(), ["Ann", "Bo"], tmp_path / "games.jsonl")
    for seed in range(40):
        match.deal(seed)
        for name in ["propose"] * (1 + seed % 5) + ["accept" if seed else "end"]:
            match.move(int(match.view(1).my_turn), name, seed % 4)
        *_, (_, game) = read_log(tmp_path / "games.jsonl")
        for side in (0, 1):
            amounts = [amount for _, amount in match.view(side).parts]
            assert sum(amounts) == pytest.approx(round(game.returns[side], 2))
            if game.outcome == "agreed":
                costs = [round(game.costs[player][seed % 4], 2) for player in (side, 1 - side)]
                assert amounts[:3] == [2, -costs[0], -costs[1]]


def test_people_have_usual_costs_where_the_tracks_users_do(tmp_path):
    user = {"kind": "deterministic", "usual_costs": [0.25, 0.5, 0.75, 1], "loyalty": 1}
    population = {"type": "listed", "sources": [user], "targets": [user]}
    people = people_on(make_track(SMALL | {"population": population}))
    table = Room(tmp_path / "games.jsonl", people=people).open_table("Ann", with_agent=False)
    table.join("Bo")
    assert [view["costs"] for view in table.views] == [user["usual_costs"]] * 2


def test_a_cut_off_log_is_reported_at_the_start_and_takes_more_games(tmp_path, caplog):
    log = tmp_path / "games.jsonl"
    for cut in (0, 20, 0):
        table = Room(log).open_table("Ann", with_agent=False)
        table.join("Bo")
        move(table, "end")
        log.write_bytes(log.read_bytes()[: -cut or None])
    Room(log)  # The cut is no longer at the end.
    assert caplog.text.count(f"{log}, line 2: not valid JSON, or cut off") == 2
    assert json.loads(log.read_text().splitlines()[2])["players"] == ["Ann", "Bo"]


def test_an_agent_has_moved_and_heard_an_end_before_anyone_comes(tmp_path):
    calls = []

    class Noting(Faulty):
        def act(self, turn):
            calls.append("act")
            return 3

        def observe(self, step):
            calls.append("end" if step.terminated else "observe")

    Room(tmp_path / "games.jsonl", Opponent(Noting, make_track(SMALL)))
    assert (calls[0], calls[-1]) == ("act", "end")
    assert list(tmp_path.iterdir()) == []


class Faulty:
    def __init__(self, task, seed):
        pass

    def new_agent(self, seed):
        return self

    def act(self, turn):
        raise KeyError("private detail")


def test_an_agent_that_fails_is_reported_to_the_host_alone(tmp_path, caplog):
    room = Room(tmp_path / "games.jsonl", Opponent(Faulty, make_track(SMALL)))
    caplog.clear()
    table = room.open_table("Ann", True)
    table.seat_agent()
    if table.views[0]["page"] == "game":
        move(table, "propose", 0)
    assert table.views[0]["page"] == "broken"
    assert "private" not in str(table.views)
    assert "private detail" in caplog.text
