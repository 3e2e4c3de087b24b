"""`keywords`: reads remarks by rules.

The rules were written from the sources' wordings alone, before the targets' existed. They must
never be changed in the light of those, or the method would no longer measure anything.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dialogym.agents.coffee.attentive import AttentiveBarista
from dialogym.agents.protocol import Step, Task, Turn
from dialogym.arrays import Array
from dialogym.envs.coffee.customers import COMPANIONS
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.remarks.rules import MEANING, RemarkKind
from dialogym.envs.coffee.rules import NONE


def _any_of(words: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w)(?:{words})(?!\w)", re.IGNORECASE)


_VISITS = r"(?:visits?|times?|orders?|occasions?|trips?)"
_NUMBERS = {"two": 2, "three": 3, "four": 4, "five": 5}
_ORDINALS = {"second": 2, "third": 3, "fourth": 4, "fifth": 5}
_COUNT = "(?:" + "|".join(_NUMBERS) + ")"
_NUMBER = _any_of("|".join(_NUMBERS | _ORDINALS))
_INTRODUCTION = re.compile(r"\b[Mm]y ((?:[a-z-]+ ){1,2})([A-Z]\w+)")
_LATEST = _any_of(
    r"(?<!\bat )last|latest|previous(?:ly)?|prior|recent(?:ly)?|same|repeat|copy|duplicate|rerun"
    r"|once more"
)
_TWO_BACK = _any_of(
    rf"(?:{_VISITS}|one) (?:before|prior)|before (?:last|that)|two {_VISITS}|last \w* ?but one"
    r"|(?:second|next)[ -](?:to[ -])?(?:last|latest|most recent)|penultimate|two (?:ago|back)"
)
_FOR_A_WHILE = _any_of(
    rf"(?:next|coming|following|for|lasting) {_COUNT}|{_COUNT} {_VISITS} of|back to|only"
    r"|temporar\w+|trial|experiment|up to|stops|no more"
)
_VALUE = "\0"


class HeardRemark(NamedTuple):
    kind: RemarkKind = RemarkKind.PLAIN
    companion: int = NONE
    slot: int = NONE
    value: int = NONE
    visits: int = 0


class KeywordReader:
    def __init__(self, menu: Menu) -> None:
        places = {
            value: (slot, place)
            for slot, values in enumerate(menu.values())
            for place, value in enumerate(values)
        }
        self._places = {value.lower(): place for value, place in places.items()}
        self._values = _any_of("|".join(map(re.escape, sorted(places, key=len, reverse=True))))

    def greeting(self, text: str, companions: list[re.Pattern[str]]) -> HeardRemark:
        """Anyone who is introduced is added to `companions`."""
        text, slot, value = self._without_value(text)
        # A sentence with a value is an aside or an amendment, and says nothing else.
        rest = " ".join(part for part in re.split(r"(?<=[.!?]) ", text) if _VALUE not in part)
        who = next((at for at, known in enumerate(companions) if known.search(rest)), NONE)
        if who == NONE and len(companions) < COMPANIONS and (new := _INTRODUCTION.search(rest)):
            companions.append(_any_of(f"my {new[1].strip()}|{new[2]}"))
            return HeardRemark(RemarkKind.COMPANION, len(companions) - 1)
        if who != NONE and _LATEST.search(rest):
            return HeardRemark(RemarkKind.COMPANIONS_LAST, who, slot, value)
        if who != NONE:
            return HeardRemark(RemarkKind.COMPANION, who)
        if _TWO_BACK.search(rest):
            return HeardRemark(RemarkKind.BEFORE_LAST, NONE, slot, value)
        if _LATEST.search(rest):
            return HeardRemark(RemarkKind.LAST, NONE, slot, value)
        return HeardRemark()

    def farewell(self, text: str) -> HeardRemark:
        text, slot, value = self._without_value(text)
        if slot == NONE:
            return HeardRemark()
        if not (number := _NUMBER.search(text)):
            return HeardRemark(RemarkKind.FOR_GOOD, NONE, slot, value)
        kind = RemarkKind.FOR_A_WHILE if _FOR_A_WHILE.search(text) else RemarkKind.LATER
        return HeardRemark(kind, NONE, slot, value, (_NUMBERS | _ORDINALS)[number[0].lower()])

    def _without_value(self, text: str) -> tuple[str, int, int]:
        """The text with a mark in place of any value, and the slot and place of the last."""
        found = self._values.findall(text) or [""]
        return self._values.sub(_VALUE, text), *self._places.get(found[-1].lower(), (NONE, NONE))


class KeywordBarista(AttentiveBarista):
    def __init__(self, task: Task, lanes: int) -> None:
        super().__init__(task, lanes)
        self._reader = KeywordReader(self.menu)
        self._companions: list[list[re.Pattern[str]]] = [[] for _ in range(lanes)]

    def greetings(self, turn: Turn) -> Array:
        lanes = zip(turn.text, self._companions, turn.learning & turn.active, strict=True)
        read = self._reader.greeting
        return np.array(
            [read(text, known if keep else known[:]) for text, known, keep in lanes], MEANING
        )

    def farewells(self, step: Step, lanes: Array) -> Array:
        paid = step.terminated  # A dialogue that is cut off may end on a value that was asked for.
        texts = [step.next_text[lane] if paid[lane] else "" for lane in lanes]
        return np.array([self._reader.farewell(text) for text in texts], MEANING)


class Keywords:
    """Reads remarks by rules, and counts each person's values."""

    action_mode = "factored"

    def __init__(self, task: Task, seed: int) -> None:
        self._task = task

    def new_agents(self, seeds: Sequence[int]) -> KeywordBarista:
        return KeywordBarista(self._task, len(seeds))
