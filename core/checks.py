"""Argument checks. Their errors name the argument, its value and what is allowed."""

import math
import re
import reprlib
import sys
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np

from dialogym.errors import InputError

T = TypeVar("T")
MAX_LISTED = 40

# Control characters, the marks that change the direction of writing, and lone surrogates.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_short = reprlib.Repr()
_short.maxstring = _short.maxother = 80


def shown(value: object) -> str:
    """A value's `repr`, shortened to fit into a message."""
    try:
        return _short.repr(value)
    except ValueError:  # Python refuses to write a number of thousands of digits.
        return f"a very long {type(value).__name__}"


def printable(text: str, keep: str = "\n") -> str:
    """Text with control characters escaped, so that a name cannot control a terminal."""
    return _CONTROL.sub(lambda found: found[0] if found[0] in keep else ascii(found[0])[1:-1], text)


def listed(choices: Iterable[object], limit: int = MAX_LISTED) -> str:
    names = [str(choice) for choice in choices]
    more = f" and {len(names) - limit} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + more


def validation_error(name: str, allowed: str, value: object) -> InputError:
    return InputError(f"{name} must be {allowed}; got {shown(value)}")


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    real = isinstance(value, Real) and not isinstance(value, bool)
    if not (real and abs(value) <= sys.float_info.max and low <= value <= high):
        span = "" if low == -math.inf else f" from {low:g}"
        span += "" if high == math.inf else f" to {high:g}"
        raise validation_error(name, f"a finite number{span}", value)
    return float(value)


def probability(name: str, value: Any) -> float:
    return number(name, value, 0, 1)


def integer(name: str, value: Any, low: int, high: int | None = None) -> int:
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    if not (whole and low <= value and (high is None or value <= high)):
        span = f"of at least {low}" if high is None else f"from {low} to {high}"
        raise validation_error(name, f"a whole number {span}", value)
    return int(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise validation_error(name, "True or False", value)
    return bool(value)


def choice(name: str, value: Any, choices: Collection[T]) -> T:
    for candidate in choices:
        if isinstance(value, type(candidate)) and value == candidate:
            return candidate
    raise validation_error(name, f"one of {listed(choices)}", value)


def known_keys(name: str, given: Iterable[object], allowed: Collection[str]) -> None:
    for key in given:
        if key not in allowed:
            raise InputError(f"{name} has no {shown(key)}; it takes {listed(allowed) or 'none'}")
