import dataclasses
import itertools

import numpy as np
import pytest
import torch

from dialogym import Evaluator, InputError, TrainedBarista, check, load_track, make_track
from dialogym.agents.coffee.counts import Counts
from dialogym.envs.coffee.menu import Menu
from dialogym.transfer.attention.beliefs import as_beliefs
from dialogym.transfer.attention.features import Visits
from dialogym.transfer.attention.method import Attention
from dialogym.transfer.attention.network import OrderNetwork
from dialogym.transfer.attention.words import SILENCE, RemarkEncoder, RemarkVocabulary

MENU = {"drink": ["latte", "mocha", "chai"], "size": ["tall", "venti"], "milk": ["oat", "soy"]}


def trained(split, method=Attention, **settings):
    evaluator = Evaluator(split, method, settings)
    evaluator.pretrain()
    return evaluator


def score(split, method=Attention, **settings):
    return trained(split, method, **settings).meet().dialogues["score"].mean()


def simulated(population, rules=None, menu=MENU, sources=40, visits=8):
    budgets = {"sources": sources, "source_dialogues": visits, "targets": 60, "learning": visits}
    content = {"name": "t", "game": "coffee", "menu": menu, "rules": rules or {}}
    return make_track(content | {"population": population, "budgets": budgets})


def alternating(seed, customers=80, visits=8):
    """Each customer goes back and forth between two orders, which no count can foresee."""
    rng = np.random.default_rng(seed)
    orders = {
        slot: np.concatenate(
            [rng.permutation(len(values))[np.arange(visits) % 2] for _ in range(customers)]
        ).tolist()
        for slot, values in MENU.items()
    }
    population = {
        "type": "history",
        "sources": customers // 2,
        "customers": [str(number) for number in range(customers)],
        "visits": [visits] * customers,
        "times": ["2024-01-01"] * customers * visits,
        "orders": orders,
    }
    return make_track({"name": "t", "game": "coffee", "menu": MENU, "population": population})


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_it_learns_a_habit_that_was_not_built_in(seed):
    split = alternating(seed).split(seed)
    assert score(split, steps=50) > max(score(split, steps=0), score(split, Counts)) + 0.4


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_it_learns_what_remarks_mean(seed):
    population = {"type": "talkers", "loyalty": 1.0, "target_wordings": "sources"}
    split = simulated(population, {"remarks": True}, sources=200, visits=12).split(seed)
    hearing = trained(split, steps=150)
    heard = hearing.meet().dialogues["score"].mean()
    hearing.method.vocabulary = RemarkVocabulary()
    assert heard > max(hearing.meet().dialogues["score"].mean(), score(split, Counts)) + 0.1


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1000, 1001])
def test_with_twenty_sources_it_is_no_worse_than_counts(seed):
    split = load_track("coffee-drift").split(seed)
    few = {"sources": split.sources[:20], "source_dialogues": split.source_dialogues[:20]}
    split = dataclasses.replace(split, identity=None, **few)
    assert score(split) > score(split, Counts)


def test_the_likelihood_and_the_beliefs_agree_with_a_list_of_all_orders():
    menu = Menu(MENU)
    everything = torch.tensor(list(itertools.product(*map(range, menu.sizes))))
    orders = everything + torch.tensor(menu.offsets)
    torch.manual_seed(0)
    network = (
        OrderNetwork(menu, torch.rand(7) + 0.1, orders[[0, 5]], 3).eval().requires_grad_(False)
    )
    for parameter in network.parameters():
        parameter += 0.1 * torch.randn_like(parameter)
    past = torch.cat([orders[[3, 7, 3]], torch.full((1, 3), -1)])
    remarks, sentences = torch.tensor(SILENCE).expand(1, 5, -1), torch.zeros(1, 1, dtype=int)

    def visits(today):
        times = torch.zeros(1, 5, dtype=int)
        return Visits(torch.cat([today[None], past])[None], times, remarks, remarks)

    chances = np.exp([-float(network.loss(visits(order), sentences)) for order in orders])
    assert chances.sum() == pytest.approx(1, abs=1e-5)

    forecast = network(visits(orders[0]), sentences)
    (patterns,), (weights,), (odds,) = as_beliefs(menu, forecast, past[None], network.common_orders)
    by_slot = np.where(patterns[:, None] < 0, odds[orders], patterns[:, None] == everything.numpy())
    believed = weights @ by_slot.prod(axis=2)
    has = np.eye(7)[orders].sum(axis=1)
    assert believed @ has == pytest.approx(chances @ has, abs=1e-4)
    assert believed == pytest.approx(chances, abs=0.02)


def test_names_are_the_words_that_few_customers_repeat():
    texts = [
        text
        for who in ["Maya", "Omar", "Ines", "Kofi", "Lena"]
        for text in [f"For {who}.", "A latte."] * 9
    ]
    vocabulary = RemarkVocabulary.fit(Menu(MENU), texts, np.arange(5).repeat(18).tolist())
    assert vocabulary.names == ["ines", "kofi", "lena", "maya", "omar"]
    encoder = RemarkEncoder(Menu(MENU), vocabulary)
    first, second = encoder.encode("A venti for Kofi!"), encoder.encode("Oh, a mocha for Ines.")
    assert first[0] == second[0]
    assert (first[1:], second[1:]) == ((4, 1, -1), (1, 0, -1))


@pytest.mark.parametrize("rules", [{"terse": True}, {"error_rate": 0.2}, {"context": True}])
def test_it_serves_regulars_from_a_menu_too_large_to_list(rules):
    menu = {slot: [f"{slot} {number}" for number in range(40)] for slot in "abcdefg"}
    split = simulated({"loyalty": 1.0}, rules, menu, sources=10, visits=5).split(0)
    dialogues = trained(split, steps=20).meet().dialogues
    assert np.median(dialogues["length"][dialogues["number"] == 4]) == 2


def test_it_plans_for_the_rewards_of_the_track():
    split = simulated({"loyalty": 0.7}, {"rewards": {"wrong": -20}}).split(0)
    assert (trained(split, steps=30).meet().dialogues["length"] == 4).all()  # It only asks.


def test_one_source_with_one_order_is_enough_to_run():
    assert np.isfinite(score(simulated({"loyalty": 1.0}, sources=1, visits=1).split(0), steps=10))


def test_the_seed_decides_the_weights_and_the_global_generator_is_left_alone():
    split, state = simulated({"loyalty": 0.8}).split(0), torch.get_rng_state()
    first, second = (trained(split, steps=5).method.learned()[0] for _ in range(2))
    assert all(np.array_equal(first[name], second[name]) for name in first)
    assert torch.equal(state, torch.get_rng_state())


def test_it_plays_without_having_met_a_source():
    evaluator = Evaluator(simulated({"loyalty": 1.0}).split(0), Attention)
    dialogues = evaluator.meet().dialogues
    assert (dialogues["effort"][dialogues["number"] > 2] == 0).all()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("attention") / "barista.npz"
    TrainedBarista.train(alternating(1), "attention,steps=50").save(path)
    return path


@pytest.mark.parametrize(
    "drinks", [MENU["drink"], ["cocoa", "chai", "latte"]], ids=["same menu", "changed menu"]
)
def test_a_saved_barista_serves_what_it_learned(saved, drinks):
    first = {"drink": "latte", "size": "tall", "milk": "oat"}
    second = {"drink": drinks[0 if "cocoa" in drinks else 2], "size": "venti", "milk": "soy"}
    barista = TrainedBarista.load(saved, MENU | {"drink": drinks})
    assert barista.visit([first, second] * 2).prompt.suggest == first
    assert barista.visit([second, first] * 2).prompt.suggest == second


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("popularity", np.zeros_like),
        ("common_orders", lambda orders: orders + 9),
        ("order_outputs", lambda weights: weights[:1]),
        ("value_inputs", lambda weights: weights[:2]),
        ("taste.weight", lambda weights: weights * np.nan),
        ("taste.weight", lambda weights: weights.T),
        ("taste.weight", lambda weights: weights.astype(str)),
    ],
)
def test_a_damaged_file_is_refused(saved, tmp_path, name, damage):
    arrays = dict(np.load(saved))
    np.savez(tmp_path / "damaged.npz", **arrays | {name: damage(arrays[name])})
    with pytest.raises(InputError, match="damaged"):
        TrainedBarista.load(tmp_path / "damaged.npz")


def test_it_refuses_tips():
    with pytest.raises(InputError, match="tips"):
        Attention(load_track("coffee-discovery").split(0).task("factored"), 0)


def test_it_passes_the_check():
    findings = check("attention,steps=10", ["coffee-remarks"], dialogues=4)
    assert {finding.verdict for finding in findings} == {"kept"}
