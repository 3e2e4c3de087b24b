"""The libraries' own algorithms, unchanged, on the games."""

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable import evaluation as maskable
from stable_baselines3 import PPO
from stable_baselines3.common import env_util, evaluation
from stable_baselines3.common.logger import Logger

from dialogym.agents.sb3 import make_vec_env
from dialogym.agents.torch_isolation import borrowed_randomness

ASKING_FOR_EVERYTHING = 1.15
BRISK = {"learning_rate": 3e-3, "n_steps": 16, "batch_size": 256, "n_epochs": 4}
COFFEE, PU6 = ("CoffeeOrder-v0", {}), ("Negotiation-v0", {"user": "pu6"})

pytestmark = pytest.mark.filterwarnings("error", "ignore:.*render_mode='rgb_array'")


def score_after(algorithm, env, game, steps, **settings):
    with borrowed_randomness():
        model = algorithm("MlpPolicy", env, seed=0, **settings)
        model.set_logger(Logger(None, []))
        model.learn(steps)
        assert model.num_timesteps <= 200_000
        assert np.mean(model.ep_success_buffer) > 0.9  # SB3 logs this from info["is_success"].
        evaluate = (maskable if algorithm is MaskablePPO else evaluation).evaluate_policy
        score, _ = evaluate(model, make_vec_env(game[0], 200, 1000, **game[1]), 4000)
    print(f"{algorithm.__name__} on {game}, {model.num_timesteps:,} steps: {score:.3f}")
    return score


def test_ppo_on_the_plain_env_beats_asking_for_everything():
    envs = env_util.make_vec_env(COFFEE[0], 64)
    assert score_after(PPO, envs, COFFEE, 36_000, **BRISK) > ASKING_FOR_EVERYTHING


@pytest.mark.parametrize(
    ("algorithm", "game", "steps", "least"),
    [(MaskablePPO, COFFEE, 26_000, 1.7), (PPO, PU6, 5000, 1.2)],
)
def test_they_learn_briskly(algorithm, game, steps, least):
    env = make_vec_env(game[0], 64, **game[1])
    assert score_after(algorithm, env, game, steps, **BRISK) > least


@pytest.mark.slow
def test_ppo_with_every_default_on_gym_make_beats_asking_for_everything():
    assert score_after(PPO, gym.make(COFFEE[0]), COFFEE, 51_200) > ASKING_FOR_EVERYTHING


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "game", "least"),
    [(PPO, COFFEE, 1.7), (MaskablePPO, COFFEE, 1.7), (PPO, PU6, 1.2)],
)
def test_they_near_the_optimum_within_200_000_steps(algorithm, game, least):
    env = make_vec_env(game[0], 64, **game[1])
    assert score_after(algorithm, env, game, 198_000, n_steps=32, batch_size=512) > least
