"""The first lines that users of other libraries write, with only the env's id changed."""

import subprocess
import sys
import tempfile

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium.wrappers import vector
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

from dialogym.agents.torch_isolation import borrowed_randomness

both_games = pytest.mark.parametrize("env_id", ["CoffeeOrder-v0", "Negotiation-v0"])
every_env = pytest.mark.parametrize("env_id", ["CoffeeOrder-v0", "Negotiation-v0", "Track-v0"])
pytestmark = pytest.mark.filterwarnings("ignore:.*render_mode='rgb_array'")


@pytest.fixture(autouse=True)
def leaving_no_trace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with borrowed_randomness():
        yield


@both_games
@pytest.mark.filterwarnings("ignore:You tried to render")
@pytest.mark.parametrize("algorithm", [A2C, DQN, pytest.param(PPO, marks=pytest.mark.slow)])
def test_sb3_by_id(algorithm, env_id):
    model = algorithm("MlpPolicy", env_id).learn(150)
    assert model._n_updates > 0
    envs = model.get_env()
    observations, episodes = envs.reset(), 0
    for _ in range(30):
        actions, _ = model.predict(observations, deterministic=True)
        observations, _, dones, _ = envs.step(actions)
        envs.render("human")
        episodes += dones.sum()
    assert episodes > 0


@every_env
def test_sb3s_own_make_vec_env_with_saving_and_loading(env_id):
    envs = make_vec_env(env_id, n_envs=2)
    model = PPO("MlpPolicy", envs, n_steps=32).learn(64)
    model.save("ppo")
    scores = []
    for one in model, PPO.load("ppo"):
        envs.seed(0)
        scores.append(evaluate_policy(one, envs, n_eval_episodes=4))
    assert scores[0] == scores[1]


@both_games
def test_sb3_contribs_maskable_ppo_by_id(env_id):
    model = MaskablePPO("MlpPolicy", env_id, n_steps=64).learn(64)
    envs = model.get_env()
    observations = envs.reset()
    for _ in range(20):
        masks = get_action_masks(envs)
        actions, _ = model.predict(observations, action_masks=masks)
        assert masks[0, actions[0]]
        observations, *_ = envs.step(actions)


@pytest.mark.slow
@every_env
def test_sb3_contribs_recurrent_ppo_by_id(env_id):
    model = RecurrentPPO("MlpLstmPolicy", env_id).learn(128)
    returns, _ = evaluate_policy(model, model.get_env(), 5, return_episode_rewards=True)
    assert len(returns) == 5


SUBPROCESSES = """
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

import dialogym

if __name__ == "__main__":
    envs = make_vec_env("CoffeeOrder-v0", n_envs=2, vec_env_cls=SubprocVecEnv)
    model = MaskablePPO("MlpPolicy", envs, n_steps=64).learn(256)
    print(len(evaluate_policy(model, envs, 6, return_episode_rewards=True)[0]))
    envs.close()
"""


@pytest.mark.slow
def test_maskable_ppo_in_subprocesses_of_a_script(tmp_path):
    (tmp_path / "train.py").write_text(SUBPROCESSES)
    run = subprocess.run([sys.executable, "train.py"], capture_output=True, text=True, timeout=600)
    assert (run.returncode, run.stdout) == (0, "6\n"), run.stderr


@both_games
def test_gymnasiums_wrappers_for_torch(env_id):
    scalar = gym.wrappers.NumpyToTorch(gym.make(env_id))
    scalar.reset(seed=0)
    assert scalar.step(torch.tensor(2))[4]["turns"] == 1
    envs = vector.NumpyToTorch(vector.RecordEpisodeStatistics(gym.make_vec(env_id, 4)))
    envs.reset(seed=0)
    episodes = 0
    for _ in range(25):
        _, _, terminated, truncated, info = envs.step(torch.full((4,), 2))
        assert torch.equal(info["outcome"] != 0, terminated | truncated)
        episodes += int(sum(info.get("_episode", [])))
    assert episodes >= 4


@pytest.mark.parametrize("algorithm", [A2C, MaskablePPO, DQN])
def test_sb3_on_a_track(algorithm):
    mode = "flat" if algorithm is DQN else None
    env = gym.make("dialogym:Track-v0", track="coffee-cold", action_mode=mode)
    settings = {"buffer_size": 500} if algorithm is DQN else {"n_steps": 64}
    model = algorithm("MlpPolicy", env, **settings).learn(201)
    assert model._n_updates > 0
    assert min(episode["l"] for episode in model.ep_info_buffer) >= 10 * 2


def test_a_loop_in_the_style_of_cleanrl_learns_on_a_track():
    """REINFORCE on each action's own reward, with every step as a transition."""
    envs = gym.make_vec("Track-v0", 64, track="negotiation-cold", autoreset_mode="SameStep")
    envs = vector.RecordEpisodeStatistics(envs)
    torch.manual_seed(0)
    actor = torch.nn.Linear(*envs.single_observation_space.shape, envs.single_action_space.n)
    optimizer = torch.optim.Adam(actor.parameters(), 0.02)
    observations, _ = envs.reset(seed=0)
    returns = []
    for _ in range(300):
        policy = torch.distributions.Categorical(logits=actor(torch.Tensor(observations)))
        actions = policy.sample()
        observations, rewards, _, _, infos = envs.step(actions.cpu().numpy())
        optimizer.zero_grad()
        (-policy.log_prob(actions) * torch.Tensor(rewards - rewards.mean())).mean().backward()
        optimizer.step()
        if "episode" in infos:
            returns += infos["episode"]["r"][infos["_episode"]].tolist()
    assert np.mean(returns[-128:]) > np.mean(returns[:64]) + 0.1 * 25


@pytest.mark.parametrize("native", [False, True])
def test_a_loop_in_the_style_of_cleanrl_learns(native):
    """REINFORCE with a user who agrees to anything, where always proposing scores 1.3."""

    def thunk():
        return gym.wrappers.RecordEpisodeStatistics(gym.make("Negotiation-v0", user="pu6"))

    if native:
        envs = vector.RecordEpisodeStatistics(gym.make_vec("Negotiation-v0", 16, user="pu6"))
    else:
        envs = gym.vector.SyncVectorEnv([thunk] * 16)
    assert isinstance(envs.single_action_space, gym.spaces.Discrete)
    torch.manual_seed(0)
    actor = torch.nn.Linear(*envs.single_observation_space.shape, envs.single_action_space.n)
    optimizer = torch.optim.Adam(actor.parameters(), 0.02)
    observations, _ = envs.reset(seed=0)
    done, returns = np.zeros(16, bool), []
    for _ in range(300):
        policy = torch.distributions.Categorical(logits=actor(torch.Tensor(observations)))
        actions = policy.sample()
        observations, rewards, terminated, truncated, infos = envs.step(actions.cpu().numpy())
        optimizer.zero_grad()
        (-policy.log_prob(actions) * torch.Tensor((rewards - 1) * ~done)).mean().backward()
        optimizer.step()
        done = np.logical_or(terminated, truncated)
        if "episode" in infos:
            returns += infos["episode"]["r"][infos["_episode"]].tolist()
    assert np.mean(returns[:100]) < 1.1 < np.mean(returns[-500:])


@pytest.mark.slow
@both_games
@pytest.mark.parametrize("batch", [(), (3,)])
def test_torchrl_checks_the_specs_and_rolls_out_across_dialogues(env_id, batch):
    from torchrl.envs import GymEnv, GymWrapper, StepCounter, TransformedEnv, check_env_specs

    if batch:
        base = GymWrapper(gym.make_vec(env_id, *batch, autoreset_mode="Disabled"))
    else:
        base = GymEnv(env_id)
    env = TransformedEnv(base, StepCounter())
    check_env_specs(env)
    env.set_seed(0)
    rollout = env.rollout(60, break_when_any_done=False)
    assert rollout.batch_size == (*batch, 60)
    assert rollout["next", "done"].sum(dim=-2).min() >= 2
    assert rollout["next", "step_count"].max() <= 25


@pytest.mark.slow
@pytest.mark.parametrize("batch", [(), (3,)])
def test_torchrl_rolls_out_across_the_episodes_of_a_track(batch):
    from torchrl.envs import GymEnv, GymWrapper, check_env_specs

    if batch:
        envs = gym.make_vec("Track-v0", *batch, track="coffee-cold", autoreset_mode="Disabled")
    env = GymWrapper(envs) if batch else GymEnv("Track-v0", track="coffee-cold")
    check_env_specs(env)
    env.set_seed(0)
    episodes = env.rollout(210, break_when_any_done=False)["next", "done"].sum(dim=-2)
    assert 1 <= episodes.min() <= episodes.max() <= 2


@pytest.mark.slow
def test_torchrl_knows_that_it_cannot_take_next_step_autoreset():
    from torchrl.envs import GymWrapper

    with pytest.raises(RuntimeError, match="DISABLED"):
        GymWrapper(gym.make_vec("Negotiation-v0", 2))
