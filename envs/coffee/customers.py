"""Coffee customers: their habits or their records, the presets, and every way to give one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple, Protocol

import numpy as np

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.coffee.habits import NOON, TIMES, VISIT, CustomerKind
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.rules import DRINK, NONE
from dialogym.envs.engine.nearest import MAX_RECORDS
from dialogym.errors import InputError

LOYALTY = 0.8
OPENNESS = 0.6
MAX_TIP = 100
COMPANIONS = 2
MAX_NAME = 40
HALVES = ("sources", "targets")  # of the wordings of remarks
PRESETS = {
    "regular": "wants a tall hot macchiato to the first address four times in five",
    "undecided": "has no habits",
}
_MODELS = {"replay": CustomerKind.REPLAY, "knn": CustomerKind.KNN}
_KEYS_OF_RULES = {"tips": ("tips", "openness"), "remarks": ("companions", "wordings")}


class PythonCustomer(Protocol):
    """A customer in plain Python."""

    def order(self, menu: Menu, time: str | None, rng: np.random.Generator) -> Mapping[str, str]:
        """Today's order, a value for every slot. `time` is None unless the game has `context`."""


class Companion(NamedTuple):
    """Someone for whom a customer orders now and then."""

    name: str
    relation: str
    usual: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Customer:
    """A checked customer. Values are indices into the menu's slots, and −1 is no value.

    Attributes:
        sizes: The sizes of the menu's slots.
        usual: Of a habitual customer, by time of day and slot.
        by_time: The slots whose usual may depend on the time of day.
        orders: Of a recorded customer, by visit and slot, oldest first.
        visits: Their hours and weekdays, as `VISIT` records.
        label: The kind of customer, as reports group them.
        tips: By value of the first slot.
        openness: The chance of agreeing to a value of the first slot that it has never had.
        wordings: The half that its remarks are worded from.
        synthetic: False for a real person's recorded orders.
    """

    kind: CustomerKind
    sizes: tuple[int, ...]
    loyalty: float = 0.0
    usual: Array | int = NONE
    by_time: Array | bool = False
    orders: Array | None = None
    visits: Array | None = None
    script: PythonCustomer | None = None
    label: str = "customer"
    tips: Array | float = 0.0
    openness: float = OPENNESS
    companions: tuple[Companion, ...] = ()
    wordings: str = "sources"
    synthetic: bool = True

    @classmethod
    def recorded(
        cls,
        menu: Menu,
        orders: Array,
        times: Array | None = None,
        model: str = "replay",
        synthetic: bool = False,
    ) -> "Customer":
        """A customer from its orders (indices, by visit and slot) and their datetime64 times."""
        kind = _MODELS[checks.choice("model", model, _MODELS)]
        shaped = orders.ndim == 2 and orders.shape[1] == len(menu)
        if not (shaped and 1 <= len(orders) <= MAX_RECORDS and orders.dtype.kind in "iu"):
            raise checks.validation_error("orders", f"1 to {MAX_RECORDS:,} whole orders", orders)
        if ((orders < 0) | (orders >= menu.sizes)).any():
            raise checks.validation_error("orders", f"places below {menu.sizes}", orders)
        visits = np.zeros(len(orders), VISIT)
        visits["hour"] = NOON
        if times is not None:
            if len(times) != len(orders) or np.isnat(times).any():
                raise checks.validation_error(
                    "times", f"a time for each of {len(orders)} orders", times
                )
            days, minutes = np.divmod(times.astype("M8[m]").astype(np.int64), 24 * 60)
            visits["hour"] = minutes / 60
            visits["weekday"] = (days + 3) % 7  # 1970 began on a Thursday.
        return cls(kind, menu.sizes, orders=orders, visits=visits, label=model, synthetic=synthetic)


def parse_customer(
    customer: Any, menu: Menu, context: bool, tips: bool = False, remarks: bool = False
) -> Customer:
    """A customer from a preset, a dict of habits or of recorded orders, or a `PythonCustomer`."""
    parsed = _parse(customer, menu, context)
    if isinstance(customer, Customer) and not (tips or remarks):
        return parsed  # It is checked already, as a population's customers are.
    for rule, on in {"tips": tips, "remarks": remarks}.items():
        if on and parsed.kind != CustomerKind.HABITUAL:
            raise InputError(
                f"{rule} needs a customer with a usual; one that is recorded or written in "
                "Python decides its own orders"
            )
        for key in _KEYS_OF_RULES[rule]:
            if not on and isinstance(customer, Mapping) and key in customer:
                raise InputError(f"a customer with {key} needs the rule {rule}=True")
    if tips and isinstance(customer, str):
        return replace(parsed, tips=np.linspace(0, 1, menu.sizes[DRINK]))
    if remarks and not parsed.companions:
        return replace(parsed, companions=_default_companions(menu))
    return parsed


def _parse(customer: Any, menu: Menu, context: bool) -> Customer:
    if isinstance(customer, Customer):
        if customer.sizes != menu.sizes:
            raise checks.validation_error(
                "menu", f"the customer's, with sizes {customer.sizes}", menu.sizes
            )
        return customer
    if isinstance(customer, str) and customer in PRESETS:
        undecided = Customer(CustomerKind.HABITUAL, menu.sizes, label=customer)
        return _regular(menu, context) if customer == "regular" else undecided
    if isinstance(customer, Mapping):
        return (
            _recorded(customer, menu)
            if "orders" in customer
            else _habitual(customer, menu, context)
        )
    if callable(getattr(customer, "order", None)) and not isinstance(customer, type):
        return Customer(CustomerKind.SCRIPT, menu.sizes, script=customer, label="python")
    allowed = (
        f"one of {checks.listed(PRESETS)}, a dict with usual and loyalty, a dict with orders, "
        "or an object with order(menu, time, rng)"
    )
    raise checks.validation_error("customer", allowed, customer)


def _regular(menu: Menu, context: bool) -> Customer:
    usual = np.zeros((len(TIMES), len(menu)), np.int64)
    if menu.is_default:
        usual[:, 0] = menu["drink"].index("macchiato")
    by_time = np.zeros(len(menu), bool)
    by_time[[0, -1]] = context
    # Later in the day, it moves one down the menu in the first and the last slot.
    usual = (usual + np.arange(len(TIMES))[:, None] * by_time) % menu.sizes
    return Customer(CustomerKind.HABITUAL, menu.sizes, LOYALTY, usual, by_time, label="regular")


def _habitual(habits: Mapping[str, Any], menu: Menu, context: bool) -> Customer:
    keys = ("usual", "loyalty", "by_time", *_KEYS_OF_RULES["tips"], *_KEYS_OF_RULES["remarks"])
    checks.known_keys("customer", habits, keys)
    loyalty = checks.probability("loyalty", habits.get("loyalty", LOYALTY))
    usual = np.tile(menu.places(habits.get("usual", {}), "usual"), (len(TIMES), 1))
    changes = habits.get("by_time", {})
    if not isinstance(changes, Mapping) or (changes and not context):
        raise checks.validation_error(
            "by_time", "a dict of times of day, with context=True", changes
        )
    checks.known_keys("by_time", changes, TIMES)
    timed = np.array([menu.places(changes.get(time, {}), f"by_time: {time}") for time in TIMES])
    usual = np.where(timed == NONE, usual, timed)
    label = "regular" if loyalty and (usual != NONE).any() else "undecided"
    return Customer(
        CustomerKind.HABITUAL,
        menu.sizes,
        loyalty,
        usual,
        (timed != NONE).any(0),
        label=label,
        tips=_tips(habits["tips"], menu) if "tips" in habits else 0.0,
        openness=checks.probability("openness", habits.get("openness", OPENNESS)),
        companions=_companions(habits["companions"], menu) if "companions" in habits else (),
        wordings=checks.choice("wordings", habits.get("wordings", "sources"), HALVES),
    )


def _tips(tips: Any, menu: Menu) -> Array:
    slot = menu.slots[DRINK]
    drinks = menu[slot]
    if isinstance(tips, np.ndarray):
        tips = tips.tolist()
    if isinstance(tips, list | tuple) and len(tips) == len(drinks):
        tips = dict(zip(drinks, tips, strict=True))
    if not isinstance(tips, Mapping):
        allowed = f"a dict from each {slot} to its tip, or a list of {len(drinks)} in menu order"
        raise checks.validation_error("tips", allowed, tips)
    checks.known_keys(f"tips: the slot {slot}", tips, dict.fromkeys(drinks))
    return np.array(
        [checks.number(f"tips: {drink}", tips.get(drink, 0), 0, MAX_TIP) for drink in drinks]
    )


def _companions(given: Any, menu: Menu) -> tuple[Companion, ...]:
    two = isinstance(given, list | tuple) and len(given) == COMPANIONS
    if not (two and all(isinstance(entry, Mapping) for entry in given)):
        allowed = f"a list of {COMPANIONS} dicts, each with a name, a relation and a usual"
        raise checks.validation_error("companions", allowed, given)
    for entry in given:
        checks.known_keys("a companion", entry, Companion._fields)
    for key in ("name", "relation"):
        words = [entry.get(key) for entry in given]
        for word in words:
            if not (isinstance(word, str) and word.strip() and len(word) <= MAX_NAME):
                allowed = f"text of 1 to {MAX_NAME} characters"
                raise checks.validation_error(f"a companion's {key}", allowed, word)
        if len({word.casefold() for word in words}) < COMPANIONS:
            raise InputError(f"companions must differ in their {key}, which alone may name one")
    return tuple(
        Companion(
            entry["name"], entry["relation"], menu.places(entry.get("usual", {}), "their usual")
        )
        for entry in given
    )


def _default_companions(menu: Menu) -> tuple[Companion, ...]:
    return (
        Companion("Maya", "sister", tuple(1 % size for size in menu.sizes)),
        Companion("Tom", "colleague", tuple(2 % size for size in menu.sizes)),
    )


def _recorded(record: Mapping[str, Any], menu: Menu) -> Customer:
    checks.known_keys("a customer with orders", record, ("orders", "times", "model", "synthetic"))
    if not isinstance(record["orders"], list | tuple):
        raise checks.validation_error("orders", "a list of orders, oldest first", record["orders"])
    orders = [menu.places(order, "orders", whole=True) for order in record["orders"]]
    times = None
    if record.get("times") is not None:
        try:
            clock = [
                datetime.fromisoformat(str(time)).replace(tzinfo=None) for time in record["times"]
            ]
        except (TypeError, ValueError):
            raise checks.validation_error(
                "times", "a list of ISO dates and times", record["times"]
            ) from None
        times = np.array(clock, "M8[m]")
    model = record.get("model", "replay")
    synthetic = checks.flag("synthetic", record.get("synthetic", False))
    return Customer.recorded(menu, np.array(orders), times, model, synthetic)
