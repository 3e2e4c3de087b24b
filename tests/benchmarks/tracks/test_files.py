"""Track files as people write them."""

import dataclasses
import json
import tomllib
import unicodedata

import pytest

from dialogym import load_track, make_track
from dialogym.benchmarks.run.leaderboard import bench
from dialogym.envs.negotiation.users import STAND_INS, parse_model
from dialogym.errors import InputError

CAFE = """
game = "coffee"  # or "negotiation"
seeds = 2

[menu]
drink = ["café crème", "tea"]
size = ["small", "large"]

[population]
type = "listed"
sources = ["undecided"]
targets = [{ usual = { drink = "tea", size = "large" }, loyalty = 1 }, "regular"]

[budgets]
source_dialogues = 1e2
targets = 3
learning = 4
"""
COFFEE, NEGOTIATION = 'game = "coffee"\n', 'game = "negotiation"\n'
MODELS = NEGOTIATION + '[population]\ntype = "models"\n'


@pytest.fixture
def load(tmp_path):
    def load(text, name="mine.toml"):
        (tmp_path / name).write_bytes(text.encode())
        return load_track(tmp_path / name)

    return load


@pytest.fixture
def players(tmp_path):
    """Files as `fit-user` writes them, beside the track."""
    names = ["ann", "bob", "cy", "dee"]
    for name, stand_in in zip(names, STAND_INS, strict=True):
        model = dataclasses.replace(parse_model(stand_in), name=name, synthetic=False)
        model.save(tmp_path / "people" / f"{name}.json")
    return [f"people/{name}.json" for name in names]


def test_a_game_is_enough(load):
    track = load(COFFEE)
    assert (track.name, track.sources, track.targets, track.seeds) == ("mine", 500, 500, 5)
    assert load(NEGOTIATION).population.type == "handcrafted"


def test_listed_customers_are_met_in_turn(load):
    met = load(CAFE).split()
    assert [customer.loyalty for customer in met.targets] == [1, 0.8, 1]
    assert met.targets[0].usual[0].tolist() == [1, 1]
    assert (met.source_dialogues.tolist(), met.learning.tolist()) == ([100], [4, 4, 4])


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("\ufeff" + CAFE.replace("\n", "\r\n"), "mine.TOML"),
        (CAFE.replace("\n", "\r"), "mine.toml"),
        (unicodedata.normalize("NFD", CAFE), "mine.toml"),
        (json.dumps(tomllib.loads(CAFE)), "mine.json"),
        (
            unicodedata.normalize("NFD", json.dumps(tomllib.loads(CAFE), ensure_ascii=False)),
            "mine.json",
        ),
    ],
    ids=["windows", "old mac", "decomposed", "json", "decomposed json"],
)
def test_other_ways_to_save_it(load, text, name):
    assert load(text, name).settings == load(CAFE).settings


def test_a_hand_written_track_runs_with_its_settings_of_methods(load, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "fixed.py").write_text(
        "class Fixed:\n"
        "    def __init__(self, task, seed, action): self.action = action\n"
        "    def new_agent(self, seed): return self\n"
        "    def act(self, turn): return self.action\n"
    )
    track = load(CAFE + '[methods."fixed.py:Fixed"]\naction = 2')
    rows = {row["method"]: row for row in bench([track], ["fixed.py:Fixed"]).rows()}
    assert rows["fixed.py:Fixed"]["score"] == pytest.approx(20 * -0.25)  # It only ever charges.
    assert (rows["ask-all"]["score"], rows["ask-all"]["seeds"]) == (pytest.approx(1.05), 2)


def test_players_are_held_out_in_turn(load, players):
    track = load(MODELS + f"players = {players}\nheld_out = 1\n[budgets]\ntargets = 20")
    held_out = set()
    for replicate in range(8):
        met = track.split(0, replicate)
        known, new = ({user.label for user in side} for side in (met.sources, met.targets))
        assert (len(known), len(new), known & new) == (3, 1, set())
        held_out |= new
    assert len(held_out) == 4
    assert not track.population.synthetic


def test_named_players_and_a_changed_file(load, players, tmp_path):
    text = MODELS + f"sources = {players[:2]}\ntargets = {players[2:3]}\nvary = false"
    track = load(text)
    assert {(user.label, user.error_rate) for user in track.split().targets} == {("cy", 0.3)}
    (tmp_path / players[3]).replace(tmp_path / players[2])
    assert load(text).settings != track.settings
    assert load(text.replace(players[0], "alex-like")).population.synthetic


def test_listed_users_may_be_files(load, players, tmp_path):
    name = unicodedata.normalize("NFD", "josé.json")
    (tmp_path / players[0]).replace(tmp_path / name)
    sides = f'sources = ["pu1", "{name}"]\ntargets = [{{ model = "{players[1]}", error_rate = 0 }}]'
    met = load(NEGOTIATION + '[population]\ntype = "listed"\n' + sides).split()
    assert [user.label for user in met.sources] == ["deterministic", "ann"]
    assert [(user.label, user.error_rate) for user in met.targets] == [("bob", 0)]


MISTAKES = {
    "": "it is empty",
    "seeds = 3": "game is missing: it must be coffee or negotiation",
    'game = "chess"': "game must be one of coffee, negotiation",
    "game =\xa0'coffee'": "line 1, column 7), at \"game =\\xa0'coffee'\"",
    COFFEE + "version = 2": "version must be 1; got 2",
    COFFEE + "seed = 3": "no key 'seed' (did you mean seeds?)",
    COFFEE + "seeds = 2.5": "seeds must be a whole number from 1 to 1000; got 2.5",
    COFFEE + "menu.shots = [1, 2]": "menu.shots[0] must be text in quotes; got 1",
    COFFEE + 'menu.size = ["tall", "tall"]': "slot 'size' lists 'tall' twice",
    COFFEE + "rules.slots = 3": "it takes drift, context, error_rate, terse",
    COFFEE + "rules.drift = 5": "rules.drift must be a finite number from 0 to 1; got 5",
    COFFEE + "rules.terse = 'yes'": "rules.terse must be true or false; got 'yes'",
    COFFEE + "budgets.lerning = 3": "budgets has no key 'lerning' (did you mean learning?)",
    COFFEE + "budgets.scored = 'test'": "budgets.test must be at least 1, since it is scored",
    COFFEE + "budgets = {targets = 1e6, learning = 1e6}": "at most 50,000,000 dialogues",
    COFFEE + "population.type = 'models'": "population.type, in coffee, must be one of habits,",
    COFFEE + "population.loyalty = 80": "population.loyalty must be a number from 0 to 1",
    COFFEE + "population.by_time = ['drink']": "set rules.context to true",
    COFFEE + "population.concentration = 1": "set population.groups",
    COFFEE + "population.new_usuals = true": "than the menu's 288 orders",
    COFFEE + "methods.kmedoids.clusters = 3": "methods.kmedoids is no method of coffee",
    COFFEE + "methods.petal = 3": "methods.petal must be a table; got 3",
    CAFE.replace('= "tea"', '= "chai"'): "population.targets[0]: usual: drink must be one of",
    CAFE.replace("targets = 3", "targets = 1"): "budgets.targets must be at least the 2",
    NEGOTIATION + "menu.size = ['tall']": "menu is only for the game coffee",
    NEGOTIATION + "population.kinds = ['shy']": "population.kinds[0] must be 'deterministic',",
    MODELS + "sources = ['alex-like']": "either sources and targets, or players and held_out",
    MODELS + "players = ['alex-like', 'gone.json']\nheld_out = 1": "population.players[1]: cannot",
    MODELS + "players = ['alex-like', 'alex-like']\nheld_out = 1": "none of them twice",
    MODELS + "players = ['alex-like', 'will-like']\nheld_out = 2": "held_out must be a whole",
    MODELS + "players = ['alex-like']\nheld_out = 1\n[rules]\nslots = 7": "rules.slots is 7",
}


@pytest.mark.parametrize("text", MISTAKES, ids=MISTAKES.values())
def test_mistakes_name_the_file_and_the_key(load, text):
    with pytest.raises(InputError, match=r"mine\.toml: ") as error:
        load(text)
    assert MISTAKES[text] in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[]", "must be a table of keys"),
        ('{"game": "coffee",\n}', "line 2 .*a comma too many|trailing comma.*line 1"),
        ('{"game": "coffee", "game": "negotiation"}', "'game' stands twice"),
        ('{"format": "dialogym-knn-user"}', "format must be 'dialogym-track'"),
        pytest.param("[" * 100_000, "not valid JSON", id="deep"),
    ],
)
def test_mistakes_in_json(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text, "mine.json")


def test_an_unknown_name_lists_the_built_in_ones():
    with pytest.raises(InputError, match=r"coffee-cold.*or a \.toml or \.json file"):
        load_track("coffee")


def history(**changes):
    population = {
        "type": "history",
        "sources": 1,
        "customers": ["ann", "bob"],
        "visits": [1, 2.0],
        "times": ["2025-01-01", "2025-01-02 08:00", "2025-01-03T08:00:00"],
        "orders": {"drink": [0, 1, 0]},
    }
    menu = {"drink": ["latte", "tea"]}
    return {"name": "a", "game": "coffee", "menu": menu, "population": {**population, **changes}}


def test_a_history_sets_its_budgets_and_keeps_its_customers_out_of_results():
    track = make_track(history())
    met = track.split()
    assert (met.source_dialogues.tolist(), met.learning.tolist()) == ([1], [2])
    assert met.targets[0].orders.tolist() == [[1], [0]]
    assert "bob" not in json.dumps(track.settings)
    assert make_track(history(orders={"drink": [0, 1, 1]})).settings != track.settings


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (history(sources=2), "population.sources must be fewer"),
        (history(customers=["ann", "ann"]), "lists 'ann' twice"),
        (history(visits=[3]), "population.visits must have an entry for each of the 2"),
        (history(times=["45670"] * 3), r"population.times\[0\] must be a time such as"),
        (history(times=["2025-02-30"] * 3), "population.times must be ISO"),
        (history(orders={"drink": [0, 2, 0]}), r"population.orders.drink\[1\]"),
        (history(orders={"size": [0, 0, 0]}), "a table of the menu's slots"),
        ({**history(), "budgets": {}}, "budgets must be left out"),
        ({**history(), "rules": {"drift": 0.1}}, "cannot drift"),
    ],
)
def test_mistakes_in_a_history(content, message):
    with pytest.raises(InputError, match=message):
        make_track(content)
