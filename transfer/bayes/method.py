"""`bayes`: one name on the leaderboard for the Bayesian method of each game."""

from typing import Any

from dialogym.agents.protocol import Task


def Bayes(task: Task, seed: int, **settings: Any) -> Any:
    # Each is imported only for its game, since both compile kernels.
    if task.game == "coffee":
        from dialogym.transfer.bayes.coffee.method import CoffeeBayes

        return CoffeeBayes(task, seed, **settings)
    from dialogym.transfer.bayes.negotiation.method import NegotiationBayes

    return NegotiationBayes(task, seed, **settings)
