import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from dialogym.agents.petal.serving import Barista
from dialogym.benchmarks.tracks.loading import load_track
from dialogym.envs.coffee.menu import DEFAULT_MENU
from dialogym.envs.coffee.rules import Rewards
from dialogym.transfer.failures import MethodFailed
from dialogym.transfer.orchestrator import Evaluator
from dialogym.transfer.petal import methods
from dialogym.transfer.petal.borrowing import MostSimilar, Ucb1

EIGHT = ["Petal", "PetalSgd", "NoneTl", "Sim", "Bandit", "PriorSim", "PriorAll", "All"]
TINY_MENU = {"drink": ["tea", "flat white", "抹茶ラテ"]}


def split(sources, targets, budget, learning, test=0, menu=None, seed=1000, **rules):
    """Customers are (usual, loyalty). Budgets are one for all, or one each."""

    def customers(habits):
        return [{"usual": usual, "loyalty": loyalty} for usual, loyalty in habits]

    return replace(
        load_track("coffee-drift").split(seed, targets=1),
        rules={"menu": menu, **rules},
        sources=customers(sources),
        targets=customers(targets),
        source_dialogues=np.full(len(sources), budget),
        learning=np.full(len(targets), learning),
        test=test,
        identity=repr((sources, budget, menu, seed, rules)),
    )


def usuals(count, menu, seed=0):
    rng = np.random.default_rng(seed)
    return [{slot: str(rng.choice(menu[slot])) for slot in menu} for _ in range(count)]


def trained(name, split, **settings):
    evaluator = Evaluator(split, getattr(methods, name), settings)
    evaluator.pretrain()
    return evaluator


@pytest.fixture(scope="module")
def petal():
    sources = [(usual, 0.8 * (n % 4 > 0)) for n, usual in enumerate(usuals(64, DEFAULT_MENU))]
    return trained("Petal", split(sources, sources[:1], 300, 20)).method.model


def acquainted(model, customer):
    barista = Barista(model)
    env = gym.make("CoffeeOrder-v0", customer=customer, render_mode="ansi")
    env.reset(seed=0)
    for _ in range(40):
        barista.serve(env)
    return barista, env


def test_a_regular_is_offered_the_usual(petal):
    barista, env = acquainted(petal, "regular")
    offer = "Same as before? Tall hot macchiato to 12 Alder Street?"
    assert barista.begin("I'm here for a coffee.", learning=False).text == offer
    assert np.mean([barista.serve(env, learning=False) for _ in range(200)]) > 1.7


def test_an_undecided_customer_is_asked(petal):
    barista, env = acquainted(petal, "undecided")
    assert barista.begin("I'm here for a coffee.", learning=False).text.startswith("What ")
    # Offering a whole order returns 0.66, and asking for everything 1.15.
    assert np.mean([barista.serve(env, learning=False) for _ in range(200)]) > 1.05


def test_a_stranger_is_served_without_a_loop(petal):
    barista, env = Barista(petal), gym.make("CoffeeOrder-v0", customer="undecided")
    env.reset(seed=0)
    assert np.mean([barista.serve(env, learning=False) for _ in range(100)]) > 1.05


def test_every_shared_parameter_goes_on_learning_with_a_target(petal):
    barista, _ = acquainted(petal, "regular")
    assert not any(map(np.array_equal, barista.model.weights, petal.weights))
    assert petal.weights.personal[0] == pytest.approx(0.5, abs=0.15)  # right minus wrong


def tiny_shop(**rules):
    """One slot, and users with different numbers of dialogues."""
    users = [(usual, 0.9) for usual in usuals(12, TINY_MENU)]
    budget = [1, 2, 30, 200, 300, 400]
    return split(users[:6], users[6:], budget, [1, 9, 30, 30, 30, 30], 6, TINY_MENU, **rules)


@pytest.mark.parametrize("name", EIGHT)
def test_each_method_learns_to_serve_a_shop(name):
    played = trained(name, tiny_shop()).meet().dialogues
    assert played[played["number"] >= 30]["score"].mean() > 0.6  # A random barista gets −0.2.


@pytest.mark.parametrize("name", EIGHT)
def test_nothing_reaches_another_target(name):
    evaluator = trained(name, tiny_shop(error_rate=0.2))
    together, alone = evaluator.meet().dialogues, evaluator.meet([3]).dialogues
    assert together[together["target"] == 3].tolist() == alone.tolist()


def test_the_sources_whole_budget_is_used():
    shop = tiny_shop()
    sources = shop.open_sources("factored")
    methods.Petal(shop.task("factored"), 0).pretrain(sources)
    assert not sources.remaining.any()


def test_the_size_of_the_stakes_changes_no_reply():
    stakes = {name: 64 * reward for name, reward in Rewards()._asdict().items()}
    usual, high = (
        trained("Petal", tiny_shop(rewards=own)).meet().dialogues for own in ({}, stakes)
    )
    assert high["score"] == pytest.approx(64 * usual["score"])


@pytest.mark.parametrize("track", ["coffee-discovery", "coffee-remarks"])
def test_tips_and_unknown_words_do_not_stop_an_order(track):
    whole = load_track(track).split(1000, targets=10)
    small = replace(whole, source_dialogues=whole.source_dialogues // 10, identity=None)
    assert trained("Petal", small).meet().dialogues["success"].mean() > 0.95


def test_a_restored_model_offers_a_value_that_is_new_on_the_menu(petal):
    menu = {**DEFAULT_MENU, "drink": ["yuzu", *DEFAULT_MENU["drink"][1:], "tea"]}
    fans = [(usuals(1, menu)[0] | {"drink": "yuzu"}, 1.0)]
    evaluator = Evaluator(split(fans, fans, 10_000, 10, 1, menu), methods.Petal)
    evaluator.method.restore(*petal.pack())
    assert evaluator.meet().dialogues["first_guess"][-1]


@pytest.mark.slow
def test_another_processor_learns_the_very_same_weights():
    script = (
        "import sys; from test_petal_methods import *; "
        "sys.stdout.buffer.writelines(trained('Petal', tiny_shop()).method.model.weights)"
    )
    oldest = {"NUMBA_CPU_NAME": "generic", "OPENBLAS_CORETYPE": "Nehalem"}
    run = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | oldest,
        cwd=Path(__file__).parent,
        capture_output=True,
        check=True,
    )
    weights = trained("Petal", tiny_shop()).method.model.weights
    assert run.stdout == b"".join(part.tobytes() for part in weights)


def test_sim_takes_over_the_habits_of_the_source_that_orders_alike():
    users = [({"drink": drink}, 1.0) for drink in TINY_MENU["drink"]]
    played = trained("Sim", split(users, users[::-1], 1500, 3, 1, TINY_MENU)).meet().dialogues
    assert played[played["number"] == 3]["first_guess"].all()


def test_a_full_pull_returns_the_model_to_its_prior():
    shop = tiny_shop()
    for pull, returned in ((1, True), (0, False)):
        method = trained("PriorAll", shop, pull=pull).method
        agents = method.new_agents([0])
        shop.open_sources("factored").play(agents, 3, [5])
        assert np.array_equal(agents.weights.general[0], method.model.weights.general) == returned


def test_similarity_is_of_shares_and_not_of_counts():
    chooser = MostSimilar(np.array([[900.0, 500], [1, 0], [0, 0]]), lanes=2)
    chooser.update(np.arange(2), np.array([[3.0, 0], [2, 1]]), np.zeros(2))
    assert chooser.chosen.tolist() == [1, 0]


def test_ucb1_tries_every_arm_and_keeps_the_best():
    worth, chooser, tried = np.array([0.1, 0.9, -2.0]), Ucb1(3, [7], dialogues=12), []
    while chooser.trying:
        tried.append(chooser.chosen[0])
        chooser.update(np.arange(1), None, worth[chooser.chosen])
    assert (len(tried), sorted(tried[:3]), tried.count(2)) == (12, [0, 1, 2], 1)
    assert chooser.chosen[0] == 1


@pytest.mark.parametrize(
    ("name", "setting"), [("Petal", "rate"), ("All", "rate"), ("NoneTl", "target_rate")]
)
def test_divergence_stops_with_the_learning_rate(name, setting):
    with pytest.raises(MethodFailed, match="diverged at the learning rate 500"):
        trained(name, tiny_shop(), **{setting: 500}).meet()


@pytest.mark.parametrize(
    ("setting", "message"),
    [({"rate": -1}, "rate must be"), ({"pull": 0.5}, "has no 'pull'; it takes rate, ")],
)
def test_wrong_settings_are_named(setting, message):
    with pytest.raises(MethodFailed, match=message):
        trained("Petal", tiny_shop(), **setting)


@pytest.mark.slow
def test_petal_reaches_the_optimum_of_the_papers_simulation():
    played = trained("Petal", load_track("coffee-paper").split(1000)).meet().dialogues
    tests = played[played["number"] >= 20]
    assert tests["score"].mean() >= 1.75
    assert tests["success"].mean() >= 0.99
