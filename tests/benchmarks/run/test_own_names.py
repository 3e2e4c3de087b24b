"""A user's method may have the name of a built-in one, and is never taken for it."""

import shutil
from pathlib import Path

import pytest

from dialogym import bench, from_class, load_track, register_method, verify
from dialogym.agents.random import Random
from dialogym.benchmarks.methods import METHODS


@pytest.fixture(autouse=True)
def shop(project, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("results-4.zip"))
    monkeypatch.setattr(METHODS, "_entries", dict(METHODS._entries))


def given(name, how):
    if how == "class":
        return from_class(Random, name)
    register_method(name, Random)
    return name


@pytest.mark.parametrize("how", ["class", "registered"])
@pytest.mark.parametrize("name", ["chat", "counts", "bestseller"])
def test_it_keeps_the_name(name, how):
    runs = bench("shop.json", [given(name, how)]).runs
    (own,) = [run for run in runs if run.config.method == name]
    assert (own.config.role, own.config.built_in) == ("", False)
    assert own.mean() < 0  # It is the random one.


@pytest.mark.parametrize("how", ["class", "registered"])
@pytest.mark.parametrize(("name", "role"), [("oracle", "informed"), ("ask-all", "generic")])
def test_the_real_reference_runs_beside_it(name, role, how):
    method = given(name, how)
    runs = {run.config.method: run for run in bench("shop.json", [method], out="results").runs}
    assert (runs[name].config.role, runs[f"{name} (custom)"].config.role) == (role, "")
    assert runs[f"{name} (custom)"].mean() < 0 < runs[name].mean()
    (checked,) = verify("results", method, ["shop.json"])
    assert (checked.method, checked.agrees) == (f"{name} (custom)", True)


def test_it_gets_neither_the_stored_run_nor_the_track_settings_of_the_built_in_one():
    track = load_track("tiny.toml").model_copy(update={"methods": {"bayes": {"greedy": True}}})
    assert bench(track, [from_class(Random, "bayes")]).runs[0].error is None
    built_in = bench("tiny.toml", "ask-all", out="results")
    own = bench("tiny.toml", [from_class(Random, "ask-all")], out="results", reuse=True)
    assert own.runs[0].mean() < built_in.runs[0].mean()


def test_the_published_row_stands_beside_it():
    board = bench("coffee-cold", [from_class(Random, "bayes")], seeds=1)
    rows = {row["method"]: row for row in board.rows(published=True)}
    assert rows["bayes"]["score"] < 0 < rows["bayes (published)"]["score"]
    assert not rows["bayes"].get("published")
