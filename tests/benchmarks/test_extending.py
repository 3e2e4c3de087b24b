"""Games, populations, users and metrics of one's own."""

import ast
import re
from collections import Counter
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import dialogym
from dialogym import (
    BudgetSpent,
    Evaluator,
    Game,
    InputError,
    Metric,
    Population,
    bench,
    check,
    load_results,
    load_track,
    make_track,
    register_game,
    register_method,
    register_metric,
    register_track,
)
from dialogym.benchmarks.methods import METHODS
from dialogym.benchmarks.metrics import METRICS
from dialogym.benchmarks.tracks.loading import TRACKS
from dialogym.envs.games import GAMES

ROOT = Path(__file__).parents[2]


class Thermostat(gym.Env):
    """Spaces unlike the built-in games', and a long episode."""

    observation_space = spaces.Dict({"gap": spaces.Box(-9, 9, ()), "words": spaces.Text(9)})
    action_space = spaces.Box(0, 1, (1,))

    def __init__(self, turns=3):
        self.turns = turns

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.liked, self.turn = options["person"] + self.np_random.normal(0, 0.01), 0
        return {"gap": np.array(0, np.float32), "words": "hello"}, {}

    def step(self, action):
        gap, self.turn = self.liked - action[0], self.turn + 1
        info = {"is_success": abs(gap) < 0.1, "gap": abs(gap)}
        seen = {"gap": np.array(gap, np.float32), "words": "hm"}
        return seen, -abs(float(gap)), self.turn == self.turns, False, info


class Adjusting:
    games = ("heat",)

    def __init__(self, task, seed):
        self.set = 0.5

    def pretrain(self, sources):
        sources[0].reset()
        sources[0].step([0.5])

    def new_agent(self, seed):
        return Adjusting(None, seed)

    def act(self, turn):
        return [self.set]

    def observe(self, step):
        self.set = float(np.clip(self.set + step.next_observation["gap"], 0, 1))


class Batched(Adjusting):
    def new_agents(self, seeds):
        return Batched(None, 0)

    def act(self, turn):
        return np.full((len(turn.first), 1), self.set).reshape(-1, 1)

    def observe(self, step):
        gaps = np.array([[seen["gap"]] for seen in step.next_observation], float)
        self.set = np.clip(self.set + gaps, 0, 1)


class Even(Population):
    top: float = 1.0

    def user(self, rng):
        return rng.uniform(0, self.top)


@pytest.fixture(autouse=True)
def heat(monkeypatch):
    for table in (GAMES, METHODS, METRICS, TRACKS):
        monkeypatch.setattr(table, "_entries", dict(table._entries))
    monkeypatch.setitem(
        gym.registry, "Heat-v0", gym.envs.registration.EnvSpec("Heat-v0", Thermostat)
    )
    register_game(Game("heat", "Heat-v0", "person", metrics=("gap",)))


def heat_track(**changes):
    budgets = {"sources": 2, "targets": 4, "learning": 5}
    return make_track(
        {"name": "t", "game": "heat", "population": Even(), "budgets": budgets} | changes
    )


def test_a_plain_env_is_a_game_for_both_protocols_and_for_stored_results(tmp_path):
    board = bench([heat_track()], [Adjusting, Batched, "random"], seeds=2, out=tmp_path)
    rows = {row["method"]: row for row in board.rows()}
    assert rows["Adjusting"]["score"] == pytest.approx(rows["Batched"]["score"])
    assert rows["Adjusting"]["gap"] < 1e-6 < 0.1 < rows["random"]["gap"]
    assert (rows["Adjusting"]["success"], rows["Adjusting"]["normalized"]) == (1, None)
    assert len(load_results(tmp_path)) == 6


def test_a_plain_game_can_be_checked_and_can_run_long():
    register_track(heat_track())
    assert {finding.verdict for finding in check(Adjusting, dialogues=4)} == {"kept"}
    episodes = Evaluator(heat_track(rules={"turns": 300}).split(targets=1), Adjusting).meet()
    assert set(episodes.dialogues["length"]) == {300}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rules": {"colour": 1}}, "rules.*unexpected keyword argument 'colour'"),
        ({"menu": {"a": ["b"]}}, "menu is only for the game coffee"),
        ({"population": {"type": "habits"}}, "must be one of listed"),
    ],
)
def test_a_track_that_does_not_fit_its_game_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        heat_track(**changes)


def test_a_method_plays_only_the_games_that_it_names():
    register_method("adjusting", Adjusting)
    for method in ("adjusting", Adjusting):
        with pytest.raises(InputError, match="plays only heat"):
            bench(["coffee-cold"], [method])


def test_a_metric_of_ones_own_becomes_a_column():
    register_metric(Metric("wasted", lambda played: played["length"] - 2, games=("coffee",)))
    track = make_track({"name": "t", "game": "coffee", "budgets": {"sources": 2, "targets": 2}})
    rows = {row["method"]: row for row in bench([track], ["ask-all"], seeds=1).rows()}
    assert rows["ask-all"]["wasted"] == 3


class Alternating:
    """A customer who keeps something between visits."""

    def __init__(self, first):
        self.visits = first

    def order(self, menu, time, rng):
        self.visits += 1
        return {slot: values[self.visits % 2] for slot, values in menu.items()}


def python_track(first):
    population = {"type": "listed", "sources": [Alternating(0)], "targets": [Alternating(first)]}
    budgets = {"targets": 3, "learning": 3}
    return make_track({"name": "t", "game": "coffee", "population": population, "budgets": budgets})


def test_users_written_in_python_are_fresh_for_each_target_and_method(tmp_path):
    board = bench([python_track(0)], ["last-order", "counts"], seeds=1, out=tmp_path)
    for run in board.runs:
        orders = [sample["lines"] for sample in run.transcripts if sample["number"] == 0]
        assert all("cappuccino" in " ".join(lines) for lines in orders)
    assert python_track(0).settings == python_track(0).settings != python_track(1).settings


def test_a_copy_of_a_track_has_its_own_settings_and_is_checked():
    track = load_track("coffee-mixed")
    before = track.settings
    changed = track.model_copy(update={"rules": {"terse": True}})
    assert changed.settings == before | {"rules": {"terse": True}} != track.settings
    assert changed.split(targets=1).identity != track.split(targets=1).identity
    with pytest.raises(InputError, match="tearse"):
        track.model_copy(update={"rules": {"tearse": True}})


def test_shared_work_is_charged_even_if_it_raises():
    def greedy(sources, seed):
        while True:
            sources[0].reset()
            sources[0].step(0)

    budgets = {"sources": 1, "source_dialogues": 5}
    sources = make_track({"name": "t", "game": "coffee", "budgets": budgets}).split().open_sources()
    with pytest.raises(BudgetSpent):
        sources.shared(greedy)
    assert sources.remaining.tolist() == [0]


def source_files():
    folders = ("core", "envs", "agents", "transfer", "benchmarks", "cli")
    return [file for folder in folders for file in (ROOT / folder).rglob("*.py")]


def test_no_code_compares_the_name_of_a_game():
    asking = re.compile(r"""game(\.name)? (==|!=|in|is) [(\[]?["'](coffee|negotiation)""")
    assert [file.name for file in source_files() if asking.search(file.read_text("utf-8"))] == []


def test_no_two_classes_share_a_name():
    bodies = (ast.parse(file.read_bytes()).body for file in source_files())
    names = Counter(node.name for body in bodies for node in body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


@pytest.mark.parametrize("name", dialogym.__all__)
def test_each_top_level_name_loads(name):
    assert getattr(dialogym, name).__name__ == name
