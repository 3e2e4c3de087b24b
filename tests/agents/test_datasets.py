import json
import sys

import gymnasium as gym
import minari
import numpy as np
import pytest

from dialogym import TextDialogue
from dialogym.agents.datasets import export_dialogues, fit_from_dataset, read_samples
from dialogym.agents.negotiation.fitted_q import FittedQ, make_samples
from dialogym.envs.meta import MetaEpisode
from dialogym.errors import InputError, MissingExtra

ENVS = [
    ("CoffeeOrder-v0", {}),
    ("CoffeeOrder-v0", {"action_mode": "factored", "error_rate": 0.2, "history": True}),
    (
        "CoffeeOrder-v0",
        {"menu": {"飲み物": ["茶", "水"], "a": ["b"]}, "customer": {"usual": {"飲み物": "水"}}},
    ),
    ("Negotiation-v0", {"user": {"kind": "random", "acceptance": 0.5}, "slots": 6}),
    ("Negotiation-v0", {"user": "alex-like"}),
]


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", "datasets")
    return tmp_path / "datasets"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("env_id", "arguments"), ENVS)
def test_the_recovered_env_replays_the_dataset(env_id, arguments):
    export_dialogues("games/random-v0", gym.make(env_id, **arguments), dialogues=6, seed=3)
    assert list(minari.list_local_datasets()) == ["games/random-v0"]
    dataset = minari.load_dataset("games/random-v0")
    assert dataset.total_episodes == 6
    assert dataset.storage.metadata["description"].startswith("Synthetic")
    env = dataset.recover_environment()
    assert env.spec.kwargs == arguments
    for episode in dataset:
        observation, info = env.reset(seed=None if episode.id else 3)
        steps = [env.step(action) for action in episode.actions]
        observations, rewards, terminations, truncations, infos = zip(*steps, strict=True)
        np.testing.assert_array_equal(episode.observations, [observation, *observations])
        assert episode.rewards.tolist() == list(rewards)
        assert episode.terminations.tolist() == list(terminations)
        assert episode.truncations.tolist() == list(truncations)
        stored = {key: values.tolist() for key, values in episode.infos.items()}
        assert stored == {key: [own[key] for own in (info, *infos)] for key in info}


def test_a_wrapper_that_reports_only_at_the_end_changes_nothing():
    env = gym.make("Negotiation-v0")
    plain = export_dialogues("plain-v0", env, dialogues=4)
    counted = export_dialogues("counted-v0", gym.wrappers.RecordEpisodeStatistics(env), dialogues=4)
    np.testing.assert_array_equal(read_samples(counted), read_samples(plain))
    np.testing.assert_equal([one.infos for one in counted], [one.infos for one in plain])
    assert isinstance(counted.recover_environment(), gym.wrappers.RecordEpisodeStatistics)


@pytest.mark.parametrize(("env_id", "arguments"), ENVS)
def test_info_has_the_same_keys_and_shapes_throughout_and_no_none(env_id, arguments):
    env = gym.make(env_id, **arguments)
    env.action_space.seed(0)
    infos = [env.reset(seed=0)[1]]
    for _ in range(100):
        *_, terminated, truncated, info = env.step(env.action_space.sample())
        infos += [info, env.reset()[1]] if terminated or truncated else [info]
    forms = {
        tuple((key, np.shape(value), np.asarray(value).dtype) for key, value in info.items())
        for info in infos
    }
    assert len(forms) == 1
    assert not any(value is None for info in infos for value in info.values())


def test_fitted_q_learns_from_random_dialogues_alone():
    env = gym.make("Negotiation-v0", user="pu5")
    export_dialogues("random-v0", env, dialogues=500)
    system = fit_from_dataset("random-v0")
    env.reset(seed=1000)
    total = 0.0
    for _ in range(1000):
        observation, ended = env.reset()[0], False
        while not ended:
            observation, reward, ended, *_ = env.step(system.policy(observation))
            total += reward
    assert total / 1000 > 1.05  # Always accepting scores 0.35, and a specialist 1.17.


def test_an_agent_is_cued_as_on_a_track_and_the_samples_are_what_it_saw(root):
    class Listener:
        def __init__(self):
            self.steps, self.firsts, self.texts = [], 0, []

        def act(self, turn):
            self.firsts += turn.first
            self.texts.append(turn.text)
            return 0 if turn.mask[0] else 1

        def observe(self, step):
            parts = step.observation, step.action, step.reward, step.next_observation
            self.steps.append((*parts, step.terminated))

    agent, done = Listener(), []
    dataset = export_dialogues("own-v0", "Negotiation-v0", agent, 20, progress=done.append)
    assert agent.firsts == sum(done) == 20
    assert any(agent.texts)
    expected = make_samples(*zip(*agent.steps, strict=True))
    for way in (dataset, "own-v0", root / "own-v0", str(root / "own-v0")):
        np.testing.assert_array_equal(read_samples(way), expected)
    fitted = fit_from_dataset(dataset, discount=0.5)
    np.testing.assert_array_equal(fitted.weights, FittedQ.fit(expected, discount=0.5).weights)


def test_wrapped_envs_and_plain_functions_are_recorded():
    meta = MetaEpisode(gym.make("Negotiation-v0"), 4, ["pu5", "pu6"])
    dataset = export_dialogues("meta-v0", meta, lambda observation: 2, dialogues=2)
    assert dataset[1].infos["dialogue"].tolist() == [0, 0, 1, 2, 3]
    assert dataset.recover_environment().observation_space == meta.observation_space
    words = TextDialogue(gym.make("CoffeeOrder-v0"))
    episode = export_dialogues("words-v0", words, lambda text: "What size?", dialogues=1)[0]
    assert episode.actions[0] == "What size?"
    assert any(size in episode.observations[1].lower() for size in ("tall", "grande", "venti"))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("wrapped", [False, True])
def test_of_a_recorded_customer_only_the_played_dialogues_are_stored(root, wrapped):
    menu = {"address": ["1 Elm Street", "9 Secret Lane"]}
    orders = [{"address": address} for address in menu["address"]]
    customer = {"orders": orders, "times": ["2025-03-01T09:15", "2025-04-17T18:40"]}
    env = gym.make("CoffeeOrder-v0", menu=menu, customer="regular" if wrapped else customer)
    dataset = export_dialogues(
        "ann-v0", MetaEpisode(env, 1, [customer]) if wrapped else env, None, 1
    )
    assert "synthetic" not in dataset.storage.metadata["description"].lower()
    stored = b"".join(path.read_bytes() for path in root.rglob("*") if path.is_file())
    assert b"Secret" not in stored
    assert b"2025-0" not in stored


def test_a_python_user_is_recorded_with_a_warning_that_its_env_cannot_be_recovered():
    class Quitter:
        def act(self, view, rng):
            return 2

    with pytest.warns(UserWarning, match="not plain JSON"):
        dataset = export_dialogues("own-v0", gym.make("Negotiation-v0", user=Quitter()), None, 3)
    assert (dataset.total_episodes, dataset.env_spec) == (3, None)


def test_an_interrupted_export_leaves_nothing_and_a_dataset_is_never_replaced(root):
    def interrupt(count):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        export_dialogues("a/b/c-v0", "Negotiation-v0", progress=interrupt)
    assert list(root.iterdir()) == []
    export_dialogues("a/b/c-v0", "Negotiation-v0", dialogues=2)
    with pytest.raises(InputError, match="a/b/c-v0 exists"):
        export_dialogues("a/b/c-v0", "Negotiation-v0", dialogues=3)
    assert minari.load_dataset("a/b/c-v0").total_episodes == 2


def test_a_root_that_cannot_be_written_is_named(root):
    root.write_text("a file")
    with pytest.raises(InputError, match="cannot write the dataset a-v0"):
        export_dialogues("a-v0", "Negotiation-v0")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("unversioned", "Negotiation-v0"), "dataset_id must be a name with a version"),
        (("../out-v0", "Negotiation-v0"), "dataset_id"),
        (("a-v0", "Coffee"), "one of CoffeeOrder-v0, Negotiation-v0"),
        (("a-v0", "Negotiation-v0", "random"), "agent must be"),
        (("a-v0", "Negotiation-v0", None, 0), "dialogues must be"),
        (("a-v0", "Negotiation-v0", lambda observation: 5), "action must be"),
    ],
)
def test_wrong_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        export_dialogues(*arguments)
    assert not minari.list_local_datasets()


def test_datasets_that_fitted_q_cannot_use_are_refused_with_the_cause(root):
    export_dialogues("coffee-v0", "CoffeeOrder-v0", dialogues=1)
    with pytest.raises(InputError, match=r"needs dialogues of Negotiation-v0.*Discrete\(312\)"):
        read_samples("coffee-v0")
    with pytest.raises(InputError, match="no dataset tea-v0 was found; the local ones are: coffee"):
        read_samples("tea-v0")
    dataset = export_dialogues("talk-v0", "Negotiation-v0", dialogues=2)
    data = root / "talk-v0" / "data" / "main_data.hdf5"
    data.write_bytes(data.read_bytes()[:2000])
    with pytest.raises(InputError, match="talk-v0: damaged"):
        read_samples(dataset)


def test_reading_never_makes_the_env_that_a_file_names(root):
    export_dialogues("talk-v0", "Negotiation-v0", dialogues=1)
    file = root / "talk-v0" / "data" / "metadata.json"
    metadata = json.loads(file.read_text())
    del metadata["action_space"]
    file.write_text(json.dumps(metadata))
    with pytest.raises(InputError, match="metadata lacks"):
        read_samples("talk-v0")


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    monkeypatch.delitem(sys.modules, "dialogym.agents.datasets")
    with pytest.raises(MissingExtra, match=r"\[minari\]"):
        import dialogym.agents.datasets  # noqa: F401
