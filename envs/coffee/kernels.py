"""The compiled entry points to the coffee rules."""

from typing import Any, NamedTuple

import numpy as np

from dialogym.arrays import Array
from dialogym.envs.coffee.habits import CustomerKind, CustomerPool, arrive, usual_value
from dialogym.envs.coffee.menu import split_head, take_action
from dialogym.envs.coffee.observation import observe
from dialogym.envs.coffee.rules import (
    NONE,
    CoffeeDraw,
    CoffeeOutcome,
    Manner,
    Mark,
    Table,
    greet,
    makes_sense,
    respond,
)
from dialogym.envs.engine.commands import Command, ThreadBuffers
from dialogym.jit import kernel, rule, view
from dialogym.streams import pick

WORDINGS = 4


class CoffeeState(NamedTuple):
    lanes: Array  # LANE
    slots: Array  # SLOT, by lane and slot
    paid: Array  # by lane and value, with `history`
    menu: Array  # MENU_SLOT
    house: Array  # one HOUSE
    flat: Array  # `Menu.factored`, in flat mode
    pool: CustomerPool
    # The state of `tips` or `remarks`. Each has a separate kernel, so the plain game stays fast.
    extra: Any = ()


@view
def table_of(state: CoffeeState, index: int) -> Table:
    return Table(state.lanes[index], state.slots[index], state.menu, state.house[0])


@rule
def hear_action(state: CoffeeState, index: int, action: Array) -> None:
    table = table_of(state, index)
    take_action(table, action if table.house.factored else state.flat[action[0]])


@rule
def take_turn(state: CoffeeState, index: int, action: Array, manner: int) -> None:
    table = table_of(state, index)
    hear_action(state, index, action)
    respond(table, manner)
    if table.house.history and table.lane.outcome == CoffeeOutcome.PAID:
        count_order(table, state.paid[index])


@rule
def count_order(table: Table, paid: Array) -> None:
    if table.lane.paid == 0:
        for value in range(len(paid)):
            paid[value] = 0
    table.lane.paid += 1
    for slot in range(len(table.slots)):
        paid[table.menu[slot].offset + table.slots[slot].settled] += 1


@rule
def carry_out(
    state: CoffeeState,
    index: int,
    command: int,
    actions: Array,
    observation: Array,
    scratch: ThreadBuffers,
) -> None:
    """A customer arrives in this lane, or the barista acts and the customer answers."""
    table = table_of(state, index)
    table.lane.reward, table.lane.waiting = 0, False
    if command == Command.ACT:
        take_turn(state, index, actions[index], Manner.ANSWER.value)
    elif command == Command.BEGIN:
        arrive(table, state.pool, scratch)
        greet(table)
        table.lane.waiting = state.pool.customers[table.lane.user].kind == CustomerKind.SCRIPT
    elif command == Command.REPLY:
        for slot in range(len(table.slots)):
            table.slots[slot].wanted = actions[index, slot]
    for entry in range(len(observation)):
        observation[entry] = 0
    observe(table, state.paid[index], observation)


@kernel
def advance(
    state: CoffeeState,
    commands: Array,
    actions: Array,
    observations: Array,
    scratch: ThreadBuffers,
    start: int,
    stop: int,
) -> None:
    # An unsigned index spares numba its test for a negative one.
    for index in range(np.uint64(start), np.uint64(stop)):
        carry_out(state, index, commands[index], actions, observations[index], scratch)


@kernel
def sensible_heads(state: CoffeeState, masks: Array) -> None:
    """Mark the first entries of factored actions that would not puzzle each lane's customer."""
    for index in range(len(masks)):
        table = table_of(state, index)
        for head in range(masks.shape[1]):
            act, slot = split_head(head, len(table.slots))
            masks[index, head] = makes_sense(table, act, slot)


@kernel
def describe_replies(state: CoffeeState, start: int, rows: Array) -> None:
    """Fill a row for each lane's words: the reply, wording and time, then marks and values."""
    for row in range(len(rows)):
        table = table_of(state, start + row)
        lane, count = table.lane, len(table.slots)
        rows[row, 0] = lane.reply
        rows[row, 1] = pick(lane.key, CoffeeDraw.WORDING, lane.turns, WORDINGS)
        rows[row, 2] = lane.time if table.house.context and lane.turns == 0 else NONE
        for slot in range(count):
            entry = table.slots[slot]
            spoken = entry.mark == Mark.STATED or entry.mark == Mark.CORRECTED
            rows[row, 3 + slot] = entry.mark if spoken else Mark.NOTHING.value
            rows[row, 3 + count + slot] = entry.settled if spoken else NONE


@kernel
def current_usuals(state: CoffeeState, usuals: Array) -> None:
    for index in range(len(usuals)):
        for slot in range(usuals.shape[1]):
            usuals[index, slot] = usual_value(table_of(state, index), state.pool, slot)
