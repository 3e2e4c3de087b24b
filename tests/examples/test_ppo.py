import re
import runpy
from pathlib import Path

from dialogym.agents.torch_isolation import borrowed_randomness


def test_ppo_learns_to_offer_the_regular_its_usual(capsys):
    with borrowed_randomness():
        runpy.run_path(str(Path(__file__).parents[2] / "examples/ppo.py"))["main"]()
    shown = capsys.readouterr().out
    assert float(re.search(r"Mean return: (\S+)", shown)[1]) > 1.7
    assert "hot macchiato" in shown
