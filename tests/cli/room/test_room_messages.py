"""The real server, spoken to as its page does."""

import json
import mimetypes
import socket
import time
from contextlib import ExitStack
from functools import partial

import httpx
import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from dialogym.cli.room import visits
from dialogym.envs.negotiation.log import read_log
from dialogym.envs.negotiation.words import slot_name

PATIENCE = 120


class Page:
    def __init__(self, connection, path):
        self.connection, self.path, self.received = connection, path, []

    def wait(self, test):
        while True:
            self.received.append(message := json.loads(self.connection.recv(PATIENCE)))
            if "page" in message:
                self.view = message
            if test(message):
                return message

    def tell(self, key, **message):
        self.connection.send(json.dumps(message))
        return self.wait(lambda reply: key in reply)[key]

    def reach(self, step):
        if self.view.get("step", -1) < step:
            self.wait(lambda view: view.get("step", -1) >= step)

    def closed_with(self):
        with pytest.raises(ConnectionClosed) as closed:
            self.wait(lambda _: False)
        return closed.value.rcvd.code


@pytest.fixture(scope="module")
def server(start_room):
    server = start_room("--agent", "random")
    yield server
    assert "Traceback" not in server.errors.read_text()


@pytest.fixture
def visit(server):
    with ExitStack() as stack:

        def open_page(path="", wait=True, url=server.url, **options):
            address = url.replace("http", "ws") + path
            options = {"proxy": None, "open_timeout": PATIENCE, "max_queue": None, **options}
            page = Page(stack.enter_context(connect(address, **options)), path)
            if wait:
                page.wait(lambda _: True)
            return page

        yield open_page


def sit(visit, first, second):
    host = visit("seat/" + visit().tell("seat", do="open", name=first))
    invitation = "join/" + host.view["invitation"]
    guest = visit("seat/" + visit(invitation).tell("seat", do="join", name=second))
    host.reach(guest.view["step"])
    return [host, guest], invitation


def act(pair, page, **message):
    step = page.view["step"]
    page.connection.send(json.dumps({"step": step, **message}))
    for each in pair:
        each.reach(step + 1)


def move(pair, move, slot=None):
    act(pair, next(page for page in pair if page.view["my_turn"]), do="move", move=move, slot=slot)


def games_of(server, name):
    return [game for _, game in read_log(server.log) if name in game.players]


def test_pairs_play_at_once_and_each_player_learns_only_its_own_side(server, visit):
    pairs = {name: sit(visit, name, f"{name}'s friend")[0] for name in ("Ann", "Bo")}
    for number in range(1, 9):
        for step in [("propose", 0), ("repeat",), ("propose", 2), ("propose", 3), ("accept",)]:
            for pair in pairs.values():
                move(pair, *step)
        for name, pair in pairs.items():
            games = games_of(server, name)
            assert len(games) == number
            for side, page in enumerate(pair):
                assert page.view["costs"] == games[-1].costs[side]
                assert page.view["total"] == pytest.approx(sum(one.returns[side] for one in games))
                for line, said in zip(page.view["lines"], games[-1].utterances, strict=True):
                    mine = said.player == side
                    assert (line["mine"], line["score"]) == (mine, None if mine else said.score)
                    if said.move == "propose":
                        assert slot_name(said.slot if mine else said.heard) in line["words"]
            act(pair, pair[0], do="next")
            assert pair[1].view["result"]  # It stays until both have seen it.
            act(pair, pair[1], do="next")
    for name, pair in pairs.items():
        for side, page in enumerate(pair):
            everything = json.dumps(page.received)
            for game in games_of(server, name):
                assert all(str(cost)[:9] in everything for cost in game.costs[side])
                assert not any(str(cost)[:11] in everything for cost in game.costs[1 - side])
            assert pair[1 - side].path.removeprefix("seat/") not in everything


def test_wrong_messages_and_a_third_visitor_change_nothing(visit):
    pair, invitation = sit(visit, "Cy", "Di")
    mover, waiter = sorted(pair, key=lambda page: not page.view["my_turn"])
    before = [{**page.view, "present": True} for page in pair]
    good = {"do": "move", "step": mover.view["step"], "move": "propose", "slot": 1}
    assert waiter.tell("error", **good) == "it is not your turn"
    changes = [{"slot": slot} for slot in (4, -1, True, "1", 1.5, None, [1], 10**400)]
    changes += [{"move": name} for name in ("accept", "\ud800", 3, {})]
    changes += [{"step": 0}, {"step": None}, {"do": "next"}, {"do": "open"}, {"do": []}]
    for change in changes:
        assert mover.tell("error", **good | change)
    for raw in ("", "{", "null", "[]", "[" * 4000, json.dumps(good).encode()):
        mover.connection.send(raw)
        assert "JSON object" in mover.wait(lambda reply: "error" in reply)["error"]

    large = visit(mover.path)
    large.connection.send(json.dumps({**good, "padding": "x" * visits.MAX_BYTES}))
    assert large.closed_with() == 1009
    third = visit(invitation)
    assert third.view == {"page": "full"}
    assert "taken" in third.tell("error", do="join", name="Eve")
    assert third.tell("error", **good)
    for path in ("seat/guess", "join/guess", invitation.replace("join/", "seat/")):
        assert visit(path, wait=False).closed_with() == visits.UNKNOWN_LINK

    assert [visit(page.path).view for page in pair] == before
    act(pair, mover, **good)
    assert len(waiter.view["lines"]) == 1


def test_names(visit):
    lobby = visit()
    for name in ("", " ", "x" * 41, "a\x1b[2J", "\u200b", "\u202ennA", "\ud800", None, 7):
        assert "1 to 40 printable" in lobby.tell("error", do="open", name=name)
    host = visit("seat/" + lobby.tell("seat", do="open", name=" Zoe\u0308  K "))
    invited = visit("join/" + host.view["invitation"])
    assert "choose another name" in invited.tell("error", do="join", name="Zoë K")
    for name in ("random (agent)", "Random", "pu4 (Synthetic)", "bayes （ag\u200bent）"):
        assert "pass for a program's" in lobby.tell("error", do="open", name=name)
        assert "pass for a program's" in invited.tell("error", do="join", name=name)
    assert invited.tell("seat", do="join", name="می\u200cترا")


def test_a_flood_or_too_many_pages_close_only_a_page(visit):
    pair, _ = sit(visit, "Flo", "Gil")
    flooding = visit(pair[0].path)
    with pytest.raises(ConnectionClosed) as closed:  # noqa: PT012
        for _ in range(5 * visits.BURST):
            flooding.connection.send("{}")
        flooding.wait(lambda _: False)
    assert closed.value.rcvd.code == visits.TOO_FAST
    newest = [visit(pair[1].path) for _ in range(visits.MAX_PAGES)][-1]
    assert pair[1].closed_with() == visits.REPLACED
    move([pair[0], newest], "end")


def test_other_sites_are_kept_out(server, visit):
    assert server.url.startswith("http://127.0.0.1:")
    with pytest.raises(InvalidStatus):
        visit(origin="http://elsewhere.invalid")
    with httpx.Client(base_url=server.url, trust_env=False, timeout=PATIENCE) as client:
        assert client.get("/", headers={"host": "elsewhere.invalid"}).status_code == 400
        assert client.get("/seat/guess").status_code == 404


def test_a_seat_can_be_an_agent(server, visit):
    page = visit("seat/" + visit().tell("seat", do="open", name="Hal", agent=True))
    while page.view["finished"] < 5:
        if page.view["result"]:
            act([page], page, do="next")
        else:
            move([page], "propose", 0)
    games = games_of(server, "Hal")
    assert [(game.players[1], game.synthetic) for game in games] == [
        ("random (agent)", [False, True])
    ] * 5


def test_a_stuck_agent_holds_up_only_its_own_game(local_room, ponderer, visit):
    visit = partial(visit, url=local_room(ponderer).url)
    lobby = visit()
    pages = [visit("seat/" + lobby.tell("seat", do="open", name=name, agent=True)) for name in "AB"]
    stuck, other = pages
    ponderer.free.clear()
    own = stuck.tell("lines", do="move", step=stuck.view["step"], move="propose", slot=0)
    assert (own[-1]["mine"], stuck.view["my_turn"]) == (True, False)
    assert stuck.tell("pong", do="ping")
    move([other], "end")
    assert other.view["result"]
    assert stuck.tell("page", do="leave") == "left"
    ponderer.free.set()
    everything = json.dumps([page.received for page in (lobby, *pages)])
    assert [word for word in ("Ponderer", "private", "secret") if word in everything] == [
        "Ponderer"
    ]


def test_the_room_notices_a_page_that_went_silent(local_room, visit):
    room = local_room(heartbeat=0.25)
    table = room.room.open_table("Ann", with_agent=False)
    visit(f"seat/{table.keys[0]}", url=room.proxy.url, close_timeout=0)
    room.proxy.go_silent()
    deadline = time.monotonic() + 20  # uvicorn's own heartbeat would take 40 s.
    while table.pages[0]:
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_every_address_gets_a_page_and_scripts_keep_their_type(local_room, monkeypatch):
    mimetypes.init()
    for suffix in (".js", ".css", ".html"):  # as some programs leave the Windows registry
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")
    with httpx.Client(base_url=local_room().url, trust_env=False, timeout=PATIENCE) as client:
        replies = [client.get(path) for path in ("page.js", "line.js", "page.css", "", "join")]
    kinds = [reply.headers["content-type"].partition(";")[0] for reply in replies]
    assert kinds == ["text/javascript", "text/javascript", "text/css", "text/html", "text/html"]
    assert (replies[-1].status_code, replies[-1].text) == (404, replies[-2].text)


def test_a_port_in_use_is_a_clear_error(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        run = cli("room", "--port", taken.getsockname()[1])
    assert run.status == 2
    assert "choose another --host or --port" in run.err
