"""What each named column of an export is for."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from dialogym import checks
from dialogym.benchmarks.shop.spellings import folded
from dialogym.envs.coffee.menu import MAX_SLOTS
from dialogym.errors import InputError

Texts = str | Sequence[str]
Conditions = Texts | Mapping[str, Texts]


class Roles(NamedTuple):
    """A column that has several roles is spelt the same in all. `names` has each once."""

    names: list[str]
    customer: str
    time: list[str]
    slots: list[str]
    order: str | None
    optional: list[str]
    lists: list[str]
    keep: dict[str, list[str]]
    drop: dict[str, list[str]]


def assign_roles(
    customer: str,
    time: Texts,
    slots: Texts,
    order: str | None,
    optional: Texts,
    lists: Texts,
    keep: Conditions,
    drop: Conditions,
) -> Roles:
    names: dict[str, str] = {}

    def column(name: str) -> str:
        if not isinstance(name, str) or not folded(name):
            raise checks.validation_error("a column's name", "text that is not empty", name)
        return names.setdefault(folded(name), name)

    def by_column(option: str, conditions: Conditions) -> dict[str, list[str]]:
        values: dict[str, list[str]] = {}
        for name, value in _pairs(option, conditions):
            values.setdefault(column(name), []).append(value)
        return values

    customer = column(customer)
    time, slots, optional, lists = (
        [column(name) for name in texts(given)] for given in (time, slots, optional, lists)
    )
    slots += [name for name in dict.fromkeys(optional + lists) if name not in slots]
    if not 1 <= len(slots) <= MAX_SLOTS:
        raise checks.validation_error("--slot", f"1 to {MAX_SLOTS} columns", slots)
    if not 1 <= len(time) <= 2:
        raise checks.validation_error("--time", "one column, or a date's and a time's", time)
    order = None if order is None else column(order)
    # Where a till has no receipt numbers, the time can stand in for them.
    exclusive = [customer, *time, *slots, *([order] if order and order not in time else [])]
    for name in exclusive:
        if exclusive.count(name) > 1:
            raise InputError(f"the column {name!r} is given twice; each can have one role")
    filters = by_column("--keep", keep), by_column("--drop", drop)
    return Roles(list(names.values()), customer, time, slots, order, optional, lists, *filters)


def texts(given: Texts) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _pairs(option: str, conditions: Conditions) -> list[tuple[str, str]]:
    if isinstance(conditions, Mapping):
        for values in conditions.values():
            if not (isinstance(values, Sequence) and all(isinstance(v, str) for v in values)):
                raise checks.validation_error(f"a value of {option}", "text, or texts", values)
        return [(name, value) for name, values in conditions.items() for value in texts(values)]
    for condition in texts(conditions):
        if not isinstance(condition, str) or "=" not in condition:
            raise checks.validation_error(option, "COLUMN=VALUE, such as Status=Paid", condition)
    return [condition.partition("=")[::2] for condition in texts(conditions)]
