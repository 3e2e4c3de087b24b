"""Every module and public name of the first release still imports. names.txt lists them."""

from importlib import import_module
from pathlib import Path

import pytest

from dialogym.moves import MODULES, NAMES

LINES = Path(__file__).with_name("names.txt").read_text().splitlines()
RELEASED = {module: names for module, *names in map(str.split, LINES)}


@pytest.mark.parametrize("module", RELEASED)
def test_a_released_module_still_has_its_names(module):
    imported = import_module(module)
    assert [name for name in RELEASED[module] if not hasattr(imported, name)] == []


def test_the_table_holds_only_what_was_released():
    assert {f"dialogym.{module}" for module in [*MODULES, *NAMES]} <= set(RELEASED)
    for module, names in NAMES.items():
        assert set(names) <= set(RELEASED[f"dialogym.{module}"])


def test_an_old_name_is_the_very_object_of_today():
    from dialogym.transfer.meeting import Meeting
    from dialogym.transfer.task_split import TaskSplit

    assert Meeting is TaskSplit
    starred = {}
    exec("from dialogym.transfer.meeting import *", starred)
    assert starred["Meeting"] is TaskSplit
    with pytest.raises(ImportError, match="Nothing"):
        from dialogym.transfer.meeting import Nothing  # noqa: F401


def test_old_attributes_and_keywords_work():
    from dialogym.agents.random import Random
    from dialogym.benchmarks.tracks import load_track
    from dialogym.transfer.orchestrator import Entrant

    meeting = load_track("coffee-cold").meeting(seed=3, targets=1)
    assert Entrant(meeting=meeting, factory=Random).meeting is meeting
