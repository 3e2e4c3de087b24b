import re
import runpy
from pathlib import Path

import gymnasium as gym
import pytest

from dialogym import TextDialogue

EXAMPLE = Path(__file__).parents[2] / "examples" / "language_model.py"


def scores(out):
    return {name: float(score) for name, score in re.findall(r"^([\w-]+): (\S*\d)$", out, re.M)}


def test_a_callable_that_follows_the_shown_order_scores_as_ask_all(capsys):
    example = runpy.run_path(str(EXAMPLE))
    example["main"](lambda messages: example["EXAMPLE"][len(messages) // 2 - 1][1])
    out = capsys.readouterr().out
    assert out.count("Barista: That's everything. Please pay.") == 2
    assert scores(out)["model"] == scores(out)["ask-all"] == 1.15


@pytest.mark.slow
def test_the_real_model_is_understood_and_its_cache_changes_nothing():
    chat = runpy.run_path(str(EXAMPLE))["LocalModel"]()
    env = TextDialogue(gym.make("CoffeeOrder-v0"))
    _, info = env.reset(seed=0)
    messages = [
        {"role": "system", "content": info["instructions"]},
        {"role": "user", "content": "Could I get a coffee, please?"},
    ]
    reply = chat(messages)
    words, reward, *_ = env.step(reply)
    assert reward > 0, (reply, words)
    messages += [{"role": "assistant", "content": reply}, {"role": "user", "content": words}]
    cache = chat.cache
    with_cache = chat(messages)
    assert chat.cache is cache
    assert chat(messages) == with_cache
    assert chat.cache is not cache
