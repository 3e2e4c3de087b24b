"""The rule `tips`: the customer may try a new drink, and tips by how much they like it.

A drink is a value of the menu's first slot. The drinks that a customer has tried depend on the
barista, so they are stored in the lane, and are cleared when the lane meets the customer anew.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dialogym.arrays import Array
from dialogym.envs.coffee.customers import Customer
from dialogym.envs.coffee.habits import usual_value
from dialogym.envs.coffee.kernels import CoffeeState, carry_out, hear_action, table_of
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.rules import (
    DRINK,
    NONE,
    CoffeeDraw,
    CoffeeOutcome,
    Reply,
    Table,
    makes_sense,
)
from dialogym.envs.engine.commands import Command, ThreadBuffers
from dialogym.jit import kernel, rule
from dialogym.streams import uniform


class TipState(NamedTuple):
    usuals: Array  # by lane: the usual drink
    had: Array  # by lane and drink
    given: Array  # by lane: today's tip, once it is paid
    tips: Array  # by customer and drink
    openness: Array  # by customer

    @classmethod
    def of(cls, lanes: int, menu: Menu) -> "TipState":
        had = np.zeros((lanes, menu.sizes[DRINK]), bool)
        return cls(np.zeros(lanes, np.int64), had, np.zeros(lanes), np.zeros((0, 0)), np.zeros(0))

    def seating(self, pool: Sequence[Customer]) -> "TipState":
        drinks = self.had.shape[1]
        openness = np.array([customer.openness for customer in pool], float)
        tips = np.array([np.broadcast_to(customer.tips, drinks) for customer in pool], float)
        return self._replace(tips=tips, openness=openness)


@rule
def know_only_the_usual(table: Table, state: TipState, index: int, usual: int) -> None:
    """A customer without a usual drink takes the first drink that they wanted as their usual."""
    if usual == NONE:
        usual = table.slots[DRINK].wanted
    state.usuals[index] = usual
    for drink in range(state.had.shape[1]):
        state.had[index, drink] = drink == usual


@rule
def consider_a_new_drink(table: Table, state: TipState, index: int) -> None:
    """Within a dialogue, the customer gives the same answer whenever a drink is suggested."""
    lane, drink = table.lane, table.slots[DRINK].named
    new = drink != NONE and not state.had[index, drink] and makes_sense(table, lane.act, lane.slot)
    if new and uniform(lane.key, CoffeeDraw.OPENNESS, drink) < state.openness[lane.user]:
        table.slots[DRINK].wanted = drink


@rule
def leave_a_tip(table: Table, state: TipState, index: int) -> None:
    tips, drink = state.tips[table.lane.user], table.slots[DRINK].wanted
    state.given[index], state.had[index, drink] = tips[drink], True
    table.lane.reward += tips[drink]
    if tips[drink] > tips[state.usuals[index]]:
        state.usuals[index] = drink


@kernel
def advance_with_tips(
    state: CoffeeState,
    commands: Array,
    actions: Array,
    observations: Array,
    scratch: ThreadBuffers,
    start: int,
    stop: int,
) -> None:
    tipping = state.extra
    for index in range(start, stop):
        table, command = table_of(state, index), commands[index]
        lane, first_visit = table.lane, table.lane.lived == 0
        if command == Command.ACT:
            hear_action(state, index, actions[index])
            consider_a_new_drink(table, tipping, index)
        carry_out(state, index, command, actions, observations[index], scratch)
        if command == Command.BEGIN:
            if first_visit:
                know_only_the_usual(table, tipping, index, usual_value(table, state.pool, DRINK))
            table.slots[DRINK].wanted, tipping.given[index] = tipping.usuals[index], 0
        elif command == Command.ACT and lane.outcome == CoffeeOutcome.PAID:
            leave_a_tip(table, tipping, index)
        elif lane.reply == Reply.DECLINED and table.slots[DRINK].settled == NONE:
            table.slots[DRINK].wanted = tipping.usuals[index]  # A bare no agrees to nothing.
        observations[index, -1] = tipping.given[index]
