"""The built-in neural methods. Their settings were chosen on seeds from 1000 up."""

from collections.abc import Mapping
from typing import Any, ClassVar

from gymnasium import spaces
from gymnasium.vector import VectorWrapper

from dialogym import checks
from dialogym.agents.protocol import Task
from dialogym.agents.summaries import new_summary
from dialogym.envs.games import GAMES
from dialogym.envs.memory import MetaObserver, Observer
from dialogym.errors import needs_extra
from dialogym.transfer.sb3.method import STEPS, Sb3Method
from dialogym.transfer.sb3.task_sampler import SourceEpisodes, TaskSampler
from dialogym.transfer.sources import Sources

with needs_extra("sb3", "a neural method"):
    from dialogym.agents.sb3.copying import CopyingPolicy
    from dialogym.agents.sb3.distribution import PaddedCategorical
    from dialogym.agents.sb3.fine_tuning import FineTuner, QNetwork
    from dialogym.agents.sb3.recurrent import FusedLstmPolicy

# SB3's own Adam for PPO, as one call for all weights.
_FUSED_ADAM = {"optimizer_kwargs": {"eps": 1e-5, "fused": True}}


class Ppo(Sb3Method):
    """PPO on all the sources as if they were one user."""

    algorithm = "PPO"
    action_mode = "factored"
    n_envs = 32
    anneal = True
    defaults: ClassVar[Mapping[str, Any]] = {
        "n_steps": 32,
        "batch_size": 256,
        "n_epochs": 4,
        "learning_rate": 2e-3,
        "gamma": 1.0,
        "gae_lambda": 0.8,
        "ent_coef": 0.01,
        "policy_kwargs": _FUSED_ADAM,
    }

    def _untrained(self, sampler: TaskSampler) -> Any:
        model, space = super()._untrained(sampler), self.task.action_space
        is_ppo = type(model).__name__.endswith("PPO")  # TRPO looks inside SB3's own distributions.
        if is_ppo and isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            model.policy.action_dist = PaddedCategorical(space)
        return model


class MaskablePpo(Ppo):
    """The same, choosing only among the actions that make sense."""

    algorithm = "MaskablePPO"


class PpoHistory(Ppo):
    """PPO that also sees a summary of its earlier dialogues with the user."""

    def __init__(self, task: Task, seed: int, steps: int = STEPS, **settings: Any) -> None:
        super().__init__(task, seed, steps, **settings)
        summary: Any = new_summary(GAMES.find(task.game), task, 1)
        if getattr(summary, "views", 0) and "policy" not in settings:
            checks.choice("action_mode of ppo-history", self.action_mode, [summary.action_mode])
            shape = {"views": summary.views, "values": summary.values}
            self.arguments["policy"] = CopyingPolicy
            self.arguments["policy_kwargs"] = self.arguments.get("policy_kwargs", {}) | shape

    def observer(self, lanes: int) -> Observer:
        summary = new_summary(GAMES.find(self.task.game), self.task, lanes)
        return Observer(self.task.observation_space, lanes, summary)


class Rl2(Ppo):
    """RL² (Duan et al., 2016): recurrent PPO, whose episode is all its dialogues with a user."""

    algorithm = "RecurrentPPO"
    n_envs = 64
    defaults: ClassVar[Mapping[str, Any]] = {
        **Ppo.defaults,
        "policy": FusedLstmPolicy,
        "batch_size": 512,
        "learning_rate": 4e-3,
        "gamma": 0.9,
        "policy_kwargs": {
            **_FUSED_ADAM,
            "lstm_hidden_size": 48,
            "net_arch": [48],
            "shared_lstm": True,
            "enable_critic_lstm": False,
        },
    }

    def observer(self, lanes: int) -> Observer:
        task = self.task
        return MetaObserver(
            task.observation_space, task.action_space, lanes, self.dialogues, previous=False
        )

    def training_env(self, sampler: TaskSampler) -> Any:
        return _Centred(SourceEpisodes(sampler, self.observer(sampler.num_envs)))


class _Centred(VectorWrapper):
    """Takes the recent mean return of a dialogue off each dialogue's last reward.

    Discounting across dialogues favours reward per turn, and so hasty guesses, unless an ordinary
    dialogue is worth 0. An episode's number of dialogues is fixed, so the best policy is the same.
    """

    _FADING = 0.98
    _rewards = _dialogues = 0.0

    def step(self, actions: Any) -> Any:
        observations, rewards, terminated, truncated, info = self.env.step(actions)
        ended = info["dialogue_ended"]
        self._rewards = self._FADING * self._rewards + rewards.sum()
        self._dialogues = self._FADING * self._dialogues + ended.sum()
        usual = self._rewards / max(self._dialogues, self.num_envs)
        return observations, rewards - usual * ended, terminated, truncated, info


class _Dqn(Sb3Method):
    algorithm = "DQN"
    n_envs = 32
    anneal = True
    defaults: ClassVar[Mapping[str, Any]] = {
        "learning_rate": 2e-3,
        "gamma": 0.9,
        "buffer_size": STEPS,
        "learning_starts": 2000,
        "batch_size": 128,
        "train_freq": 1,
        "target_update_interval": 2000,
        "exploration_fraction": 0.2,
        "exploration_final_eps": 0.05,
        "policy_kwargs": {"optimizer_kwargs": {"fused": True}},
    }


class Dqn:
    """DQN on the sources, whose last layer then goes on learning with each target.

    Args:
        rate: With a target, the share of a transition's error that replaying it removes.
        epsilon: With a target, the probability of a random action while learning.
        settings: As for `Sb3Method`.
    """

    action_mode = "flat"

    def __init__(
        self,
        task: Task,
        seed: int,
        steps: int = STEPS,
        rate: float = 0.01,
        epsilon: float = 0.0,
        **settings: Any,
    ) -> None:
        self.rate = checks.probability("rate", rate)
        self.epsilon = checks.probability("epsilon", epsilon)
        self._trainer = _Dqn(task, seed, steps, **settings)

    @property
    def model(self) -> Any:
        """The DQN as the sources left it, after `pretrain`."""
        return self._trainer.model

    def pretrain(self, sources: Sources) -> None:
        self._trainer.pretrain(sources)
        self._network = QNetwork(self.model.policy)

    def new_agent(self, seed: int) -> FineTuner:
        return FineTuner(self._network, seed, self.model.gamma, self.rate, self.epsilon)
