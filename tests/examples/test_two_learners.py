import re
import runpy
from pathlib import Path


def test_the_pair_beats_any_barista_whose_customer_only_answers(capsys):
    runpy.run_path(str(Path(__file__).parents[2] / "examples/two_learners.py"), run_name="__main__")
    shown = capsys.readouterr().out
    first, *_, last = map(float, re.findall(r"score (\S+)", shown))
    assert first < 0.4
    assert last > 1.15
    assert "Please pay" in shown
