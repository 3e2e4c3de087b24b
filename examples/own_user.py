"""A user of your own in plain Python, and a Fitted-Q policy that learns to negotiate with it."""

from dialogym.benchmarks.papers.cross import cross
from dialogym.envs.negotiation.rules import Move


class Proud:
    """Is often misheard, proposes their best slot, and accepts the other's third proposal."""

    error_rate = 0.5
    score_right = score_wrong = 0  # Recognition scores carry no information.

    def act(self, view, rng):
        return Move.ACCEPT if sum(view.times_heard) >= 3 else Move.PROPOSE


rows, _ = cross({"proud": Proud(), "pu5": "pu5"}, dialogues=600, seeds=3)
for row in rows:
    print(f"{row['user']} against the specialist for {row['system']}: {row['score']:.2f}")
