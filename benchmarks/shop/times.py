"""Times, however a till spells them. Nothing is guessed that the whole column does not settle.

A million times have only some thousands of different hours, and fewer dates. So each hour is read
once, and every spelling of a date can be tried on all the dates.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from itertools import count, islice
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd

from dialogym import checks
from dialogym.arrays import Array
from dialogym.benchmarks.shop.spellings import Column, Stamp, folded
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
    r"\s*(?:(?:z|utc|gmt)?\s?([+-])(\d\d?)(?::?(\d\d))?\b)?",
    re.IGNORECASE,
)
# 20250131T143000, and 31.1.2025 14.30
_WITHOUT_COLONS = re.compile(
    r"(?:(?<=^\d{8})T?(?=\d{4}(?:\d\d)?Z?$)|(?<=\d),? (?=\d\d?\.\d\d(?:\.\d\d)?$))"
    r"(\d\d?)\.?(\d\d)\.?(\d\d)?"
)
_NUMBER = re.compile(r"(\d{5}|\d{10}|\d{13})([.,]\d+)?")
# Weekdays, ordinals and joining words say nothing about the date.
_FILLER = re.compile(
    r"(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?|st|nd|rd|th|t|at|of|uhr|[年月日년월일]"
)
_WORD = re.compile(r"[^\W\d_]+")
# Short names of zones are not unique. They mean what they do in the shop's zone, or else in these.
_NAMING_ZONES = (
    *(f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles")),
    *(f"Europe/{city}" for city in ("London", "Lisbon", "Paris", "Athens")),
)
_SPREADSHEET_1970 = 25_569
_NO_OFFSET = 1  # No zone is one second from UTC.
_REMEMBERED = 1 << 16
_ENGLISH = "Names of months must be English: for another language, export the dates as numbers"

# A time's date, still as text; its seconds since midnight; and its offset from UTC.
_Parts = tuple[str, int, int]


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

    split = _splitter(time_format, timezone)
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


def written_days(column: Column, time_format: str | None) -> Array:
    """For each row, a number that rows of one date share. Texts that are no time do no harm."""
    split = _splitter(time_format, None)

    def day(text: str) -> str:
        with suppress(InputError):
            return split(text)[0].strip() or text
        return text

    return column.numbered(day)


def find_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise checks.validation_error("--timezone", "a name such as Europe/Paris", name) from None


def _splitter(time_format: str | None, zone: ZoneInfo | None) -> Callable[[str], _Parts]:
    """Splits a time in the given format, or in any common one. It may name its zone anywhere."""
    offsets = {"Z": 0, "UTC": 0}
    for place in [*map(ZoneInfo, _NAMING_ZONES), *filter(None, [zone])]:
        for season in (datetime(2025, 1, 1, tzinfo=place), datetime(2025, 7, 1, tzinfo=place)):
            offsets[f"{season:%Z}".upper()] = _utc_offset(season)

    @lru_cache(_REMEMBERED)
    def zone_name(text: str) -> tuple[str, int]:
        names = ((word, offsets.get(word.upper())) for word in _WORD.findall(text))
        return next(((w, offset) for w, offset in names if offset is not None), ("", _NO_OFFSET))

    def split(text: str) -> _Parts:
        if time_format is None or isinstance(text, Stamp):
            date, seconds, offset = _split(text)
            name, named = zone_name(date)
            date = date.replace(name, "") if name else date
        else:
            name, named = zone_name(text)
            # `strptime` knows only a few names of zones, and forgets what they mean.
            date, seconds, offset = _split_as(text, time_format.replace("%Z", name or "%Z"))
        return date, seconds, named if offset == _NO_OFFSET else offset

    return split


def _split(text: str) -> _Parts:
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
def _full_hour(before: str, after: str) -> _Parts:
    text = f"{before}:{after}"
    if not (clock := _HOUR.search(text, max(len(before) - 2, 0))):
        return "", 0, _NO_OFFSET
    hour, half, sign = int(clock[1]), clock[2], clock[3]
    if half and hour <= 12:
        hour = hour % 12 + 12 * (half in "pP")
    date, _, _ = _without_clock(f"{text[: clock.start()]} {text[clock.end() :]}".strip())
    offset = int(f"{sign}{3600 * int(clock[4]) + 60 * int(clock[5] or 0)}") if sign else _NO_OFFSET
    return date, 3600 * hour, offset


def _without_clock(text: str) -> _Parts:
    """A date alone, a spreadsheet's count of days, or a Unix time."""
    if number := _NUMBER.fullmatch(text):
        value, digits = float(text.replace(",", ".")), len(number[1])
        if digits == 5 and _SPREADSHEET_1970 < value < 3 * _SPREADSHEET_1970:
            return *_since_1970(round((value - _SPREADSHEET_1970) * DAY)), _NO_OFFSET
        unix = value / 1000 if digits > 10 else value
        if digits > 5 and unix < 2e9:  # Until 2033, since 2025011314 is no Unix time.
            return *_since_1970(int(unix)), 0
    return text, 0, _NO_OFFSET


def _split_as(text: str, time_format: str) -> _Parts:
    try:
        time = datetime.strptime(text.strip(), time_format)
    except (ValueError, re.error) as error:
        hint = f". {_ENGLISH}" if "%b" in time_format.lower() else ""
        raise InputError(f"--time-format does not fit: {error}{hint}") from error
    return str(time.date()), 3600 * time.hour + 60 * time.minute + time.second, _utc_offset(time)


def _utc_offset(time: datetime) -> int:
    offset = time.utcoffset()
    return _NO_OFFSET if offset is None else int(offset.total_seconds())


def _since_1970(seconds: int) -> tuple[str, int]:
    return _date(seconds // DAY), seconds % DAY


@lru_cache(_REMEMBERED)
def _date(days: int) -> str:
    return str(np.datetime64(days, "D"))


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
        advice = (
            "If date and time have a column each, give --time twice. "
            "A rare spelling is given as in --time-format '%d.%m.%Y %Hh%M'"
        )
        if _has_foreign_month(words[dates.codes[unread.argmax()]]):
            advice = _ENGLISH
        raise InputError(f"{cite(unread)} is no date from 1970 to 2199. {advice}")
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


def _has_foreign_month(words: str) -> bool:
    """A word stands before a number, as a month does, and no month has that name."""
    names = re.findall(r"([^\W\d_]{3,})(?: del?)? \d", words)
    return bool(np.isnat(_parsed([f"{name} 2000" for name in names], ("%b %Y", "%B %Y"))).any())


def _parsed(dates: list[str], formats: tuple[str, ...]) -> Array:
    days = np.full(len(dates), "NaT", "M8[s]")
    for spelling in formats:
        read = pd.to_datetime(dates, format=spelling, errors="coerce").to_numpy("M8[s]")
        # pandas reads the words "now" and "today" in any format.
        days = np.where(np.isnat(days) & ~np.isin(dates, ("now", "today")), read, days)
    return np.where((days >= _EARLIEST) & (days < _LATEST), days, np.datetime64("NaT", "s"))
