"""Finding a menu's slots and values in a reply."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.words import barista_words
from dialogym.envs.text.phrases import LONG_WORD, STOPS, plain, respelt

_SHORT = {
    "street": "st", "road": "rd", "avenue": "ave", "lane": "ln", "square": "sq", "court": "ct",
}  # fmt: skip
_ALSO_CALLED = {
    "hot": ("warm",),
    "iced": ("cold", "chilled", "on ice", "over ice", "with ice"),
    "tall": ("small",),
    "grande": ("medium",),
    "venti": ("large",),
}
_JOINS = (",", "or", "and")
_BLANK = 0xF0000  # the first of Unicode's private characters, which no menu needs


@dataclass
class Meaning:
    """All that one phrase may stand for: the names of slots, and the values of slots."""

    names: set[int] = field(default_factory=set)
    values: dict[int, list[int]] = field(default_factory=dict)


class Lexicon:
    """The phrases of one menu."""

    def __init__(self, menu: Menu) -> None:
        self.menu = menu
        exact: dict[str, Meaning] = defaultdict(Meaning)
        loose: dict[str, Meaning] = defaultdict(Meaning)
        for slot, name in enumerate(map(plain, menu)):
            exact[name].names.add(slot)
            loose[f"{name}s"].names.add(slot)
            loose[name.removesuffix("s")].names.add(slot)
            for value, phrase in enumerate(map(plain, menu[menu.slots[slot]])):
                exact[phrase].values.setdefault(slot, []).append(value)
                for other in set(_other_forms(phrase, name)):
                    loose[other].values.setdefault(slot, []).append(value)
        self._meanings = {
            key: meaning for key, meaning in (loose | exact).items() if key.strip(STOPS)
        }
        self._lengths: dict[str, set[int]] = defaultdict(set)  # of phrases, by their first word
        for phrase in self._meanings:
            self._lengths[phrase.partition(" ")[0]].add(phrase.count(" ") + 1)
        self._words = {word for phrase in self._meanings for word in phrase.split()}
        self._long_words: dict[str, list[str]] = defaultdict(list)  # by their first letter
        for word in {word for phrase in exact for word in phrase.split()}:
            if len(word) >= LONG_WORD and word.isalpha():
                self._long_words[word[0]].append(word)
        blanks = Menu({name: [chr(_BLANK + slot)] for slot, name in enumerate(menu)})
        heads = range(menu.offer + 1)
        self._forms = [barista_words(blanks, [head] + [0] * len(menu)) for head in heads]

    def split(self, text: str) -> Iterator[tuple[str, Meaning | None]]:
        """Plain text as the menu's phrases, the longest first, and the other words one by one."""
        words, start = text.split(), 0
        slips = {
            word: respelt(word, self._long_words.get(word[0], ()))
            for word in {*words} - self._words
        }
        words = self._in_full([slips.get(word, word) for word in words])
        while start < len(words):
            lengths = sorted(self._lengths.get(words[start], ()), reverse=True)
            phrases = (" ".join(words[start : start + length]) for length in lengths)
            phrase = next(filter(self._meanings.__contains__, phrases), words[start])
            yield phrase, self._meanings.get(phrase)
            start += phrase.count(" ") + 1

    def _in_full(self, words: list[str]) -> list[str]:
        """Of "green, mint or black tea", "green tea, mint tea or black tea"."""
        full, shared = list(words), ""
        for at in reversed(range(len(words) - 1)):
            word, following = words[at : at + 2]
            if f"{word} {following}" in self._meanings:
                shared = following
            elif following in _JOINS and f"{word} {shared}" in self._meanings:
                full.insert(at + 1, shared)
            elif word not in _JOINS:
                shared = ""
        return full

    def own_wording(self, text: str) -> list[int] | None:
        """The factored action that `barista_words` words just so, however odd the menu's values."""
        for head, form in enumerate(self._forms):
            blanks = [slot for slot in range(len(self.menu)) if chr(_BLANK + slot) in form]
            if not text.startswith(re.split(f"[{chr(_BLANK)}-\U000fffff]", form)[0]):
                continue
            pattern, spellings = re.escape(form), {s: self._spellings(s, text) for s in blanks}
            for slot in blanks:
                choices = "|".join(map(re.escape, spellings[slot])) or "(?!)"
                pattern = pattern.replace(chr(_BLANK + slot), f"(?P<s{slot}>{choices})")
            if match := re.fullmatch(pattern, text):
                values = {slot: spellings[slot][match[f"s{slot}"]] for slot in blanks}
                return [head, *(values.get(slot, 0) for slot in range(len(self.menu)))]
        return None

    def _spellings(self, slot: int, text: str) -> dict[str, int]:
        values = self.menu[self.menu.slots[slot]]
        found = {value: place for place, value in enumerate(values) if value[1:] in text}
        return {value[0].upper() + value[1:]: place for value, place in found.items()} | found


def lexicon(menu: Menu) -> Lexicon:
    return _lexicon(tuple(menu.items()))


@lru_cache(8)
def _lexicon(slots: tuple[tuple[str, tuple[str, ...]], ...]) -> Lexicon:
    return Lexicon(Menu(dict(slots)))


def _other_forms(phrase: str, slot: str) -> Iterator[str]:
    """Without stops, in the plural, "oat" for "oat milk", "Alder St" for "12 Alder Street"."""
    words = [word for word in phrase.split() if word not in STOPS]
    yield " ".join(words)
    for at in range(1, len(words)):  # "nonfat milk"
        yield " ".join(words[:at]) + " ".join(words[at:])
    yield from _ALSO_CALLED.get(phrase, ())
    if len(phrase) > 2:
        yield f"{phrase}s"
    if len(words) > 1 and words[-1] == slot and words[0] not in ("no", "with", "without"):
        yield " ".join(words[:-1])
    for form in (words, [_SHORT.get(word, word) for word in words]):
        yield " ".join(form)
        if len(form) > 2 and form[0].isdigit():
            yield " ".join(form[1:])
