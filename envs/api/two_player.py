"""What the PettingZoo APIs of both games share."""

from abc import abstractmethod
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.api.scalar import SEEDS
from dialogym.envs.engine.lanes import Lanes
from dialogym.envs.engine.transcript import Transcript, wants_transcript
from dialogym.errors import DialogueOver


class TwoPlayerEnv(AECEnv[str, Array, Any]):  # type: ignore[misc]
    """Two players taking turns in one lane. A game supplies `_begin`, `_play` and `observe`."""

    def __init__(
        self,
        lanes: Lanes,
        observation_spaces: dict[str, spaces.Space[Any]],
        action_spaces: dict[str, spaces.Space[Any]],
        render_mode: str | None,
    ) -> None:
        super().__init__()
        self._transcript = Transcript(lanes) if wants_transcript(render_mode) else None
        self.render_mode = render_mode if self._transcript else None
        self.possible_agents = list(observation_spaces)
        self.observation_spaces, self.action_spaces = observation_spaces, action_spaces
        self.layout = lanes.layout
        self.agents: list[str] = []
        self._lanes = lanes
        lanes.seed(0, int(np.random.default_rng().integers(1 << 63)))

    @abstractmethod
    def _begin(self, options: dict[str, Any]) -> None:
        """Begin a dialogue, and `_publish` its state. Unknown options must be ignored."""

    @abstractmethod
    def _play(self, action: Any) -> None:
        """Check and play the selected agent's action, and `_publish` the new state."""

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        if seed is not None:
            self._lanes.seed(0, checks.integer("seed", seed, 0) % SEEDS)
        self.agents = list(self.possible_agents)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self._skip_agent_selection = None
        self._begin(options or {})
        if self._transcript:
            self._transcript.lines = []
            self._transcript.follow()

    def step(self, action: Any) -> None:
        if not self.agents:
            raise DialogueOver
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            if action is not None:
                raise DialogueOver(f"the dialogue has ended: {agent} can only step with None")
            self._was_dead_step(None)
            return
        self._play(action)
        totals = self._cumulative_rewards
        totals[agent] = 0.0
        for player, reward in self.rewards.items():
            totals[player] += reward
        if self._transcript:
            self._transcript.follow()

    def render(self) -> str | None:
        """The transcript of the current dialogue, with `render_mode="ansi"`."""
        return str(self._transcript) if self._transcript else None

    def close(self) -> None:
        """There is nothing to release."""

    def _publish(self, next_agent: str, rewards: list[float], infos: list[dict[str, Any]]) -> None:
        _, terminated, truncated, info = self._lanes.result_one()
        self.agent_selection = next_agent
        first, second = self.agents  # Dict literals are faster than comprehensions.
        self.rewards = {first: rewards[0], second: rewards[1]}
        self.terminations = {first: terminated, second: terminated}
        self.truncations = {first: truncated, second: truncated}
        self.infos = {first: info | infos[0], second: info | infos[1]}
