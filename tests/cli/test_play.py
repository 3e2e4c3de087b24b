import io
import os
import sys

import pexpect
import pytest

from dialogym.cli.play.customer import read_reply
from dialogym.cli.play.negotiation import read_move
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.rules import Act, Manner
from dialogym.envs.coffee.two_player.env import Request
from dialogym.envs.negotiation.log import read_log
from dialogym.errors import InputError

USUAL = {"drink": "mocha", "temperature": "hot", "size": "tall", "address": "7 Birch Lane"}
LISTENER = """
class Listener:
    def __init__(self, task, seed): pass
    def new_agent(self, seed): return self
    def act(self, turn): return ACTION
    def observe(self, step):
        if step.terminated: print(f"heard {step.reward:.2f}")
"""


@pytest.fixture
def terminal(tmp_path):
    """The command behind a pseudo-terminal."""
    children = []

    def start(*arguments):
        program = ["-c", "from dialogym.cli.main import main; main()", "play", *arguments]
        environment = {**os.environ, "TERM": "dumb"}
        options = {"cwd": tmp_path, "env": environment, "timeout": 300, "encoding": "utf-8"}
        children.append(pexpect.spawn(sys.executable, program, **options))
        return children[-1]

    yield start
    for child in children:
        child.close(force=True)


def reply(child, line, expected):
    child.expect_exact("> ")
    child.sendline(line)
    child.expect_exact(expected)


def ending(child):
    child.expect(pexpect.EOF)
    child.wait()
    assert "Traceback" not in child.before
    return child.exitstatus, child.before


@pytest.fixture
def typed(cli, monkeypatch):
    def run(lines, *arguments):
        monkeypatch.setattr(sys, "stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        return cli("play", *arguments)

    return run


def test_a_barista_learns_a_persons_usual_and_typos_cost_nothing(terminal):
    child = terminal("coffee", "--method", "last-order")
    reply(child, "moca", "may be a typo for 'mocha'")
    reply(child, "?", "temperature: hot, iced")
    child.expect_exact("> ")
    child.send("m\x7fMocha\n")
    child.expect_exact("What temperature")
    reply(child, "1", "What size")
    reply(child, "tall, to 7 birch lane", "Please pay")
    reply(child, "", "Score 1.20")
    child.expect_exact("Same as before? Tall hot mocha to 7 Birch Lane?")
    reply(child, "yes", "Please pay")
    reply(child, "pay", "Score 2.10")
    child.expect_exact("> ")
    child.sendeof()
    status, words = ending(child)
    assert status == 0
    assert "2 finished, 3.30 in all" in words


def test_ctrl_c_keeps_the_finished_games_and_drops_the_one_under_way(terminal, tmp_path):
    child = terminal("negotiation", "--user", "pu6", "--name", "Zoë", "--seed", "1")
    reply(child, "acept", "may be a typo for 'accept'")
    reply(child, "9", "a number from 1 to 4")
    reply(child, "wed", "You agreed on Wednesday 9:00")
    reply(child, "r", "recognition score")
    child.expect_exact("> ")
    child.sendintr()
    status, words = ending(child)
    assert status == 130
    assert "1 finished" in words
    [(_, game)] = read_log(tmp_path / "games.jsonl")
    assert (game.players, game.synthetic) == (["Zoë", "pu6 (synthetic)"], [False, True])
    assert game.utterances[-2].slot == 2


def test_a_person_as_the_barista_gets_the_exact_scores(typed):
    lines = ["drnk", "drink", "temperature?", "size", "address", "pay"]
    lines += ["tall hot mocha to 7 Birch Lane?", "pay", "never read"]
    customer = str({"usual": USUAL, "loyalty": 1}).replace("'", '"')
    run = typed(lines, "coffee", "--user", customer, "--dialogues", 2)
    assert run.status == 0
    assert run.out.count("Try again") == 1
    assert "2 finished, 3.25 in all" in run.out


def test_terminal_games_add_up_to_a_user_that_can_be_met(typed, cli):
    for seed in (1, 2):
        assert typed(["1"] * 5, "negotiation", "--user", "pu6", "--seed", seed).status == 0
    [row] = cli("fit-user", "games.jsonl", "--player", "me", "--out", "me.json", "--json").rows
    assert (row["dialogues"], row["synthetic"]) == (10, False)
    assert "You meet me (synthetic)" in typed(["quit"], "negotiation", "--user", "me.json").out


def test_a_person_who_is_asked_can_say_it_again_and_is_told_the_scores_parts(typed, tmp_path):
    (tmp_path / "deaf.py").write_text(LISTENER.replace("ACTION", "1"))
    run = typed(["s", "tue", "s", "end"], "negotiation", "--method", "deaf.py:Listener")
    [(_, game)] = read_log(tmp_path / "games.jsonl")
    assert [said.slot for said in game.utterances if said.player == 0] == [1, 1, None]
    for words in ("not been asked to repeat", "say Tuesday 9:00 again", "0.00  No agreement"):
        assert words in run.out


def test_a_method_hears_how_each_game_ended_whoever_ended_it(typed, tmp_path):
    for action, lines in [(0, ["1"] * 4), (3, ["r", "a"] * 4)]:
        (tmp_path / f"listener{action}.py").write_text(LISTENER.replace("ACTION", str(action)))
        method, log = f"listener{action}.py:Listener", tmp_path / f"{action}.jsonl"
        run = typed(lines, "negotiation", "--method", method, "--log", log, "--seed", 1)
        heard = [line.split()[-1] for line in run.out.splitlines() if "heard " in line[:9]]
        assert heard == [f"{game.returns[1]:.2f}" for _, game in read_log(log)]
        assert len(set(heard)) > 1


def test_a_tracks_menu_is_played_and_stays_text(typed, tmp_path):
    menu = '[menu]\n"чай" = ["[red]x\\u001b[2J", "зелёный"]'
    (tmp_path / "tea.toml").write_text(f'game = "coffee"\n{menu}', "utf-8")
    run = typed(["Зелёный", ""], "coffee", "--track", "tea.toml", "--method", "ask-all")
    assert "[red]x?[2J" in run.out
    assert "1 finished, 1.00 in all" in run.out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["coffee", "--as", "agent", "--method", "random"], "--method is for playing --as user"),
        (["coffee", "--user", "pu1"], "regular, undecided"),
        (["coffee", "--user", "{oops"], "--user, line 1: not valid JSON"),
        (["coffee", "--method", "oracle"], "cannot meet a person"),
        (["negotiation", "--track", "coffee-cold"], "is of the game coffee"),
        (["negotiation", "--name", " "], "1 to 40 printable characters"),
        (["negotiation", "--log", "notes.txt"], "only be added to a log of games"),
        (["negotiation", "--log", "notes.txt/games.jsonl"], "cannot write"),
    ],
)
def test_mistakes_are_refused_before_play(typed, tmp_path, arguments, message):
    (tmp_path / "notes.txt").write_text("my notes")
    run = typed([], *arguments)
    assert (run.status, run.out) == (2, "")
    assert message in run.err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["my notes"]


ASK = Request(Act.ASK, ["size"], {}, ["size", "address"], False)
OFFER = Request(Act.OFFER, list(USUAL), USUAL, list(USUAL), False)
SUGGEST = Request(Act.SUGGEST, ["size"], {"size": "tall"}, ["size", "address"], False)
PAY = Request(Act.PAY, [], {}, [], False)


@pytest.mark.parametrize(
    ("asked", "line", "manner", "wanted"),
    [
        (ASK, "I'd like a VENTI, please!", Manner.ANSWER, {"size": "venti"}),
        (ASK, "tall to birch lane", Manner.VOLUNTEER, {"size": "tall", "address": "7 Birch Lane"}),
        (ASK, "bye", Manner.LEAVE, {}),
        (SUGGEST, "tall", Manner.ANSWER, {"size": "tall"}),
        (SUGGEST, "not tall, venti", Manner.ANSWER, {"size": "venti"}),
        (SUGGEST, "n", Manner.DECLINE, {}),
        (OFFER, "yes but iced", Manner.VOLUNTEER, {**USUAL, "temperature": "iced"}),
        (OFFER, "not mocha, grande", Manner.DECLINE, {}),
        (OFFER, "no mocha", Manner.DECLINE, {}),
        (PAY, "ok", Manner.ANSWER, {}),
    ],
)
def test_a_customers_reply(asked, line, manner, wanted):
    assert read_reply(line, Menu(), asked) == (manner, wanted)


@pytest.mark.parametrize(
    ("asked", "line", "message"),
    [
        (ASK, "", "choose the size from tall"),
        (ASK, "tall or venti", "choose one size"),
        (ASK, "tall latte", "the drink is settled already"),
        (OFFER, "yes but icd", "typo for 'iced'"),
        (OFFER, "", "say yes, no"),
        (PAY, "no", "pay or leave"),
    ],
)
def test_an_unclear_reply_is_not_guessed_at(asked, line, message):
    with pytest.raises(InputError, match=message):
        read_reply(line, Menu(), asked)


def test_values_that_several_slots_share_go_where_they_were_asked_for():
    menu = Menu({"sugar": ["no", "yes"], "cream": ["no", "yes"], "shots": ["2", "1"]})
    slots, usual = list(menu), {"sugar": "no", "cream": "no", "shots": "2"}
    for slot, value in [("cream", "no"), ("shots", "1")]:
        assert read_reply(value, menu, Request(Act.ASK, [slot], {}, slots, False))[1] == {
            slot: value
        }
    offer = Request(Act.OFFER, slots, usual, slots, False)
    assert read_reply("yes", menu, offer)[1] == usual
    assert read_reply("no, cream yes", menu, offer)[1] == {**usual, "cream": "yes"}


def test_a_day_needs_its_hour_where_it_has_two():
    assert read_move("Mon 10", 8, heard=False) == read_move("6", 8, heard=False) == ("propose", 5)
    with pytest.raises(InputError, match="Monday 9:00 or Monday 10:00"):
        read_move("monday", 8, heard=False)
