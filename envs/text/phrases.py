"""Free text made plain, so that spellings of one phrase compare equal in any script."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from functools import lru_cache, wraps
from typing import Concatenate, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")
SHORT_TEXT = 500
STOPS = ".,;:?!"
LONG_WORD = 7  # A shorter one is a slip away from too many other words.
# Scripts whose words, or whose particles, follow each other without a space: Thai and Lao,
# Myanmar, Khmer, kana and Chinese characters, Hangul. Each of their characters counts as a word.
_UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]"
)
_ACCENTS = re.compile("[\u0300-\u036f\ufe0f]")
_DASH = re.compile(r"(?<=\S )[-–](?= )|--")
_STAND_INS = {"\n": ".", "。": ".", "、": ",", "،": ",", "؟": "?", "।": ".", "—": ",", "&": "and"}


class Unreadable(Exception):
    """Raised for a reply that is no action of the game. The message tells the agent why."""


def cached_if_short(
    function: Callable[Concatenate[str, P], T],
) -> Callable[Concatenate[str, P], T]:
    """Cache a function of a text. Models and users repeat their short sentences very often."""
    cached: Callable[..., T] = lru_cache(4096)(function)

    @wraps(function)
    def either(text: str, /, *others: P.args, **named: P.kwargs) -> T:
        return (cached if len(text) <= SHORT_TEXT else function)(text, *others, **named)

    return either


def plain(text: str) -> str:
    """Words and stops between single spaces, without case, accents, apostrophes or markup."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", _DASH.sub(",", text)).casefold())
    return " ".join("".join(map(_spaced, unicodedata.normalize("NFC", bare))).split())


def cue(pattern: str) -> re.Pattern[str]:
    """A pattern that matches whole words of plain text."""
    return re.compile(rf"(?<!\S)(?:{pattern})(?!\S)")


def respelt(word: str, known: Sequence[str]) -> str:
    """The long word that this is a slip for, as "expresso" is; or else the word itself."""
    if len(word) < LONG_WORD - 1 or not word.isalpha():
        return word
    return next(iter(get_close_matches(word, known, 1, 0.85)), word)


@lru_cache(4096)
def _spaced(character: str) -> str:
    kind = unicodedata.category(character)
    if character in "'’ʼ" or kind == "Cf":
        return ""
    if character in _STAND_INS:
        return f" {_STAND_INS[character]} "
    if character in STOPS + "+#%" or kind in ("Sc", "So") or _UNSPACED.match(character):
        return f" {character} "
    return character if kind[0] in "LMN" else " "
