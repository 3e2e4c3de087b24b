import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def printed(capsys):
    def run(name):
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def figures(text):
    return {
        name.strip(): float(value) for name, value in (x.rsplit(" ", 1) for x in text.splitlines())
    }


def test_a_first_episode(printed):
    text = printed("first_episode.py")
    assert all(words in text for words in ["Barista: ", "returns 1.15", "User: ", "AGREED: "])


def test_a_method_of_ones_own_learns_the_usual(printed):
    scores = figures(printed("own_method.py"))
    assert scores["ask-all"] + 0.4 < scores["Habits"] < scores["oracle"]


def test_a_system_learns_to_deal_with_a_user_of_ones_own(printed):
    scores = figures(printed("own_user.py"))
    own, other = (scores[f"proud against the specialist for {name}:"] for name in ("proud", "pu5"))
    assert own > other + 0.2


def test_the_sweep_shows_that_a_long_bandit_phase_over_all_sources_is_costly(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    rows = runpy.run_path(str(EXAMPLES / "cluster_sweep.py"))["sweep"](1, 30, [5], [300])
    gaps = {(row["track"], row["method"]): row["difference"] for row in rows}
    assert len(gaps) == 2
    assert gaps["bandit-300", "kmedoids,clusters=5"] > 0.02
