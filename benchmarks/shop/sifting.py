"""Decides which rows of an export are orders, and counts the others by reason."""

import shlex
from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from dialogym import checks
from dialogym.arrays import Array
from dialogym.benchmarks.shop.doubts import MUCH, Doubt
from dialogym.benchmarks.shop.roles import Roles
from dialogym.benchmarks.shop.spellings import Column, folded, is_blank
from dialogym.errors import InputError

_FURTHER = "as further lines of a purchase"
_SPREADSHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!"}


class Sieve:
    """`kept` marks the rows that are still in. Each of the others is counted once in `left_out`."""

    def __init__(self, rows: int, empty_rows: int) -> None:
        self.kept = np.ones(rows, bool)
        self.left_out = +Counter(empty=empty_rows)
        self.warnings: list[str] = []
        self.doubts: list[Doubt] = []

    def remove(self, reason: str, rows: Array) -> None:
        """Leave out `rows`, a mask or their places."""
        before = int(self.kept.sum())
        self.kept[rows] = False
        self.left_out += {reason: before - int(self.kept.sum())}

    def remove_unwanted(self, columns: dict[str, Column], roles: Roles) -> None:
        """Repeated headers, and what `keep` and `drop` rule out."""
        header = self.kept.copy()
        for name in roles.names:
            header[header] = columns[name].take(header).where(partial(_matches, folded(name)))
        self.remove("repeating the header", header)
        for option, conditions in (("--keep", roles.keep), ("--drop", roles.drop)):
            for name, values in conditions.items():
                found = [self._matching(option, name, columns[name], value) for value in values]
                self.remove(f"by {option} {name}", np.any(found, 0) ^ (option == "--keep"))

    def remove_incomplete(
        self,
        columns: dict[str, Column],
        roles: Roles,
        is_nobody: Callable[[str], bool],
        receipts: Array,
    ) -> None:
        """Rows without a customer, a time or a choice."""
        blank = {name: columns[name].where(is_blank) for name in (*roles.time, *roles.slots)}
        has_choice = ~np.all([blank[name] for name in roles.slots], 0)
        has_time = ~np.any([blank[name] for name in roles.time], 0)
        sales = has_choice | has_time  # A total or a footnote is no loss.
        nobody = columns[roles.customer].where(lambda id: is_nobody(id) or _is_error(id))
        self.remove("without a customer", nobody)
        gaps = []  # the rows, what they have, and the options that correct it
        for name, rows in blank.items():
            if name not in roles.optional:
                fix = ["--drop", f"{name}="] if name in roles.time else ["--optional", name]
                gaps.append((rows, f"an empty {name}", fix))
            if errors := sorted(_SPREADSHEET_ERRORS.intersection(columns[name].texts)):
                fix = ["--drop", *(f"{name}={error}" for error in errors)]
                gaps.append((columns[name].where(_is_error), f"{errors[0]} in {name}", fix))
        whole = self.kept & ~np.any([rows for rows, _, _ in gaps], 0)
        # A purchase that has a whole line is not lost.
        self.remove(_FURTHER, ~whole & pd.Index(receipts).isin(receipts[whole]))
        wanted = self.kept & sales
        for rows, gap, fix in gaps:
            if (lost := (rows & wanted).sum()) > MUCH * wanted.sum():
                guess = (
                    "A blank may be a choice too" if "--optional" in fix else "That may be meant"
                )
                problem = f"{lost:,} of {wanted.sum():,} rows would be lost for {gap}. {guess}."
                self.doubts.append(Doubt(problem, fix))
            self.remove(f"with {gap}", rows)
        if not self.kept.any():
            why = f" Left out: {counted(self.left_out)}." if self.left_out else ""
            hints = [*self.warnings, *map(str, self.doubts)]
            raise InputError(" ".join([f"no whole order stands below the header.{why}", *hints]))

    def keep_first_lines(self, receipts: Array, customers: Array) -> None:
        lines = pd.DataFrame({"receipt": receipts, "customer": customers})[self.kept]
        self.remove(_FURTHER, lines.index[lines.duplicated()].to_numpy())

    def remove_overlap(self, parts: Array, orders: list[Array]) -> None:
        """Exports may cover the same days. `orders` are the columns by which an order is known."""
        if parts.any():
            by_order = pd.Series(parts[self.kept]).groupby(
                [key[self.kept] for key in orders], dropna=False
            )
            again = parts[self.kept] > by_order.transform("min").to_numpy()
            self.remove("as already in an earlier file or sheet", np.flatnonzero(self.kept)[again])

    def _matching(self, option: str, name: str, column: Column, value: str) -> Array:
        rows = column.where(partial(_matches, folded(value)))
        if len(rows) and not rows.any():
            self.warnings.append(
                f"{option} {shlex.quote(f'{name}={value}')} matches no row. The column has: "
                f"{checks.listed(map(checks.shown, column.texts))}."
            )
        return rows


def counted(left_out: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in left_out.items()) or "nothing"


def _matches(pattern: str, text: str) -> bool:
    """A `*` at either end of the folded `pattern` stands for any text."""
    text, core = folded(text), pattern.removeprefix("*").removesuffix("*")
    if pattern.startswith("*"):
        return core in text if pattern.endswith("*") else text.endswith(core)
    return text.startswith(core) if pattern.endswith("*") else text == core


def _is_error(text: str) -> bool:
    return text in _SPREADSHEET_ERRORS
