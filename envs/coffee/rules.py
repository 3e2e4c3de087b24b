"""The rule book of the coffee game."""

import math
from collections.abc import Mapping
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from dialogym import checks
from dialogym.arrays import Array, Record
from dialogym.envs.engine.commands import LANE_FIELDS
from dialogym.jit import rule
from dialogym.streams import normal, pick, uniform

MAX_TURNS = 20
NONE = -1
DRINK = 0  # the slot that tips are for
TURN_COST = 0.05
STATED_REWARD = 0.1
RIGHT_REWARD = 0.3
WRONG_COST = 0.2
PUZZLE_COST = 0.2
PAYMENT = 1.0
MAX_REWARD = 1000
SCORE_CENTRE = 1.0  # A recognition score is the logistic of N(±1, 1).


class Rewards(NamedTuple):
    """What each event adds to a turn's reward. The defaults are the paper's."""

    turn: float = -TURN_COST
    stated: float = STATED_REWARD  # a value that the customer states when asked, or volunteers
    right: float = RIGHT_REWARD  # a value that was rightly suggested
    wrong: float = -WRONG_COST  # one that was not, or a bare no
    puzzled: float = -PUZZLE_COST
    payment: float = PAYMENT
    wrong_order: float = -PAYMENT  # payment for an order that was misheard

    @classmethod
    def of(cls, given: Any) -> "Rewards":
        """From a dict of any of them. What can be repeated must not pay, or stalling would."""
        given = {} if given is None else given
        if not isinstance(given, Mapping):
            allowed = f"a dict with any of {checks.listed(cls._fields)}"
            raise checks.validation_error("rewards", allowed, given)
        checks.known_keys("rewards", given, cls._fields)
        gain, cost = (0, MAX_REWARD), (-MAX_REWARD, 0)
        spans = {"stated": (-MAX_REWARD, MAX_REWARD), "right": gain, "payment": gain}
        return cls(
            **{
                name: checks.number(f"rewards.{name}", value, *spans.get(name, cost))
                for name, value in given.items()
            }
        )


PAPER_REWARDS = Rewards()


class Act(IntEnum):
    """What the barista does."""

    ASK = 0
    PAY = 1
    SUGGEST = 2
    OFFER = 3  # suggests a whole order


class Manner(IntEnum):
    """How the customer takes it. Only a customer who is a player does more than answer."""

    ANSWER = 0
    VOLUNTEER = 1
    DECLINE = 2
    LEAVE = 3


class Reply(IntEnum):
    """What the customer just did."""

    GREETED = 0
    STATED = 1
    CONFIRMED = 2
    CORRECTED = 3
    DECLINED = 4
    PUZZLED = 5
    PAID = 6
    LEFT = 7


class Mark(IntEnum):
    """What the customer just did about one slot."""

    NOTHING = 0
    STATED = 1
    CONFIRMED = 2
    CORRECTED = 3


class CoffeeOutcome(IntEnum):
    ONGOING = 0
    PAID = 1
    TOO_LONG = 2
    WRONG_ORDER = 3
    CUSTOMER_LEFT = 4


class CoffeeDraw(IntEnum):
    LOYALTY = 0
    WHIM = 1
    TIME = 2
    DRIFT = 3
    NEW_USUAL = 4
    MISHEARING = 5
    WRONG_VALUE = 6
    SCORE = 7
    WORDING = 8
    OCCASION = 9
    NEIGHBOUR = 10
    OPENNESS = 11
    GREETING = 12
    FAREWELL = 13


LANE = np.dtype(
    [
        *LANE_FIELDS,
        ("era", "u8"),  # the key of the dialogue that last redrew the usual
        ("visit", "i8"),  # the recorded visit whose order is today's
        ("paid", "i4"),  # orders since the history was cleared
        ("drifted", "?"),
        ("guessed", "?"),
        ("time", "i1"),
        ("act", "i1"),
        ("slot", "i1"),  # the one asked for or suggested
        ("open", "i1"),  # how many slots are
        ("reply", "i1"),
    ],
    align=True,
)
SLOT = np.dtype(
    [("score", "f4"), ("wanted", "i2"), ("settled", "i2"), ("named", "i2"), ("mark", "i1")],
    align=True,
)
MENU_SLOT = np.dtype([("size", "i8"), ("offset", "i8")], align=True)
HOUSE = np.dtype(
    [
        *[(f"{name}_reward", "f8") for name in Rewards._fields],
        ("drift", "f8"),
        ("error_rate", "f8"),
        ("values", "i8"),
        ("terse", "?"),
        ("context", "?"),
        ("history", "?"),
        ("factored", "?"),
    ],
    align=True,
)


class Table(NamedTuple):
    """One dialogue, with the menu and the rules of the house."""

    lane: Record
    slots: Array
    menu: Array
    house: Record


@rule
def greet(table: Table) -> None:
    lane = table.lane
    lane.outcome, lane.reply = CoffeeOutcome.ONGOING, Reply.GREETED
    lane.turns = lane.effort = 0
    lane.guessed = lane.first_guess = False
    lane.open = len(table.slots)
    for slot in range(len(table.slots)):
        this = table.slots[slot]
        this.settled = this.named = NONE
        this.mark, this.score = Mark.NOTHING, 0


@rule
def makes_sense(table: Table, act: int, slot: int) -> bool:
    if act == Act.PAY:
        return bool(table.lane.open == 0)
    if act == Act.OFFER:
        return bool(table.lane.open == len(table.slots))
    may_ask_again = act == Act.ASK and table.house.error_rate > 0
    return bool(table.slots[slot].settled == NONE or may_ask_again)


@rule
def respond(table: Table, manner: int) -> None:
    """The customer's reply to the barista's act, and the reward of the turn."""
    lane = table.lane
    lane.turns += 1
    for slot in range(len(table.slots)):
        table.slots[slot].mark = Mark.NOTHING
    if manner == Manner.LEAVE:
        lane.reply, lane.outcome, reward = Reply.LEFT, CoffeeOutcome.CUSTOMER_LEFT, 0.0
    elif not makes_sense(table, lane.act, lane.slot):
        lane.reply, reward = Reply.PUZZLED, table.house.puzzled_reward
    elif lane.act == Act.PAY:
        reward = pay(table)
    else:
        if lane.act == Act.ASK:
            lane.reply, reward = Reply.STATED, answer(table, lane.slot)
        else:
            reward = weigh_suggestion(table, manner == Manner.DECLINE)
        if manner == Manner.VOLUNTEER:
            reward += volunteer(table)
    lane.reward = reward + table.house.turn_reward
    if lane.turns == MAX_TURNS and lane.outcome == CoffeeOutcome.ONGOING:
        lane.outcome = CoffeeOutcome.TOO_LONG


@rule
def answer(table: Table, slot: int) -> float:
    was_open = table.slots[slot].settled == NONE
    state_value(table, slot, Mark.STATED)
    return float(table.house.stated_reward) if was_open else 0.0


@rule
def volunteer(table: Table) -> float:
    reward = 0.0
    for slot in range(len(table.slots)):
        if table.slots[slot].settled == NONE:
            reward += answer(table, slot)
    return reward


@rule
def weigh_suggestion(table: Table, declining: bool) -> float:
    lane, slots = table.lane, table.slots
    right = wrong = 0
    for slot in range(len(slots)):
        right += slots[slot].named == slots[slot].wanted
        wrong += slots[slot].named != slots[slot].wanted and slots[slot].named != NONE
    if not lane.guessed:
        lane.guessed, lane.first_guess = True, wrong == 0
    if declining or (wrong and table.house.terse):
        lane.reply = Reply.DECLINED
        return float(table.house.wrong_reward)
    for slot in range(len(slots)):
        if slots[slot].named == slots[slot].wanted:
            settle_slot(table, slot, slots[slot].wanted, Mark.CONFIRMED, 1.0)
        elif slots[slot].named != NONE:
            state_value(table, slot, Mark.CORRECTED)
    lane.reply = Reply.CORRECTED if wrong else Reply.CONFIRMED
    return float(table.house.right_reward * right + table.house.wrong_reward * wrong)


@rule
def state_value(table: Table, slot: int, mark: Mark) -> None:
    """The customer names what it wants, and the barista may mishear."""
    lane, value, score = table.lane, int(table.slots[slot].wanted), 1.0
    lane.effort += 1
    if table.house.error_rate > 0:
        index, others = lane.turns * len(table.slots) + slot, table.menu[slot].size - 1
        centre = SCORE_CENTRE
        if others and uniform(lane.key, CoffeeDraw.MISHEARING, index) < table.house.error_rate:
            other = pick(lane.key, CoffeeDraw.WRONG_VALUE, index, others)
            value, centre = other + (other >= value), -SCORE_CENTRE
        score = 1 / (1 + math.exp(-centre - normal(lane.key, CoffeeDraw.SCORE, index)))
    settle_slot(table, slot, value, mark, score)


@rule
def settle_slot(table: Table, slot: int, value: int, mark: Mark, score: float) -> None:
    this = table.slots[slot]
    table.lane.open -= this.settled == NONE
    this.settled, this.mark, this.score = value, mark, score


@rule
def pay(table: Table) -> float:
    table.lane.reply = Reply.PAID
    for slot in range(len(table.slots)):
        if table.slots[slot].settled != table.slots[slot].wanted:
            table.lane.outcome = CoffeeOutcome.WRONG_ORDER
            return float(table.house.wrong_order_reward)
    table.lane.outcome = CoffeeOutcome.PAID
    return float(table.house.payment_reward)
