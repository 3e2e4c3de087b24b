"""`bayes`: one name on the leaderboard for the Bayesian method of each game."""

from typing import Any

from dialogym import checks
from dialogym.agents.protocol import Task


# Each is imported only for its game, since both compile kernels.
def _coffee() -> Any:
    from dialogym.transfer.bayes.coffee.method import CoffeeBayes

    return CoffeeBayes


def _negotiation() -> Any:
    from dialogym.transfer.bayes.negotiation.method import NegotiationBayes

    return NegotiationBayes


_BY_GAME = {"coffee": _coffee, "negotiation": _negotiation}


def Bayes(task: Task, seed: int, **settings: Any) -> Any:
    return _BY_GAME[checks.choice("the game of bayes", task.game, _BY_GAME)]()(
        task, seed, **settings
    )
