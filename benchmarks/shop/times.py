"""Reads a column of times with dateutil, and guesses nothing that the column does not settle.

dateutil is too slow for a million times, but they hold only some thousands of different hours. So
minutes and seconds are taken out of each text, and dateutil reads each remaining text once.
"""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache, partial
from itertools import count
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd
from dateutil import parser  # type: ignore[import-untyped]

from dialogym import checks
from dialogym.arrays import Array
from dialogym.benchmarks.shop.spellings import Column, Stamp, folded

# Databases write days such as 0001-01-01, 1970-01-01 and 9999-12-31 where they have none.
_EARLIEST, _LATEST = datetime(1970, 1, 2), datetime(2200, 1, 1)
_MINUTES = re.compile(r"([0-5]\d)(?::([0-5]\d)(?:[.,]\d+)?)?(?![\d:])")
# 20250131T143000, and 31.1.2025 14.30
_WITHOUT_COLONS = re.compile(
    r"(?:(?<=^\d{8})T?(?=\d{4}(?:\d\d)?Z?$)|(?<=\d),? (?=\d\d?[.h]\d\d(?:\.\d\d)?$))"
    r"(\d\d?)[.h]?(\d\d)\.?(\d\d)?"
)
_NUMBER = re.compile(r"(\d{5}|1\d{9}|1\d{12})([.,]\d+)?(?= |$)")
# What dateutil would refuse or misread.
_NOISE = re.compile(
    r"""[()] | UHR | (?<=[AP])\.\s?(?=M\b)     # P.M.
    | (UTC|GMT)\s?(?=[+-])                    # It takes UTC+3 for three hours west.
    | ((?<=\s[+-]\d{4})|(?<=[+-]\d\d:\d\d))\s[A-Z]+$  # +0000 UTC
    | ((?<=1[3-9]:00)|(?<=2\d:00))\s?PM       # 14:00 PM""",
    re.VERBOSE,
)
_CLOCK = re.compile(r"\d+:\d+|\s[+-][\d:]+")
_WORD = re.compile(r"[^\W\d_]+")
# Short names of zones are not unique. They mean what they do in the shop's zone, or else in these.
_NAMING_ZONES = (
    *(f"America/{city}" for city in ("New_York", "Chicago", "Denver", "Los_Angeles")),
    *(f"Europe/{city}" for city in ("London", "Lisbon", "Paris", "Athens")),
)


class _Words(parser.parserinfo):  # type: ignore[misc]
    JUMP = [*parser.parserinfo.JUMP, "tues", "thur", "thurs", *"年月日년월일"]  # noqa: RUF012


_WORDS = _Words()
_PARSER = parser.parser(_WORDS)


class TimeOptions(NamedTuple):
    day_first: bool | None
    format: str | None
    zone: ZoneInfo | None


class Times(NamedTuple):
    """A time for each row, or NaT where its text is no time.

    Attributes:
        clock: The time on the shop's clock.
        instant: The time by which rows are sorted. It is in UTC if every row names its zone.
        problem: If not empty, why the order of day and month is not settled.
    """

    clock: Array
    instant: Array
    notes: list[str]
    problem: str


def read_times(column: Column, options: TimeOptions, place: Callable[[int], str]) -> Times:
    """Read a column of times. `place` says where a row stands, for messages."""
    offsets = _zone_offsets(options.zone)
    hours: dict[str, int] = defaultdict(count().__next__)
    splits = (_split(text, options.format, offsets) for text in column.texts)
    pairs = ((hours[hour], seconds) for hour, seconds in splits)
    codes, seconds = np.fromiter(pairs, "2i4", len(column.texts))[column.codes].T

    def cite(texts: Array) -> str:
        row = int(texts[codes].argmax())
        return f"{checks.shown(column.texts[column.codes[row]])} in {place(row)}"

    times: list[datetime | None] = [None] * len(hours)
    failures = 0
    for text, code in hours.items():
        times[code] = _parse(text, offsets)
        failures += times[code] is None
        if failures > max(1000, code / 2):  # The column holds no times.
            break
    times, notes, problem = _order_day_and_month(list(hours), times, options.day_first, cite)
    clock = np.array([time and time.replace(tzinfo=None) for time in times], "M8[s]")[codes]
    clock += seconds.astype("m8[s]")
    offset = np.array([time and time.utcoffset() for time in times], "m8[s]")[codes]
    zoned, instant = ~np.isnat(offset), clock - offset
    all_zoned = zoned.any() and np.array_equal(zoned, ~np.isnat(clock))
    if options.zone is not None:
        local = pd.DatetimeIndex(instant[zoned], tz=UTC).tz_convert(options.zone)
        clock[zoned] = local.tz_localize(None).to_numpy()
    elif all_zoned and not offset[zoned].any():
        notes.append("Times are in UTC. For the shop's clock, give --timezone Europe/Paris.")
    return Times(clock, instant if all_zoned else clock, notes, problem)


def advice_on(text: str, time_format: str | None) -> str:
    """What to do about a text that could not be read as a time."""
    before_numbers = re.findall(r"([^\W\d_]{3,})\.?(?: del?)? \d", text)
    if not all(_WORDS.month(word) or _WORDS.weekday(word) is not None for word in before_numbers):
        return "Names of months must be English: for another language, export the dates as numbers"
    if time_format is not None:
        return f"--time-format does not fit it: {time_format!r}"
    return (
        "If date and time have a column each, give --time twice. "
        "A rare spelling is given as in --time-format '%d.%m.%Y %Hh%M'"
    )


def find_zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise checks.validation_error("--timezone", "a name such as Europe/Paris", name) from None


def _zone_offsets(zone: ZoneInfo | None) -> dict[str, int]:
    """Seconds east of UTC, by a zone's short name."""
    offsets = {"Z": 0, "UTC": 0}
    for place in [*map(ZoneInfo, _NAMING_ZONES), *filter(None, [zone])]:
        for season in (datetime(2025, 1, 1, tzinfo=place), datetime(2025, 7, 1, tzinfo=place)):
            offsets[f"{season:%Z}".upper()] = int(
                (season.utcoffset() or timedelta()).total_seconds()
            )
    return offsets


def _split(text: str, time_format: str | None, offsets: dict[str, int]) -> tuple[str, int]:
    """The text at its full hour, and the seconds past that hour."""
    if time_format is not None and not isinstance(text, Stamp):
        text = _from_format(text, time_format, offsets)
    elif ":" not in text:
        text = _WITHOUT_COLONS.sub(lambda clock: " " + ":".join(clock.groups("00")), text.strip())
        text = _from_number(text)
    before, colon, after = text.partition(":")
    after, seconds = _past_the_hour(after)
    return before + colon + after, seconds


@lru_cache(1 << 16)
def _past_the_hour(text: str) -> tuple[str, int]:
    """From "24:30 PM", "00 PM" and 1470 seconds."""
    if past := _MINUTES.match(text):
        return f"00{text[past.end() :]}", 60 * int(past[1]) + int(past[2] or 0)
    return text, 0


def _from_format(text: str, time_format: str, offsets: dict[str, int]) -> str:
    # `strptime` knows only a few names of zones, and forgets what they mean.
    name = next((word for word in _WORD.findall(text) if word.upper() in offsets), "")
    with suppress(ValueError, re.error):
        time = datetime.strptime(text.strip(), time_format.replace("%Z", name or "%Z"))
        return str(time) if time.tzinfo else f"{time} {name}"
    return ""


def _from_number(text: str) -> str:
    """Spell out a leading count of days, as spreadsheets write dates, or a Unix time."""
    if not (number := _NUMBER.match(text)):
        return text
    value, digits, rest = float(number[0].replace(",", ".")), len(number[1]), text[number.end() :]
    if digits > 5:
        return f"{datetime.fromtimestamp(value // 10 ** (digits - 10), UTC)}{rest}"
    time = datetime(1899, 12, 30) + timedelta(seconds=round(value * 86_400))
    return f"{time.date()}{rest}" if rest else str(time)


def _parse(text: str, offsets: dict[str, int]) -> datetime | None:
    """The time, with the month first where either order fits. None unless it has a whole date."""

    def offset_of(name: str | None, offset: int | None) -> int | None:
        return offset if name is None or offset is not None else offsets[name]

    text = _NOISE.sub("", folded(_from_number(text.strip())).upper())
    if re.match(r"\d{6}(?!\d)", text):  # 250113 could be any of three dates.
        return None
    with suppress(ValueError, ArithmeticError, KeyError):
        parse = partial(_PARSER.parse, text, tzinfos=offset_of)
        time: datetime = parse(default=datetime.min)
        # dateutil takes what is missing from `default`, so a second default shows that.
        if 1 in (time.day, time.month) and time != parse(default=datetime(1, 3, 2)):
            return None
        time.utcoffset()  # Raises for an offset of a day or more.
        if _EARLIEST <= time.replace(tzinfo=None) < _LATEST:
            return time
    return None


def _order_day_and_month(
    texts: list[str],
    times: list[datetime | None],
    day_first: bool | None,
    cite: Callable[[Array], str],
) -> tuple[list[datetime | None], list[str], str]:
    """Read all dates such as 01/02/2025 in the same order. Returns times, notes and a problem."""
    numbers = [
        _date_numbers(text) if time else [0, 0, 0] for text, time in zip(texts, times, strict=True)
    ]
    first, second, third = np.array(numbers, int).reshape(-1, 3).T
    if not (numeric := first > 0).any():
        return times, [], ""
    needs = {"day": first > 12, "month": second > 12}
    is_day_first = needs["day"].any() if day_first is None else day_first
    order, other = ("day", "month") if is_day_first else ("month", "day")
    if is_day_first:
        times = [
            time.replace(day=time.month, month=time.day) if time and swap else time
            for time, swap in zip(times, numeric & (first <= 12) & (second <= 12), strict=True)
        ]
    problem = ""
    if day_first is not None:
        if needs[other].any():
            problem = f"{cite(needs[other])} cannot be read with --{order}-first"
    elif needs[other].any():
        problem = (
            f"the dates disagree: {cite(needs['day'])} has the day first, "
            f"but {cite(needs['month'])} has the month first"
        )
    elif not needs[order].any() and (first != second).any():
        problem = (
            f"the dates, such as {cite(first != second)}, could be day-first or month-first "
            "throughout: give --day-first or --month-first"
        )
    else:
        # Days that are misread as years spread over decades, so the shorter span tells them apart.
        fields = pd.DataFrame({"year": 2000 + first, "month": second, "day": third})[numeric]
        year_first = pd.to_datetime(fields[fields["day"] <= 31], errors="coerce").dropna()
        days = np.array([time and time.date() for time in times], "M8[D]")[numeric]
        if len(year_first) == len(days) and np.ptp(year_first.to_numpy()) < np.ptp(days):
            problem = (
                f"the dates, such as {cite(numeric)}, may have the year first: give a spelling "
                f"such as --time-format '%y/%m/%d %H:%M', or else --{order}-first"
            )
    return times, [f"Dates were read with the {order} first."], problem


def _date_numbers(text: str) -> list[int]:
    """The three numbers of a date such as 01/02/25. Zeros if its spelling leaves no doubt."""
    numbers = re.findall(r"\d+", _CLOCK.sub(" ", text))
    if len(numbers) < 3 or len(numbers[0]) > 2 or any(map(_WORDS.month, _WORD.findall(text))):
        return [0, 0, 0]
    return [int(number) for number in numbers[:3]]
