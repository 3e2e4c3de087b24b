"""A barista that acts on what remarks mean, however their meaning is found."""

import numpy as np

from dialogym.agents.coffee.baristas import Planner, even_odds
from dialogym.agents.coffee.plan import Beliefs
from dialogym.agents.protocol import Step, Task, Turn
from dialogym.arrays import Array
from dialogym.envs.coffee.customers import COMPANIONS
from dialogym.envs.coffee.remarks.rules import (
    BEFORE_LAST,
    COMPANIONS_LAST,
    LAST,
    PLANNED,
    RemarkKind,
)
from dialogym.envs.coffee.rules import NONE

DECAY = 0.8  # of the counts at each order, so that a change that was missed is still found
CONFIDENCE = 0.85  # in the order that is expected
_SELF = COMPANIONS  # The customer's own counts stand after its companions'.


class AttentiveBarista(Planner):
    """Counts the values of the customer and of each companion, and tracks announced changes."""

    def __init__(self, task: Task, lanes: int) -> None:
        super().__init__(task, lanes)
        slots = len(self.menu)
        self._counts = np.zeros((lanes, COMPANIONS + 1, sum(self.menu.sizes)))
        self._earlier = np.full((lanes, COMPANIONS_LAST + COMPANIONS, slots), NONE)
        self._announced = np.full((lanes, PLANNED, slots), NONE)  # by visit from today

    def greetings(self, turn: Turn) -> Array:
        """What each lane's first words mean, as records with the fields of `MEANING`."""
        raise NotImplementedError

    def farewells(self, step: Step, lanes: Array) -> Array:
        """The same for the last words in these lanes."""
        raise NotImplementedError

    def expect(self, turn: Turn) -> tuple[Beliefs, Array]:
        remarks, lanes = self.greetings(turn), np.arange(len(self._counts))
        kind, companion = remarks["kind"], remarks["companion"]
        self._person = np.where(kind == RemarkKind.COMPANION, companion, _SELF)
        order = self._commonest(self._counts[lanes, self._person])
        announced = (self._person == _SELF)[:, None] & (self._announced[:, 0] != NONE)
        order[announced] = self._announced[:, 0][announced]

        pointers = [RemarkKind.LAST, RemarkKind.BEFORE_LAST, RemarkKind.COMPANIONS_LAST]
        rows = [LAST, BEFORE_LAST, COMPANIONS_LAST + companion]
        row = np.select([kind == pointer for pointer in pointers], rows, NONE)
        pointing = row != NONE
        order[pointing] = self._earlier[lanes, row][pointing]
        amended = pointing & (remarks["slot"] != NONE)
        order[amended, remarks["slot"][amended]] = remarks["value"][amended]
        self._shows_usual = ~(announced | pointing[:, None])  # by slot

        patterns = np.stack([order, np.full_like(order, NONE)], axis=1).astype(np.int16)
        weights = np.tile([CONFIDENCE, 1 - CONFIDENCE], (len(lanes), 1))
        return Beliefs(patterns, weights, np.tile(even_odds(self.menu), (len(lanes), 1))), lanes

    def observe(self, step: Step) -> None:
        ended = np.flatnonzero(step.terminated | step.truncated)
        if not len(ended):
            return
        self._earlier[ended, BEFORE_LAST] = self._earlier[ended, LAST]
        self._earlier[ended, LAST] = self.known.settled[ended]
        for_companions = ended[self._person[ended] != _SELF]
        self._earlier[for_companions, COMPANIONS_LAST + self._person[for_companions]] = (
            self.known.settled[for_companions]
        )
        lanes, orders = self.paid(step)
        person, shows_usual = self._person[lanes], self._shows_usual[lanes]
        self._counts[lanes, person] *= np.where(shows_usual, DECAY, 1).repeat(
            self.menu.sizes, axis=1
        )
        self._counts[lanes[:, None], person[:, None], orders + self.menu.offsets] += shows_usual
        for lane, farewell in zip(ended, self.farewells(step, ended), strict=True):
            if farewell["slot"] != NONE:
                self._announced[lane, _covered(farewell), farewell["slot"]] = farewell["value"]
        self._advance_announcements(ended)

    def _advance_announcements(self, lanes: Array) -> None:
        """Move on by one visit. A change that is now permanent becomes the habit."""
        announced = self._announced
        announced[lanes, :-1] = announced[lanes, 1:]
        lasting = (announced[lanes] == announced[lanes, :1]).all(axis=1)
        for at, slot in np.argwhere(lasting & (announced[lanes, 0] != NONE)):
            lane = lanes[at]
            counts = self._counts[lane, _SELF, self.menu.offsets[slot] :][: self.menu.sizes[slot]]
            counts[:] = (np.arange(len(counts)) == announced[lane, 0, slot]) / (1 - DECAY)
            announced[lane, :, slot] = NONE

    def _commonest(self, counts: Array) -> Array:
        by_slot = np.split(counts, self.menu.offsets[1:], axis=1)
        return np.column_stack([np.where(slot.any(1), slot.argmax(1), NONE) for slot in by_slot])


def _covered(announcement: np.void) -> slice:
    visits = announcement["visits"]
    if announcement["kind"] == RemarkKind.FOR_A_WHILE:
        return slice(1, 1 + visits)
    return slice(visits if announcement["kind"] == RemarkKind.LATER else 1, None)
