"""Exports with a row for each item, in which a purchase has several lines."""

import re

import numpy as np
import pandas as pd

from dialogym.arrays import Array
from dialogym.benchmarks.shop.roles import Roles
from dialogym.benchmarks.shop.spellings import Column, folded, is_blank, joined, tidy
from dialogym.benchmarks.shop.table import ExportTable
from dialogym.benchmarks.shop.times import TimeOptions, read_times

# Receipt numbers start again, so lines that are further apart than this are not one purchase.
LONGEST_PAUSE = np.timedelta64(4, "h")
_RECEIPT = re.compile(
    r"(?!.*(line|item|date|time)).*(order|receipt|transaction|ticket|invoice|check|bill)"
)
_NEARLY_ALL = 0.95


def find_receipt_column(top: ExportTable, roles: Roles, options: TimeOptions) -> str | None:
    """The column whose numbers each stand for one customer's purchase, if there is one."""
    customers = top.columns[roles.customer].numbered(folded)
    found = []
    for name in top.columns.keys() - {roles.customer, *roles.time, *roles.slots}:
        numbers, is_named = top.columns[name].numbered(tidy), bool(_RECEIPT.match(folded(name)))
        rows, distinct = np.count_nonzero(~np.isnan(numbers)), pd.Series(numbers).nunique()
        # Unlike an email address, a receipt's number is new at each visit.
        if not is_named and not pd.Series(customers).nunique() < distinct < rows:
            continue
        instants = read_times(purchase_times(top, roles, numbers), options, top.place).instant
        receipts = receipts_by_number(numbers, instants)
        by_receipt = pd.Series(customers).groupby(receipts)
        has_one_customer = (by_receipt.nunique() <= 1)[by_receipt.size() > 1]
        # Unlike an item's number, it is the same on all lines of a customer's moment.
        is_constant = pd.Series(receipts).groupby([customers, instants]).nunique() == 1
        fits = has_one_customer.mean() >= _NEARLY_ALL
        if is_named and distinct == rows > 0:  # Each purchase has one line.
            fits = True
        if fits and (is_constant.mean() >= _NEARLY_ALL or (is_named and are_dates(instants))):
            found.append((distinct < rows, is_named, distinct, name))
    return max(found)[-1] if found else None


def purchase_times(table: ExportTable, roles: Roles, numbers: Array | None) -> Column:
    """Each row's time as text. A blank is filled from a line with the same receipt number."""
    columns = [table.columns[name] for name in roles.time]
    return joined(columns if numbers is None else [_filled(column, numbers) for column in columns])


def receipts_by_number(numbers: Array, instants: Array) -> Array:
    """A group for each purchase. A line without a number or a time stands alone."""
    rows = np.lexsort((instants, numbers))
    continues = (np.diff(numbers[rows]) == 0) & (np.diff(instants[rows]) <= LONGEST_PAUSE)
    receipts = np.zeros(len(rows), np.int64)
    receipts[rows[1:]] = np.cumsum(~continues)
    return receipts


def receipts_by_moment(receipts: Array, rows: Array, customers: Array, instants: Array) -> Array:
    """`receipts`, in which those of `rows` that share a customer and a moment are one purchase."""
    rows = rows & ~np.isnan(customers) & ~np.isnat(instants)
    receipts = receipts.copy()
    receipts[rows] = -1 - _groups(customers[rows], instants[rows])
    return receipts


def fill_purchases(
    columns: dict[str, Column], roles: Roles, receipts: Array, instants: Array
) -> dict[str, Column]:
    """The columns, with what a till writes only once for a purchase on each of its lines."""
    # Two registers can give the same number. Then only the moment tells their purchases apart.
    shared = _varies(columns[roles.customer], receipts)
    purchases = _groups(receipts, instants) if shared else receipts
    filled = dict(columns)
    for name in columns.keys() - {roles.order, *roles.optional}:
        # A column that differs between a purchase's lines is about the item, not the purchase.
        if name in (roles.customer, *roles.time) or not _varies(columns[name], purchases):
            filled[name] = _filled(columns[name], purchases)
    return filled


def are_dates(clock: Array) -> bool:
    """Whether the times have no time of day."""
    return not (clock > clock.astype("M8[D]")).any()


def _groups(first: Array, second: Array) -> Array:
    """A number for each pair of values."""
    (left, _), (right, values) = (
        pd.factorize(key, use_na_sentinel=False) for key in (first, second)
    )
    pairs: Array = left * len(values) + right
    return pairs


def _varies(column: Column, groups: Array) -> bool:
    return bool(pd.Series(column.numbered(folded)).groupby(groups).nunique().max() > 1)


def _filled(column: Column, groups: Array) -> Column:
    """Blank cells take the nearest value above in their group, or else below."""
    if not (blank := column.where(is_blank)).any():
        return column
    codes = pd.Series(column.codes)
    filled = codes.mask(blank).groupby(groups).ffill().groupby(groups).bfill()
    return Column(filled.fillna(codes).to_numpy(np.int64), column.texts)
