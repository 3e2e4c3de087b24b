import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from dialogym.agents.petal import logged
from dialogym.benchmarks.ranking import Dialogue, rank, read_corpus
from dialogym.benchmarks.ranking.experiment import Trial
from dialogym.benchmarks.ranking.methods import METHODS
from dialogym.benchmarks.ranking.split import divide


@pytest.fixture(scope="module")
def corpus(cafe):
    return read_corpus([cafe])


def by_method(rows):
    return {row["method"]: row for row in rows}


def test_the_personal_part_beats_another_users_preferences(corpus):
    rows = by_method(rank(corpus, ["petal-ranked"], seeds=10, against="shuffled-users", jobs=1))
    assert rows["petal-ranked"]["auc"] > 0.8
    assert rows["petal-ranked"]["difference_low"] > 0
    assert 0.7 < rows["turn-position"]["auc"] < 0.8  # It tells the two kinds of reply apart.


def test_figures_depend_neither_on_jobs_nor_on_other_methods(corpus):
    alone = by_method(rank(corpus, ["all"], seeds=2, jobs=1))
    beside = by_method(rank(corpus, ["prior-all", "petal-sgd", "all"], seeds=2, jobs=2))
    assert alone["all"] == beside["all"]


def test_half_of_the_returning_users_are_tested_on_their_last_third():
    counts = {"a": 1, "b": 2, "c": 7, "d": 1, "e": 3, "f": 6}
    log = [Dialogue(u, (str(n),), ()) for n in range(7) for u in counts if n < counts[u]]
    split = divide(log, np.random.default_rng(0))
    assert len(split.targets) == 2
    assert {"a", "d"} < {own[0].user for own in split.sources}
    for earlier, later in zip(split.targets, split.tests, strict=True):
        assert earlier + later == [dialogue for dialogue in log if dialogue.user == later[0].user]
        assert len(later) == {2: 1, 3: 1, 6: 2, 7: 2}[counts[later[0].user]]


@pytest.mark.parametrize("users", ["named", "with preferences", "anonymous"])
def test_nothing_of_a_test_dialogue_reaches_training(corpus, monkeypatch, users):
    """Rewriting every test dialogue changes no number that any method learns from, or learns."""
    changes = {"named": {}, "with preferences": {"preferences": (("drink", "chai"),)}}
    log = [replace(dialogue, **changes.get(users, {"user": None})) for dialogue in corpus[:72:2]]
    train_on_turns = logged.train_on_turns

    def all_that_is_learned(log):
        trial, steps = Trial(log, 0, 0), []

        def recorded(weights, tastes, script, turns, *rest):
            sound = train_on_turns(weights, tastes, script, turns, *rest)
            steps.append(hash(pickle.dumps((weights, tastes, script, turns.tolist(), rest))))
            return sound

        monkeypatch.setattr(logged, "train_on_turns", recorded)
        # Each scorer values the training turns, so that what it holds shows too.
        training = trial.training
        probe = training.script, training.turns[-1], training.replies[None, :2].repeat(999, 0)
        for method in METHODS.values():
            if method.applies(training):
                scorers = method.scorers(training, replace(method.settings, passes=2))
                steps += [
                    scorer(*probe[:2], probe[2][: len(probe[1])]).tolist() for scorer in scorers
                ]
        return trial.split, steps

    split, before = all_that_is_learned(log)
    tested = {id(dialogue) for own in split.tests for dialogue in own}
    secret = ("secret secret", "secret mocha", "", "secret", "", "secret", ""), (9.0, 9.0, 9.0)
    rewritten = [
        Dialogue(dialogue.user, *secret, (("drink", "secret"),))
        if id(dialogue) in tested
        else dialogue
        for dialogue in log
    ]
    assert all_that_is_learned(rewritten)[1] == before
    rewritten = [replace(dialogue, rewards=(1.0, 0.0)) for dialogue in log]
    assert all_that_is_learned(rewritten)[1] != before


def test_auc_is_averaged_by_dialogue_and_then_by_user(corpus):
    uneven = [
        replace(dialogue, texts=dialogue.texts[:3], rewards=(None,)) if number % 5 else dialogue
        for number, dialogue in enumerate(corpus[:130])
    ]
    trial = Trial(uneven, 0, 0)
    values = np.random.default_rng(0).integers(4, size=(len(trial.turns), 11))
    turns = iter([roc_auc_score([1] + [0] * 10, row) for row in values])
    users = [
        np.mean([np.mean([next(turns) for _ in dialogue.rewards]) for dialogue in own])
        for own in trial.split.tests
    ]
    assert trial.auc(values) == pytest.approx(np.mean(users))
    assert (trial.negatives != trial.turns["reply"][:, None]).all()


def test_without_users_the_methods_that_need_them_are_not_applicable(corpus):
    rows = by_method(rank([replace(dialogue, user=None) for dialogue in corpus], seeds=1))
    scored = {name for name, row in rows.items() if row["auc"] is not None}
    assert scored == {"petal", "petal-ranked", "all", "turn-position"}
    assert rows["petal"]["auc"] == rows["all"]["auc"]
    assert "not applicable" in rows["sim"]["note"]


@pytest.mark.parametrize(
    "log",
    [
        [("a", "", "", ""), ("a", "", "", "")],
        [(None, "hi", "yes?", ""), (None, "", "other words", "")],
        [("a", "x", "y", ""), ("a", "unseen", "words", "z"), ("b", "", "y", ""), (None, *"xyz")],
        [("a", *"x" * 401), ("a", *"xyz"), ("b", *"xyz"), ("b", *"x" * 801), ("c", *"xyz")],
    ],
    ids=["empty", "two", "one visit", "long"],
)
def test_odd_corpora_are_ranked(log):
    corpus = [Dialogue(user, tuple(texts), (None,) * (len(texts) // 2)) for user, *texts in log]
    found = [row["auc"] for row in rank(corpus, seeds=2, jobs=1) if "note" not in row]
    assert len(found) >= 4
    assert all(0 <= auc <= 1 for auc in found)


def test_the_command_prints_every_method_and_both_controls(cli, cafe):
    run = cli("rank", cafe, "--seeds", 2, "--json")
    assert [row["method"] for row in run.rows] == list(METHODS)
    assert all(row["low"] <= row["auc"] <= row["high"] for row in run.rows)
    table = cli("rank", "--method", "all,passes=2", cafe, "--seeds", 1, "--against", "all,passes=2")
    assert "minus all,passes=2" in table.out
    assert "turn-position" in table.out


def test_a_menu_gives_the_choice_sets(cli, cafe, tmp_path):
    def gain(drinks):
        (tmp_path / "menu.json").write_text(json.dumps({"drink": drinks}))
        options = "--menu", "menu.json", "--against", "shuffled-users", "--json", "--seeds", 1
        return cli("rank", cafe, "--method", "petal-ranked", *options).rows[0]["difference"]

    assert gain(["latte", "mocha", "Flat White", "chai", "cocoa", "cortado", "抹茶"]) > 0.03
    assert gain(["never named"]) == 0


def test_one_turn_is_shown_with_each_models_values(cli, cafe):
    true, *negatives = cli("rank", cafe, "--show", 1, "--json").rows
    assert true["true"]
    assert true["candidate"].startswith("Your usual")
    assert len(negatives) == 10
    best = max([true, *negatives], key=lambda row: row["values"]["petal-ranked"])
    assert best["candidate"] == true["candidate"]
    shown = cli("rank", cafe, "--show", 1).out
    assert f"User: {true['history'][0]}" in shown
    assert f"* {true['candidate']}" in shown


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "petl"], "method must be one of petal, "),
        (["--method", "petal,speed=1"], "has no 'speed'"),
        (["--method", "petal,rate=fast"], "rate must be a finite number"),
        (["--method", "petal,rate=900"], "petal,rate=900: PETAL diverged at the learning rate 900"),
        (["--method", "all", "--against", "sim"], "against must be one of all, "),
        (["--show", 9999], "the turn to show must be a whole number from 1 to 48"),
        (["missing.json"], "cannot read missing.json"),
    ],
)
def test_a_mistake_is_one_message(cli, cafe, options, message):
    run = cli("rank", cafe, "--seeds", 1, *options)
    assert (run.status, run.out) == (2, "")
    assert message in run.err
