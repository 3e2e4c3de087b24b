"""Divides a shop's customers into sources, from whom methods learn, and targets, who are scored."""

import hashlib
from datetime import datetime

import numpy as np
import pandas as pd

from dialogym.arrays import Array
from dialogym.errors import InputError


def forecast(ids: list[str], visits: pd.DataFrame) -> tuple[Array, str | None]:
    """Which customers are sources; and the cut before which they are learned from.

    Targets are scored from the cut on, so nothing that is learned is later than a scored order.
    There is no cut if all orders have the same time.
    """
    clock = visits["clock"].to_numpy()
    cut = _middle(clock.astype("M8[D]")) or _middle(clock)
    is_early = clock < np.datetime64(cut) if cut else np.ones(len(clock), bool)
    early, late = (
        np.isin(range(len(ids)), visits["customer"][rows]) for rows in (is_early, ~is_early)
    )
    by_hash = np.argsort([hashlib.sha256(id.encode()).digest() for id in ids])
    # Each kind of customer is dealt to the sides in turn, so that the targets are a fair sample.
    # The deal begins with the side that can use them, so that a tiny shop has both.
    is_source = np.zeros(len(ids), bool)
    kinds = (early & ~late, 0), (late & ~early, 1), (early & late, int((early & ~late).any()))
    for kind, first_source in kinds:
        is_source[by_hash[kind[by_hash]][first_source::2]] = True
    return is_source, cut


def earlier_customers(moment: datetime, visits: pd.DataFrame) -> tuple[int, Array]:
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


def _middle(times: Array) -> str | None:
    """The time before which most nearly half of the `times` lie, if they differ."""
    values, counts = np.unique(times, return_counts=True)
    if len(values) == 1:
        return None
    return str(values[1 + np.abs(counts.cumsum()[:-1] - len(times) / 2).argmin()])
