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


def test_a_methods_old_keywords_work(tmp_path):
    from dialogym.benchmarks.leaderboard import bench
    from dialogym.benchmarks.store import Store

    run = bench(["coffee-drift"], ["ask-all"], seeds=1, targets=1).runs[0]
    Store(tmp_path).save(unit=run)
    assert Store(tmp_path).load(run.setup, 0).users == run.users


@pytest.mark.parametrize("name", ["chat", "counts", "bestseller"])
def test_a_class_keeps_a_name_that_a_built_in_method_took_later(name, tmp_path):
    from dialogym import bench, from_class, import_orders
    from dialogym.agents.random import Random
    from dialogym.benchmarks.shop.invented import write_orders

    write_orders(tmp_path / "orders.csv", 100)
    shop, _ = import_orders(
        tmp_path / "orders.csv", customer="Customer", slots=["Size"], time="Time"
    )
    runs = bench([shop.track], [from_class(Random, name)], seeds=1).runs
    (own,) = [run for run in runs if run.config.method == name]
    assert not own.config.role
    assert own.mean("length") > 3  # It is the random one, and not the built-in.
