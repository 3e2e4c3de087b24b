"""All that is said at one coffee counter, as the lines of a script."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from dialogym.agents.petal.qfunction import LINE, Script
from dialogym.agents.petal.words import Vocabulary, split
from dialogym.arrays import Array
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.rules import MAX_TURNS
from dialogym.envs.coffee.words import barista_words


class Candidates(NamedTuple):
    """The barista's replies, as lines. A whole order is the frame and one piece for each slot."""

    plain: Array  # questions, payment and single suggestions, by their flat action
    frame: Array  # one line
    pieces: Array  # by value
    edges: Array  # each slot's first value, and the number of values


def plain_replies(menu: Menu) -> list[str]:
    """The words of every action but the whole orders, in the order of flat actions."""
    slots = len(menu)
    heads = [(head, 0) for head in range(menu.pay + 1)]
    heads += [(menu.suggest(slot), at) for slot in range(slots) for at in range(menu.sizes[slot])]
    return [barista_words(menu, [head, *[at] * slots]) for head, at in heads]


def offer_frame(menu: Menu) -> list[str]:
    """The words of a whole order, without its values."""
    blank = Menu({slot: ["\0"] for slot in menu})
    return split(barista_words(blank, [blank.offer, *[0] * len(menu)]).replace("\0", " "))


class Phrasebook(dict[str, int]):
    """Gives the line of a customer's text, which it reads only the first time.

    `room[lane, turn]` is a place among the tokens, where a whole order can be put together.
    """

    def __init__(self, menu: Menu, vocabulary: Vocabulary, lanes: int) -> None:
        self._vocabulary, self._lines, self._tokens = vocabulary, 0, 0
        set_of = np.repeat(np.arange(len(menu)), menu.sizes)
        self.script = Script(np.zeros(64, LINE), np.zeros(64, np.int32), set_of)

        named: list[list[int]] = [[]] * (menu.pay + 1) + [[value] for value in range(len(set_of))]
        plain = [vocabulary.bag(split(text)) for text in plain_replies(menu)]
        frame = vocabulary.bag(offer_frame(menu))
        pieces = [
            [word for word in vocabulary.numbers(split(value)) if word not in frame]
            for values in menu.values()
            for value in values
        ]
        self.candidates = Candidates(
            self._add_all(plain, named),
            self._add_all([frame], [[]]),
            self._add_all(pieces, named[menu.pay + 1 :]),
            np.array([*menu.offsets, len(set_of)]),
        )
        longest = np.maximum.reduceat([len(piece) for piece in pieces], menu.offsets)
        width = len(frame) + int(longest.sum()) + len(menu)
        self.room = self._tokens + width * np.arange(lanes * MAX_TURNS).reshape(lanes, -1)
        self._tokens += width * self.room.size

    def __missing__(self, text: str) -> int:
        line = self[text] = self._add(self._vocabulary.bag(split(text)), [])
        return line

    def _add_all(self, bags: Iterable[list[int]], named: Iterable[Sequence[int]]) -> Array:
        added = [self._add(bag, choices) for bag, choices in zip(bags, named, strict=True)]
        return self.script.lines[added]

    def _add(self, bag: list[int], choices: Sequence[int]) -> int:
        start = self._tokens
        self._tokens += len(bag) + len(choices)
        self._lines += 1
        lines, tokens, set_of = self.script
        lines, tokens = _grown(lines, self._lines), _grown(tokens, self._tokens)
        lines[self._lines - 1] = start, start + len(bag), self._tokens, 1
        tokens[start : self._tokens] = [*bag, *choices]
        self.script = Script(lines, tokens, set_of)
        return self._lines - 1


def _grown(array: Array, needed: int) -> Array:
    return array if needed <= len(array) else np.resize(array, 2 * needed)
