"""Updating the evidence from the customer's replies. Compiled, so that few lanes cost little."""

from typing import Any, NamedTuple

import numpy as np

from dialogym.agents.coffee.doubt import misheard
from dialogym.agents.coffee.plan import Known
from dialogym.arrays import Array
from dialogym.envs.coffee.menu import split_head
from dialogym.envs.coffee.observation import CoffeeLayout
from dialogym.envs.coffee.rules import NONE, Act, Reply
from dialogym.jit import kernel, rule

_misheard: Any = rule(misheard)
_DECLINED, _STATED = Reply.DECLINED.value, Reply.STATED.value


class ReplyLayout(NamedTuple):
    """The error rate, and where each part of an observation starts."""

    error_rate: float
    edges: Array  # Slot s has the values from edges[s] to edges[s + 1].
    reply: int
    confirmed: int
    corrected: int
    scores: int

    @classmethod
    def of(cls, layout: CoffeeLayout, error_rate: float) -> "ReplyLayout":
        starts = (layout[part].start for part in cls._fields[2:])
        return cls(error_rate, np.cumsum([0, *layout.menu.sizes]), *starts)


@rule
def settled_value(one_hot: Array) -> int:
    for value in range(len(one_hot)):
        if one_hot[value]:
            return value
    return NONE


@rule
def normalise(evidence: Array) -> None:
    most = 0.0
    for value in range(len(evidence)):
        most = max(most, evidence[value])
    for value in range(len(evidence)):
        # Only a person, with a change of mind, rules out every value.
        evidence[value] = evidence[value] / most if most else 1


@rule
def hear_reply(
    parts: ReplyLayout, known: Known, lane: int, action: Array, observation: Array
) -> None:
    act, about = split_head(action[0], known.settled.shape[1])
    declined, stated = (
        observation[parts.reply + _DECLINED] > 0,
        observation[parts.reply + _STATED] > 0,
    )
    for slot in range(known.settled.shape[1]):
        start, stop = parts.edges[slot], parts.edges[slot + 1]
        evidence, heard = known.evidence[lane, start:stop], settled_value(observation[start:stop])
        refused = declined and act == Act.SUGGEST and slot == about
        answered = known.settled[lane, slot] == NONE and heard != NONE
        answered |= stated and act == Act.ASK and slot == about
        known.settled[lane, slot] = heard
        if refused or observation[parts.corrected + slot]:
            evidence[action[1 + slot]] = 0
        if answered:
            others = 0.0
            if parts.error_rate and not observation[parts.confirmed + slot]:
                score = np.float64(observation[parts.scores + slot])
                others = _misheard(score, stop - start, parts.error_rate)
            for value in range(len(evidence)):
                evidence[value] *= 1 if value == heard else others
        if answered or refused:
            normalise(evidence)
        if declined and act == Act.OFFER:
            known.declined[lane, known.declines[lane], slot] = action[1 + slot]
    known.declines[lane] += declined and act == Act.OFFER
    known.turns[lane] += 1


@kernel
def listen(
    parts: ReplyLayout, known: Known, actions: Array, observations: Array, active: Array
) -> None:
    """Take in each active lane's reply to its last factored action."""
    for lane in range(len(active)):
        if active[lane]:
            hear_reply(parts, known, lane, actions[lane], observations[lane])


@kernel
def ask_in_turn(settled: Array, actions: Array) -> None:
    """Ask for each lane's first open slot, or else for payment, which is the next action."""
    for lane in range(len(settled)):
        slot = 0
        while slot < settled.shape[1] and settled[lane, slot] != NONE:
            slot += 1
        actions[lane, 0] = slot
