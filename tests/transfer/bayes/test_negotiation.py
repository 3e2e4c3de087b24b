"""`bayes` as the leaderboard meets it."""

import numpy as np
import pytest

from dialogym import load_track
from dialogym.benchmarks.tracks.track import Track
from dialogym.envs.negotiation.rules import Move
from dialogym.envs.negotiation.users import HANDCRAFTED, User
from dialogym.errors import InputError
from dialogym.seeds import Seeds
from dialogym.transfer.bayes.method import Bayes
from dialogym.transfer.bayes.negotiation.patience import likely_patience
from dialogym.transfer.orchestrator import Evaluator
from dialogym.transfer.rollouts import rollout
from dialogym.transfer.task_split import TaskSplit


def drawn(slots=4, population=None, **budgets):
    budgets = {"sources": 40, "source_dialogues": 100, "targets": 100, "learning": 25, **budgets}
    table = {"rules": {"slots": slots}, "population": population, "budgets": budgets}
    return Track.model_validate({"name": "small", "game": "negotiation", **table}).split(1000)


def among(sources, targets, learning=40, source_dialogues=200):
    budgets, counts = np.full(len(sources), source_dialogues), np.full(len(targets), learning)
    return TaskSplit("negotiation", {}, Seeds(1000, 0), sources, budgets, targets, counts)


def trained(split, factory=Bayes, informed=False):
    evaluator = Evaluator(split, factory, informed=informed)
    evaluator.pretrain()
    return evaluator


def scores(evaluator, **options):
    """A row for each target."""
    dialogues = evaluator.meet(**options).dialogues
    return dialogues["score"].reshape(len(np.unique(dialogues["target"])), -1)


def acquainted(evaluator, dialogues):
    """The agent after so many learning dialogues with every target, and its lanes."""
    targets = range(len(evaluator.split.targets))
    lanes = evaluator.split.open_targets(targets, "flat")
    agent = evaluator.new_agent(lanes, targets)
    for _ in range(dialogues):
        rollout(lanes, agent, np.ones(lanes.count, bool), True)
    return agent, lanes


class Steady:
    """Always the same action; or, with None, accepts what slot_fit right and else asks again."""

    def __init__(self, action):
        self.action = action

    def new_agents(self, seeds):
        return self

    def act(self, turn):
        if self.action is None:
            return np.where(turn.observation[:, 1] > 0.5, 0, 1)
        return np.full(len(turn.active), self.action)


def steady_scores(split, action=None):
    return scores(Evaluator(split, lambda task, seed: Steady(action)))


@pytest.fixture(scope="module")
def evaluator():
    return trained(drawn())


def test_it_beats_the_best_steady_habit_for_each_user_in_hindsight(evaluator):
    habits = [steady_scores(evaluator.split, action).mean(axis=1) for action in (None, 0, 3, 4)]
    assert scores(evaluator).mean() > np.max(habits, axis=0).mean()


def test_it_scores_more_when_it_remembers(evaluator):
    assert scores(evaluator).mean() > scores(evaluator, forget=True).mean() + 0.02


def test_a_target_fares_the_same_alone(evaluator):
    assert np.array_equal(scores(evaluator)[[7, 93]], scores(evaluator, targets=[7, 93]))
    assert np.array_equal(scores(evaluator)[[41]], scores(evaluator, targets=[41]))


def test_test_dialogues_leave_no_trace(evaluator):
    def later_scores(skipped):
        agent, lanes = acquainted(evaluator, 1)
        everyone = np.ones(lanes.count, bool)
        for _ in range(skipped):
            rollout(lanes, agent, everyone, False)
        lanes.skip_to(everyone, 50)
        return [rollout(lanes, agent, everyone, learning) for learning in (False, True, False)]

    assert np.array_equal(later_scores(0), later_scores(10))


def test_it_finds_the_kinds_among_the_sources_and_knows_a_target_as_one():
    sizes = {"always-best": 3, "always-accept": 5, "one-turn": 8}
    sources = [User(kind) for kind, size in sizes.items() for _ in range(size)]
    evaluator = trained(among(sources, [User(kind, error_rate=0.1) for kind in sizes], 40, 600))
    pooled = evaluator.method.prior.weights * (len(sources) + 1)
    assert sorted(pooled) == pytest.approx([1, 3, 5, 8])
    weights = acquainted(evaluator, 30)[0].beliefs.weights
    assert pooled[weights.argmax(axis=1)] == pytest.approx([3, 5, 8])
    assert (weights.max(axis=1) > 0.95).all()


def test_it_spends_the_sources_budgets_exactly():
    split = among([User()] * 3, [User()], source_dialogues=701)
    sources = split.open_sources()
    Bayes(split.task("flat"), 0).pretrain(sources)
    assert sources.remaining.tolist() == [0, 0, 0]


@pytest.mark.parametrize("kinds", [["always-best", "one-turn"], ["deterministic", "always-accept"]])
def test_sources_of_two_kinds_cost_little_with_targets_of_all_five(kinds):
    def score(kinds):
        population = {"kinds": kinds, "target_kinds": list(HANDCRAFTED)}
        return scores(trained(drawn(population=population, targets=50, learning=80))).mean()

    assert score(kinds) > score(list(HANDCRAFTED)) - 0.035


class Wary:
    """Has every proposal repeated once, and then agrees. Its own offers are its dearest."""

    def act(self, view, rng):
        if view.heard is None or view.asked_to_repeat:
            return Move.PROPOSE + 3
        return Move.ACCEPT if view.times_heard[view.heard] > 1 else Move.REPEAT


def test_it_learns_a_habit_that_no_source_has(evaluator):
    evaluator = trained(among(evaluator.split.sources, [Wary()] * 8, 80))
    # Proposing the cheapest slot twice returns 0.9 × (2 − 0.2 − 0.5).
    assert scores(evaluator)[:, 30:].mean() > 1.17 - 0.05
    assert (acquainted(evaluator, 20)[0].beliefs.weights[:, -1] > 0.9).all()


def test_it_calibrates_scores_that_no_source_has(evaluator):
    # Both centres are where every source's are right.
    target = User("always-best", error_rate=0.4, score_right=4, score_wrong=2)
    evaluator = trained(among(evaluator.split.sources, [target] * 20, 60))
    played = evaluator.meet().dialogues
    assert played["success"][played["number"] >= 20].mean() > 0.97
    assert scores(evaluator)[:, 20:].mean() > steady_scores(evaluator.split).mean() + 0.5


def test_it_learns_patience_from_the_sources_and_then_from_the_target():
    sources = [User(kind, patience=0.8) for kind in HANDCRAFTED]
    patiences = [0.5, 0.8, 1.0]
    evaluator = trained(among(sources, [User("always-best", patience=p) for p in patiences]))
    assert evaluator.method.prior.patience == pytest.approx(0.8, abs=0.005)
    believed = acquainted(evaluator, 150)[0].beliefs.patience.view(np.recarray)
    assert [likely_patience.py_func(one) for one in believed] == pytest.approx(patiences, abs=0.05)


@pytest.mark.parametrize("slots", [2, 3, 64])
def test_it_plays_with_any_number_of_slots(slots):
    split = drawn(slots, sources=25, source_dialogues=60, targets=40, learning=15)
    habits = [steady_scores(split, action).mean() for action in (None, 3)]
    assert scores(trained(split)).mean() > max(habits) + 0.05


@pytest.mark.parametrize("source_dialogues", [0, 1, 5])
def test_it_learns_from_the_target_when_the_sources_give_next_to_nothing(source_dialogues):
    split = among([User("one-turn")], drawn(targets=150).targets, 60, source_dialogues)
    assert scores(trained(split))[:, 30:].mean() > steady_scores(split).mean() + 0.1


@pytest.mark.parametrize(
    "traits",
    [
        {"patience": 0},
        {"patience": 1, "error_rate": 0.9},
        {"error_rate": 1},
        {"error_rate": 0},
        {"score_right": -100, "score_wrong": 100},
        {"score_right": 0, "score_wrong": 0},
    ],
    ids=str,
)
def test_beliefs_stay_probabilities_with_extreme_users(traits):
    users = [User(kind, **traits) for kind in HANDCRAFTED]
    beliefs = acquainted(trained(among(users, [*users, User()], source_dialogues=30)), 15)[
        0
    ].beliefs
    for chances in (beliefs.weights, beliefs.recognition["weight"], beliefs.current):
        assert chances.sum(axis=1) == pytest.approx(1)
        assert chances.min() > -1e-9
    assert beliefs.counts.min() > -1e-9


@pytest.mark.parametrize("settings", [{"horizon": 0}, {"horizon": 2.5}, {"trust": "much"}])
def test_bad_settings_are_refused_by_name(evaluator, settings):
    with pytest.raises(InputError, match=f"{next(iter(settings))} must be"):
        Bayes(evaluator.task, 0, **settings)


@pytest.mark.slow
@pytest.mark.parametrize("track", ["negotiation-paper", "negotiation-cold", "negotiation-knn"])
def test_it_passes_the_specialist(track):
    from dialogym.transfer.references.negotiation import Specialist

    split = load_track(track).split(1000)
    informed = scores(trained(split, Specialist, informed=True))
    assert scores(trained(split)).mean() > informed.mean()
