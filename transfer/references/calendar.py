"""The references for users with usual costs: one planner, with two beliefs about those costs."""

from collections.abc import Sequence

import numpy as np

from dialogym.agents.protocol import Task
from dialogym.transfer.bayes.negotiation.calendar.agent import CalendarAgent, learn_calendar_prior
from dialogym.transfer.bayes.negotiation.calendar.belief import CalendarPrior, set_true_costs
from dialogym.transfer.sources import Sources
from dialogym.transfer.task_split import PrivilegedInfo


class EvenCosts:
    """Generic reference: it has the sources' prior, and learns nothing about a target."""

    action_mode = "free"

    def __init__(self, task: Task, seed: int) -> None:
        self._layout, self._prior = task.layout, CalendarPrior.uninformed(task.layout.slots)

    def pretrain(self, sources: Sources) -> None:
        self._prior = sources.shared(learn_calendar_prior, self._layout)

    def new_agents(self, seeds: Sequence[int]) -> CalendarAgent:
        return CalendarAgent(self._prior.beliefs(len(seeds)), self._layout, learns=False)


class UsualCosts(EvenCosts):
    """Informed reference: the same planner, given each target's usual costs and loyalty."""

    def new_informed_agents(
        self, seeds: Sequence[int], privileged: PrivilegedInfo
    ) -> CalendarAgent:
        beliefs = self._prior.beliefs(len(seeds))
        for lane, target in enumerate(privileged.targets):
            user = privileged.split.targets[target]
            if user.usual_costs:
                set_true_costs(beliefs, lane, np.array(user.usual_costs), user.loyalty)
        return CalendarAgent(beliefs, self._layout, learns=False)
