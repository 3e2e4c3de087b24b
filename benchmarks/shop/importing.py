"""From a till's export to a track, with an account of every row."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from dialogym import checks, files
from dialogym.arrays import Array
from dialogym.benchmarks.shop.shop import Shop
from dialogym.benchmarks.shop.spellings import Column, folded, is_blank, tidy
from dialogym.benchmarks.shop.table import Export, Progress, read_table
from dialogym.benchmarks.shop.times import Times, find_zone, read_times
from dialogym.benchmarks.tracks import make_track
from dialogym.envs.coffee.menu import MAX_SLOTS, MAX_VALUES
from dialogym.errors import InputError

# A column of more than a few values, with a new one in this share of its rows, is no choice.
MAX_NEW_SHARE, FEW_VALUES = 0.8, 10
_PLACEHOLDERS = {"guest", "walk-in", "walk in", "cash", "anonymous", "unknown", "none", "null"}
_PLACEHOLDERS |= {"n/a", "#n/a", "nan", "\\n", "-", "0"}


@dataclass(frozen=True)
class Summary:
    """What an import read, merged and left out.

    Attributes:
        rows: Below the header. Each is one of the `orders`, or is counted once in `left_out`.
        values: How many each slot has.
        merged: By column and value, the other spellings that were read as that value.
        left_out: How many rows, by reason.
    """

    rows: int
    orders: int
    customers: int
    sources: int
    targets: int
    first: str
    last: str
    values: dict[str, int]
    merged: dict[str, dict[str, list[str]]]
    left_out: dict[str, int]
    notes: list[str]

    def __str__(self) -> str:
        menu = ", ".join(f"{slot} ({count:,})" for slot, count in self.values.items())
        lines = [
            f"Read {self.rows:,} rows: {self.orders:,} orders of {self.customers:,} customers, "
            f"from {self.first[:10]} to {self.last[:10]}.",
            f"Sources: the first {self.sources:,} customers. Targets: the other {self.targets:,}.",
            f"Menu: {menu}. Possible orders: {math.prod(self.values.values()):,}.",
        ]
        for column, values in self.merged.items():
            pairs = (
                f"{checks.shown(other)} as {checks.shown(value)}"
                for value, others in values.items()
                for other in others
            )
            lines.append(f"Merged in {column}: {checks.listed(pairs)}.")
        lines += [] if self.merged else ["Merged: nothing."]
        return "\n".join([*lines, f"Left out: {_counted(self.left_out)}.", *self.notes])


def import_orders(
    path: files.PathLike,
    *,
    customer: str,
    slots: str | Sequence[str],
    time: str | Sequence[str],
    sources: int | None = None,
    anonymous: str | Sequence[str] = (),
    exact_ids: bool = False,
    day_first: bool | None = None,
    time_format: str | None = None,
    timezone: str | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
    context: bool = False,
    synthetic: bool = False,
    progress: Progress = lambda done, total: None,
) -> tuple[Shop, Summary]:
    """Read a CSV, a TSV or a workbook with a row for each order.

    Args:
        customer: The column that says who ordered.
        slots: The columns that customers choose. The menu is what was ordered.
        time: The column that says when; or two, of the date and of the time.
        sources: How many of the earliest customers are the sources. By default, half.
        anonymous: Ids that stand for no customer, such as "Guest".
        exact_ids: Ids that differ only in letter case are different customers.
        day_first: Whether 01/02/2025 is in February, where the dates do not settle that.
        time_format: The times' spelling in `strptime` codes, where it is a rare one.
        timezone: The shop's, into which times in UTC or with an offset are turned.
        sheet: Of a workbook in which several have these columns.
        context: Let methods see the time of day.
        synthetic: The orders are invented, and results must say so.
        progress: Called with how much of the file has been read, and its whole.
    """
    slots, time = _texts(slots), _texts(time)
    _check_names(customer, slots, time)
    zone = None if timezone is None else find_zone(timezone)
    id_key = tidy if exact_ids else folded
    nobody = {"", *map(id_key, _texts(anonymous))}
    try:
        table = read_table(Path(path), [customer, *time, *slots], sheet, encoding, progress)
        kept, left_out = _usable(table, customer, lambda id: id_key(id) in nobody)
        columns, merged = {}, {}
        ids, merged[customer] = table.columns[customer].take(kept).merged(id_key)
        for slot in slots:
            columns[slot], merged[slot] = _slot(slot, table.columns[slot].take(kept))
        when = _joined([table.columns[name].take(kept) for name in time])
        times = read_times(when, table.lines[kept], day_first, time_format, zone)
        population, notes = _history(ids, columns, times, sources)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    content = {
        "name": "shop",
        "description": f"{'Invented' if synthetic else 'Recorded'} orders, replayed in time order",
        "game": "coffee",
        "menu": {slot: column.texts for slot, column in columns.items()},
        "rules": {"context": True} if context else {},
        "population": {**population, "synthetic": synthetic},
    }
    track = make_track(content)
    return Shop(track), Summary(
        rows=len(table.lines) + table.empty_rows,
        orders=len(kept),
        customers=len(ids.texts),
        sources=track.sources,
        targets=track.targets,
        first=str(times.clock.min()),
        last=str(times.clock.max()),
        values={slot: len(column.texts) for slot, column in columns.items()},
        merged={name: others for name, others in merged.items() if others},
        left_out=left_out,
        notes=times.notes + notes + _doubts(ids),
    )


def _texts(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def _check_names(customer: str, slots: list[str], time: list[str]) -> None:
    if not 1 <= len(slots) <= MAX_SLOTS:
        raise checks.validation_error("--slot", f"1 to {MAX_SLOTS} columns", slots)
    if not 1 <= len(time) <= 2:
        raise checks.validation_error("--time", "one column, or a date's and a time's", time)
    seen = set()
    for name in (customer, *time, *slots):
        if not isinstance(name, str) or not folded(name):
            raise checks.validation_error("a column's name", "text that is not empty", name)
        if folded(name) in seen:
            raise InputError(f"the column {name!r} is given twice; each can have one role")
        seen.add(folded(name))


def _usable(
    table: Export, customer: str, is_nobody: Callable[[str], bool]
) -> tuple[Array, dict[str, int]]:
    """The rows that are whole orders, and how many others there are for each reason."""
    columns = table.columns
    header = np.ones(len(table.lines), bool)
    for name, column in columns.items():
        header[header] = column.take(header).where(partial(_same, name))
    reasons = {"repeating the header": header}
    reasons["without a customer"] = columns[customer].where(is_nobody)
    for name in list(columns)[1:]:
        reasons[f"with an empty {name}"] = columns[name].where(is_blank)
    kept, counts = np.ones(len(table.lines), bool), {"empty": table.empty_rows}
    for reason, rows in reasons.items():
        counts[reason] = int((rows & kept).sum())
        kept &= ~rows
    left_out = {reason: count for reason, count in counts.items() if count}
    if not kept.any():
        why = f". Left out: {_counted(left_out)}" if left_out else ""
        raise InputError(f"no whole order stands below its header{why}")
    return np.flatnonzero(kept), left_out


def _same(one: str, other: str) -> bool:
    return folded(one) == folded(other)


def _counted(left_out: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in left_out.items()) or "nothing"


def _slot(slot: str, column: Column) -> tuple[Column, dict[str, list[str]]]:
    others: dict[str, list[str]] = {}
    if len(column.texts) <= 10 * MAX_VALUES:  # Merging more would only put off the refusal.
        column, others = column.merged(folded)
    values, rows = len(column.texts), len(column.codes)
    start = f"{slot!r} cannot be a slot: it has {values:,} different values in {rows:,} orders"
    if values >= FEW_VALUES and values > MAX_NEW_SHARE * rows:
        raise InputError(
            f"{start}, like a receipt number or a note. A value that almost never comes again "
            "cannot be suggested; leave the column out of --slot"
        )
    if values > MAX_VALUES:
        raise InputError(f"{start}, past the limit of {MAX_VALUES:,}")
    return column, others


def _joined(columns: list[Column]) -> Column:
    if len(columns) == 1:
        return columns[0]
    one, other = columns
    width = len(other.texts)
    pairs, codes = np.unique(one.codes * width + other.codes, return_inverse=True)
    texts = [f"{one.texts[pair // width]} {other.texts[pair % width]}" for pair in pairs.tolist()]
    return Column(codes, texts)


def _history(
    ids: Column, slots: dict[str, Column], times: Times, sources: int | None
) -> tuple[dict[str, Any], list[str]]:
    """The track's population: customers by first visit, and each one's orders by time."""
    count, instants = len(ids.texts), times.instant.astype(np.int64)
    if count < 2:
        raise InputError("it has one customer, and a track needs a source and a target")
    sources = count // 2 if sources is None else checks.integer("--sources", sources, 1, count - 1)
    first_visits = np.full(count, instants.max())
    np.minimum.at(first_visits, ids.codes, instants)
    arrivals = np.argsort(first_visits, kind="stable")
    ranks = np.argsort(arrivals)[ids.codes]
    # Orders of one moment keep the file's order, read upwards if the newest stand first.
    direction = -1 if np.sign(np.diff(instants)).sum() < 0 else 1
    rows = np.lexsort((direction * np.arange(len(ranks)), instants, ranks))
    population = {
        "type": "history",
        "sources": sources,
        "customers": [ids.texts[code] for code in arrivals.tolist()],
        "visits": np.bincount(ranks).tolist(),
        "times": times.clock[rows].astype("U19").tolist(),
        "orders": {slot: column.codes[rows].tolist() for slot, column in slots.items()},
    }
    ties = np.count_nonzero((np.diff(ranks[rows]) == 0) & (np.diff(instants[rows]) == 0))
    note = f"Orders at the very time of the customer's previous one: {ties:,}. Each is a visit."
    return population, [note] if ties else []


def _doubts(ids: Column) -> list[str]:
    """Signs that ids are not what they seem. Only the owner can tell, so nothing is changed."""
    visits = np.bincount(ids.codes)
    outsized = max(len(ids.codes) / 10, 20 * float(np.median(visits)))
    notes = [
        f"The customer {checks.shown(id)} has {count:,} of the orders. If that is no one person, "
        f"give --anonymous={checks.shown(id)}."
        for id, count in zip(ids.texts, visits.tolist(), strict=True)
        if count > outsized or id.casefold() in _PLACEHOLDERS
    ]
    if visits.max() == 1:
        notes.append("No customer comes twice, so there is nothing to adapt to: check --customer.")
    return notes
