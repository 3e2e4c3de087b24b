"""How the simulated customers choose today's order.

The order depends only on the seed and the dialogue's number, never on what the barista did. Habits
that change are also simulated through the dialogues that a lane skips.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from dialogym.arrays import Array, Record
from dialogym.envs.coffee.rules import NONE, CoffeeDraw, Table
from dialogym.envs.engine.commands import ThreadBuffers
from dialogym.envs.engine.nearest import NEIGHBOURS, next_nearest, search_key, unpack
from dialogym.jit import rule
from dialogym.streams import dialogue_key, pick, uniform

TIMES = ("morning", "afternoon", "evening")
_TIMES = len(TIMES)
NOON, EVENING = 12, 17
SATURDAY = 5


class CustomerKind(IntEnum):
    HABITUAL = 0
    REPLAY = 1
    KNN = 2
    SCRIPT = 3


CUSTOMER = np.dtype(
    [("loyalty", "f8"), ("first_visit", "i8"), ("visits", "i8"), ("kind", "i1")], align=True
)
USUAL = np.dtype([("value", "i2"), ("by_time", "?")], align=True)
VISIT = np.dtype([("hour", "f4"), ("weekday", "i1")], align=True)


class CustomerPool(NamedTuple):
    customers: Array  # CUSTOMER
    usuals: Array  # USUAL, by customer, time of day and slot
    visits: Array  # VISIT: all customers' recorded visits, concatenated
    orders: Array  # by visit and slot


@rule
def arrive(table: Table, pool: CustomerPool, scratch: ThreadBuffers) -> None:
    """Begin the lane's next dialogue: draw the time of day and the customer's order."""
    lane = table.lane
    customer = pool.customers[lane.user]
    number = lane.dialogue - lane.met
    lane.key = dialogue_key(lane.seed, lane.dialogue)
    lane.dialogue += 1
    if lane.lived == 0 or lane.lived > number:
        lane.lived, lane.paid, lane.drifted, lane.visit = 0, 0, False, NONE
    if customer.kind == CustomerKind.KNN or table.house.drift > 0:
        for passed in range(lane.lived, number + 1):
            advance_habits(table, pool, passed, scratch)
    lane.lived = number + 1
    if customer.kind == CustomerKind.REPLAY:
        lane.visit = customer.first_visit + number % customer.visits
        lane.time = time_of_day(pool.visits[lane.visit].hour)
    elif customer.kind == CustomerKind.HABITUAL or customer.kind == CustomerKind.SCRIPT:
        lane.time = pick(lane.key, CoffeeDraw.TIME, 0, _TIMES) if table.house.context else 0
    elif customer.kind != CustomerKind.KNN:  # `advance_habits` has chosen its visit.
        raise NotImplementedError("the coffee rules do not know this kind of customer")
    loyal = uniform(lane.key, CoffeeDraw.LOYALTY, 0) < customer.loyalty
    for slot in range(len(table.slots)):
        if lane.visit != NONE:
            value = int(pool.orders[lane.visit, slot])
        else:
            value = usual_value(table, pool, slot) if loyal else NONE
        if value == NONE:
            value = pick(lane.key, CoffeeDraw.WHIM, slot, table.menu[slot].size)
        table.slots[slot].wanted = value


@rule
def advance_habits(table: Table, pool: CustomerPool, number: int, scratch: ThreadBuffers) -> None:
    lane = table.lane
    key = dialogue_key(lane.seed, lane.met + number)
    if pool.customers[lane.user].kind == CustomerKind.KNN:
        draw_similar_visit(lane, pool, key, scratch)
    elif number > 0 and uniform(key, CoffeeDraw.DRIFT, 0) < table.house.drift:
        lane.drifted, lane.era = True, key


@rule
def usual_value(table: Table, pool: CustomerPool, slot: int) -> int:
    """The customer's usual for this slot, today and at this time of day, or NONE."""
    lane = table.lane
    usual = pool.usuals[lane.user, lane.time, slot]
    if usual.value == NONE or not lane.drifted:
        return int(usual.value)
    index = slot * _TIMES + lane.time * usual.by_time
    return pick(lane.era, CoffeeDraw.NEW_USUAL, index, table.menu[slot].size)


@rule
def time_of_day(hour: float) -> int:
    return int(hour >= NOON) + int(hour >= EVENING)


@rule
def draw_similar_visit(
    lane: Record, pool: CustomerPool, key: np.uint64, scratch: ThreadBuffers
) -> None:
    """Draw a recorded visit's time, and take the order of one of the most similar visits."""
    first, count = pool.customers[lane.user].first_visit, pool.customers[lane.user].visits
    now = pool.visits[first + pick(key, CoffeeDraw.OCCASION, 0, count)]
    for index in range(count):
        before = first + index - 1 if index else NONE
        distance = times_apart(now, pool.visits[first + index])
        distance += orders_apart(pool.orders, lane.visit, before)
        scratch.keys[index] = search_key(distance, index)
    nearest = np.uint64(0)
    for _ in range(1 + pick(key, CoffeeDraw.NEIGHBOUR, 0, min(NEIGHBOURS, count))):
        nearest = next_nearest(scratch.keys[:count], nearest)
    lane.visit = first + unpack(nearest)[1]
    lane.time = time_of_day(now.hour)


@rule
def times_apart(visit: Record, other: Record) -> float:
    """Up to 1 for six hours or more, plus ½ for another day, and ½ if only one is a weekend."""
    hours = abs(visit.hour - other.hour)
    days = int(visit.weekday != other.weekday)
    days += (visit.weekday >= SATURDAY) != (other.weekday >= SATURDAY)
    return float(min(hours, 24 - hours, 6) / 6 + days / 2)


@rule
def orders_apart(orders: Array, visit: int, other: int) -> float:
    """The share of slots in which two visits' orders differ. NONE matches only NONE."""
    if visit == NONE or other == NONE:
        return 1.0 * (visit != other)
    different = 0
    for slot in range(orders.shape[1]):
        different += orders[visit, slot] != orders[other, slot]
    return float(different / orders.shape[1])
