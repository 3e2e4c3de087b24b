"""Signs that an export is not what it seems. Only its owner can tell, so nothing is changed."""

import re
import shlex
from collections.abc import Iterator

import numpy as np
import pandas as pd

from dialogym import checks
from dialogym.arrays import Array
from dialogym.benchmarks.shop.sifting import MUCH
from dialogym.benchmarks.shop.spellings import Column, folded, unordered

_PLACEHOLDERS = {"guest", "walk-in", "walk in", "cash", "anonymous", "unknown", "none", "null"}
_PLACEHOLDERS |= {"n/a", "#n/a", "nan", "\\n", "-", "0"}
# 4.47913E+11, and the same once a spreadsheet has written it out again.
_ROUNDED = re.compile(r"\d([.,]\d+)?e\+\d+|[1-9]\d{5}0{6,}")
_UNDONE = re.compile(
    r"(is.)?(refund(ed)?|return(ed)?|void(ed)?|cancell?(ed|ation)?"
    r"|storn(o|iert)|rembours(ement|ée?)|annul(ation|ée?)|reembolso|cancelad[oa])\??",
    re.IGNORECASE,
)
_TICKED = re.compile(r"true|yes|y|1|" + _UNDONE.pattern, re.IGNORECASE)
_AMOUNT = re.compile(r"(?!.*(discount|fee)).*(qty|quantit|menge|total|sales|amount|price)")
_MINUS = re.compile(r"([^\w(-]?[(-]\D?)(?=[\d.,]*[1-9])")
_RECEIPT = re.compile(r"order|receipt|transaction|ticket|invoice|check")
_NEARLY_ALL = 0.95


def crowds(ids: Column) -> Iterator[str]:
    """Ids that may be no one person."""
    visits = np.bincount(ids.codes)
    outsized = max(len(ids.codes) / 10, 20 * float(np.median(visits)))
    for id, count in zip(ids.texts, visits.tolist(), strict=True):
        if count > outsized or id.casefold() in _PLACEHOLDERS:
            yield (
                f"The customer {checks.shown(id)} has {count:,} of the orders. If that is no one "
                f"person, give --anonymous={checks.shown(id)}."
            )
    if visits.max() == 1:
        yield "No customer comes twice, so there is nothing to adapt to: check --customer."


def rounded(name: str, ids: Column) -> Iterator[str]:
    if (rows := ids.where(lambda id: bool(_ROUNDED.fullmatch(id.strip().lower())))).any():
        yield (
            f"In {rows.sum():,} rows, {name!r} looks like a long number that a spreadsheet has "
            f"rounded, such as {ids.texts[ids.codes[rows.argmax()]]!r}, so different ones may "
            "have become one. Export the file again, and do not save it from a spreadsheet."
        )


def reordered(slot: str, values: list[str]) -> Iterator[str]:
    first: dict[str, str] = {}
    for value in values:
        if (twin := first.setdefault(unordered(value), value)) != value:
            yield (
                f"{checks.shown(twin)} and {checks.shown(value)} count as two values. If they are "
                f"the same choice, give --list {shlex.quote(slot)}."
            )
            return


def refunds(top: dict[str, Column], kept: Array) -> Iterator[str]:
    """Orders among the `top` rows that are marked as undone, or else have a negative amount."""
    left, conditions = kept.copy(), []
    for signs in (_words, _minuses):
        for name, column in top.items():
            marks = np.array(signs(folded(name), [*map(str.strip, column.texts)]), object)
            marks = marks[column.codes]
            conditions += [f"{name}={mark}" for mark in sorted(set(marks[left]) - {""})]
            left &= marks == ""
    if conditions:
        yield (
            f"{(kept & ~left).sum():,} of the first {kept.sum():,} orders look like refunds or "
            f"cancellations. To leave such rows out, give --drop {shlex.join(conditions)}"
        )


def _words(heading: str, texts: list[str]) -> list[str]:
    undone = _TICKED if _UNDONE.fullmatch(heading) else _UNDONE
    return [text if undone.fullmatch(text) else "" for text in texts]


def _minuses(heading: str, texts: list[str]) -> list[str]:
    amount = _AMOUNT.match(heading)
    return [f"{start[1]}*" if amount and (start := _MINUS.match(text)) else "" for text in texts]


def baskets(top: dict[str, Column], visits: pd.DataFrame, time: str) -> Iterator[str]:
    """Orders that share a receipt, or else a moment. `top` has the columns without a role."""
    seen = visits[visits.index < max((len(column.codes) for column in top.values()), default=0)]
    who_when = pd.DataFrame({"customer": seen["customer"], "day": seen["clock"].dt.floor("D")})
    for name in sorted(top, key=lambda name: not _RECEIPT.search(folded(name))):
        numbers = top[name].numbered(str.strip)[seen.index]
        groups = who_when.groupby(numbers)
        # Unlike an email address, a receipt's number is new at each visit.
        if groups.ngroups <= seen["customer"].nunique() and not _RECEIPT.search(folded(name)):
            continue
        sizes = groups.size()
        one_visit = (groups.nunique() == 1).all(axis="columns")[sizes > 1]
        if one_visit.mean() >= _NEARLY_ALL:
            yield (
                f"Rows look like lines of one purchase: the first {sizes.sum():,} orders have only "
                f"{len(sizes):,} different {name!r}, yet each counts as a visit. To make one visit "
                f"of each purchase, give --order {shlex.quote(name)}."
            )
            return
    if (ties := visits.duplicated(["customer", "instant"]).sum()) > MUCH * len(visits):
        yield (
            f"Rows look like lines of one purchase: {ties:,} of {len(visits):,} have the customer "
            "and the time of another, yet each counts as a visit. If they are, give --order with "
            f"the column of receipt numbers, or else --order {shlex.quote(time)}."
        )
