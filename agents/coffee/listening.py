"""What a barista makes of the customer's replies. Compiled, so that few lanes cost little."""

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


class Heard(NamedTuple):
    """The error rate, and where each part of an observation starts."""

    error_rate: float
    edges: Array  # Slot s has the values from edges[s] to edges[s + 1].
    reply: int
    confirmed: int
    corrected: int
    scores: int

    @classmethod
    def of(cls, layout: CoffeeLayout, error_rate: float) -> "Heard":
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
def hear_reply(hearing: Heard, known: Known, lane: int, said: Array, seen: Array) -> None:
    act, about = split_head(said[0], known.settled.shape[1])
    declined, stated = seen[hearing.reply + _DECLINED] > 0, seen[hearing.reply + _STATED] > 0
    for slot in range(known.settled.shape[1]):
        start, stop = hearing.edges[slot], hearing.edges[slot + 1]
        evidence, heard = known.evidence[lane, start:stop], settled_value(seen[start:stop])
        refused = declined and act == Act.SUGGEST and slot == about
        told = known.settled[lane, slot] == NONE and heard != NONE
        told |= stated and act == Act.ASK and slot == about
        known.settled[lane, slot] = heard
        if refused or seen[hearing.corrected + slot]:
            evidence[said[1 + slot]] = 0
        if told:
            others = 0.0
            if hearing.error_rate and not seen[hearing.confirmed + slot]:
                score = np.float64(seen[hearing.scores + slot])
                others = _misheard(score, stop - start, hearing.error_rate)
            for value in range(len(evidence)):
                evidence[value] *= 1 if value == heard else others
        if told or refused:
            normalise(evidence)
        if declined and act == Act.OFFER:
            known.declined[lane, known.declines[lane], slot] = said[1 + slot]
    known.declines[lane] += declined and act == Act.OFFER
    known.turns[lane] += 1


@kernel
def listen(hearing: Heard, known: Known, said: Array, seen: Array, active: Array) -> None:
    """Take in each active lane's reply to the factored action that it has `said`."""
    for lane in range(len(active)):
        if active[lane]:
            hear_reply(hearing, known, lane, said[lane], seen[lane])


@kernel
def ask_in_turn(settled: Array, actions: Array) -> None:
    """Ask for each lane's first open slot, or else for payment, which is the next action."""
    for lane in range(len(settled)):
        slot = 0
        while slot < settled.shape[1] and settled[lane, slot] != NONE:
            slot += 1
        actions[lane, 0] = slot
