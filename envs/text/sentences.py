"""Plain text in sentences, each of which asks, states, or only recalls the past."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from dialogym.envs.text.phrases import STOPS, cue

_WH = r"what(?! an? )|whats|whatll|whatd|which|where|wheres|when|how|hows"
_INVERTED = (
    r"(?:would|wouldnt|will|shall|should|can|could|may|do|does|did|is|are|was)"
    r" (?:i|you|we|it|that|this|there|the|your|_)"
)
_OPENER = rf"(?:{_WH}|{_INVERTED}|want|fancy|care|same|again|anything|something|another|right)\b"
# A question's lead-in is a sentence of its own: "You had a latte, what will it be today?"
_BREAK = re.compile(
    r"(?<=[?!;]) |(?<=\.) (?!\d\d\b)|(?<=\D \.) "
    rf"|(?<=[,:]) (?=(?:(?:and|then|now) )?{_OPENER})|(?<!anything) (?=but )| (?=so {_OPENER})"
)
_ASKS = re.compile(rf"^(?:(?:and|but|so|then|now|ok|okay) )*(?:{_WH}|{_INVERTED}) .*[^!]$|\?$")
_THEN = r"last (?:time|visit|week|order)|yesterday|previous(?:ly)?|earlier|the other day"
_TELLS_OF_THE_PAST = re.compile(
    rf"^(?:(?:and|but|so|since|as|i (?:remember|recall|see|know|think)(?: that)?) )*"
    rf"(?:(?:(?:on )?your )?(?:{_THEN})|you got"
    r"|(?:you|youve|we) (?:had|ordered|went|chose|took|met))\b"
)
_PAST = cue(rf"{_THEN}|how (?:was|were|did)|did you (?:enjoy|like|know)")
_PRESENT = cue(
    rf"would you|shall|should|can|could|how about|want|fancy|(?:like|as) (?:{_THEN})|same|again"
    r"|today|this time|suggest|recommend"
)


class Sentence(NamedTuple):
    span: slice  # among the words
    words: str
    asks: bool
    recalls: bool


def sentences(words: Sequence[str], breaks: re.Pattern[str] = _BREAK) -> Iterator[Sentence]:
    """`words` are plain, with `THING` for each value or day."""
    start = 0
    for text, following in pairwise([*breaks.split(" ".join(words)), ""]):
        span = slice(start, start := start + text.count(" ") + 1)
        past = _TELLS_OF_THE_PAST.search(text) or (_PAST.search(text) and not _PRESENT.search(text))
        # "Hot or iced, and what size?" asks twice.
        joined = text.endswith(",") and following.startswith("and ") and _ASKS.search(following)
        yield Sentence(span, text, bool(joined or _ASKS.search(text)), bool(past))


def only(words: str, allowed: frozenset[str]) -> bool:
    """Whether these say nothing more. Numbers, stops and words of other scripts say nothing."""
    return all(
        word in allowed or word in STOPS or word.isdigit() or not word.isascii()
        for word in words.split()
    )


def vocabulary(words: str) -> frozenset[str]:
    return frozenset(words.split())
