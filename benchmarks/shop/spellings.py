"""Which texts are the same value, and the columns that hold them."""

import re
import unicodedata
from collections.abc import Callable
from itertools import compress
from typing import NamedTuple

import numpy as np
import pandas as pd

from dialogym.arrays import Array

# Colour codes, control characters other than white space, and marks that take no room.
_UNSEEN = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u200e\u200f\ufeff]")
_BETWEEN_ITEMS = re.compile(r"[;|\n]|(?<!\d),|,(?!\d)")  # but not in "0,5 l"


class Stamp(str):
    """A workbook's date or time in ISO spelling, whichever way its cell shows it."""


def tidy(text: str) -> str:
    """The text as it looks: single spaces, composed accents, and nothing invisible."""
    if text.isascii() and text.isalnum():  # Most ids are, and there may be millions.
        return text
    return unicodedata.normalize("NFC", " ".join(_UNSEEN.sub("", text).split()))


def is_blank(text: str) -> bool:
    return not (text[:1].isalnum() or tidy(text))


def folded(text: str) -> str:
    """What stays the same through letter case, full-width letters and a closing full stop."""
    plain = unicodedata.normalize("NFKC", tidy(text)).casefold()
    return plain.removesuffix(".") or plain


def unordered(text: str) -> str:
    """What stays the same, too, through the order of a list's items."""
    return ", ".join(sorted(filter(None, map(folded, _BETWEEN_ITEMS.split(text)))))


class Column(NamedTuple):
    """Row i holds `texts[codes[i]]`. Rows may share a text, whose work is then done once."""

    codes: Array
    texts: list[str]

    def where(self, test: Callable[[str], bool]) -> Array:
        return np.fromiter(map(test, self.texts), bool, len(self.texts))[self.codes]

    def numbered(self, key: Callable[[str], str]) -> Array:
        """For each row, a number that rows with the same key share; NaN where the key is empty."""
        numbers, _ = pd.factorize(np.array([key(text) or None for text in self.texts], object))
        return np.where(numbers < 0, np.nan, numbers)[self.codes]

    def take(self, rows: Array) -> "Column":
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.texts)) > 0
        return Column((used.cumsum() - 1)[codes], list(compress(self.texts, used.tolist())))

    def merged(self, key: Callable[[str], str]) -> tuple["Column", dict[str, list[str]]]:
        """One text for each key, in the keys' order; and the other spellings of those that had any.

        The commonest spelling stands for all, so the order of the rows has no say.
        """
        counts = np.bincount(self.codes).tolist()
        groups: dict[str, list[int]] = {}
        for code, text in enumerate(self.texts):
            groups.setdefault(key(text), []).append(code)
        places, texts, others = np.empty(len(counts), np.int32), [], {}
        for place, (_, group) in enumerate(sorted(groups.items())):
            uses: dict[str, int] = {}
            for code in group:
                places[code], spelling = place, tidy(self.texts[code])
                uses[spelling] = uses.get(spelling, 0) + counts[code]
            texts.append(max(sorted(uses), key=uses.__getitem__))
            if len(spellings := {self.texts[code] for code in group}) > 1:
                others[texts[-1]] = sorted(spellings - {texts[-1]})
        return Column(places[self.codes], texts), others


def joined(columns: list[Column]) -> Column:
    """The one column, or two side by side, such as a date's and a time's."""
    if len(columns) == 1:
        return columns[0]
    dates, clocks = columns
    width = len(clocks.texts)
    pairs, codes = np.unique(dates.codes * width + clocks.codes, return_inverse=True)
    cells = ((dates.texts[pair // width], clocks.texts[pair % width]) for pair in pairs.tolist())
    return Column(
        codes, [(Stamp if type(a) is type(b) is Stamp else str)(f"{a} {b}") for a, b in cells]
    )
