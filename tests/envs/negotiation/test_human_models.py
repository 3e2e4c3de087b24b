import json
from itertools import islice

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from sklearn.neighbors import KNeighborsClassifier

from dialogym.envs.negotiation.fitting import choices, fit_user, move_shares
from dialogym.envs.negotiation.log import LoggedMove, append_game, read_log, write_log
from dialogym.envs.negotiation.model import HumanModel
from dialogym.envs.negotiation.stand_ins.__main__ import regenerate
from dialogym.envs.negotiation.stand_ins.players import PLAYERS, round_robin
from dialogym.envs.negotiation.users import STAND_INS, parse_model, parse_user
from dialogym.errors import InputError

# The paper's Table 1: accept, repeat, end, and proposals by rank, in per cent.
TABLE_1 = {
    "alex-like": [13, 6, 0, 64, 15, 2, 0],
    "nico-like": [35, 14, 0, 45, 5, 0, 0],
    "merwan-like": [7, 1, 0, 88, 3, 0, 1],
    "will-like": [24, 10, 0, 60, 6, 1, 0],
}


@pytest.fixture(scope="module")
def games():
    return list(round_robin({"ann": PLAYERS["nico-like"], "bo": "pu4"}, 30))


@pytest.fixture
def log(tmp_path, games):
    write_log(tmp_path / "games.jsonl", games)
    return tmp_path / "games.jsonl"


@pytest.fixture(scope="module")
def self_play():
    """The states and moves of each stand-in's model, in games with the other three."""
    games = list(round_robin({name: name for name in STAND_INS}, 150, seed=1))
    return {
        name: [choices(game, game.players.index(name)) for game in games if name in game.players]
        for name in STAND_INS
    }


@pytest.mark.parametrize("name", STAND_INS)
def test_the_kernel_votes_as_scikit_learn_does(name, self_play):
    model = parse_model(name)
    states, moves = map(np.concatenate, zip(*self_play[name], strict=True))
    assert len(set(moves)) >= 3
    classifier = KNeighborsClassifier(5).fit(model.states.astype(float), model.moves)
    assert np.array_equal(classifier.predict(states.astype(float)), moves)


@pytest.mark.parametrize("name", STAND_INS)
def test_stand_ins_are_near_table_1_in_their_logs_and_in_play(name, self_play):
    for moves in [parse_model(name).moves], [moves for _, moves in self_play[name]]:
        shares = 100 * np.array(list(move_shares(moves, 4).values()))
        assert shares == pytest.approx(TABLE_1[name], abs=5)
    assert parse_user(name).label == f"{name} (synthetic)"


def test_the_stand_ins_are_what_their_command_makes(tmp_path):
    regenerate(tmp_path)
    for name in STAND_INS:
        made = HumanModel.load(tmp_path / f"{name}.json")
        assert np.array_equal(made.moves, parse_model(name).moves)
        assert np.allclose(made.states, parse_model(name).states)


def test_a_log_reads_back_as_it_was_appended(tmp_path, games):
    for game in games[:3]:
        append_game(tmp_path / "new" / "log.jsonl", game)
    assert list(read_log(tmp_path / "new" / "log.jsonl")) == list(enumerate(games[:3], 1))


def test_a_game_appended_after_a_cut_off_line_stays_whole(log, games):
    log.write_bytes(log.read_bytes()[:-20])
    append_game(log, games[0])
    assert json.loads(log.read_text().splitlines()[-1])["costs"] == games[0].costs


def test_a_log_may_be_saved_by_another_editor(log, games):
    log.write_bytes(b"\xef\xbb\xbf\r\n" + log.read_bytes().replace(b"\n", b"\r\n\r\n"))
    assert [game for _, game in read_log(log)] == games


def test_a_name_is_one_player_however_its_accent_was_typed(log, games):
    spellings = ["Zo\u00eb", "Zoe\u0308"]
    write_log(log, [game._replace(players=[name, "bo"]) for game in games for name in spellings])
    assert [fit_user(log, name).dialogues for name in spellings] == [60, 60]


@pytest.mark.parametrize(
    ("answer", "recorded"),
    [
        (LoggedMove(0, "propose", 2, 1, 0.3), []),
        (LoggedMove(0, "propose", 1, 2, 0.3), [4]),
        (LoggedMove(0, "accept"), [0]),
        (LoggedMove(0, "repeat"), [1]),
        (LoggedMove(0, "end"), [2]),
    ],
)
def test_after_a_request_to_repeat_only_a_true_repeat_is_left_out(games, answer, recorded):
    talk = [
        LoggedMove(1, "propose", 0, 0, 0.7),
        LoggedMove(0, "propose", 2, 2, 0.7),
        LoggedMove(1, "repeat"),
        answer,
    ]
    game = games[0]._replace(costs=[[0.1, 0.2, 0.3, 0.4]] * 2, utterances=talk)
    assert choices(game, 0)[1].tolist() == [5, *recorded]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"returns": [10**400, 0]}, "line 1: a number has 401 digits"),
        ({"players": ["ann", "\ud800"]}, "line 1: '\\ud800' is half of a character"),
        ({"participants": [7, None]}, "line 1: a participant must be an id"),
        ({"time": "noon"}, "line 1: time must be as in"),
        ({"players": ["\x1b[2J", "b\no"]}, "the players are \\x1b[2J, b\\no"),
    ],
)
def test_what_a_terminal_or_a_float_cannot_hold_gets_a_message(cli, log, change, message):
    log.write_text(json.dumps(json.loads(log.read_text().splitlines()[0]) | change))
    run = cli("fit-user", log, "--player", "ann", "--out", "user.json")
    assert (run.status, run.out) == (2, "")
    assert message in run.err


def test_fit_user_makes_a_user_for_every_face(cli, log):
    (row,) = cli("fit-user", log, "--player", "ann", "--out", "ann.json", "--json").rows
    assert (row["dialogues"], row["synthetic"]) == (30, True)
    assert sum(row["shares"].values()) == pytest.approx(1)
    assert 0 < row["training_error"] < row["held_out_error"] < 1
    table = cli("fit-user", log, "--player", "ann", "--out", "ann.json").out
    assert all(words in table for words in ["ann (synthetic)", "propose 3", "held-out error"])
    scalar, vector = gym.make("Negotiation-v0"), gym.make_vec("Negotiation-v0", user="ann.json")
    scalar.reset(seed=0, options={"user": "ann.json"})
    vector.reset(seed=0)
    assert np.array_equal(scalar.step(3)[0], vector.step([3])[0][0])
    pair = pettingzoo.make("aec", "dialogym/Negotiation-v0", players=["ann.json"] * 2)
    pair.reset(seed=0)
    assert pair.unwrapped.user_move() >= 3


def test_mistakes_in_a_log_name_the_file_the_line_and_the_cause(cli, log, games):
    def complaint(player="ann"):
        run = cli("fit-user", log, "--player", player, "--out", "user.json")
        assert (run.status, run.out) == (2, "")
        return run.err

    assert f"{log}, lines 1 to 30: no player 'Ann'; the players are ann, bo" in complaint("Ann")
    whole = log.read_bytes()
    log.write_bytes(whole[:-20])
    assert f"{log}, line 30: not valid JSON, or cut off" in complaint()
    log.write_bytes(whole.replace(b'"version": 1', b'"version": 2'))
    assert f"{log}, line 1: format version 2" in complaint()
    log.write_bytes(whole.replace(b'"heard": 3', b'"heard": 4'))
    assert "heard must be a whole number from 0 to 3" in complaint()
    write_log(log, [games[0], games[1]._replace(costs=[[*own, 0.5] for own in games[1].costs])])
    assert f"{log}, line 2: a game with 5 slots, but {log}, line 1 has 4" in complaint()
    write_log(log, islice((game for game in games if len(game.utterances) < 5), 1))
    assert f"{log}, line 1: 'ann' has too few recorded states" in complaint()
    assert cli("fit-user", log, "--player", "ann", "--out", log).status == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"moves": [7] * 5, "states": [[0] * 14] * 5}, "moves must be whole numbers from 0 to 6"),
        ({"states": [[0] * 14]}, "a row of 2 \\+ 3 × slots"),
        ({"states": "many"}, "could not convert"),
        ({"format": "other"}, "not in the format dialogym-knn-user"),
    ],
)
def test_a_damaged_model_is_named(tmp_path, log, change, message):
    path = tmp_path / "ann.json"
    fit_user(log, "ann").model.save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=f"ann.json: .*{message}"):
        gym.make("Negotiation-v0", user=path)
