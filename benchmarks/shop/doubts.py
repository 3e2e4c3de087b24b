"""Signs that an export is not what it seems. Only its owner can tell, so they stop the import."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from dialogym import checks
from dialogym.arrays import Array
from dialogym.benchmarks.shop.spellings import Column, folded, unordered
from dialogym.benchmarks.shop.table import ExportTable
from dialogym.errors import InputError

# More than this share of the rows is a large part of them.
MUCH = 0.1
_NOBODY = re.compile(
    r"(guest|walk.?in|cash|anonym(ous|e)?|unknown|default|no|counter)( ?(customer|sale|client))?"
    r"|none|null|n/a|nan|\\n|-+|\?+|gast|laufkund(e|schaft)|client (de passage|comptoir)"
    r"|consumidor final|público en general"
)
_FILLER_NUMBER = re.compile(r"0+|9{3,}|-1")
_ROUNDED = re.compile(r"\d([.,]\d+)?e\+(0?[6-9]|[1-9]\d)", re.IGNORECASE)
_ROUNDED_AND_WRITTEN_OUT = re.compile(r"[1-9]\d{5}0{6,}")
_UNDONE = re.compile(
    r"(is.)?(refund(ed)?|return(ed)?|void(ed)?|cancell?(ed|ation)?"
    r"|storn(o|iert)|rembours(ement|ée?)|annul(ation|ée?)|reembolso|cancelad[oa])\??",
    re.IGNORECASE,
)
_TICKED = re.compile(r"true|yes|y|1|" + _UNDONE.pattern, re.IGNORECASE)
_AMOUNT = re.compile(r"(?!.*(discount|fee)).*(qty|quantit|menge|total|sales|amount|price)")
_MINUS = re.compile(r"([^\w(-]?[(-]\D?)(?=[\d.,]*[1-9])")


class Doubt(NamedTuple):
    """What looks wrong, and the command's options that would correct it, if there are any."""

    problem: str
    options: Sequence[str] = ()

    def __str__(self) -> str:
        return (
            f"{self.problem} If so, give {shlex.join(self.options)}"
            if self.options
            else self.problem
        )


class DoubtfulExport(InputError):
    """The import has stopped, because its track would probably misrepresent the shop."""

    def __init__(self, doubts: list[Doubt]) -> None:
        super().__init__(doubts)
        self.doubts = doubts

    def __str__(self) -> str:
        lines = ["the track would probably misrepresent the shop, so none was made."]
        lines += [f"- {doubt}" for doubt in self.doubts]
        return "\n".join([*lines, "If the export is right as it is, give --as-is."])


def walk_ins(ids: Column, clock: Array) -> Iterator[Doubt]:
    """Ids that seem to be no one person. Coming often is no such sign, but all day long is."""
    visits = np.bincount(ids.codes)
    days = pd.Series(clock.astype("M8[D]")).groupby(ids.codes).nunique().to_numpy()
    all_day = (visits >= 10) & (visits / days >= max(5, 3 * np.median(visits / days)))
    outsized = visits > 5 * np.median(visits)
    for code, id in enumerate(ids.texts):
        if (
            all_day[code]
            or _NOBODY.fullmatch(id.casefold())
            or (outsized[code] and _FILLER_NUMBER.fullmatch(id))
        ):
            yield Doubt(
                f"The customer {checks.shown(id)} looks like an id for walk-in sales, and has "
                f"{visits[code]:,} of the {visits.sum():,} orders.",
                [f"--anonymous={id}"] if id.startswith("-") else ["--anonymous", id],
            )


def rounded_numbers(name: str, ids: Column) -> Iterator[Doubt]:
    """4.47913E+11, and 447913000000 where too many long numbers end so for it to be chance."""
    long_numbers = sum(len(id) >= 12 and id.isdigit() for id in ids.texts)
    signs = (_ROUNDED, "*E+*", 0), (_ROUNDED_AND_WRITTEN_OUT, "*000000", MUCH * long_numbers)
    for pattern, condition, by_chance in signs:
        is_rounded = np.array([bool(pattern.fullmatch(id.strip())) for id in ids.texts])
        if is_rounded.sum() > by_chance:
            rows = is_rounded[ids.codes]
            yield Doubt(
                f"In {rows.sum():,} rows, {name!r} looks like a long number that a spreadsheet has "
                f"rounded, such as {ids.texts[is_rounded.argmax()]!r}, so different ones may have "
                "become one. It is best to export again, and not to save from a spreadsheet.",
                ["--drop", f"{name}={condition}"] if rows.mean() < 0.5 else [],
            )


def reordered_lists(slot: str, values: list[str]) -> Iterator[Doubt]:
    first: dict[str, str] = {}
    for value in values:
        if (twin := first.setdefault(unordered(value), value)) != value:
            problem = f"{checks.shown(twin)} and {checks.shown(value)} look like the same choice."
            yield Doubt(problem, ["--list", slot])
            return


def refunds(top: ExportTable, customer: str, kept: Array) -> Iterator[Doubt]:
    """Orders among the `top` rows that are marked as undone, or else have a negative amount."""
    kept = kept[: len(top.lines)]
    sales, conditions = kept.copy(), []
    columns = {name: column for name, column in top.columns.items() if name != customer}
    for find_marks in (_undoing_words, _minus_signs):
        for name, column in columns.items():
            column = column._replace(texts=[text.strip() for text in column.texts])
            marks = np.array(find_marks(folded(name), column), object)[column.codes]
            conditions += [f"{name}={mark}" for mark in sorted(set(marks[sales]) - {""})]
            sales &= marks == ""
    if len(rows := np.flatnonzero(kept & ~sales)):
        yield Doubt(
            f"{len(rows):,} of the first {kept.sum():,} orders look like refunds or cancellations: "
            f"{', '.join(map(top.place, rows[:3]))}{' and more' if len(rows) > 3 else ''}.",
            ["--drop", *conditions],
        )


def _undoing_words(heading: str, column: Column) -> list[str]:
    undone = _TICKED if _UNDONE.fullmatch(heading) else _UNDONE
    return [text if undone.fullmatch(text) else "" for text in column.texts]


def _minus_signs(heading: str, column: Column) -> list[str]:
    """Only among mostly positive amounts: in any language, a discount is zero or negative."""
    if _AMOUNT.match(heading):
        negative = column.where(lambda text: bool(_MINUS.match(text)))
        positive = column.where(lambda text: bool(re.search("[1-9]", text))) & ~negative
        if positive.sum() > negative.sum():
            return [f"{sign[1]}*" if (sign := _MINUS.match(text)) else "" for text in column.texts]
    return [""] * len(column.texts)


def shared_days(ids: Column, clock: Array, time: str) -> Iterator[Doubt]:
    """Where times are only dates, a customer's rows of one day may be one purchase or several."""
    repeats = pd.DataFrame({"id": ids.codes, "day": clock}).duplicated()
    if repeats.groupby(ids.codes).mean().mean() > MUCH:
        yield Doubt(
            f"{repeats.sum():,} of {len(repeats):,} rows have the customer and the date of another "
            "row, and look like lines of one purchase.",
            ["--order", time],
        )
