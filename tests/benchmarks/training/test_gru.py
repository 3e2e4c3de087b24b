import ast
import inspect

import pytest
import torch

import dialogym
from dialogym import DialogymError, Evaluator, check, make_track
from dialogym.benchmarks.training import gru

MENU = {"drink": ["latte", "mocha", "chai"], "size": ["tall", "venti"]}
BUDGETS = {"sources": 2, "source_dialogues": 2, "targets": 200, "learning": 8}
SHOP = f"""
name = "regulars"
game = "coffee"
menu = {{ drink = {MENU["drink"]}, size = {MENU["size"]} }}
population = {{ type = "habits", loyalty = 1.0 }}
budgets = {{ {", ".join(f"{name} = {count}" for name, count in BUDGETS.items())} }}
"""


@pytest.fixture
def shop(tmp_path):
    (tmp_path / "regulars.toml").write_text(SHOP)
    return str(tmp_path / "regulars.toml")


def scores(file, seed, steps):
    """The mean return of each dialogue with a user."""
    settings = {"track": file, "steps": steps, "users": 64}
    evaluator = Evaluator(dialogym.load_track(file).split(seed), gru.Gru, settings)
    evaluator.pretrain()
    return evaluator.meet().dialogues["score"].reshape(BUDGETS["targets"], -1).mean(axis=0)


@pytest.mark.parametrize("seed", [1, 2, pytest.param(3, marks=pytest.mark.slow)])
def test_it_learns_to_remember_a_customer(shop, seed):
    untrained = scores(shop, seed, steps=1)
    trained = scores(shop, seed, steps=120_000)
    assert trained.mean() > untrained.mean() + 0.3
    assert trained[2:].mean() > trained[0] + 0.2


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1000, 1001])
def test_it_learns_a_users_calendar(seed):
    method = "gru,steps=1000000"
    board = dialogym.bench(["negotiation-calendar"], [method], seed=seed, seeds=1, out=None)
    assert {row["method"]: row for row in board.rows()}[method]["normalized"] > 0.25


@pytest.mark.parametrize("track", ["coffee-mixed", "negotiation-calendar"])
def test_it_passes_check_and_leaves_torch_as_it_was(track):
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    findings = check("gru,steps=1,users=4,batch_users=4", [track], dialogues=4)
    assert {finding.verdict for finding in findings} == {"kept"}
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_num_threads() == threads


def test_it_imports_only_public_names():
    tree = ast.parse(inspect.getsource(gru))
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    (ours,) = [node for node in imports if node.module.startswith("dialogym")]
    assert ours.module == "dialogym"
    assert {name.name for name in ours.names} <= set(dialogym.__all__)


def test_a_track_that_has_no_name_or_file_must_be_named():
    content = {"name": "mine", "game": "coffee", "population": {"type": "habits"}}
    with pytest.raises(DialogymError, match="gru,track=FILE"):
        Evaluator(make_track(content | {"budgets": BUDGETS}).split(0), gru.Gru).pretrain()
