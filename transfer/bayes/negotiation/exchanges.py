"""What the system can tell of one exchange: its own action, and what came back."""

from enum import IntEnum

import numpy as np

from dialogym.agents.protocol import Step, Turn
from dialogym.arrays import Array
from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.observation import Block, Feature, NegotiationLayout
from dialogym.envs.negotiation.rules import NegotiationOutcome


class News(IntEnum):
    NOTHING = 0
    OFFER = 1
    ASKED = 2
    HUNG_UP = 3
    AGREED = 4
    MISUNDERSTOOD = 5


DEALS = (News.AGREED, News.MISUNDERSTOOD)  # Someone accepted, so the reward tells of a cost.
EXCHANGE = np.dtype(
    [
        ("user", "i4"),
        ("logit", "f8"),  # of the latest hearing's recognition score
        ("reward", "f4"),
        ("own_cost", "f4"),  # of the slot that the system means, at the end
        ("heard", "i1"),  # by its rank among the system's own costs
        ("heard_slot", "i1"),  # by the number that both players know
        ("offered_slot", "i1"),  # the system's last proposal, likewise
        ("action", "i1"),
        ("news", "i1"),
        ("begins", "?"),
    ],
    align=True,
)
_SUREST = 1e-7  # A float32 score can be no nearer to 1.
_NEWS_OF = np.full(len(NegotiationOutcome), News.NOTHING)
_NEWS_OF[[NegotiationOutcome.USER_ENDED, NegotiationOutcome.NOTHING_OFFERED]] = News.HUNG_UP
_NEWS_OF[[NegotiationOutcome.AGREED, NegotiationOutcome.MISUNDERSTOOD]] = (
    News.AGREED,
    News.MISUNDERSTOOD,
)


def before_turn(turn: Turn, last_actions: Array, layout: NegotiationLayout) -> Array:
    """The exchanges that led to this turn. An opening offer counts as one that was asked for."""
    lanes = np.flatnonzero(turn.active)
    seen, first = turn.observation[lanes], turn.first[lanes]
    exchanges = np.zeros(len(lanes), EXCHANGE)
    exchanges["user"], exchanges["begins"] = lanes, first
    exchanges["action"] = np.where(first, Action.REPEAT, last_actions[lanes])
    exchanges["news"] = np.where(seen[:, Feature.ASKED_TO_REPEAT], News.ASKED, News.OFFER)
    exchanges["news"][first & (seen[:, Feature.OTHER_OPENED] == 0)] = News.NOTHING
    exchanges["heard"] = seen[:, layout.block(Block.HEARD)].argmax(axis=1)
    scores = seen[:, Feature.SRS].astype(float).clip(_SUREST, 1 - _SUREST)
    exchanges["logit"] = np.log(scores / (1 - scores))
    _name_slots(exchanges, seen, layout)
    return exchanges


def endings(step: Step, layout: NegotiationLayout) -> Array:
    """The exchanges with which dialogues ended at this step."""
    lanes = np.flatnonzero(step.active & step.terminated)
    seen, actions = step.next_observation[lanes], step.action[lanes]
    exchanges = np.zeros(len(lanes), EXCHANGE)
    exchanges["user"], exchanges["action"] = lanes, actions
    exchanges["news"] = _NEWS_OF[step.info["outcome"][lanes]]
    exchanges["reward"] = step.reward[lanes]
    heard, offered, costs = (
        seen[:, layout.block(block)] for block in (Block.HEARD, Block.OFFERED, Block.COSTS)
    )
    meant = np.where((actions == Action.ACCEPT)[:, None], heard, offered)
    exchanges["own_cost"] = (meant * costs).sum(axis=1)
    _name_slots(exchanges, seen, layout)
    return exchanges


def slot_numbers(seen: Array, layout: NegotiationLayout) -> Array:
    """For each observation, the numbers of the system's slots, cheapest first."""
    numbers: Array = np.rint(seen[:, layout.block(Block.NAMES)] * (layout.slots - 1))
    return numbers.astype(np.int64)


def _name_slots(exchanges: Array, seen: Array, layout: NegotiationLayout) -> None:
    if layout.action_mode == "free":  # The paper's actions name no slot.
        numbers = slot_numbers(seen, layout)
        for field, block in ("heard_slot", Block.HEARD), ("offered_slot", Block.OFFERED):
            exchanges[field] = (seen[:, layout.block(block)] * numbers).sum(axis=1)
