import copy
import pickle
import re
import subprocess
import sys

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st

from dialogym import TextDialogue
from dialogym.envs.coffee.words import barista_words
from dialogym.envs.negotiation.words import slot_name
from dialogym.errors import DialogueOver, InputError

GAMES = [
    ("CoffeeOrder-v0", {}),
    ("CoffeeOrder-v0", {"action_mode": "factored", "error_rate": 0.2, "context": True}),
    ("CoffeeOrder-v0", {"menu": {"飲み物": ["抹茶", "コーヒー"]}, "render_mode": "ansi"}),
    ("CoffeeOrder-v0", {"tips": True}),
    ("CoffeeOrder-v0", {"remarks": True}),
    ("Negotiation-v0", {}),
    ("Negotiation-v0", {"slots": 20, "action_mode": "free"}),
    ("Negotiation-v0", {"slots": 12, "user": "pu4"}),
]


def make(name="CoffeeOrder-v0", **arguments):
    return TextDialogue(gym.make(name, **arguments))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("name", "arguments"), GAMES)
def test_gymnasiums_checker_has_no_complaint(name, arguments):
    check_env(make(name, **arguments))


@pytest.mark.parametrize(("name", "arguments"), GAMES)
@given(st.text(max_size=40) | st.text("latte monday 9:0?,.amp小"))
def test_any_text_takes_one_turn(name, arguments, text):
    env = make(name, **arguments)
    env.reset(seed=1)
    words, *_, info = env.step(text)
    assert words in env.observation_space
    assert info["turns"] == 1
    assert info["reason"] in words


@pytest.mark.parametrize("action_mode", ["flat", "factored"])
def test_words_play_the_same_game_as_numbers(action_mode):
    worded, plain = make(action_mode=action_mode), gym.make("CoffeeOrder-v0").unwrapped
    plain.action_space.seed(0)
    for seed in range(20):
        worded.reset(seed=seed), plain.reset(seed=seed)
        for _ in range(5):
            action = plain.action_space.sample(plain.action_masks() if seed % 2 else None)
            words, *result, _ = worded.step(barista_words(plain.menu, plain.menu.factored[action]))
            assert result == list(plain.step(action)[1:4])
            assert words == plain.text()
            if result[1]:
                break


def test_negotiation_tells_the_dialogues_own_costs_and_scores():
    worded, plain = make("Negotiation-v0"), gym.make("Negotiation-v0").unwrapped
    for seed in range(6):
        words, info = worded.reset(seed=seed)
        view = plain.layout.read(plain.reset(seed=seed)[0])
        for slot, cost in zip(view.slots, view.costs, strict=True):
            assert f"{slot_name(slot)}: {cost:.2f}" in info["instructions"]
        heard = f"{plain.text()} [recognition score {view.score:.2f}]"
        assert words == (heard if view.other_opened else "[you speak first]")


def test_noisy_coffee_tells_its_scores():
    env = make(error_rate=0.2)
    assert "mishear" in env.reset(seed=0)[1]["instructions"]
    assert re.search(r"\[recognition scores: size 0\.\d\d\]$", env.step("What size?")[0])


def test_instructions_follow_the_house():
    assert "bare no" in make(terse=True).reset()[1]["instructions"]
    assert "bare no" not in make().reset()[1]["instructions"]
    assert "-0.7 for each wrong one" in make(rewards={"wrong": -0.7}).reset()[1]["instructions"]
    assert "tip" in make(tips=True).reset()[1]["instructions"]
    assert "whom an order is for" in make(remarks=True).reset()[1]["instructions"]
    assert "Any time" in make("Negotiation-v0", action_mode="free").reset()[1]["instructions"]


def test_a_copy_goes_on_from_the_same_turn():
    env = make()
    env.reset(seed=0)
    env.step("What size?")
    copies = [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    assert [one.step("A tall latte?") for one in copies] == [env.step("A tall latte?")] * 2


def test_mistakes_are_named():
    with pytest.raises(InputError, match="env must be one of dialogym's games, or an env with"):
        TextDialogue(gym.make("CartPole-v1"))
    env = make()
    with pytest.raises(DialogueOver):
        env.step("Hello")
    env.reset()
    with pytest.raises(InputError, match="a reply must be text; got 3"):
        env.step(3)


def test_the_package_imports_it_only_on_demand():
    code = "import sys, dialogym.envs; assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
