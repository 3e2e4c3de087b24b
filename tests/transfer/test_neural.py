import random
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from stable_baselines3 import A2C

from dialogym import load_track
from dialogym.benchmarks.check.checking import check
from dialogym.benchmarks.run.leaderboard import bench
from dialogym.envs.negotiation.users import PRESETS
from dialogym.errors import InputError
from dialogym.transfer.orchestrator import Evaluator
from dialogym.transfer.sb3.method import Sb3Method
from dialogym.transfer.sb3.neural import Dqn, MaskablePpo, Ppo, PpoHistory, Rl2

NAMES = ["ppo", "maskable-ppo", "dqn", "ppo-history", "rl2"]


def small(track, sources=20, dialogues=40, targets=20):
    split = load_track(track).split(1000, 0, targets)
    budget = np.full(sources, dialogues)
    return replace(split, sources=split.sources[:sources], source_dialogues=budget)


def of_presets(source, target, targets, learning):
    return replace(
        load_track("negotiation-cold").split(1000, 0, targets),
        sources=[PRESETS[source]] * 100,
        targets=[PRESETS[target]] * targets,
        learning=np.full(targets, learning),
    )


def trained(split, method, **settings):
    evaluator = Evaluator(split, method, settings)
    evaluator.pretrain()
    return evaluator


def weights(evaluator):
    return torch.nn.utils.parameters_to_vector(evaluator.method.model.policy.parameters())


@pytest.mark.parametrize("method", [Ppo, MaskablePpo, Dqn, PpoHistory, Rl2])
def test_each_learns_to_get_round_a_user_who_never_gives_in(method):
    split = of_presets("pu5", "pu5", targets=20, learning=25)
    often = {} if method is Dqn else {"n_steps": 8, "batch_size": 256}
    played = (
        trained(split, method, steps=8200 if method is Dqn else 12_000, **often).meet().dialogues
    )
    assert played["score"].mean() > 0.7  # Always accepting scores 0.35, and always proposing 0.


def test_ppo_history_personalises_and_owes_it_to_its_memory():
    split = load_track("coffee-mixed").split(1000, 0, 120)
    evaluator = trained(split, PpoHistory, steps=30_000)
    assert evaluator.meet().dialogues["score"].mean() > 1.2  # Asking for everything gives 1.15.
    assert evaluator.meet(range(20), forget=True).dialogues["score"].mean() < 1.0


def test_dqn_goes_on_learning_with_a_user_unlike_its_sources():
    evaluator = trained(of_presets("pu6", "pu7", 6, 150), Dqn, steps=6000)

    def late_score():
        played = evaluator.meet().dialogues
        return played["score"][played["number"] >= 100].mean()

    learning = late_score()
    evaluator.method.rate = 0
    assert learning > late_score() + 0.1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", NAMES)
def test_each_keeps_the_protocols_rules(name):
    findings = check(f"{name},steps=600", ["negotiation-cold"], dialogues=2)
    assert [finding.verdict for finding in findings] == ["kept"] * 4


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_each_passes_the_whole_check(name):
    assert [finding.verdict for finding in check(name)] == ["kept"] * 8


@pytest.mark.parametrize("method", [PpoHistory, Rl2])
def test_a_target_fares_the_same_alone_and_among_many(method):
    split = replace(small("negotiation-cold", targets=150), learning=np.full(150, 6))
    evaluator = trained(split, method, steps=100)
    together = evaluator.meet().dialogues
    np.testing.assert_array_equal(
        evaluator.meet([140]).dialogues, together[together["target"] == 140]
    )


def test_training_depends_on_the_seed_alone_and_leaves_the_process_as_it_was(tmp_path, monkeypatch):
    def state():
        numpy = np.random.get_state()[1].tolist()  # noqa: NPY002
        validating = torch.distributions.Distribution._validate_args
        generators = random.getstate(), numpy, torch.get_rng_state().tolist()
        return generators, torch.get_num_threads(), validating

    def train(split):
        return weights(trained(split, Ppo, steps=700))

    split = small("negotiation-cold")
    first = train(split)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    threads = torch.get_num_threads()
    try:
        torch.set_num_threads(2)
        torch.rand(1), random.random()
        before = state()
        assert torch.equal(train(split), first)
        assert state() == before
    finally:
        torch.set_num_threads(threads)
    with ThreadPoolExecutor(2) as pool:  # as on a Dask worker with two threads
        assert all(torch.equal(again, first) for again in pool.map(train, [split] * 2))
    assert not torch.equal(train(replace(split, seeds=replace(split.seeds, seed=1))), first)
    assert not list(tmp_path.glob("SB3*"))


@pytest.mark.parametrize("track", ["coffee-context", "coffee-noisy", "coffee-large"])
def test_ppo_history_plays_on_other_rules_and_menus(track):
    split = replace(small(track, targets=2), learning=np.full(2, 3))
    evaluator = trained(split, PpoHistory, steps=1100)
    assert evaluator.method.model.policy.action_net.trust.all()
    assert len(evaluator.meet().dialogues) == 6


def test_ppo_history_weighs_what_a_user_made_of_each_slot_when_it_can_name_any():
    split = replace(small("negotiation-cold", targets=2), rules={"slots": 20})
    evaluator = trained(split, PpoHistory, steps=300, n_steps=16, action_mode="free")
    assert evaluator.task.action_space.n == 23
    assert evaluator.method.model.policy.action_net.trust.all()
    assert len(evaluator.meet().dialogues) == 50


@pytest.mark.parametrize(
    "settings",
    [
        {"algorithm": A2C},
        {"algorithm": "TRPO", "n_steps": 64},
        {"algorithm": "QRDQN", "buffer_size": 1000, "train_freq": 20},
        {"algorithm": "ARS", "n_envs": 1, "n_delta": 2, "zero_policy": False},
        {"algorithm": "RecurrentPPO", "n_epochs": 1, "policy_kwargs": {"lstm_hidden_size": 8}},
    ],
    ids=lambda settings: str(settings["algorithm"]),
)
def test_any_algorithm_trains_until_the_sources_run_out_and_then_plays(settings):
    split = small("negotiation-cold", sources=4, dialogues=60, targets=2)
    method, sources = Sb3Method(split.task("flat"), 0, **settings), split.open_sources()
    method.pretrain(sources)
    assert sources.remaining.tolist() == [0] * 4
    assert method.model._n_updates > 0
    evaluator = Evaluator(split, lambda task, seed: method)
    assert len(evaluator.meet().dialogues) == 50


@pytest.mark.parametrize("method", [Ppo, MaskablePpo, Dqn, PpoHistory, Rl2])
def test_each_model_and_its_policy_are_saved_and_loaded(method, tmp_path):
    soon = {"learning_starts": 50} if method is Dqn else {"n_steps": 8}
    model = trained(small("coffee-mixed"), method, steps=100, **soon).method.model
    model.save(tmp_path / "model")
    model.policy.save(tmp_path / "policy")
    loaded = type(model).load(tmp_path / "model")
    observations = np.random.default_rng(0).random((50, *model.observation_space.shape))
    expected, _ = model.predict(observations, deterministic=True)
    for policy in loaded.policy, type(model.policy).load(tmp_path / "policy"):
        torch.testing.assert_close(policy.state_dict(), model.policy.state_dict())
        np.testing.assert_array_equal(policy.predict(observations, deterministic=True)[0], expected)
    assert loaded.lr_schedule(1) > loaded.lr_schedule(0) == 0


def test_training_never_passes_its_steps():
    evaluator = trained(small("negotiation-cold", dialogues=1200), Ppo, steps=1500)
    assert 1500 - Ppo.n_envs < evaluator.method.model.num_timesteps <= 1500


def test_a_subclass_in_a_file_gets_a_row(cli, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from stable_baselines3 import A2C\n"
        "from dialogym.transfer.sb3 import Sb3Method\n"
        "class A2c(Sb3Method):\n"
        "    algorithm, action_mode, defaults = A2C, 'factored', {'n_steps': 8}\n"
    )
    methods = "mine.py:A2c,steps=300", "ppo,steps=300"
    run = cli(
        "bench",
        "coffee-cold",
        "--method",
        *methods,
        "--targets=3",
        "--seeds=1",
        "--jobs=1",
        "--json",
    )
    rows = {row["method"]: row for row in run.rows}
    assert run.status == 0
    assert all(rows[name]["score"] < rows["oracle"]["score"] for name in methods)
    assert "capped" in rows["ppo,steps=300"]["note"]


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("ppo,steps=0", "steps must be a whole number"),
        ("ppo,rate=1", "PPO has no 'rate'; it takes steps, .*learning_rate"),
        ("ppo,seed=1", "seed"),
        ("ppo,algorithm=Sarsa", "algorithm must be one of A2C"),
        ("ppo,learning_rate=fast", "learning_rate.* must be"),
        ("dqn,epsilon=2", "epsilon must be"),
        ("ppo-history,action_mode=flat", "must be one of factored"),
    ],
)
def test_a_wrong_setting_is_named_before_anything_runs(method, message):
    with pytest.raises(InputError, match=message):
        bench("coffee-cold", method)


def test_an_algorithm_for_continuous_actions_is_refused():
    split = small("negotiation-cold")
    with pytest.raises(InputError, match=r"SAC cannot train here.*Box"):
        Sb3Method(split.task("flat"), 0, algorithm="SAC").pretrain(split.open_sources())


def test_without_the_extra_it_says_what_to_install(cli, monkeypatch):
    for name in list(sys.modules):
        if name.startswith(("dialogym.agents.sb3", "dialogym.transfer.sb3")):
            monkeypatch.delitem(sys.modules, name)
        elif name.startswith(("stable_baselines3", "sb3_contrib")):
            monkeypatch.setitem(sys.modules, name, None)
    run = cli("bench", "coffee-cold", "--method", "rl2")
    assert run.status == 2
    assert "[sb3]" in run.err
    with pytest.raises(ImportError, match=r"\[sb3\]"):
        import dialogym.agents.sb3  # noqa: F401


@pytest.mark.slow
def test_workers_give_the_figures_of_this_process():
    methods = [f"{name},steps=2500" for name in NAMES]
    here, there = (
        bench("negotiation-cold", methods, seeds=2, targets=10, jobs=jobs).runs for jobs in (1, 2)
    )
    assert [run.users for run in here] == [run.users for run in there]
    assert not any(run.error for run in here)


@pytest.mark.slow
def test_ppo_history_is_clearly_better_than_generic_on_coffee_mixed():
    """Now and then a seed settles for asking, which an interval over three seeds cannot absorb."""
    board = bench("coffee-mixed", "ppo-history", seeds=10, jobs=2)
    for generic in ("ask-all", "popular"):
        (row,) = [row for row in board.rows(generic) if row["method"] == "ppo-history"]
        assert row["difference_low"] > 0
