import string

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st

from dialogym import TextDialogue
from dialogym.envs.api.text_space import AnyText
from dialogym.errors import InputError

MENU = {"drink": ["café", "抹茶"], "size": ["small", "tall"]}


@given(st.text(max_size=30))
def test_any_text_is_flattened_and_comes_back(text):
    space = AnyText(30)
    flat = spaces.flatten(space, text)
    assert flat in spaces.flatten_space(space)
    assert spaces.unflatten(space, flat) == text


def test_ascii_is_flattened_as_gymnasium_does_it():
    theirs = spaces.Text(120, charset=string.printable)
    np.testing.assert_array_equal(
        spaces.flatten(AnyText(120), string.printable), spaces.flatten(theirs, string.printable)
    )
    with pytest.raises(InputError, match="at most 3 characters"):
        spaces.flatten(AnyText(3), "latte")


def test_a_menu_in_any_script_can_be_flattened():
    worded = TextDialogue(gym.make("CoffeeOrder-v0", menu={**MENU, "drink": ["café"]}))
    env = gym.wrappers.FlattenObservation(worded)
    env.reset(seed=0)
    assert "Café" in spaces.unflatten(
        worded.observation_space, env.step("What would you like to drink?")[0]
    )


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("settings", [{}, {"copy": False}, {"shared_memory": False}])
def test_an_async_vector_env_gives_the_words(settings):
    def make(mode, **settings):
        return gym.make_vec("CoffeeOrder-v0", 2, mode, settings, [TextDialogue], menu=MENU)

    apart, together = make("async", **settings), make("sync")
    heard = ""
    try:
        assert tuple(apart.reset(seed=0)[0]) == together.reset(seed=0)[0]
        for reply in ["What would you like to drink?", "Ça va?", "A café?"]:
            words, expected = (env.step((reply, reply))[0] for env in (apart, together))
            assert words[:] == expected
            heard += words[0]
    finally:
        apart.close()
    assert not heard.isascii()
