"""Trained policies as methods: `--method policy,load=FILE`, and `policy_method`."""

import glob
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from dialogym import checks
from dialogym.agents.policies import PolicyAgent, Predictor
from dialogym.agents.protocol import Agent, Task
from dialogym.benchmarks.training.env import track_observer
from dialogym.envs.games import GAMES
from dialogym.errors import InputError, needs_extra

TRACK_ENV = "Track-v0"


class _TrainingEnv(NamedTuple):
    """An env on which a policy may have been trained."""

    env_id: str
    action_mode: str
    summary: bool
    observation_space: Any
    action_space: Any


class Policy:
    """A policy that was trained beforehand. It takes its likeliest action, and learns no more.

    A model's spaces show which env it was trained on, so the last three settings are seldom needed.

    Args:
        load: A saved model of SB3 or sb3-contrib, or a pattern such as `runs/*.zip`. Each replicate
            then gets another file. Loading runs code from the file, so load only what you trust.
        env_id: "Track-v0", or the id of the plain game.
        summary, action_mode: As they were given to that env.
    """

    pretraining = "trained beforehand, by whoever entered it"
    file_settings = text_settings = ("load",)

    def __init__(
        self,
        task: Task,
        seed: int,
        load: Any = None,
        env_id: str | None = None,
        summary: bool | None = None,
        action_mode: str | None = None,
    ) -> None:
        self._task, self._game = task, GAMES.find(task.game)
        models = _models(load)
        self.trainings = len(models)
        if 1 < len(models) <= task.replicate:
            raise InputError(
                f"there are {len(models)} models, one for each seed: run no more seeds"
            )
        model = models[task.replicate % len(models)]
        name = str(model) if isinstance(model, Path) else "the model"
        if isinstance(model, Path):
            with needs_extra("sb3", "loading a saved model"):
                from dialogym.agents.sb3.loading import SavedModel
            model = SavedModel(model)
        self._predict = getattr(model, "predict", None) or _as_predict(model)
        self._env = _fitting(model, name, task, list(self._envs(env_id, summary, action_mode)))
        self.action_mode = self._env.action_mode

    @classmethod
    def count_trainings(cls, settings: Mapping[str, Any]) -> int:
        return len(_models(settings.get("load")))

    def new_agents(self, seeds: Sequence[int]) -> Agent:
        task, lanes = self._task, len(seeds)
        if self._env.env_id != TRACK_ENV:
            return Predictor(self._predict, task.action_space, lanes, spans_dialogues=False)
        observer = track_observer(self._game, task, lanes, self._env.summary)
        return PolicyAgent(self._predict, task.action_space, observer)

    def _envs(self, env_id: Any, summary: Any, action_mode: Any) -> Iterator[_TrainingEnv]:
        """Those that the settings allow, with the default of `Track-v0` first."""
        task, game = self._task, self._game
        env_ids = [TRACK_ENV, game.env_id.rpartition(":")[2]]
        if env_id is not None:
            env_ids = [checks.choice("env_id", str(env_id).rpartition(":")[2], env_ids)]
        summaries = [True, False] if summary is None else [checks.flag("summary", summary)]
        modes = [action_mode] if action_mode else [task.training_mode, *game.action_modes]
        for mode in dict.fromkeys(map(game.action_mode, modes)):
            spaces: Any = task
            if mode != task.action_mode:
                rules = {**task.rules, "menu": task.menu} if task.menu else task.rules
                try:
                    spaces = game.lanes(1, rules, mode)
                except InputError:  # A large menu has no flat actions.
                    if action_mode:
                        raise
                    continue
            for shown in summaries if TRACK_ENV in env_ids else []:
                space = track_observer(game, spaces, 1, shown).space
                yield _TrainingEnv(TRACK_ENV, mode, shown, space, spaces.action_space)
            if env_ids[-1] != TRACK_ENV:
                plain = spaces.observation_space, spaces.action_space
                yield _TrainingEnv(env_ids[-1], mode, False, *plain)


def policy_method(model: Any, name: str = "policy", **env_arguments: Any) -> type:
    """A method that plays with a trained policy, for `bench`. Its rows are marked as pretrained.

    The policy gets batches of exactly the observations that its training env gave it.

    Args:
        model: Anything with SB3's `predict(observations, state, episode_start, deterministic)`, a
            function from a batch of observations to actions, or a saved model's file. With a list
            of them, each replicate gets another, so intervals include the variance of training.
        name: For its rows.
        env_arguments: `summary` and `action_mode` as they were given to `Track-v0`, or `env_id` for
            a policy of the plain game. A model with an `observation_space` needs none of them.

    Example:
        ```python
        bench("coffee-mixed", [policy_method([first_model, second_model], "my-ppo")])
        ```
    """
    checks.known_keys("policy_method", env_arguments, ["summary", "action_mode", "env_id"])
    models = _models(model)

    class TrainedPolicy(Policy):
        """A policy that was trained beforehand."""

        def __init__(self, task: Task, seed: int) -> None:
            super().__init__(task, seed, models, **env_arguments)

        @classmethod
        def count_trainings(cls, settings: Mapping[str, Any]) -> int:
            return len(models)

    TrainedPolicy.__name__ = name
    return TrainedPolicy


def _models(given: Any) -> list[Any]:
    """Each model that was given, with files as paths."""
    if isinstance(given, list | tuple) and given:
        models = [model for entry in given for model in _models(entry)]
        keys = {model.resolve() if isinstance(model, Path) else id(model) for model in models}
        if len(keys) < len(models):
            raise InputError("a model is listed twice; each must be a training of its own")
        return models
    if isinstance(given, str | os.PathLike):
        pattern = os.fspath(Path(given).expanduser())
        # SB3 adds ".zip" to the name that a model is saved under.
        named = [Path(file) for file in (pattern, f"{pattern}.zip") if Path(file).is_file()]
        matches = map(Path, sorted(glob.glob(pattern, recursive=True)))  # noqa: PTH207
        if not (files := named[:1] or list(filter(Path.is_file, matches))):
            raise InputError(f"no file matches {given}")
        return files
    if not (callable(given) or hasattr(given, "predict")):
        allowed = "a saved model as in load=FILE, an object with predict(), or a function"
        raise checks.validation_error("the policy", allowed, given)
    return [given]


def _as_predict(function: Callable[[Any], Any]) -> Callable[..., Any]:
    return lambda observations, **_: (function(observations), None)


def _fitting(model: Any, name: str, task: Task, envs: list[_TrainingEnv]) -> _TrainingEnv:
    """The first env with the model's spaces, as far as it says what they are."""

    def spaces_of(owner: Any, default: _TrainingEnv) -> tuple[Any, Any]:
        observations = getattr(owner, "observation_space", default.observation_space)
        return observations.shape, getattr(owner, "action_space", default.action_space)

    for env in envs:
        if spaces_of(model, env) == spaces_of(env, env):
            return env
    words = "observations of shape {} and actions in {}".format
    raise InputError(
        f"{name} takes {words(*spaces_of(model, envs[0]))}, but on {task.track}, {envs[0].env_id} "
        f"has {words(*spaces_of(envs[0], envs[0]))}. To get a model that fits, train it on "
        f'gym.make("dialogym:{TRACK_ENV}", track="{task.track}"), with no wrapper around it'
    )
