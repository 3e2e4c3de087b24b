"""The references for users with usual costs: one planner, with two beliefs about those costs."""

from collections.abc import Sequence

import numpy as np

from dialogym.agents.protocol import Task
from dialogym.transfer.bayes.negotiation.calendar.agent import Schedulers, learn_calendar_prior
from dialogym.transfer.bayes.negotiation.calendar.belief import CalendarPrior, tell
from dialogym.transfer.sources import Sources
from dialogym.transfer.task_split import PrivilegedInfo


class EvenCosts:
    """Generic: knows what the sources have in common, and keeps nothing of a target."""

    action_mode = "free"

    def __init__(self, task: Task, seed: int) -> None:
        self._layout, self._prior = task.layout, CalendarPrior.ignorant(task.layout.slots)

    def pretrain(self, sources: Sources) -> None:
        self._prior = sources.shared(learn_calendar_prior, self._layout)

    def new_agents(self, seeds: Sequence[int]) -> Schedulers:
        return Schedulers(self._prior.beliefs(len(seeds)), self._layout, learns=False)


class UsualCosts(EvenCosts):
    """Informed: the same, but told each target's usual costs and its loyalty to them."""

    def new_informed_agents(self, seeds: Sequence[int], privileged: PrivilegedInfo) -> Schedulers:
        beliefs = self._prior.beliefs(len(seeds))
        for lane, target in enumerate(privileged.targets):
            user = privileged.split.targets[target]
            if user.usual_costs:
                tell(beliefs, lane, np.array(user.usual_costs), user.loyalty)
        return Schedulers(beliefs, self._layout, learns=False)
