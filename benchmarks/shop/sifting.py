"""Which rows of an export are orders, with an account of all the others."""

import shlex
from collections import Counter
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from dialogym import checks
from dialogym.arrays import Array
from dialogym.benchmarks.shop.roles import Roles
from dialogym.benchmarks.shop.spellings import Column, folded, is_blank
from dialogym.errors import InputError

# To lose more than this share of the wanted rows for one reason earns a warning.
MUCH = 0.1
_FURTHER = "as further lines of a purchase"


class Sieve:
    """`kept` marks the rows that are still in. Each of the others is counted once in `left_out`."""

    def __init__(self, rows: int, empty_rows: int) -> None:
        self.kept = np.ones(rows, bool)
        self.left_out = +Counter(empty=empty_rows)
        self.warnings: list[str] = []

    def remove(self, reason: str, rows: Array) -> None:
        """Leave out `rows`, a mask or their places."""
        before = int(self.kept.sum())
        self.kept[rows] = False
        self.left_out += {reason: before - int(self.kept.sum())}

    def remove_unwanted(self, columns: dict[str, Column], roles: Roles) -> None:
        """Repeated headers, and what `keep` and `drop` rule out."""
        header = self.kept.copy()
        for name, column in columns.items():
            header[header] = column.take(header).where(partial(_same, name))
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
        receipts: Array | None,
    ) -> None:
        """Rows without a customer, a time or a choice."""
        used = roles.customer, *roles.time, *roles.slots
        blank = {name: columns[name].where(is_blank) for name in used}
        # A total or a footnote is no loss.
        sales = ~np.all([blank[name] for name in roles.slots], 0)
        sales |= ~np.any([blank[name] for name in (roles.customer, *roles.time)], 0)
        advice = f"have no {roles.customer!r}. Unless they are anonymous sales, check --customer"
        if receipts is None:
            advice += ", or give --order COLUMN if only a purchase's first line names its customer"
        self._warn_if_many(blank[roles.customer] & sales, int(self.kept.sum()), advice)
        self.remove("without a customer", columns[roles.customer].where(is_nobody))
        needed = [name for name in roles.time + roles.slots if name not in roles.optional]
        if receipts is not None:  # A purchase that has a whole line is not lost.
            whole = self.kept & ~np.any([blank[name] for name in needed], 0)
            self.remove(_FURTHER, ~whole & np.isin(receipts, receipts[whole]))
        wanted = int(self.kept.sum())
        for name in needed:
            advice = f"If a blank is a choice too, give --optional {shlex.quote(name)}"
            advice = "Check --time" if name in roles.time else advice
            self._warn_if_many(blank[name] & sales, wanted, f"have an empty {name!r}. {advice}")
            self.remove(f"with an empty {name}", blank[name])
        if not self.kept.any():
            why = f". Left out: {counted(self.left_out)}" if self.left_out else ""
            raise InputError(
                " ".join([f"no whole order stands below its header{why}.", *self.warnings])
            )

    def keep_first_lines(self, receipts: Array, ids: Array) -> None:
        rows = np.flatnonzero(self.kept)
        lines = pd.DataFrame({"receipt": receipts[rows], "id": ids[rows]})
        self.remove(_FURTHER, rows[lines.duplicated().to_numpy()])

    def _matching(self, option: str, name: str, column: Column, value: str) -> Array:
        key = folded(value)
        if key.endswith("*"):
            rows = column.where(lambda text: folded(text).startswith(key[:-1]))
        else:
            rows = column.where(lambda text: folded(text) == key)
        if len(rows) and not rows.any():
            self.warnings.append(
                f"{option} {shlex.quote(f'{name}={value}')} matches no row. The column has: "
                f"{checks.listed(map(checks.shown, column.texts))}."
            )
        return rows

    def _warn_if_many(self, rows: Array, of: int, why: str) -> None:
        if (lost := int((rows & self.kept).sum())) > MUCH * of:
            self.warnings.append(f"{lost:,} of {of:,} rows were left out because they {why}.")


def counted(left_out: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in left_out.items()) or "nothing"


def _same(one: str, other: str) -> bool:
    return folded(one) == folded(other)
