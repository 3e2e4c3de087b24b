import zlib
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO

from dialogym import Evaluator, InputError, bench, load_track, policy_method
from dialogym.agents.sb3 import make_vec_env
from dialogym.agents.torch_isolation import borrowed_randomness
from dialogym.seeds import Role

pytestmark = pytest.mark.usefixtures("in_an_empty_folder")
SMALL = ["--targets", 2, "--jobs", 1, "--json"]


@pytest.fixture
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with borrowed_randomness():
        yield


class Scrambler:
    """A policy that keeps what it sees. A change to any entry of that changes its actions."""

    def __init__(self, env):
        self.space, self.seen = env.action_space, []
        self.sizes = getattr(self.space, "nvec", None) if self.space.shape else self.space.n

    def predict(self, observations, action_masks, **_):
        self.seen += [row.tobytes() for row in observations]
        pairs = zip(observations, action_masks, strict=True)
        return np.array([self._choose(*pair) for pair in pairs]), None

    def _choose(self, row, mask):
        lots = np.random.default_rng(zlib.crc32(row)).random(len(mask)) * mask
        parts = np.split(lots, np.cumsum(self.sizes)[:-1])
        return np.reshape([part.argmax() for part in parts], self.space.shape)


def play(env, policy, **reset):
    """The return of each dialogue of an episode."""
    observation, returns, terminated = env.reset(**reset)[0], [0], False
    while not terminated:
        (action,), _ = policy.predict(observation[None], env.action_masks()[None])
        observation, reward, terminated, _, info = env.step(action)
        returns[-1] += reward
        if info["dialogue_ended"]:
            returns.append(0)
    return returns[:-1]


def short_split(name, targets, test=0):
    split = load_track(name).split(1000, targets=targets)
    return replace(split, learning=np.full(targets, 4), test=test)


def play_target(env, policy, split, target):
    seed = int(split.seeds.streams(Role.TARGET_DIALOGUES, [target])[0])
    options = {split.definition.user_argument: split.targets[target]}
    return play(env, policy, seed=seed, options=options)


def track_env(name, dialogues, **arguments):
    track = load_track(name)
    budgets = track.budgets.model_copy(update={"learning": dialogues})
    track = track.model_copy(update={"budgets": budgets})
    return gym.make("Track-v0", track=track, **arguments).unwrapped


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("coffee-context", {}),
        ("coffee-discovery", {}),
        ("coffee-noisy", {"summary": False, "action_mode": "flat"}),
        ("negotiation-calendar", {}),
        ("negotiation-cold", {}),
    ],
)
def test_a_policy_sees_identical_observations_in_training_and_on_the_leaderboard(name, arguments):
    env, split = track_env(name, 4, **arguments), short_split(name, 3)
    training, scored = Scrambler(env), Scrambler(env)
    returns = [play_target(env, training, split, target) for target in range(3)]
    dialogues = Evaluator(split, policy_method(scored, **arguments)).meet().dialogues
    assert set(scored.seen) == set(training.seen)
    assert dialogues["score"] == pytest.approx(np.ravel(returns))


def test_in_a_test_dialogue_too_it_sees_its_rewards_but_keeps_nothing():
    env = track_env("coffee-paper", 5)
    training, scored = Scrambler(env), Scrambler(env)
    play_target(env, training, short_split("coffee-paper", 1), 0)
    Evaluator(short_split("coffee-paper", 1, test=3), policy_method(scored)).meet()
    assert set(training.seen) < set(scored.seen)
    progress = np.array([np.frombuffer(row, "f4")[env.layout["progress"]] for row in scored.seen])
    assert progress.max() == pytest.approx(4 / 14)


def test_a_plain_function_plays_a_plain_game(riddles):
    layout = gym.make("Track-v0", track=riddles()).unwrapped.layout

    def one_longer(observations):
        return observations[:, layout["previous"]].argmax(axis=1) + 2

    (row,) = bench([riddles()], [policy_method(one_longer, "longer")], seeds=1).rows()
    assert (row["method"], row["score"]) == ("longer", 3 / 4)
    assert row["pretraining"]


def untrained(algorithm, env_id="Track-v0", seed=0, **arguments):
    env = make_vec_env(env_id, 1, **arguments)
    policy = "MlpLstmPolicy" if algorithm is RecurrentPPO else "MlpPolicy"
    settings = {"policy_kwargs": {"lstm_hidden_size": 8}} if algorithm is RecurrentPPO else {}
    model = algorithm(policy, env, seed=seed, **settings)
    for weights in model.policy.parameters():
        torch.nn.init.normal_(weights)
    return model


@pytest.mark.parametrize(
    ("algorithm", "env_id", "arguments"),
    [
        (PPO, "Track-v0", {"track": "negotiation-cold"}),
        (MaskablePPO, "Track-v0", {"track": "negotiation-cold", "action_mode": "free"}),
        (RecurrentPPO, "Track-v0", {"track": "negotiation-cold", "summary": False}),
        (DQN, "Negotiation-v0", {}),
        (A2C, "Negotiation-v0", {"action_mode": "free"}),
    ],
)
def test_a_saved_model_is_recognised_by_its_spaces_and_plays_as_itself(
    algorithm, env_id, arguments
):
    model, split = untrained(algorithm, env_id, **arguments), short_split("negotiation-cold", 8)
    model.save("model")
    arguments = {key: value for key, value in arguments.items() if key != "track"}
    loaded = Evaluator(split, policy_method("model")).meet().dialogues
    in_hand = Evaluator(split, policy_method(model, env_id=env_id, **arguments)).meet().dialogues
    assert np.array_equal(loaded, in_hand)
    assert len(set(loaded["score"])) > 1


def test_a_recurrent_model_plays_on_the_leaderboard_as_in_its_own_loop():
    model = untrained(RecurrentPPO, track="negotiation-cold", seed=3)
    env, split = track_env("negotiation-cold", 4), short_split("negotiation-cold", 6)

    class Stateful:
        state = None

        def predict(self, observations, masks):
            actions, self.state = model.predict(observations, self.state, deterministic=True)
            return actions, None

    returns = [play_target(env, Stateful(), split, target) for target in range(6)]
    dialogues = Evaluator(split, policy_method(model)).meet().dialogues
    assert dialogues["score"] == pytest.approx(np.ravel(returns))
    assert len(set(dialogues["length"])) > 1


def test_several_checkpoints_are_one_row_with_a_seed_for_each(cli):
    for seed in range(2):
        untrained(MaskablePPO, seed=seed, track="coffee-cold").save(f"run-{seed}.zip")

    def runs(load, **options):
        board = bench(["coffee-cold"], [f"policy,load={load}"], targets=2, **options)
        return [run for run in board.runs if run.config.method.startswith("policy")]

    together, alone = runs("run-*.zip"), runs("run-1.zip", seeds=2)
    assert [run.config.trainings for run in together + alone] == [2, 2, 1, 1]
    assert [a.mean() == b.mean() for a, b in zip(together, alone, strict=True)] == [False, True]
    too_many = cli("bench", "coffee-cold", "--method", "policy,load=run-*.zip", "--seeds", 3)
    assert too_many.status == 2


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("policy", "load=FILE"),
        ("policy,load=missing.zip", "no file matches missing.zip"),
        ("policy,load=notes.zip", "notes.zip cannot be loaded"),
        ("policy,load=other.zip", 'train it on gym.make("dialogym:Track-v0", track="coffee-cold")'),
    ],
)
def test_a_model_that_cannot_play_is_explained(cli, tmp_path, method, message):
    (tmp_path / "notes.zip").write_text("not a model")
    untrained(PPO, "Negotiation-v0").save("other.zip")
    run = cli("bench", "coffee-cold", "--method", method, "--seeds", 1, *SMALL)
    assert run.status != 0
    assert message in " ".join(run.err.split())
    assert "Traceback" not in run.err


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (lambda observations: 0, "an action in Discrete"),
        (lambda observations: observations[:, 0], "an action in Discrete"),
    ],
)
def test_wrong_actions_are_named(model, message):
    with pytest.raises(Exception, match=message):
        Evaluator(short_split("negotiation-cold", 1), policy_method(model)).meet()


def test_one_model_cannot_stand_for_two_trainings():
    with pytest.raises(InputError, match="listed twice"):
        policy_method([print, print])
