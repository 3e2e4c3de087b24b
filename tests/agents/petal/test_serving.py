"""One barista with made-up weights: what it says, how it learns, and its file."""

from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest

from dialogym.agents.petal.model import Learning, Model
from dialogym.agents.petal.qfunction import SIZE, Weights
from dialogym.agents.petal.serving import Barista
from dialogym.agents.petal.words import Vocabulary, split
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.words import barista_words
from dialogym.errors import DialogueOver, InputError
from dialogym.files import load_arrays, save_arrays

GREETING = "Could I get a coffee, please?"
OTHER_SCRIPTS = {
    "飲み物": ["抹茶ラテ", "珈琲"],
    "молоко": ["овсяное молоко", "без молока", "No. 5"],
}


def made_up(menu=None, seed=0, **learning):
    menu, rng = Menu(menu), np.random.default_rng(seed)
    texts = [GREETING, *(barista_words(menu, action) for action in menu.factored)]
    vocabulary = Vocabulary.of(map(split, texts), most=1000)
    weights = Weights.untrained(rng.normal(0, 0.1, (len(vocabulary), SIZE)), personal=True)
    weights.general[:] = rng.normal(0, 0.1, weights.general.shape)
    preferences = rng.random(sum(menu.sizes)).astype(np.float32)
    learning = Learning(**{"exploration": 0, **learning})
    return Model(menu, vocabulary, weights, learning, 0, 0 * preferences, preferences)


def projected(model, text):
    return model.weights.projection[model.vocabulary.bag(split(text))].sum(axis=0)


def plain_q(model, belief, action, settled=()):
    menu = model.menu
    named = [
        menu.offsets[slot] + action[1 + slot]
        for slot, name in enumerate(menu)
        if action[0] in (menu.offer, menu.suggest(slot)) and name not in settled
    ]
    general = projected(model, barista_words(menu, action)) @ model.weights.general @ belief
    return general + model.weights.personal[0] * model.preferences[named].sum()


def opening_belief(model):
    return np.concatenate([np.zeros(SIZE), projected(model, GREETING), np.zeros(2 * SIZE)])


@pytest.mark.parametrize("menu", [None, OTHER_SCRIPTS])
def test_the_reply_is_the_best_of_all_flat_actions(menu):
    heads = set()
    for seed in range(10):
        model = made_up(menu, seed)
        belief, actions = opening_belief(model), model.menu.factored
        best = actions[np.argmax([plain_q(model, belief, action) for action in actions])]
        assert Barista(model).begin(GREETING).text == barista_words(model.menu, best)
        heads.add(best[0])
    assert model.menu.offer in heads
    assert len(heads) > 1


def test_a_reply_is_learned_from_by_sarsa():
    model = made_up(seed=3, rate=0.001, preference_rate=0.5)
    barista, settled = Barista(model), {"size": "tall"}
    first = barista.begin(GREETING)
    second = barista.reply("Tall, please.", settled, reward=0.25)

    belief, said = opening_belief(model), projected(model, first.text)
    heard = [projected(model, GREETING), projected(model, "Tall, please.")]
    later = np.concatenate([*heard, np.zeros(SIZE), said])
    ahead = plain_q(model, later, second.action, settled)
    error = 0.25 + 0.9 * ahead - plain_q(model, belief, first.action)
    step = barista.model.weights.general - model.weights.general
    assert step == pytest.approx(0.001 * error * np.outer(said, belief), abs=1e-7)
    assert np.abs(step).max() > 1e-5


def test_preferences_are_counted_from_what_was_settled():
    barista = Barista(replace(made_up(), choices=None, preferences=None))
    for drink in ("mocha", "mocha", "latte"):
        barista.begin(GREETING)
        barista.end({"drink": drink}, 0)
    assert barista.model.preferences.tolist() == [0.25, 0, 0, 0.5] + [0] * 15


def test_smoothed_preferences_are_a_distribution_from_the_start():
    barista = Barista(replace(made_up(smoothed=True), choices=None, preferences=None))
    barista.begin(GREETING)
    barista.end({"temperature": "iced"}, 0)
    assert barista.model.preferences[:8] == pytest.approx([1 / 6] * 6 + [0.25, 0.75])


def test_a_dialogue_without_learning_leaves_no_trace():
    model = made_up(rate=0.01)
    barista = Barista(model)
    barista.serve(gym.make("CoffeeOrder-v0"), learning=False)
    assert all(map(np.array_equal, barista.model.weights, model.weights))
    assert not barista.model.choices.any()


def test_a_saved_customer_is_served_as_if_it_had_never_left(tmp_path):
    def transcripts(barista):
        env = gym.make("CoffeeOrder-v0", menu=OTHER_SCRIPTS, render_mode="ansi")
        env.reset(seed=1)
        return [(barista.serve(env), env.render()) for _ in range(3)]

    barista = Barista(made_up(OTHER_SCRIPTS, rate=0.0001))
    transcripts(barista)
    barista.model.save(tmp_path / "customer.npz")
    loaded = Barista(Model.load(tmp_path / "customer.npz"))
    assert transcripts(loaded) == transcripts(barista)
    assert all(map(np.array_equal, loaded.model.weights, barista.model.weights))
    assert np.array_equal(loaded.model.preferences, barista.model.preferences)


@pytest.mark.parametrize(
    ("arrays", "header", "cause"),
    [
        ({"projection": np.zeros((3, SIZE))}, {}, "projection must be"),
        ({"personal": np.array([np.nan])}, {}, "personal must be finite"),
        ({}, {"learning": {"rate": "fast"}}, "rate must be"),
        ({}, {"menu": {"drink": []}}, "drink"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, arrays, header, cause):
    made_up().save(path := tmp_path / "petal.npz")
    own_arrays, own_header = load_arrays(path, "petal", 1)
    del own_header["version"]
    save_arrays(path, "petal", 1, own_arrays | arrays, **own_header | header)
    with pytest.raises(InputError, match=f"petal.npz: a damaged .*{cause}"):
        Model.load(path)


def test_mistakes_at_the_counter_are_named():
    barista = Barista(made_up())
    with pytest.raises(DialogueOver, match="begin"):
        barista.reply("Yes.", {}, 0)
    with pytest.raises(InputError, match="the model's Menu"):
        barista.serve(gym.make("CoffeeOrder-v0", menu=OTHER_SCRIPTS))
    barista.begin("")
    with pytest.raises(InputError, match="drink must be one of latte"):
        barista.reply("Tea.", {"drink": "tea"}, 0)
    for _ in range(19):
        barista.reply("Unheard-of words", {}, -0.25)
    with pytest.raises(DialogueOver, match="at most 20"):
        barista.reply("Hm?", {}, -0.25)
