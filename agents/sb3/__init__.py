"""Stable-Baselines3 on the games."""

from dialogym.errors import needs_extra

with needs_extra("sb3", "dialogym.agents.sb3"):
    from dialogym.agents.sb3.vec_env import NativeVecEnv, make_vec_env

__all__ = ["NativeVecEnv", "make_vec_env"]
