"""From a till's export to a track, with an account of every row."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dialogym import checks, files
from dialogym.arrays import Array
from dialogym.benchmarks.shop import doubts
from dialogym.benchmarks.shop.baskets import gather
from dialogym.benchmarks.shop.roles import Conditions, Roles, Texts, assign_roles, texts
from dialogym.benchmarks.shop.shop import Shop
from dialogym.benchmarks.shop.sifting import Sieve, counted
from dialogym.benchmarks.shop.spellings import Column, folded, is_blank, joined, tidy, unordered
from dialogym.benchmarks.shop.table import TOP_ROWS, Export, Progress, read_table
from dialogym.benchmarks.shop.times import find_zone, read_times
from dialogym.benchmarks.tracks import make_track
from dialogym.envs.coffee.menu import MAX_VALUES
from dialogym.envs.coffee.rules import Rewards
from dialogym.errors import InputError

# A column of more than a few values, with a new one in this share of its rows, is no choice.
MAX_NEW_SHARE, FEW_VALUES = 0.8, 10


@dataclass(frozen=True)
class Summary:
    """What an import read, merged and left out.

    Attributes:
        rows: Below the header. Each is one of the `orders`, or is counted once in `left_out`.
        values: How many each slot has.
        merged: By column and value, the other spellings that were read as that value.
        left_out: How many rows, by reason.
        warnings: Signs that the track misrepresents the shop, each with its remedy.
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
    warnings: list[str] = field(default_factory=list)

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
        lines += [f"Left out: {counted(self.left_out)}.", *self.notes]
        lines += [f"\nWARNING: {warning}" for warning in self.warnings]
        return checks.printable("\n".join(lines))


def import_orders(
    path: files.PathLike,
    *,
    customer: str,
    slots: Texts,
    time: Texts,
    order: str | None = None,
    keep: Conditions = (),
    drop: Conditions = (),
    optional: Texts = (),
    lists: Texts = (),
    sources: int | None = None,
    split_date: str | date | None = None,
    rewards: Mapping[str, float] | None = None,
    anonymous: Texts = (),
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
    """Read a CSV, a TSV or a workbook with a row for each order, or for each item.

    Args:
        customer: The column that says who ordered.
        slots: The columns that customers choose. The menu is what was ordered.
        time: The column that says when; or two, of the date and of the time.
        order: The column of receipt numbers. A purchase is then one visit, and its order is its
            first line that is not left out.
        keep: Only rows that have one of a column's values, as `{"Category": ["Coffee", "Tea"]}` or
            as "COLUMN=VALUE" texts. A closing `*` stands for any ending.
        drop: No rows that have such a value.
        optional: Slots in which a blank is the value "none".
        lists: Slots whose cells list items, in an order that does not matter.
        sources: How many of the earliest customers are the sources. By default, half.
        split_date: Instead, the sources are those who came before this day, with only their orders
            before it. The targets are those who first came on it or later.
        rewards: What the shop values, by name, where that differs from the game's defaults.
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
    roles = assign_roles(customer, time, slots, order, optional, lists, keep, drop)
    zone = None if timezone is None else find_zone(timezone)
    split = None if split_date is None else _split_moment(split_date, sources)
    Rewards.of(rewards)  # Checked now, since reading can take a minute.
    id_key = tidy if exact_ids else folded
    nobody = {"", *map(id_key, texts(anonymous))}
    try:
        table = read_table(Path(path), roles.names, sheet, encoding, progress)
        columns, receipts = table.columns, None
        if roles.order:
            columns, receipts = gather(columns, roles, roles.order, time_format)
        sieve = Sieve(len(table.lines), table.empty_rows)
        sieve.remove_unwanted(columns, roles)
        sieve.remove_incomplete(columns, roles, lambda id: id_key(id) in nobody, receipts)
        if receipts is not None:
            sieve.keep_first_lines(receipts, columns[customer].numbered(id_key))
        rows, merged, menu = np.flatnonzero(sieve.kept), {}, {}
        ids, merged[customer] = columns[customer].take(rows).merged(id_key)
        when = joined([columns[name].take(rows) for name in roles.time])
        times = read_times(when, table.lines[rows], day_first, time_format, zone)
        visits = pd.DataFrame(
            {"customer": ids.codes, "clock": times.clock, "instant": times.instant}, index=rows
        )
        if split is not None:
            sources, later = _split_at(split, visits)
            sieve.remove("as sources' orders from --split-date on", rows[later])
            visits, ids = visits[~later], ids.take(~later)
        for slot in roles.slots:
            menu[slot], merged[slot] = _slot(slot, columns[slot].take(sieve.kept), roles)
        population, notes = _history(ids, menu, visits, sources)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    rules = {"context": True if context else None, "rewards": dict(rewards or {})}
    content = {
        "name": "shop",
        "description": f"{'Invented' if synthetic else 'Recorded'} orders, replayed in time order",
        "game": "coffee",
        "menu": {slot: column.texts for slot, column in menu.items()},
        "rules": {name: rule for name, rule in rules.items() if rule},
        "population": {**population, "synthetic": synthetic},
    }
    track = make_track(content)
    return Shop(track), Summary(
        rows=len(table.lines) + table.empty_rows,
        orders=len(visits),
        customers=len(ids.texts),
        sources=track.sources,
        targets=track.targets,
        first=str(visits["clock"].to_numpy().min()),
        last=str(visits["clock"].to_numpy().max()),
        values={slot: len(column.texts) for slot, column in menu.items()},
        merged={name: others for name, others in merged.items() if others},
        left_out=dict(sieve.left_out),
        notes=[*times.notes, *notes, *doubts.crowds(ids)],
        warnings=[*sieve.warnings, *_doubts(table, roles, sieve.kept, visits, menu)],
    )


def _split_moment(split_date: str | date, sources: int | None) -> datetime:
    if sources is not None:
        raise InputError("--sources and --split-date both say who is a source: give one of them")
    try:
        return datetime.fromisoformat(str(split_date)).replace(tzinfo=None)
    except ValueError:
        allowed = "a date such as 2025-06-30, with the year first"
        raise checks.validation_error("--split-date", allowed, split_date) from None


def _split_at(moment: datetime, visits: pd.DataFrame) -> tuple[int, Array]:
    """How many customers came before `moment`, and which orders are their later ones."""
    before = ~(visits["instant"] >= visits["instant"][visits["clock"] >= moment].min())
    known = visits["customer"].isin(visits["customer"][before])
    if known.all() or not known.any():
        arrivals = visits.groupby("customer")["clock"].min()
        raise InputError(
            f"--split-date leaves no {'target' if known.all() else 'source'}: customers first "
            f"came between {arrivals.min()} and {arrivals.max()}"
        )
    return visits["customer"][before].nunique(), (known & ~before).to_numpy()


def _slot(slot: str, column: Column, roles: Roles) -> tuple[Column, dict[str, list[str]]]:
    if slot in roles.optional:
        column = column._replace(
            texts=["none" if is_blank(text) else text for text in column.texts]
        )
    others: dict[str, list[str]] = {}
    if len(column.texts) <= 10 * MAX_VALUES:  # Merging more would only put off the refusal.
        column, others = column.merged(unordered if slot in roles.lists else folded)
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


def _history(
    ids: Column, slots: dict[str, Column], visits: pd.DataFrame, sources: int | None
) -> tuple[dict[str, Any], list[str]]:
    """The track's population: customers by first visit, and each one's orders by time."""
    count, instants = len(ids.texts), visits["instant"].to_numpy().astype(np.int64)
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
        "times": visits["clock"].to_numpy()[rows].astype("U19").tolist(),
        "orders": {slot: column.codes[rows].tolist() for slot, column in slots.items()},
    }
    ties = np.count_nonzero((np.diff(ranks[rows]) == 0) & (np.diff(instants[rows]) == 0))
    note = f"Orders at the very time of the customer's previous one: {ties:,}. Each is a visit."
    return population, [note] if ties else []


def _doubts(
    table: Export, roles: Roles, kept: Array, visits: pd.DataFrame, menu: dict[str, Column]
) -> list[str]:
    def without(*names: str) -> dict[str, Column]:
        keys = set(map(folded, names))
        return {name: column for name, column in table.top.items() if folded(name) not in keys}

    found = [*doubts.refunds(without(roles.customer), kept[:TOP_ROWS])]
    if not roles.order:
        others = without(roles.customer, *roles.time, *roles.slots)
        found += doubts.baskets(others, visits, roles.time[-1])
    for name in filter(None, (roles.customer, roles.order)):
        found += doubts.rounded(name, table.columns[name])
    for slot, column in menu.items():
        found += doubts.reordered(slot, column.texts)
    return found
