"""Files that the first release stored open whole. expected.json is what it read from them.

Its results and its negotiation log are tested beside their readers.
"""

import json
import shutil
from pathlib import Path

import gymnasium as gym
import pytest

from dialogym import bench, load_track
from dialogym.agents.negotiation.fitted_q import FittedQ
from dialogym.agents.petal.model import Model
from dialogym.agents.petal.serving import Barista
from dialogym.transfer.clustered.database import SourceDatabase


@pytest.fixture
def expected(tmp_path, monkeypatch):
    shutil.unpack_archive(Path(__file__).with_name("stored.zip"), tmp_path)
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("expected.json").read_text())


def test_a_track(expected):
    track, settings = load_track("shop.json"), expected["settings"]
    assert track.menu == dict(settings.pop("menu"))  # Results no longer hold a shop's values.
    assert {name: track.settings[name] for name in settings} == settings
    assert bench(["shop.json"], ["last-order"], seeds=1).runs[0].mean() == expected["score"]


def test_a_system_and_a_source_database(expected):
    database = SourceDatabase.load("sources.npz")
    assert [len(source.samples) for source in database] == expected["samples"]
    for system in (FittedQ.load("system.npz"), database[0].system):
        assert [system.policy(state) for state in expected["states"]] == expected["policy"]


def test_a_petal_model_with_its_customer(expected):
    assert Barista(Model.load("petal.npz")).begin("Hello.").text == expected["reply"]


def test_a_human_model(expected):
    env = gym.make("Negotiation-v0", user="user.json")
    for seed, answer in enumerate(expected["answers"]):
        env.reset(seed=seed)
        assert list(env.step(3)[1:3]) == pytest.approx(answer)


def test_a_dataset(expected, monkeypatch):
    import minari

    from dialogym.agents.datasets import fit_from_dataset

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(Path("datasets").resolve()))
    dataset = minari.load_dataset("negotiation/old-v0")
    assert [episode.rewards.sum() for episode in dataset] == expected["returns"]
    assert dataset.recover_environment().spec.id == "Negotiation-v0"
    assert isinstance(fit_from_dataset("negotiation/old-v0"), FittedQ)
