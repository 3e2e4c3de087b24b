"""Names short enough for a legend, which still tell methods apart."""

import re
from collections.abc import Iterable
from itertools import takewhile

LONGEST = 30
_HEAD = 8


def labels(names: Iterable[str]) -> dict[str, str]:
    names = list(names)
    short = {name: _shortened(name, names) for name in names}
    texts = list(short.values())
    return {
        name: text if texts.count(text) == 1 else f"{text} ({texts[: place + 1].count(text)})"
        for place, (name, text) in enumerate(short.items())
    }


def _shortened(name: str, names: list[str]) -> str:
    """Its beginning, and the word in which it parts from the name most like it, or else its end."""
    if len(name) <= LONGEST:
        return name
    alike = max(
        (_common_start(name, other) for other in names if other != name), key=len, default=""
    )
    room = LONGEST - _HEAD - 1
    word = len(re.sub(r"[^\W_]*$", "", alike))
    if word <= _HEAD < len(name) and alike:
        return f"{name[: LONGEST - _HEAD - 5]}…{name[-_HEAD - 4 :]}"
    start = min(word, len(name) - room) if alike else len(name) - room
    cut = start + room < len(name)
    return f"{name[:_HEAD]}…{name[start : start + room - cut]}" + "…" * cut


def _common_start(one: str, other: str) -> str:
    same = takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))
    return one[: len(list(same))]
