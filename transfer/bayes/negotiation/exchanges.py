"""What the system observes in one exchange: its action, and the event that followed."""

from enum import IntEnum

import numpy as np

from dialogym.agents.protocol import Step, Turn
from dialogym.arrays import Array
from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.observation import Block, Feature, NegotiationLayout
from dialogym.envs.negotiation.rules import NegotiationOutcome


class Event(IntEnum):
    NOTHING = 0
    OFFER = 1
    ASKED = 2
    HUNG_UP = 3
    AGREED = 4
    MISUNDERSTOOD = 5


DEALS = (Event.AGREED, Event.MISUNDERSTOOD)  # Someone accepted, so the reward reveals a cost.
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
        ("event", "i1"),
        ("begins", "?"),
    ],
    align=True,
)
_EPSILON = 1e-7  # A float32 score cannot come closer to 1.
_EVENT_OF = np.full(len(NegotiationOutcome), Event.NOTHING)
_EVENT_OF[[NegotiationOutcome.USER_ENDED, NegotiationOutcome.NOTHING_OFFERED]] = Event.HUNG_UP
_EVENT_OF[[NegotiationOutcome.AGREED, NegotiationOutcome.MISUNDERSTOOD]] = (
    Event.AGREED,
    Event.MISUNDERSTOOD,
)


def before_turn(turn: Turn, last_actions: Array, layout: NegotiationLayout) -> Array:
    """The exchanges that led to this turn. An opening offer counts as one that was asked for."""
    lanes = np.flatnonzero(turn.active)
    observed, first = turn.observation[lanes], turn.first[lanes]
    exchanges = np.zeros(len(lanes), EXCHANGE)
    exchanges["user"], exchanges["begins"] = lanes, first
    exchanges["action"] = np.where(first, Action.REPEAT, last_actions[lanes])
    exchanges["event"] = np.where(observed[:, Feature.ASKED_TO_REPEAT], Event.ASKED, Event.OFFER)
    exchanges["event"][first & (observed[:, Feature.OTHER_OPENED] == 0)] = Event.NOTHING
    exchanges["heard"] = observed[:, layout.block(Block.HEARD)].argmax(axis=1)
    scores = observed[:, Feature.SRS].astype(float).clip(_EPSILON, 1 - _EPSILON)
    exchanges["logit"] = np.log(scores / (1 - scores))
    _name_slots(exchanges, observed, layout)
    return exchanges


def endings(step: Step, layout: NegotiationLayout) -> Array:
    """The exchanges with which dialogues ended at this step."""
    lanes = np.flatnonzero(step.active & step.terminated)
    observed, actions = step.next_observation[lanes], step.action[lanes]
    exchanges = np.zeros(len(lanes), EXCHANGE)
    exchanges["user"], exchanges["action"] = lanes, actions
    exchanges["event"] = _EVENT_OF[step.info["outcome"][lanes]]
    exchanges["reward"] = step.reward[lanes]
    heard, offered, costs = (
        observed[:, layout.block(block)] for block in (Block.HEARD, Block.OFFERED, Block.COSTS)
    )
    meant = np.where((actions == Action.ACCEPT)[:, None], heard, offered)
    exchanges["own_cost"] = (meant * costs).sum(axis=1)
    _name_slots(exchanges, observed, layout)
    return exchanges


def slot_numbers(observed: Array, layout: NegotiationLayout) -> Array:
    """For each observation, the numbers of the system's slots, cheapest first."""
    numbers: Array = np.rint(observed[:, layout.block(Block.NAMES)] * (layout.slots - 1))
    return numbers.astype(np.int64)


def _name_slots(exchanges: Array, observed: Array, layout: NegotiationLayout) -> None:
    if layout.action_mode == "free":  # The paper's actions name no slot.
        numbers = slot_numbers(observed, layout)
        for field, block in ("heard_slot", Block.HEARD), ("offered_slot", Block.OFFERED):
            exchanges[field] = (observed[:, layout.block(block)] * numbers).sum(axis=1)
