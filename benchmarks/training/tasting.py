"""A neural method that learns to explore on populations of its own drawing.

Its settings were chosen on seeds from 1000 up.
"""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv

from dialogym import checks
from dialogym.agents.coffee.tasting import TastingBarista, TipSurvey
from dialogym.agents.coffee.tries import TipBook
from dialogym.agents.policies import Predictor
from dialogym.agents.protocol import Task, Turn
from dialogym.arrays import Array
from dialogym.benchmarks.tracks.loading import load_track
from dialogym.errors import InputError, needs_extra
from dialogym.transfer.rollouts import rollout
from dialogym.transfer.sb3.method import Sb3Method
from dialogym.transfer.sources import Sources
from dialogym.transfer.task_split import TaskSplit

with needs_extra("sb3", "a neural method"):
    from stable_baselines3.common.logger import Logger
    from stable_baselines3.common.utils import LinearSchedule

    from dialogym.agents.sb3.tasting import TastingPolicy
    from dialogym.agents.sb3.vec_env import NativeVecEnv
    from dialogym.agents.torch_isolation import borrowed_randomness, one_thread

TRACK = "coffee-discovery"
VISITS = 720_000
POPULATIONS = 6
UNSCORED = 1_000_000  # Replicates from this one on are past any that can be scored.
REWARD_SCALE = 0.1
# Taken off each visit. That changes no ranking of policies, and spares the critic a large constant.
ORDINARY_RETURN = 1.5


class PpoTasting(Sb3Method):
    """PPO whose step is a visit, and whose episode is all the visits of a customer who tips.

    Args:
        steps: Visits to train on, with customers of freshly drawn populations.
        populations: How many of those to draw.
        settings: As for `Sb3Method`.
    """

    pretraining = f"on freshly drawn populations of {TRACK}, by default for {VISITS:,} visits"
    algorithm: Any = "PPO"
    action_mode = "factored"
    n_envs = 200
    anneal = True
    defaults: ClassVar[Mapping[str, Any]] = {
        "policy": TastingPolicy,
        "n_steps": 30,
        "batch_size": 500,
        "n_epochs": 2,
        "learning_rate": 0.015,
        "gamma": 1.0,
        "gae_lambda": 0.5,
        "ent_coef": 0.005,
    }

    def __init__(
        self,
        task: Task,
        seed: int,
        steps: int = VISITS,
        populations: int = POPULATIONS,
        **settings: Any,
    ) -> None:
        super().__init__(task, seed, steps, **settings)
        if not getattr(task.layout, "tips", False):
            raise InputError(f"it needs customers who tip, as on {TRACK}")
        checks.choice("action_mode of ppo-tasting", self.action_mode, ["factored"])
        self.populations = checks.integer("populations", populations, 1, 1000)

    def pretrain(self, sources: Sources) -> None:
        """The track's own sources give the survey, and nothing else."""
        rng, track = np.random.default_rng(self.seed), load_track(TRACK)
        self.survey = survey_tips(self.task, sources, rng)
        splits = [track.split(self.seed, UNSCORED + index) for index in range(self.populations)]
        env, arguments = NativeVecEnv(_Visits(splits, self.n_envs, rng)), dict(self.arguments)
        if self.anneal:
            arguments["learning_rate"] = LinearSchedule(arguments["learning_rate"], 0.0, 1.0)
        with borrowed_randomness():
            self.model = self.algorithm(env=env, seed=self.seed, device="cpu", **arguments)
            self.model.set_logger(Logger(None, []))
            self.model.learn(self.steps)

    def new_agents(self, seeds: Sequence[int]) -> TastingBarista:
        predict = one_thread()(self.model.policy.predict)
        policy = Predictor(predict, self.model.action_space, len(seeds))

        def choose(book: TipBook, turn: Turn) -> Array:
            return policy.act(turn, self.survey.features(book, self.dialogues))

        return TastingBarista(self.task, len(seeds), choose)


def survey_tips(task: Task, sources: Sources, rng: np.random.Generator) -> TipSurvey:
    """Spend the sources' dialogues on drinks that they have not had, drawn uniformly."""

    def choose(book: TipBook, turn: Turn) -> Array:
        lots = rng.random(book.tips.shape) * np.isnan(book.tips)
        return np.column_stack([lots.any(axis=1), lots.argmax(axis=1)])

    barista = TastingBarista(task, len(sources), choose)
    sources.play(barista)
    return TipSurvey.of(barista.book.tips)


class _Visits(VectorEnv[Array, Array, Array]):
    """Each episode, the lanes meet targets of one of the splits, whose sources were surveyed."""

    metadata = {"autoreset_mode": AutoresetMode.DISABLED}  # noqa: RUF012

    def __init__(self, splits: Sequence[TaskSplit], lanes: int, rng: np.random.Generator) -> None:
        self.num_envs, self._rng, self._task = lanes, rng, splits[0].task("factored")
        self._populations = [
            (split, survey_tips(self._task, split.open_sources("factored"), rng))
            for split in splits
        ]
        self.single_observation_space = spaces.Box(-np.inf, np.inf, self.reset()[0].shape[1:])
        self.single_action_space = spaces.MultiDiscrete([2, *self._task.menu.sizes])

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Array, dict[str, Any]]:
        split, self._survey = self._populations[self._rng.integers(len(self._populations))]
        targets = np.resize(self._rng.permutation(len(split.targets)), self.num_envs)
        self._lanes = split.open_targets(targets.tolist(), "factored")
        self._barista = TastingBarista(self._task, self.num_envs, lambda *_: self._choices)
        return self._shown()

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        self._choices: Array = actions
        everyone = np.ones(self.num_envs, bool)
        returns = rollout(self._lanes, self._barista, everyone, learning=True)
        rewards = REWARD_SCALE * (returns - ORDINARY_RETURN)
        rows, info = self._shown()
        return rows, rewards, info["visits"] == self._task.budgets.learning, ~everyone, info

    def _shown(self) -> tuple[Array, dict[str, Any]]:
        book = self._barista.book
        return self._survey.features(book, self._task.budgets.learning), {"visits": book.visits}
