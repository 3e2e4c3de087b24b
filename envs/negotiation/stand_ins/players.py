"""The scripted players behind the stand-ins, and the games that they play with each other."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from dialogym.envs.negotiation.log import LoggedGame
from dialogym.envs.negotiation.observation import View
from dialogym.envs.negotiation.rules import Move, NegotiationOutcome
from dialogym.envs.negotiation.two_player import TwoPlayerNegotiation

GAMES_OF_A_PAIR = 34  # Each player has three partners, and so about 100 games.


@dataclass(frozen=True)
class Haggler:
    """A plausible player. Amounts are costs above that of its own cheapest slot.

    Attributes:
        tolerance: What it accepts at once.
        stamina: After so many proposals of its own, it accepts any slot that it hears well.
        curiosity: Up to what it asks to hear a doubtful offer again, once in a dialogue.
        concession: Up to what it proposes a costlier slot, once the cheaper has been turned down.
    """

    tolerance: float
    stamina: int
    curiosity: float
    concession: float

    def act(self, view: View, rng: np.random.Generator) -> int:
        extra = [cost - view.costs[0] for cost in view.costs]
        if view.asked_to_repeat and view.offered is not None:
            return Move.PROPOSE + view.offered
        if view.heard is not None:
            doubtful, proposals = view.score < 0.5, sum(view.times_offered)
            has_asked = view.turn - 1 > proposals
            if doubtful and not has_asked and extra[view.heard] < self.curiosity:
                return Move.REPEAT
            if not doubtful and (extra[view.heard] < self.tolerance or proposals >= self.stamina):
                return Move.ACCEPT
        rank = 0 if view.offered is None else (view.offered + 1) % len(extra)
        return Move.PROPOSE + (rank if extra[rank] < self.concession else 0)


# Calibrated to the action shares of the paper's Table 1, and to nothing else.
PLAYERS = {
    "alex-like": Haggler(0.2, 5, 0.21, 0.26),
    "nico-like": Haggler(0.34, 2, 0.8, 0.23),
    "merwan-like": Haggler(0.08, 8, 0.0, 0.04),
    "will-like": Haggler(0.16, 4, 0.48, 0.18),
}


def round_robin(
    players: Mapping[str, Any], games_of_a_pair: int = GAMES_OF_A_PAIR, seed: int = 0
) -> Iterator[LoggedGame]:
    """Every two of these users play each other in the two-player game. All are synthetic."""
    seeds = np.random.default_rng(seed)
    for names in combinations(players, 2):
        env = TwoPlayerNegotiation([players[name] for name in names])
        for _ in range(games_of_a_pair):
            env.reset(seed=int(seeds.integers(1 << 62)))
            while env.infos[env.agent_selection]["outcome"] == NegotiationOutcome.ONGOING:
                env.step(env.user_move())
            yield env.record(names, (True, True))
