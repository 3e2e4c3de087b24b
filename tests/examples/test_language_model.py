import re
import runpy
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "language_model.py"


def scores(out):
    return {name: float(score) for name, score in re.findall(r"^([\w-]+): (\S*\d)$", out, re.M)}


def test_a_callable_that_follows_the_shown_order_scores_as_ask_all(capsys):
    example = runpy.run_path(str(EXAMPLE))
    example["main"](lambda messages: example["SHOWN"][len(messages) // 2 - 1][1])
    out = capsys.readouterr().out
    assert out.count("Barista: That's everything. Please pay.") == 2
    assert scores(out)["model"] == scores(out)["ask-all"] == 1.15


@pytest.mark.slow
def test_the_real_model_is_understood(capsys):
    example = runpy.run_path(str(EXAMPLE))
    example["main"](example["LocalModel"](), dialogues=1)
    out = capsys.readouterr().out
    print(out)
    assert scores(out)["model"] > -5  # the score of 20 turns that all puzzle
