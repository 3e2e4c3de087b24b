"""Exports with a row for each item, in which a purchase has several lines."""

import numpy as np
import pandas as pd

from dialogym.arrays import Array
from dialogym.benchmarks.shop.roles import Roles
from dialogym.benchmarks.shop.spellings import Column, folded, is_blank, joined, tidy
from dialogym.benchmarks.shop.times import written_days


def gather(
    columns: dict[str, Column], roles: Roles, order: str, time_format: str | None
) -> tuple[dict[str, Column], Array]:
    """The columns with what a till writes only once a purchase filled in; and each row's receipt.

    A receipt is a number on a day, since many tills start again each morning. A line without a
    number stands alone.
    """
    numbers = columns[order].numbered(tidy)
    numbers = np.where(np.isnan(numbers), -1 - np.arange(len(numbers)), numbers)
    if order in roles.time:  # Strangers can share a moment, so nothing is taken from other lines.
        return columns, _groups(numbers, joined([columns[name] for name in roles.time]).codes)
    filled = {name: _filled(columns[name], numbers) for name in roles.time}
    when = joined(list(filled.values()))
    receipts = _groups(numbers, written_days(when, time_format))
    # Two registers can give the same number on one day. Then only the moment tells them apart.
    shared = _varies(columns[roles.customer], receipts)
    purchases = _groups(numbers, when.codes) if shared else receipts
    for name in columns.keys() - {order, *roles.time, *roles.optional}:
        # A column that differs between a purchase's lines is about the item, not the purchase.
        if name == roles.customer or not _varies(columns[name], purchases):
            filled[name] = _filled(columns[name], purchases)
    return columns | filled, receipts


def _groups(one: Array, other: Array) -> Array:
    return pd.Series(one).groupby([one, other], dropna=False).ngroup().to_numpy()


def _varies(column: Column, groups: Array) -> bool:
    return bool(pd.Series(column.numbered(folded)).groupby(groups).nunique().max() > 1)


def _filled(column: Column, groups: Array) -> Column:
    """Blank cells take the nearest value above in their group, or else below."""
    own = pd.Series(column.codes)
    codes = own.mask(column.where(is_blank)).groupby(groups).ffill().groupby(groups).bfill()
    return Column(codes.fillna(own).to_numpy(np.int64), column.texts)
