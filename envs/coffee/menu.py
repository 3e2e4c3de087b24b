"""A menu, and the two ways to number the barista's actions on it."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np
from gymnasium import spaces

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.coffee.rules import NONE, Act, Table
from dialogym.errors import InputError
from dialogym.jit import rule

ACTION_MODES = ("flat", "factored")
MAX_FLAT_ACTIONS = 100_000
MAX_SLOTS = 64
MAX_VALUES = 10_000
DEFAULT_MENU = {
    "drink": ["latte", "cappuccino", "americano", "mocha", "macchiato", "espresso"],
    "temperature": ["hot", "iced"],
    "size": ["tall", "grande", "venti"],
    "address": [
        "12 Alder Street",
        "7 Birch Lane",
        "48 Cedar Road",
        "3 Damson Square",
        "91 Elm Avenue",
        "25 Fir Close",
        "60 Gorse Hill",
        "14 Hazel Court",
    ],
}


class Menu(Mapping[str, tuple[str, ...]]):
    """An ordered, read-only mapping from each slot to its values."""

    def __init__(self, menu: Mapping[str, Sequence[str]] | None = None) -> None:
        menu = DEFAULT_MENU if menu is None else menu
        if not isinstance(menu, Mapping) or not 1 <= len(menu) <= MAX_SLOTS:
            raise checks.validation_error(
                "menu", f"a dict of 1 to {MAX_SLOTS} slots and their values", menu
            )
        self._values = {slot: _checked(slot, values) for slot, values in menu.items()}
        self._places = {
            slot: {value: place for place, value in enumerate(values)}
            for slot, values in self._values.items()
        }
        self.slots = tuple(self._values)
        self.sizes = tuple(len(values) for values in self._values.values())
        self.offsets = (0, *accumulate(self.sizes[:-1]))
        default = [(slot, tuple(values)) for slot, values in DEFAULT_MENU.items()]
        self.is_default = list(self._values.items()) == default
        self.flat_actions = len(self) + 1 + sum(self.sizes) + math.prod(self.sizes)

    def __getitem__(self, slot: str) -> tuple[str, ...]:
        return self._values[slot]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"Menu({self._values})"

    def places(self, order: Any, name: str = "order", whole: bool = False) -> tuple[int, ...]:
        """The index of each slot's value in the dict `order`, or −1 for a slot that is left out."""
        if not isinstance(order, Mapping):
            raise checks.validation_error(
                name, f"a dict with the slots {checks.listed(self)}", order
            )
        checks.known_keys(f"{name}: the menu", order, self.slots)
        for slot in self.slots if whole else order:
            value = order.get(slot)
            if not isinstance(value, str) or value not in self._places[slot]:
                raise checks.validation_error(
                    f"{name}: {slot}", f"one of {checks.listed(self[slot])}", value
                )
        return tuple(self._places[slot][order[slot]] if slot in order else NONE for slot in self)

    def order(self, places: Sequence[int] | Array) -> dict[str, str]:
        """The inverse of `places`."""
        return {slot: self[slot][at] for slot, at in zip(self, places, strict=True) if at != NONE}

    def action_space(self, mode: str) -> spaces.Space[Any]:
        if checks.choice("action_mode", mode, ACTION_MODES) == "factored":
            return spaces.MultiDiscrete([2 * len(self) + 2, *self.sizes])
        if self.flat_actions > MAX_FLAT_ACTIONS:
            raise InputError(
                f"this menu has {self.flat_actions:,} flat actions, past the limit of "
                f'{MAX_FLAT_ACTIONS:,}: use action_mode="factored"'
            )
        return spaces.Discrete(self.flat_actions)

    def ask(self, slot: Any) -> Any:
        """The first entry of a factored action. `pay`, `suggest` and `offer` give the others."""
        return slot

    @property
    def pay(self) -> int:
        return len(self)

    def suggest(self, slot: Any) -> Any:
        return len(self) + 1 + slot

    @property
    def offer(self) -> int:
        return 2 * len(self) + 1

    def flatten(self, factored: Any) -> Array:
        """The flat number of one factored action, or of a row for each lane."""
        factored = np.asarray(factored)
        head, values = factored[..., 0], factored[..., 1:]
        slot = np.clip(head - self.suggest(0), 0, len(self) - 1)
        single = np.take_along_axis(values + self.offsets, slot[..., None], -1)[..., 0]
        whole = sum(self.sizes) + values @ self._strides
        suggestion = self.suggest(0) + np.where(head == self.offer, whole, single)
        flat: Array = np.where(head <= self.pay, head, suggestion)
        return flat

    @cached_property
    def factored(self) -> Array:
        """The factored form of every flat action, a row each. Unused values are 0."""
        self.action_space("flat")
        count = len(self)
        table = np.zeros((self.flat_actions, 1 + count), np.int64)
        table[: count + 1, 0] = np.arange(count + 1)
        for slot, (size, offset) in enumerate(zip(self.sizes, self.offsets, strict=True)):
            rows = table[count + 1 + offset :][:size]
            rows[:, 0], rows[:, 1 + slot] = self.suggest(slot), np.arange(size)
        orders = table[count + 1 + sum(self.sizes) :]
        orders[:, 0] = self.offer
        orders[:, 1:] = np.arange(len(orders))[:, None] // self._strides % self.sizes
        return table

    @cached_property
    def _strides(self) -> Array:
        return np.array([math.prod(self.sizes[slot + 1 :]) for slot in range(len(self))])


def _checked(slot: Any, values: Any) -> tuple[str, ...]:
    if not isinstance(slot, str) or not slot.strip():
        raise checks.validation_error("menu: a slot's name", "text that is not empty", slot)
    name = f"menu: slot {checks.shown(slot)}"
    if not isinstance(values, list | tuple) or not 1 <= len(values) <= MAX_VALUES:
        raise checks.validation_error(name, f"a list of 1 to {MAX_VALUES:,} values", values)
    for value in values:
        if not isinstance(value, str) or not value.strip():
            raise checks.validation_error(f"{name}: each value", "text that is not empty", value)
    value, times = Counter(values).most_common(1)[0]
    if times > 1:
        raise InputError(
            f"{name} lists {checks.shown(value)} twice; each value may appear only once"
        )
    return tuple(values)


@rule
def split_head(head: int, count: int) -> tuple[int, int]:
    """The act and the slot that the first entry of a factored action stands for."""
    if head < count:
        return Act.ASK.value, head
    if head == count:
        return Act.PAY.value, 0
    if head <= 2 * count:
        return Act.SUGGEST.value, head - count - 1
    return Act.OFFER.value, 0


@rule
def take_action(table: Table, action: Array) -> None:
    """Record a factored action in the lane's state."""
    lane = table.lane
    act, chosen = split_head(action[0], len(table.slots))
    lane.act, lane.slot = act, chosen
    for slot in range(len(table.slots)):
        named = act == Act.OFFER or (act == Act.SUGGEST and slot == chosen)
        table.slots[slot].named = action[1 + slot] if named else NONE
