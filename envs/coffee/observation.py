"""The barista's observation: the kernel that writes it, and the layout that names its parts."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import ClassVar

import numpy as np
from gymnasium import spaces

from dialogym.arrays import Array
from dialogym.envs.coffee.customers import MAX_TIP
from dialogym.envs.coffee.habits import TIMES
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.rules import MAX_TURNS, NONE, PAPER_REWARDS, Mark, Reply, Rewards, Table
from dialogym.jit import rule

_REPLIES, _TIMES = len(Reply), len(TIMES)


@rule
def observe(table: Table, paid: Array, observation: Array) -> None:
    """Fill in an observation of zeros, in the order of `Layout.parts`."""
    lane, house, count = table.lane, table.house, len(table.slots)
    marks = house.values + _REPLIES
    for slot in range(count):
        entry = table.slots[slot]
        put(observation, table.menu[slot].offset + max(entry.settled, 0), entry.settled != NONE)
        put(observation, marks + slot, entry.mark == Mark.CONFIRMED)
        put(observation, marks + count + slot, entry.mark == Mark.CORRECTED)
    put(observation, house.values + lane.reply, True)
    at = marks + 2 * count
    observation[at] = lane.turns * (1 / MAX_TURNS)
    at += 1
    if house.context:
        observation[at + lane.time] = 1
        at += _TIMES
    if house.error_rate > 0:
        for slot in range(count):
            observation[at + slot] = table.slots[slot].score
        at += count
    if house.history and lane.paid:
        for value in range(house.values):
            observation[at + value] = paid[value] / lane.paid
        observation[at + house.values] = lane.paid / (lane.paid + 1)


@rule
def put(observation: Array, at: int, flag: bool) -> None:
    # An unsigned index spares numba its test for a negative one.
    observation[np.uint64(at)] = flag


def consecutive_slices(widths: dict[str, int]) -> dict[str, slice]:
    stops = zip(widths, accumulate(widths.values()), strict=True)
    return {name: slice(stop - widths[name], stop) for name, stop in stops}


@dataclass(frozen=True)
class CoffeeLayout:
    """The parts of an observation. `layout["reply"]` is a slice, which is empty if a part is off.

    It also holds the rules that every barista may know.
    """

    game: ClassVar[str] = "coffee"

    menu: Menu
    context: bool = False
    noisy: bool = False
    history: bool = False
    tips: bool = False
    remarks: bool = False
    rewards: Rewards = PAPER_REWARDS

    @cached_property
    def parts(self) -> dict[str, slice]:
        slots, values = len(self.menu), sum(self.menu.sizes)
        widths = {
            "settled": values,
            "reply": _REPLIES,
            "confirmed": slots,
            "corrected": slots,
            "turn": 1,
            "time": _TIMES * self.context,
            "scores": slots * self.noisy,
            "shares": values * self.history,
            "orders": 1 * self.history,
            "tip": 1 * self.tips,
        }
        return consecutive_slices(widths)

    def __getitem__(self, part: str) -> slice:
        return self.parts[part]

    def space(self) -> spaces.Box:
        high = np.ones(self["tip"].stop, np.float32)
        high[self["tip"]] = MAX_TIP
        return spaces.Box(np.zeros_like(high), high)

    def settled(self, observation: Array) -> Array:
        """Each slot's settled value, or −1, for one observation or for a row of each lane."""
        one_hot = observation[..., self["settled"]]
        found: Array = np.add.reduceat(one_hot * self._counted, self.menu.offsets, axis=-1)
        return found.astype(np.int64) - 1

    def time(self, observation: Array) -> Array:
        """The index of the time of day; 0 where the game shows none."""
        one_hot = observation[..., self["time"]]
        found: Array = one_hot @ np.arange(one_hot.shape[-1])
        return found.astype(np.int64)

    @cached_property
    def _counted(self) -> Array:
        return np.concatenate(
            [np.arange(1, size + 1, dtype=np.float32) for size in self.menu.sizes]
        )
