"""The meaning of a customer's greeting and farewell, and the orders that follow from them.

Like the other habits, they depend only on the seed and the dialogue's number.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from dialogym.arrays import Array, Record
from dialogym.envs.coffee.customers import COMPANIONS, Customer
from dialogym.envs.coffee.kernels import CoffeeState, carry_out, table_of
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.rules import NONE, CoffeeDraw, Table
from dialogym.envs.engine.commands import Command, ThreadBuffers
from dialogym.jit import kernel, rule
from dialogym.streams import dialogue_key, pick, uniform

ASIDE_SHARE = 0.15
COMPANION_SHARE = 0.25
POINTER_SHARE = 0.15  # The other greetings are plain.
AMENDED_SHARE = 0.5  # of the greetings that point to an earlier order
ANNOUNCEMENT_SHARE = 0.15
FEWEST_VISITS, MAX_VISITS = 2, 5
PLANNED = MAX_VISITS + 2  # today, the visits that an announcement can count, and ever after
GREETING, FAREWELL = 0, 1
LAST, BEFORE_LAST, COMPANIONS_LAST = 0, 1, 2  # rows of earlier orders; a row for each companion


class RemarkKind(IntEnum):
    """In lower case, these are the keys of the files of wordings."""

    PLAIN = 0
    ASIDE = 1  # mentions an irrelevant value
    COMPANION = 2  # says whom the order is for
    LAST = 3
    BEFORE_LAST = 4
    COMPANIONS_LAST = 5
    FOR_GOOD = 6
    FOR_A_WHILE = 7
    LATER = 8


class Naming(IntEnum):
    BOTH = 0
    NAME = 1
    RELATION = 2


class Detail(IntEnum):
    """The draws of one remark."""

    KIND = 0
    VARIANT = 1
    COMPANION = 2
    NAMING = 3
    AMENDED = 4
    SLOT = 5
    VALUE = 6
    VISITS = 7
    WORDING = 8
    AMENDMENT_WORDING = 9


MEANING = [("kind", "i2"), ("companion", "i2"), ("slot", "i2"), ("value", "i2"), ("visits", "i2")]
REMARK = np.dtype(
    [*MEANING, ("naming", "i2"), ("wording", "f8"), ("amendment_wording", "f8")], align=True
)


class RemarkState(NamedTuple):
    remarks: Array  # REMARK, by lane: the greeting and the farewell
    plans: Array  # the customer's usual, by lane, visit from today and slot
    earlier: Array  # orders, by lane, row and slot
    meant: Array  # by lane and slot: today's order, unless it is drawn at random
    loyalty: Array  # by lane: the probability that the order is `meant`
    companions: Array  # usuals, by customer, companion and slot

    @classmethod
    def of(cls, lanes: int, menu: Menu) -> "RemarkState":
        return cls(
            remarks=np.zeros((lanes, 2), REMARK),
            plans=np.zeros((lanes, PLANNED, len(menu)), np.int16),
            earlier=np.zeros((lanes, COMPANIONS_LAST + COMPANIONS, len(menu)), np.int16),
            meant=np.zeros((lanes, len(menu)), np.int16),
            loyalty=np.zeros(lanes),
            companions=np.zeros((0, 0, 0), np.int16),
        )

    def seating(self, pool: Sequence[Customer]) -> "RemarkState":
        usuals = [[companion.usual for companion in user.companions] for user in pool]
        return self._replace(companions=np.array(usuals, np.int16))


@rule
def copy_order(order: Array, to: Array) -> None:
    for slot in range(len(order)):
        to[slot] = order[slot]


@rule
def start_remark(remark: Record, key: np.uint64, draw: int) -> None:
    remark.kind, remark.slot, remark.value, remark.visits = RemarkKind.PLAIN, NONE, NONE, 0
    remark.companion = NONE
    remark.wording = uniform(key, draw, Detail.WORDING.value)
    remark.amendment_wording = uniform(key, draw, Detail.AMENDMENT_WORDING.value)


@rule
def name_a_value(table: Table, remark: Record, order: Array, key: np.uint64, draw: int) -> bool:
    """Draw a value that the order does not have. False if the drawn slot has no other value."""
    slot = pick(key, draw, Detail.SLOT.value, len(order))
    excluded = order[slot] != NONE
    others = table.menu[slot].size - excluded
    if others:
        value = pick(key, draw, Detail.VALUE.value, others)
        remark.slot, remark.value = slot, value + (excluded and value >= order[slot])
    return bool(others > 0)


@rule
def name_a_companion(remark: Record, companion: int, known: bool, key: np.uint64) -> None:
    by_name = uniform(key, CoffeeDraw.GREETING, Detail.NAMING.value) < 0.5
    remark.companion = companion
    remark.naming = (Naming.NAME if by_name else Naming.RELATION) if known else Naming.BOTH


@rule
def refer_to_earlier_order(
    table: Table, state: RemarkState, index: int, key: np.uint64, who: int
) -> None:
    remark, meant, draw = (
        state.remarks[index, GREETING],
        state.meant[index],
        CoffeeDraw.GREETING.value,
    )
    variant = pick(key, draw, Detail.VARIANT.value, 3)
    if variant == 0:
        kind, row = RemarkKind.LAST, LAST
    elif variant == 1:
        kind, row = RemarkKind.BEFORE_LAST, BEFORE_LAST
    else:
        kind, row = RemarkKind.COMPANIONS_LAST, COMPANIONS_LAST + who
    if state.earlier[index, row, 0] == NONE:
        return
    remark.kind, state.loyalty[index] = kind, 1
    copy_order(state.earlier[index, row], meant)
    if kind == RemarkKind.COMPANIONS_LAST:
        name_a_companion(remark, who, True, key)
    amended = uniform(key, draw, Detail.AMENDED.value) < AMENDED_SHARE
    if amended and name_a_value(table, remark, meant, key, draw):
        meant[remark.slot] = remark.value


@rule
def draw_greeting(table: Table, state: RemarkState, index: int, key: np.uint64) -> None:
    remark, meant, draw = (
        state.remarks[index, GREETING],
        state.meant[index],
        CoffeeDraw.GREETING.value,
    )
    start_remark(remark, key, draw)
    copy_order(state.plans[index, 0], meant)
    share = uniform(key, draw, Detail.KIND.value)
    who = pick(key, draw, Detail.COMPANION.value, COMPANIONS)
    if share < ASIDE_SHARE:
        if name_a_value(table, remark, meant, key, draw):
            remark.kind = RemarkKind.ASIDE
    elif share < ASIDE_SHARE + COMPANION_SHARE:
        remark.kind = RemarkKind.COMPANION
        name_a_companion(remark, who, state.earlier[index, COMPANIONS_LAST + who, 0] != NONE, key)
        copy_order(state.companions[table.lane.user, who], meant)
    elif share < ASIDE_SHARE + COMPANION_SHARE + POINTER_SHARE:
        refer_to_earlier_order(table, state, index, key, who)


@rule
def draw_order(table: Table, state: RemarkState, index: int, key: np.uint64) -> None:
    earlier, greeting = state.earlier[index], state.remarks[index, GREETING]
    loyal = uniform(key, CoffeeDraw.LOYALTY, 0) < state.loyalty[index]
    copy_order(earlier[LAST], earlier[BEFORE_LAST])
    for slot in range(len(table.slots)):
        value = int(state.meant[index, slot]) if loyal else NONE
        if value == NONE:
            value = pick(key, CoffeeDraw.WHIM, slot, table.menu[slot].size)
        table.slots[slot].wanted = earlier[LAST, slot] = value
    if greeting.kind == RemarkKind.COMPANION:
        copy_order(earlier[LAST], earlier[COMPANIONS_LAST + greeting.companion])


@rule
def draw_announcement(table: Table, remark: Record, plans: Array, key: np.uint64) -> None:
    """Draw a change of the usual, which overrules earlier ones for the visits that it covers."""
    draw = CoffeeDraw.FAREWELL.value
    start_remark(remark, key, draw)
    if uniform(key, draw, Detail.KIND.value) >= ANNOUNCEMENT_SHARE:
        return
    variant = pick(key, draw, Detail.VARIANT.value, 3)
    visits = FEWEST_VISITS + pick(key, draw, Detail.VISITS.value, MAX_VISITS - FEWEST_VISITS + 1)
    if variant == 0:
        kind, first, stop, visits = RemarkKind.FOR_GOOD, 1, PLANNED, 0
    elif variant == 1:
        kind, first, stop = RemarkKind.FOR_A_WHILE, 1, 1 + visits
    else:
        kind, first, stop = RemarkKind.LATER, visits, PLANNED
    if name_a_value(table, remark, plans[first], key, draw):
        remark.kind, remark.visits = kind, visits
        for visit in range(first, stop):
            plans[visit, remark.slot] = remark.value


@rule
def draw_visit(state: CoffeeState, index: int, number: int) -> None:
    table, memory = table_of(state, index), state.extra
    lane, plans = table.lane, memory.plans[index]
    if number == 0:
        for slot in range(len(table.slots)):
            for visit in range(PLANNED):
                plans[visit, slot] = state.pool.usuals[lane.user, 0, slot].value
            for row in range(memory.earlier.shape[1]):
                memory.earlier[index, row, slot] = NONE
    for visit in range(PLANNED - 1):
        copy_order(plans[visit + 1], plans[visit])
    key = dialogue_key(lane.seed, lane.met + number)
    memory.loyalty[index] = state.pool.customers[lane.user].loyalty
    draw_greeting(table, memory, index, key)
    draw_order(table, memory, index, key)
    draw_announcement(table, memory.remarks[index, FAREWELL], plans, key)


@kernel
def advance_with_remarks(
    state: CoffeeState,
    commands: Array,
    actions: Array,
    observations: Array,
    scratch: ThreadBuffers,
    start: int,
    stop: int,
) -> None:
    for index in range(start, stop):
        lane = state.lanes[index]
        lived = lane.lived
        carry_out(state, index, commands[index], actions, observations[index], scratch)
        if commands[index] == Command.BEGIN:
            for number in range(lived if lived < lane.lived else 0, lane.lived):
                draw_visit(state, index, number)
