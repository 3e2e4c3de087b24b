"""Train Stable-Baselines3's PPO to take a regular's order. Needs the extra `sb3`.

python examples/ppo.py [STEPS]
"""

import sys

import gymnasium as gym
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy

from dialogym.agents.sb3 import make_vec_env


def main(steps: int = 30_000) -> None:
    torch.set_num_threads(1)  # the fastest for so small a network
    env = make_vec_env("CoffeeOrder-v0", n_envs=64, action_mode="factored")
    model = PPO("MlpPolicy", env, 2e-3, n_steps=16, batch_size=256, n_epochs=4, seed=0)
    model.learn(steps)

    fresh = make_vec_env("CoffeeOrder-v0", n_envs=64, seed=1000, action_mode="factored")
    score, _ = evaluate_policy(model, fresh, n_eval_episodes=2000)
    print(f"Mean return: {score:.2f} (asking for everything gives 1.15, and the optimum is 1.81)\n")

    shown = gym.make("CoffeeOrder-v0", action_mode="factored", render_mode="ansi")
    observation, _ = shown.reset(seed=0)
    terminated = truncated = False
    while not (terminated or truncated):
        action, _ = model.predict(observation, deterministic=True)
        observation, _, terminated, truncated, _ = shown.step(action)
    print(shown.render())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:2]))
