"""Makes a track from a till's exports, with an account of every row."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from dialogym import checks, files
from dialogym.benchmarks.shop import baskets, doubts, sides
from dialogym.benchmarks.shop.roles import Conditions, Roles, Texts, assign_roles, texts
from dialogym.benchmarks.shop.shop import Shop
from dialogym.benchmarks.shop.sifting import Sieve, counted
from dialogym.benchmarks.shop.spellings import Column, folded, is_blank, tidy, unordered
from dialogym.benchmarks.shop.table import Exports, ExportTable, Progress
from dialogym.benchmarks.shop.times import TimeOptions, Times, advice_on, find_zone, read_times
from dialogym.benchmarks.tracks.loading import make_track
from dialogym.envs.coffee.menu import MAX_VALUES
from dialogym.envs.coffee.rules import Rewards
from dialogym.errors import InputError

# Each value that a customer must state or correct costs the same.
LOW_EFFORT = {"stated": -0.1, "wrong": -0.1, "right": 0}
# A column of more than a few values, with a new one in this share of its rows, is no choice.
MAX_NEW_SHARE, FEW_VALUES = 0.8, 10


@dataclass(frozen=True)
class ImportSummary:
    """What an import read, merged and left out.

    Attributes:
        rows: Below the header. Each is one of the `orders`, or is counted once in `left_out`.
        sources: The number of customers from whom methods learn.
        targets: The number of customers on whom methods are scored.
        values: How many each slot has.
        merged: By column and value, the other spellings that were read as that value.
        left_out: How many rows, by reason.
        notes: What the import decided by itself.
        warnings: Conditions that match no row, and the doubts that `as_is` overruled.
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
            f"Menu: {menu}. Possible orders: {math.prod(self.values.values()):,}.",
        ]
        for column, values in self.merged.items():
            pairs = (
                f"{checks.shown(other)} as {checks.shown(value)}"
                for value, others in values.items()
                for other in others
            )
            lines.append(f"Merged in {column}: {checks.listed(pairs)}.")
        lines += [f"Left out: {counted(self.left_out)}.", *self.notes]
        lines += [f"\nWARNING: {warning}" for warning in self.warnings]
        return checks.printable("\n".join(lines))


def import_orders(
    path: files.PathLike | Sequence[files.PathLike],
    *,
    customer: str,
    slots: Texts,
    time: Texts,
    order: str | None = None,
    row_per_visit: bool = False,
    keep: Conditions = (),
    drop: Conditions = (),
    optional: Texts = (),
    lists: Texts = (),
    sources: int | None = None,
    split_date: str | date | None = None,
    rewards: Mapping[str, float] | Literal["paper"] | None = None,
    anonymous: Texts = (),
    exact_ids: bool = False,
    day_first: bool | None = None,
    time_format: str | None = None,
    timezone: str | None = None,
    sheet: Texts | None = None,
    encoding: str = "utf-8",
    context: bool = False,
    synthetic: bool = False,
    as_is: bool = False,
    progress: Progress = lambda done, total: None,
) -> tuple[Shop, ImportSummary]:
    """Make a shop's track from exports with a row for each order, or for each item.

    Args:
        path: A CSV file, a TSV file or a workbook, or a list of them.
        customer: The column that says who ordered.
        slots: The columns that customers choose. The menu is what was ordered.
        time: The column that says when; or two, of the date and of the time.
        order: The column of receipt numbers. A purchase is then one visit, and its order is its
            first line that is not left out. By default the import looks for such a column.
        row_per_visit: Each row is a visit, even if it shares a receipt or a time with another.
        keep: Only rows that have one of a column's values, as `{"Category": ["Coffee", "Tea"]}` or
            as "COLUMN=VALUE" texts. A `*` at either end stands for any text.
        drop: No rows that have such a value.
        optional: Slots in which a blank is the value "none".
        lists: Slots whose cells list items, in an order that does not matter.
        sources: Instead of the default forecast, so many of the earliest customers are the
            sources, and all orders are in use.
        split_date: Instead, the sources are those who came before this day, with only their orders
            before it. The targets are those who first came on it or later.
        rewards: What methods play for. By default it is low effort for the customer. "paper" is
            the game's default rewards, and a dict changes some of those.
        anonymous: Ids that stand for no customer, such as "Guest".
        exact_ids: Ids that differ only in letter case are different customers.
        day_first: Whether 01/02/2025 is in February, where the dates do not settle that.
        time_format: The times' spelling in `strptime` codes, where it is a rare one.
        timezone: The shop's, into which times in UTC or with an offset are turned.
        sheet: The sheet or sheets to read, where several have these columns.
        encoding: Of CSV and TSV files.
        context: Let methods see the time of day.
        synthetic: The orders are invented, and results must say so.
        as_is: The export is right, even if it seems to hold refunds, walk-in ids or the like.
        progress: Called with how much has been read, and the whole.

    Returns:
        The shop, and a summary of what was read.

    Raises:
        InputError: If a file cannot be read, or the track would probably misrepresent the shop.
            The message names the option that corrects it.
    """
    paths = _paths(path)
    roles = assign_roles(customer, time, slots, order, optional, lists, keep, drop)
    if row_per_visit and order:
        raise InputError("--order and --row-per-visit both say what a visit is: give one of them")
    spelling = TimeOptions(
        day_first, time_format, None if timezone is None else find_zone(timezone)
    )
    split = None if split_date is None else _split_moment(split_date, sources)
    rewards = LOW_EFFORT if rewards is None else {} if rewards == "paper" else rewards
    Rewards.of(rewards)  # Checked now, since reading can take a minute.
    id_key = tidy if exact_ids else folded
    nobody = {"", *map(id_key, texts(anonymous))}

    exports = Exports(paths, roles.names, texts(sheet or ()), encoding, progress)
    find_purchases, notes = not (order or row_per_visit), []
    if find_purchases and (found := baskets.find_receipt_column(exports.top, roles, spelling)):
        roles = roles._replace(order=found)
        notes.append(f"{found!r} was taken as the receipt number: each purchase is one visit.")
    table = exports.read([*roles.names, *filter(None, [roles.order])])
    columns, sieve, times = _sift(table, roles, spelling, id_key, nobody, find_purchases)

    rows, merged, menu = np.flatnonzero(sieve.kept), {}, {}
    ids, merged[roles.customer] = columns[roles.customer].take(rows).merged(id_key)
    clock, instant = times.clock[rows], times.instant[rows]
    visits = pd.DataFrame({"customer": ids.codes, "clock": clock, "instant": instant})
    found_doubts = [*sieve.doubts, *doubts.walk_ins(ids, clock)]
    found_doubts += doubts.refunds(exports.top, roles.customer, sieve.kept)
    for name in filter(None, (roles.customer, order)):
        found_doubts += doubts.rounded_numbers(name, columns[name].take(rows))
    if find_purchases and not roles.order and baskets.are_dates(clock):
        found_doubts += doubts.shared_days(ids, clock, roles.time[-1])
    if split is not None:
        sources, later = sides.earlier_customers(split, visits)
        sieve.remove("as sources' orders from --split-date on", rows[later])
        visits, ids = visits[~later], ids.take(~later)
    for slot in roles.slots:
        menu[slot], merged[slot] = _slot(slot, columns[slot].take(sieve.kept), roles)
        found_doubts += doubts.reordered_lists(slot, menu[slot].texts)
    if found_doubts and not as_is:
        raise doubts.DoubtfulExport(found_doubts)

    population = _history(ids, menu, visits, sources)
    first, last = (moment.isoformat() for moment in visits["clock"].agg(["min", "max"]))
    kind = "Invented" if synthetic else "Recorded"
    rules = {"context": context, "rewards": dict(rewards)}
    track = make_track(
        {
            "name": "shop",
            "description": f"{kind} orders from {first[:10]} to {last[:10]}",
            "made": datetime.now(UTC).isoformat(timespec="seconds"),
            "game": "coffee",
            "menu": {slot: column.texts for slot, column in menu.items()},
            "rules": {name: rule for name, rule in rules.items() if rule},
            "population": {**population, "synthetic": synthetic},
        }
    )
    return Shop(track), ImportSummary(
        rows=len(table.lines) + table.empty_rows,
        orders=len(visits),
        customers=len(ids.texts),
        sources=track.sources,
        targets=track.targets,
        first=first,
        last=last,
        values={slot: len(column.texts) for slot, column in menu.items()},
        merged={name: others for name, others in merged.items() if others},
        left_out=dict(sieve.left_out),
        notes=[*notes, *times.notes, *_notes_on(population, track.sources, track.targets, rewards)],
        warnings=[*sieve.warnings, *map(str, found_doubts)],
    )


def _paths(given: files.PathLike | Sequence[files.PathLike]) -> list[Path]:
    paths = [Path(given)] if isinstance(given, str | os.PathLike) else list(map(Path, given))
    if not paths or len(set(paths)) < len(paths):
        raise checks.validation_error(
            "the files", "one or more, each named once", list(map(str, paths))
        )
    return paths


def _sift(
    table: ExportTable,
    roles: Roles,
    spelling: TimeOptions,
    id_key: Callable[[str], str],
    nobody: set[str],
    by_moment: bool,
) -> tuple[dict[str, Column], Sieve, Times]:
    """The filled columns, the rows that are orders, and each row's time.

    With `by_moment`, a customer's rows that have one time and no receipt number are one purchase.
    """
    columns, count = table.columns, len(table.lines)
    numbers = None
    if roles.order and roles.order not in roles.time:
        numbers = columns[roles.order].numbered(tidy)
    written = baskets.purchase_times(table, roles, numbers)
    times, receipts = read_times(written, spelling, table.place), np.arange(count)
    if numbers is not None:
        receipts = baskets.receipts_by_number(numbers, times.instant)
        columns = baskets.fill_purchases(columns, roles, receipts, times.instant)
    customers = columns[roles.customer].numbered(id_key)
    if roles.order in roles.time or (by_moment and not baskets.are_dates(times.clock)):
        unnumbered = np.ones(count, bool) if numbers is None else np.isnan(numbers)
        receipts = baskets.receipts_by_moment(receipts, unnumbered, customers, times.instant)

    sieve = Sieve(count, table.empty_rows)
    sieve.remove_unwanted(columns, roles)
    sieve.remove_incomplete(columns, roles, lambda id: id_key(id) in nobody, receipts)
    if (unread := sieve.kept & np.isnat(times.clock)).any():
        text = written.texts[written.codes[unread.argmax()]]
        raise InputError(
            f"{checks.shown(text)} in {table.place(int(unread.argmax()))} is no date from 1970 to "
            f"2199. {advice_on(text, spelling.format)}"
        )
    if times.problem:
        raise InputError(times.problem)
    choices = [columns[slot].numbered(folded) for slot in roles.slots]
    sieve.remove_overlap(table.part, [customers, times.instant, *choices])
    sieve.keep_first_lines(receipts, customers)
    return columns, sieve, times


def _split_moment(split_date: str | date, sources: int | None) -> datetime:
    if sources is not None:
        raise InputError("--sources and --split-date both say who is a source: give one of them")
    try:
        return datetime.fromisoformat(str(split_date)).replace(tzinfo=None)
    except ValueError:
        allowed = "a date such as 2025-06-30, with the year first"
        raise checks.validation_error("--split-date", allowed, split_date) from None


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
) -> dict[str, Any]:
    """The track's population: the sources and then the targets, each side by first visit."""
    count, instants = len(ids.texts), visits["instant"].to_numpy().astype(np.int64)
    if count < 2:
        raise InputError("the export has one customer, and a track needs a source and a target")
    first_visits = np.full(count, instants.max())
    np.minimum.at(first_visits, ids.codes, instants)
    arrivals, cut = np.argsort(first_visits, kind="stable"), None
    if sources is None:
        is_source, cut = sides.forecast(ids.texts, visits)
        arrivals, sources = np.lexsort((first_visits, ~is_source)), int(is_source.sum())
    ranks = np.argsort(arrivals)[ids.codes]
    # Orders of one moment keep the file's order, read upwards if the newest stand first.
    direction = -1 if np.sign(np.diff(instants)).sum() < 0 else 1
    rows = np.lexsort((direction * np.arange(len(ranks)), instants, ranks))
    return {
        "type": "history",
        "sources": checks.integer("--sources", sources, 1, count - 1),
        "cut": cut,
        "customers": [ids.texts[code] for code in arrivals.tolist()],
        "visits": np.bincount(ranks).tolist(),
        "times": visits["clock"].to_numpy()[rows].astype("U19").tolist(),
        "orders": {slot: column.codes[rows].tolist() for slot, column in slots.items()},
    }


def _notes_on(
    population: dict[str, Any], sources: int, targets: int, rewards: Mapping[str, float]
) -> list[str]:
    """How the track will be played."""
    notes = [f"Customers to learn from: {sources:,}. Other customers to score: {targets:,}."]
    if cut := population["cut"]:
        notes.append(f"Methods learn from orders before {cut}, and are scored on the later ones.")
    if Rewards.of(rewards).stated >= 0:
        notes.append("With these rewards, methods do not try to let customers say less.")
    if max(population["visits"]) == 1:
        notes.append("No customer comes twice, so there is nothing to adapt to: check --customer.")
    return notes
