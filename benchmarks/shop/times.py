"""Times, however a till spells them. Nothing is guessed that the whole column does not settle.

A million times have only some thousands of different hours, and fewer dates. So each hour is read
once, and every spelling of a date can be tried on all the dates.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from datetime import UTC, datetime
from functools import lru_cache
from itertools import count, islice
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from dialogym import checks
from dialogym.arrays import Array
from dialogym.benchmarks.shop.spellings import Column, folded
from dialogym.errors import InputError

DAY = 86_400
MAX_DATES = 50_000
# Databases write days such as 0001-01-01, 1970-01-01 and 9999-12-31 where they have none.
_EARLIEST, _LATEST = np.datetime64("1970-01-02"), np.datetime64("2200-01-01")
_PLAIN_DATES = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%b %d %y")
_ORDERS = {"day": ("%d %m %Y", "%d %m %y"), "month": ("%m %d %Y", "%m %d %y")}
_MINUTES = re.compile(r"([0-5]\d)(?::([0-5]\d)(?:[.,]\d+)?)?(?![\d:])")
_HOUR = re.compile(
    r"(?<![\d:])([01]?\d|2[0-3]):00(?![\d:])\s*(?:([ap])\.?\s?m\b\.?)?"
    r"\s*((?:z|utc|gmt)?\s?[+-]\d\d(?::?\d\d)?\b|(?:z|utc|gmt)\b)?",
    re.IGNORECASE,
)
# 20250131T143000, and 31.1.2025 14.30
_WITHOUT_COLONS = re.compile(
    r"(?:(?<=^\d{8})T?(?=\d{4}(?:\d\d)?Z?$)|(?<=\d),? (?=\d\d?\.\d\d(?:\.\d\d)?$))"
    r"(\d\d?)\.?(\d\d)\.?(\d\d)?"
)
_NUMBER = re.compile(r"(\d{5}|\d{10}|\d{13})([.,]\d+)?")
# Weekdays, ordinals, joining words and the short names of zones say nothing about the date.
_FILLER = re.compile(
    r"(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?|st|nd|rd|th|t|at|of|uhr"
    r"|[ecmpb][sd]t|[cew]es?t|[年月日년월일]"
)
_SPREADSHEET_1970 = 25_569
_NO_OFFSET = 1  # No zone is one second from UTC.
_REMEMBERED = 1 << 16


class Times(NamedTuple):
    """For each row, the `clock` in the shop, and the `instant` by which rows are put in order."""

    clock: Array
    instant: Array
    notes: list[str]


def read_times(
    column: Column,
    lines: Array,
    day_first: bool | None = None,
    time_format: str | None = None,
    timezone: ZoneInfo | None = None,
) -> Times:
    def cite(rows: Array) -> str:
        row = rows.argmax()
        return f"{checks.shown(column.texts[column.codes[row]])} in line {lines[row]}"

    split = _split if time_format is None else _splitter(time_format)
    seen: dict[str, int] = defaultdict(count().__next__)
    parts = ((seen[date], second, offset) for date, second, offset in map(split, column.texts))
    dates, seconds, offsets = np.fromiter(parts, "3i4", len(column.texts))[column.codes].T
    # Past the limit the column holds no dates, and its first few texts show that as well.
    dated = Column(np.minimum(dates, MAX_DATES), [*islice(seen, MAX_DATES), ""])
    days, notes = _days(dated, day_first, cite)
    clock = days + seconds.astype("m8[s]")
    zoned = offsets != _NO_OFFSET
    instant = clock - (offsets * zoned).astype("m8[s]")
    if timezone is not None:
        there = pd.DatetimeIndex(instant[zoned], tz=UTC).tz_convert(timezone)
        clock[zoned] = there.tz_localize(None).to_numpy()
    elif not offsets.any():
        notes.append("Times are in UTC. For the shop's own clock, give --timezone Europe/Paris.")
    return Times(clock, instant if zoned.all() else clock, notes)


def find_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise checks.validation_error("--timezone", "a name such as Europe/Paris", name) from None


def _split(text: str) -> tuple[str, int, int]:
    """A time's date, still as text; its seconds since midnight; and its offset from UTC."""
    if ":" not in text:
        text = _WITHOUT_COLONS.sub(lambda clock: " " + ":".join(clock.groups("00")), text.strip())
    before, colon, after = text.partition(":")
    if not colon:
        return _without_clock(text)
    seconds, rest = _past_the_hour(after)
    date, hour, offset = _full_hour(before, rest)
    return date, hour + seconds, offset


@lru_cache(_REMEMBERED)
def _past_the_hour(text: str) -> tuple[int, str]:
    """From "24:30 PM", 1470 seconds and "00 PM"."""
    if past := _MINUTES.match(text):
        return 60 * int(past[1]) + int(past[2] or 0), f"00{text[past.end() :]}"
    return 0, text


@lru_cache(_REMEMBERED)
def _full_hour(before: str, after: str) -> tuple[str, int, int]:
    text = f"{before}:{after}"
    if not (clock := _HOUR.search(text, max(len(before) - 2, 0))):
        return "", 0, _NO_OFFSET
    hour, half, zone = int(clock[1]), clock[2], clock[3]
    if half and hour <= 12:
        hour = hour % 12 + 12 * (half in "pP")
    date = f"{text[: clock.start()]} {text[clock.end() :]}"
    return date, 3600 * hour, _offset(zone) if zone else _NO_OFFSET


def _without_clock(text: str) -> tuple[str, int, int]:
    """A date alone, a spreadsheet's count of days, or a Unix time."""
    if number := _NUMBER.fullmatch(text):
        value, digits = float(text.replace(",", ".")), len(number[1])
        if digits == 5 and _SPREADSHEET_1970 < value < 3 * _SPREADSHEET_1970:
            return *_since_1970(round((value - _SPREADSHEET_1970) * DAY)), _NO_OFFSET
        unix = value / 1000 if digits > 10 else value
        if digits > 5 and unix < 2e9:  # Until 2033, since 2025011314 is no Unix time.
            return *_since_1970(int(unix)), 0
    return text, 0, _NO_OFFSET


def _splitter(time_format: str) -> Callable[[str], tuple[str, int, int]]:
    def split(text: str) -> tuple[str, int, int]:
        try:
            time = datetime.strptime(text.strip(), time_format)
        except (ValueError, re.error) as error:
            raise InputError(f"--time-format does not fit: {error}") from error
        offset = time.utcoffset()
        seconds = 3600 * time.hour + 60 * time.minute + time.second
        return (
            str(time.date()),
            seconds,
            _NO_OFFSET if offset is None else int(offset.total_seconds()),
        )

    return split


def _since_1970(seconds: int) -> tuple[str, int]:
    return _date(seconds // DAY), seconds % DAY


@lru_cache(_REMEMBERED)
def _date(days: int) -> str:
    return str(np.datetime64(days, "D"))


def _offset(zone: str) -> int:
    digits = re.sub(r"\D", "", zone).ljust(4, "0")
    return (3600 * int(digits[:2]) + 60 * int(digits[2:])) * (-1 if "-" in zone else 1)


def _days(
    dates: Column, day_first: bool | None, cite: Callable[[Array], str]
) -> tuple[Array, list[str]]:
    """Each row's date, and a note if that took a choice between day and month."""
    words = [_words(text) for text in dates.texts]
    plain = _parsed(words, _PLAIN_DATES)[dates.codes]
    readings = {first: _parsed(words, formats)[dates.codes] for first, formats in _ORDERS.items()}
    numeric = np.isnat(plain)
    if not numeric.any():
        return plain, []
    fails = {first: numeric & np.isnat(days) for first, days in readings.items()}
    if (unread := fails["day"] & fails["month"]).any():
        raise InputError(
            f"{cite(unread)} is no date from 1970 to 2199. If date and time have a column each, "
            "give --time twice. A rare spelling is given as in --time-format '%d.%m.%Y %Hh%M'"
        )
    possible = [first for first in readings if not fails[first].any()]
    if day_first is not None:
        possible = ["day" if day_first else "month"]
        if (wrong := fails[possible[0]]).any():
            raise InputError(f"{cite(wrong)} cannot be read with --{possible[0]}-first")
    elif not possible:
        raise InputError(
            f"its dates disagree: {cite(fails['month'])} has the day first, "
            f"but {cite(fails['day'])} has the month first"
        )
    days = readings[possible[0]]
    if (differ := numeric & (days != readings[possible[-1]])).any():
        raise InputError(
            f"its dates, such as {cite(differ)}, could be day-first or month-first throughout: "
            "give --day-first or --month-first"
        )
    # Days that are misread as years spread over decades, so the shorter span tells them apart.
    by_year = _parsed(words, ("%y %m %d",))[dates.codes][numeric]
    if day_first is None and np.ptp(by_year) < np.ptp(days[numeric]):
        raise InputError(
            f"its dates, such as {cite(numeric)}, may have the year first: give a spelling such "
            f"as --time-format '%y/%m/%d %H:%M', or else --{possible[0]}-first"
        )
    return np.where(numeric, days, plain), [f"Dates were read with the {possible[0]} first."]


def _words(date: str) -> str:
    words = re.findall(r"\d+|[^\W\d_]+", folded(date))
    joined = " ".join(word for word in words if not _FILLER.fullmatch(word))
    return re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", joined).replace("sept ", "sep ")


def _parsed(dates: list[str], formats: tuple[str, ...]) -> Array:
    days = np.full(len(dates), "NaT", "M8[s]")
    for spelling in formats:
        read = pd.to_datetime(dates, format=spelling, errors="coerce").to_numpy("M8[s]")
        # pandas reads the words "now" and "today" in any format.
        days = np.where(np.isnat(days) & ~np.isin(dates, ("now", "today")), read, days)
    return np.where((days >= _EARLIEST) & (days < _LATEST), days, np.datetime64("NaT", "s"))
