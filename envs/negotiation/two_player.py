"""`dialogym/Negotiation-v0`."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.api.two_player import TwoPlayerEnv
from dialogym.envs.negotiation import kernels
from dialogym.envs.negotiation.game import NEGOTIATION
from dialogym.envs.negotiation.lanes import NegotiationLanes
from dialogym.envs.negotiation.log import MOVES, LoggedGame, LoggedMove
from dialogym.envs.negotiation.rules import NONE, Kind, Move, NegotiationOutcome
from dialogym.errors import DialogueOver
from dialogym.jit import direct

AGENTS = ("player_0", "player_1")


class FreeLanes(NegotiationLanes):
    """One lane whose pool is the two players."""

    speakers = ("Player 0", "Player 1")

    def _install(self, pool: Sequence[Any]) -> int:
        traits, usual_costs, memory = self.tabulate(pool)
        self.kinds = traits["kind"][:, 0].copy()
        pair = traits[:, 0].reshape(1, 2).copy()
        pair["kind"] = Kind.FREE
        usual_costs = usual_costs[None, :, 0].copy()
        self.state = self.state._replace(traits=pair, usual_costs=usual_costs, memory=memory)
        return memory.largest_model

    def habitual_move(self, side: int) -> int:
        if self.pool[side].script is not None:
            return self.scripted_move(self.pool[side], 0, side)
        state = self.state._replace(traits=self.state.traits.copy())
        state.traits["kind"] = self.kinds
        return kernels.habitual_move(state, self._scratch[0])


class TwoPlayerNegotiation(TwoPlayerEnv):
    """Two free players agree on a time slot.

    ## Actions
    `Discrete(3 + slots)`: 0 accept, 1 ask to repeat, 2 end, 3 + i propose my i-th cheapest slot.
    A player who is asked to repeat is as free as on any other turn.

    ## Observations
    As in `Negotiation-v0`, each from its own side. `info["action_mask"]` rules out accepting before
    anything was heard.

    ## Rewards
    As in `Negotiation-v0`, each with its own cooperation, patience and turns.

    ## Arguments
    - `players`: two users, given as for `Negotiation-v0`. They set each player's usual costs, and
      how it is heard and scored. Their habits act only through `user_move()`.
    - `slots`: 2 to 64.
    - `render_mode`: "ansi" for a transcript.

    ## Versions
    - v0: the first.
    """

    metadata = {  # noqa: RUF012
        "name": "Negotiation-v0",
        "render_modes": ["ansi"],
        "is_parallelizable": False,
    }
    game = NEGOTIATION
    _lanes: FreeLanes

    def __init__(
        self, players: Sequence[Any] = ({}, {}), slots: int = 4, render_mode: str | None = None
    ) -> None:
        if not isinstance(players, list | tuple) or len(players) != 2:
            raise checks.validation_error("players", "a list of two users", players)
        lanes = FreeLanes(1, slots)
        lanes.set_pool(players)
        observations: dict[str, Any] = {agent: lanes.layout.space() for agent in AGENTS}
        actions: dict[str, Any] = {a: spaces.Discrete(Move.PROPOSE + slots) for a in AGENTS}
        super().__init__(lanes, observations, actions, render_mode)
        self._moves = Move.PROPOSE + slots
        self._said: list[tuple[int, int, tuple[int, int, float]]] = []
        self._observations = np.zeros((2, *lanes.observation_space.shape), np.float32)
        # Before a player has heard anything, and after.
        self._masks = np.ones(self._moves, np.int8), np.ones(self._moves, np.int8)
        self._masks[0][Move.ACCEPT] = 0

    def observe(self, agent: str) -> Array:
        observation: Array = self._observations[AGENTS.index(agent)].copy()
        return observation

    def text(self, agent: str) -> str:
        """What the other player has just said, as this one heard it."""
        return self._lanes.heard_words(0, AGENTS.index(agent))

    def user_move(self) -> int:
        """What the user given for the seat to move would do now."""
        if not self.agents or self.terminations[self.agent_selection]:
            raise DialogueOver
        return self._lanes.habitual_move(AGENTS.index(self.agent_selection))

    def record(self, names: Sequence[str], synthetic: Sequence[bool]) -> LoggedGame:
        """The finished game as a line of a log. `synthetic` marks each player who is no person."""
        state = self._lanes.state
        if (outcome := NegotiationOutcome(state.lanes[0]["outcome"])) == NegotiationOutcome.ONGOING:
            raise DialogueOver("only a finished game can be recorded")
        costs, returns = state.slots[0]["cost"].tolist(), state.seats[0]["reward"].tolist()
        moves, ending = [_logged(*utterance) for utterance in self._said], outcome.name.lower()
        return LoggedGame(list(names), list(synthetic), costs, moves, ending, returns)

    def _begin(self, options: dict[str, Any]) -> None:
        arguments = self._lanes.state, self._observations
        self._said = []
        self._show(*direct(kernels.deal_freely, *arguments)(*arguments))

    def _play(self, action: Any) -> None:
        try:
            move = operator.index(action)
        except TypeError:
            move = NONE
        if not 0 <= move < self._moves:
            raise checks.validation_error(
                "action", f"a whole number from 0 to {self._moves - 1}", action
            )
        arguments = self._lanes.state, move, self._observations
        report, offer = direct(kernels.speak_freely, *arguments)(*arguments)
        self._said.append((1 - report[0], move, offer))
        self._show(*report)

    def _show(
        self,
        side: int,
        reward: float,
        other_reward: float,
        turns: int,
        other_turns: int,
        heard: int,
        other_heard: int,
    ) -> None:
        infos = [
            {"turns": turns, "action_mask": self._masks[heard != NONE].copy()},
            {"turns": other_turns, "action_mask": self._masks[other_heard != NONE].copy()},
        ]
        self._publish(AGENTS[side], [reward, other_reward], infos)


def _logged(side: int, move: int, offer: tuple[int, int, float]) -> LoggedMove:
    if move >= Move.PROPOSE:
        return LoggedMove(side, MOVES[Move.PROPOSE], *offer)
    return LoggedMove(side, MOVES[move])
