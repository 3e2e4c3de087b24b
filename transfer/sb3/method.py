"""Any algorithm of Stable-Baselines3 or sb3-contrib as a method."""

import inspect
import warnings
from collections.abc import Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces

from dialogym import checks
from dialogym.agents.policies import PolicyAgent
from dialogym.agents.protocol import Task
from dialogym.envs.engine.lanes import MAX_LANES
from dialogym.envs.games import GAMES
from dialogym.envs.memory import Observer
from dialogym.errors import BudgetSpent, InputError, needs_extra
from dialogym.transfer.sb3.task_sampler import SourceDialogues, TaskSampler
from dialogym.transfer.sources import Sources

with needs_extra("sb3", "a neural method"):
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.common.logger import Logger
    from stable_baselines3.common.utils import LinearSchedule

    from dialogym.agents.sb3.loading import ALGORITHMS
    from dialogym.agents.sb3.vec_env import NativeVecEnv
    from dialogym.agents.torch_isolation import borrowed_randomness, one_thread

STEPS = 200_000
_OURS = ("env", "seed", "device", "_init_setup_model")


def _check_spaces(task: Task) -> None:
    if not isinstance(task.observation_space, spaces.Box):
        raise InputError(
            f"a neural method needs Box observations; {task.game} has {task.observation_space}"
        )
    if np.any(getattr(task.action_space, "start", 0)):
        raise InputError(f"SB3 needs actions that start at 0; {task.game} has {task.action_space}")


class _Annealing:
    """A learning rate that falls to 0 as the sampler's budgets are spent."""

    def __init__(self, rate: float, sampler: TaskSampler) -> None:
        self._rate, self._sampler = rate, sampler

    def __call__(self, progress_remaining: float) -> float:
        return self._rate * (1 - self._sampler.progress)

    def __reduce__(self) -> tuple[Any, ...]:
        """A saved model has no sources, so its rate falls over the steps that it is next given."""
        return LinearSchedule, (self._rate, 0.0, 1.0)


class Sb3Method:
    """Trains `algorithm` on the source users, and then takes its likeliest actions with everyone.

    Training ends after `steps`, or sooner if the sources' dialogues run out. A subclass may set
    the attributes below. All but `defaults` can also be given as settings.

    Attributes:
        algorithm: The class, or as a setting its name.
        action_mode: "flat", "factored", or one of the game's own.
        n_envs: How many dialogues are played side by side.
        defaults: Arguments of the algorithm. Other settings are added to them.
        anneal: Lower the given `learning_rate` linearly to 0 over whichever budget ends first.
        model: The algorithm's instance, after `pretrain`.
    """

    algorithm: Any = None
    action_mode = "flat"
    n_envs = 16
    anneal = False
    defaults: ClassVar[Mapping[str, Any]] = {}

    def __init__(self, task: Task, seed: int, steps: int = STEPS, **settings: Any) -> None:
        _check_spaces(task)
        self.task, self.seed = task, seed
        self.steps = checks.integer("steps", steps, 1)
        self.dialogues = max(task.budgets.learning, 1)
        algorithm = settings.pop("algorithm", self.algorithm)
        if not (isinstance(algorithm, type) and issubclass(algorithm, BaseAlgorithm)):
            algorithm = ALGORITHMS[checks.choice("algorithm", algorithm, ALGORITHMS)]
        self.algorithm = algorithm
        mode = settings.pop("action_mode", self.action_mode)
        self.action_mode = GAMES.find(task.game).action_mode(mode)
        self.n_envs = checks.integer("n_envs", settings.pop("n_envs", self.n_envs), 1, MAX_LANES)
        self.anneal = checks.flag("anneal", settings.pop("anneal", self.anneal))
        self.arguments = self._arguments(settings)

    def observer(self, lanes: int) -> Observer:
        """What builds the policy's observations, both with the sources and with the targets."""
        return Observer(self.task.observation_space, lanes)

    def training_env(self, sampler: TaskSampler) -> Any:
        """The vector env to train on."""
        return SourceDialogues(sampler, self.observer(sampler.num_envs))

    def pretrain(self, sources: Sources) -> None:
        sampler = TaskSampler(sources, self.n_envs, self.dialogues, self.steps, self.seed)
        with borrowed_randomness():
            self.model = self._untrained(sampler)
            with suppress(BudgetSpent):
                self.model.learn(self.steps)

    def new_agents(self, seeds: Sequence[int]) -> Any:
        predict = one_thread()(self.model.policy.predict)
        return PolicyAgent(predict, self.task.action_space, self.observer(len(seeds)))

    def _untrained(self, sampler: TaskSampler) -> Any:
        env = NativeVecEnv(self.training_env(sampler))
        arguments = deepcopy(self.arguments)
        if self.anneal:
            arguments["learning_rate"] = _Annealing(arguments["learning_rate"], sampler)
        try:
            with warnings.catch_warnings():
                # A small track has fewer lanes than the batch size was chosen for.
                warnings.filterwarnings("ignore", "You have specified a mini-batch size")
                model = self.algorithm(env=env, seed=self.seed, device="cpu", **arguments)
        except AssertionError as error:  # as SB3 refuses spaces and arguments
            raise InputError(f"{self.algorithm.__name__} cannot train here: {error}") from error
        if not (model.verbose or model.tensorboard_log):
            model.set_logger(Logger(None, []))  # The default one leaves a folder behind.
        return model

    def _arguments(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        parameters = inspect.signature(self.algorithm).parameters
        if not any(entry.kind == entry.VAR_KEYWORD for entry in parameters.values()):
            general = ["steps", "n_envs", "anneal", "action_mode", "algorithm"]
            allowed = [*general, *(name for name in parameters if name not in _OURS)]
            checks.known_keys(self.algorithm.__name__, {**self.defaults, **settings}, allowed)
        policy = "MlpPolicy" if "MlpPolicy" in self.algorithm.policy_aliases else "MlpLstmPolicy"
        arguments = {"policy": policy, **self.defaults, **settings}
        if self.anneal:
            checks.number("learning_rate, with anneal,", arguments.get("learning_rate"), 0)
        return arguments
