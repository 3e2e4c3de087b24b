"""`bayes`: one name on the leaderboard for the Bayesian method of each game."""

from typing import Any

from dialogym import checks
from dialogym.agents.protocol import Task


def Bayes(task: Task, seed: int, **settings: Any) -> Any:
    """Build the method `bayes`, which plans on a posterior over the user, for the task's game.

    Args:
        task: A task of the coffee game or the negotiation game.
        seed: The method's seed.
        **settings: For coffee, those of `CoffeeBayes`. For negotiation, `horizon`, `trust` and
            `calendar`.
    """
    # Each is imported only for its game, since both compile kernels.
    if checks.choice("the game of bayes", task.game, ("coffee", "negotiation")) == "coffee":
        from dialogym.transfer.bayes.coffee.method import CoffeeBayes

        return CoffeeBayes(task, seed, **settings)
    from dialogym.transfer.bayes.negotiation.method import NegotiationBayes

    return NegotiationBayes(task, seed, **settings)
