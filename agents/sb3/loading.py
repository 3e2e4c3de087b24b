"""Saved models of Stable-Baselines3 and sb3-contrib, of whichever algorithm."""

from pathlib import Path

import sb3_contrib
import stable_baselines3
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.save_util import load_from_zip_file

from dialogym.agents.torch_isolation import borrowed_randomness, one_thread
from dialogym.errors import InputError

ALGORITHMS = {
    name: value
    for library in (stable_baselines3, sb3_contrib)
    for name, value in vars(library).items()
    if isinstance(value, type) and issubclass(value, BaseAlgorithm)
}
# A file names its policy's class but not its algorithm. Any algorithm with that policy can load it.
_BY_POLICY = {
    policy: algorithm
    for algorithm in ALGORITHMS.values()
    for policy in algorithm.policy_aliases.values()
}
_NO_BUFFERS = {"buffer_size": 1, "n_steps": 1}  # Playing needs none, and they can take gigabytes.


class SavedModel:
    """The spaces and `predict` of a file from `model.save`. It is a pickle, so it can run code."""

    def __init__(self, file: Path) -> None:
        try:
            with borrowed_randomness():  # Loading seeds the global generators.
                data = load_from_zip_file(file, device="cpu")[0] or {}
                known = [base for base in data["policy_class"].__mro__ if base in _BY_POLICY]
                model = _BY_POLICY[known[0]].load(file, device="cpu", custom_objects=_NO_BUFFERS)
        except (OSError, ValueError, LookupError, ImportError, RuntimeError) as error:
            raise InputError(
                f"{file} cannot be loaded as a model of Stable-Baselines3 or sb3-contrib, from "
                f"model.save(): {type(error).__name__}: {error}"
            ) from error
        self.observation_space, self.action_space = model.observation_space, model.action_space
        self.predict = one_thread()(model.policy.predict)
