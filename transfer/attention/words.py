"""Remarks as numbers. The vocabulary comes from the sources, and no word has a built-in meaning."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dialogym.arrays import Array
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.rules import NONE

MAX_WORDS = 24  # of a remark
# The columns of an encoded remark. The last ones hold the names in it.
SENTENCE, VALUE, NAMES = 0, 1, slice(2, 4)
SILENCE = (0, NONE, NONE, NONE)
_PADDING, _A_VALUE, _A_NAME = "", "<value>", "<name>"


class RemarkVocabulary(NamedTuple):
    """The words that the sources used.

    Attributes:
        words: Those that anyone may use. Each has an embedding.
        names: Those that a few customers use again and again, such as "Maya" or "sister".
    """

    words: Sequence[str] = (_PADDING, _A_VALUE, _A_NAME)
    names: Sequence[str] = ()

    @classmethod
    def fit(cls, menu: Menu, texts: Sequence[str], customers: Sequence[int]) -> "RemarkVocabulary":
        """A word is a name if it has far fewer users than it would have by chance."""
        split = RemarkEncoder(menu, cls()).split
        words_of = {text: dict.fromkeys(split(text)[0]) for text in set(texts)}
        uses = [
            (word, customer)
            for text, customer in zip(texts, customers, strict=True)
            for word in words_of[text]
            if word != _A_VALUE
        ]
        counts, users = Counter(word for word, _ in uses), Counter(word for word, _ in set(uses))
        everyone = len(set(customers))
        by_chance = {word: everyone * -np.expm1(-n / everyone) for word, n in counts.items()}
        names = sorted(word for word in counts if users[word] < by_chance[word] / 2)
        return cls([*cls().words, *sorted(counts.keys() - names)], names)


class RemarkEncoder:
    """Numbers the sentences that it meets, with their values and names taken out."""

    def __init__(self, menu: Menu, vocabulary: RemarkVocabulary) -> None:
        values = [value.lower() for slot in menu.values() for value in slot]
        self._values = {value: number for number, value in enumerate(values)}
        longest_first = "|".join(map(re.escape, sorted(values, key=len, reverse=True)))
        self._pattern = re.compile(rf"(?<!\w)(?:{longest_first})(?!\w)|\w+")
        self._words = {word: number for number, word in enumerate(vocabulary.words)}
        self._names = {name: number for number, name in enumerate(vocabulary.names)}
        self._sentences = {(0,) * MAX_WORDS: 0}

    def split(self, text: str) -> tuple[list[str], int]:
        """The words of a text, and the number of the last value that it mentions, or NONE."""
        words = self._pattern.findall(text.lower())
        values = [NONE, *(self._values[word] for word in words if word in self._values)]
        return [_A_VALUE if word in self._values else word for word in words], values[-1]

    def encode(self, text: str) -> tuple[int, ...]:
        """The columns SENTENCE, VALUE and NAMES. Words that no source used are dropped."""
        words, value = self.split(text)
        names = [self._names[word] for word in words if word in self._names]
        words = [_A_NAME if word in self._names else word for word in words]
        known = sorted({self._words[word] for word in words if word in self._words})
        sentence = tuple((known + [0] * MAX_WORDS)[:MAX_WORDS])
        number = self._sentences.setdefault(sentence, len(self._sentences))
        return number, value, *[*names, NONE, NONE][:2]

    def sentences(self) -> Array:
        """The words of each sentence so far, padded with 0."""
        return np.array(list(self._sentences))
