"""A barista's reply, sorted into the slots and the values that it speaks of."""

import re
from collections.abc import Collection

from dialogym import checks
from dialogym.envs.coffee.mentions import Meaning, lexicon
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.rules import NONE
from dialogym.envs.text.denial import THING, affirmed
from dialogym.envs.text.phrases import STOPS, Unreadable, cue, plain

Part = tuple[str, Meaning | None]

# Questions that ask for a familiar slot without its name.
_QUESTIONS = {
    "drink": cue(r"(?:what|which) (?:(?:kind|type|sort) of )?(?:coffee|beverage)s?"),
    "temperature": cue(r"how (?:hot|warm|cold)|(?:hot|warm) or (?:cold|cool)|cold or (?:hot|warm)"),
    "size": cue(
        r"how (?:big|large|small|many ounces)|(?:what|which) cup"
        r"|(?:big|small|regular|large) or (?:a )?(?:big|small|regular|large)"
    ),
    "address": cue(
        r"(?:^|(?<=[,:] )|(?<=and )|(?<=me )|(?<=know )|(?<=ask )|(?<=to )|(?<=so ))wheres?"
        r"|where \?|whereabouts|(?:what|which) (?:street|place|location)"
    ),
}
_LEADS_TO_A_NAME = re.compile(
    r"(?<!\S)(?:what|whats|which|how much|how many)"
    r"(?: (?:is|would be|about|the|your|kind|type|sort|of|preferred|delivery|cup))*$"
)
_SMALL_TALK = cue(
    r"(?:hot|warm|cold) (?:day|morning|afternoon|evening|weather|outside|out|welcome)|small talk"
)
_FOR_EXAMPLE = re.compile(r"\be\.g\b\.?", re.I)
# As values, these count only beside their slot's name or in a whole order.
_EVERYDAY = cue(r"a|an|i|yes|no|ok|one|the|to|in|it|you|please|usual|same|any|none|whole")
_LOOK_BACK = 8


def parts_of(text: str, menu: Menu) -> list[Part]:
    """The menu's phrases and the other words, without those that are denied."""
    parts = list(lexicon(menu).split(plain(_FOR_EXAMPLE.sub("for example", text))))
    kept = affirmed([THING if meaning else words for words, meaning in parts])
    following = [words for words, _ in parts[1:]]
    for at, after in enumerate(following):
        kept[at] &= not _SMALL_TALK.fullmatch(f"{parts[at][0]} {after}")
    return [part for part, stands in zip(parts, kept, strict=True) if stands]


def listing(menu: Menu, slots: Collection[int], conjunction: str) -> str:
    *first, last = (menu.slots[slot] for slot in sorted(slots))
    return f"{', '.join(first)} {conjunction} {last}" if first else last


class ParsedReply:
    """What some `parts` of a `text` speak of.

    Attributes:
        rest: The words, with `THING` for each of the menu's phrases.
        named: The slots whose names stand in it.
        asked: Those that it plainly asks for.
    """

    def __init__(self, text: str, parts: list[Part], menu: Menu, settled: list[int]) -> None:
        self._text, self._parts, self.menu, self.settled = text, parts, menu, settled
        self.open = {slot for slot, value in enumerate(settled) if value == NONE}
        self.words = " ".join(words for words, _ in parts)
        self.rest = " ".join(THING if meaning else words for words, meaning in self._parts)
        self.named: set[int] = set()
        self.asked = self.cued(_QUESTIONS, self.words)
        self._mentions: dict[int, dict[int, list[int]]] = {}  # by their place among the parts
        for at, (words, meaning) in enumerate(self._parts):
            if meaning:
                self._sort(at, words, meaning)

    def cued(self, cues: dict[str, re.Pattern[str]], text: str) -> set[int]:
        names = enumerate(map(plain, self.menu))
        return {slot for slot, name in names if name in cues and cues[name].search(text)}

    def values(self, everyday: bool) -> dict[int, set[int]]:
        """The values named for each slot. A value of several slots goes to the likeliest."""
        mentions = {
            at: options
            for at, options in self._mentions.items()
            if everyday
            or not _EVERYDAY.fullmatch(self._parts[at][0])
            or self._beside(at) & {*options}
        }
        listed = len(mentions) == len(self.menu)
        taken = {slot for options in mentions.values() if len(options) == 1 for slot in options}
        found: dict[int, set[int]] = {}
        for place, (at, options) in enumerate(mentions.items()):
            slots = set(options)
            by_position = [self._names(at - 1), self._beside(at), {place} if listed else set()]
            for preferred in (*by_position, self.named, slots - taken, self.open):
                slots = slots.intersection(preferred) or slots
            if len(slots) > 1:
                words, names = self._parts[at][0], listing(self.menu, slots, "or")
                raise Unreadable(f"say whether {checks.shown(words)} is the {names}")
            (slot,) = slots
            found.setdefault(slot, set()).update(self._as_spelt(slot, options[slot]))
        return found

    def _sort(self, at: int, words: str, meaning: Meaning) -> None:
        before = " ".join(words for words, _ in self._parts[max(at - _LOOK_BACK, 0) : at])
        joined = before.endswith(" and") and self._names(at - 2) & self.asked
        if meaning.names and (joined or _LEADS_TO_A_NAME.search(before)):
            self.asked |= meaning.names
        elif meaning.values and not self._is_the_question(at, meaning):
            another_number = before.rpartition(" ")[2].isdigit() and all(
                self.menu[self.menu.slots[slot]][values[0]][0].isdigit() != words[0].isdigit()
                for slot, values in meaning.values.items()
            )
            if not another_number:  # 13 Alder Street is not 12 Alder Street.
                self._mentions[at] = meaning.values
        self.named |= meaning.names

    def _is_the_question(self, at: int, meaning: Meaning) -> bool:
        """As "large" is in "How large?" and in "Regular or large?"."""
        near = {words for words, _ in self._parts[max(at - 1, 0) : at + 2]}
        return bool(near & {"how", "or"} and self.asked & meaning.values.keys())

    def _names(self, at: int) -> set[int]:
        meaning = self._parts[at][1] if at >= 0 else None
        return meaning.names if meaning else set()

    def _beside(self, at: int) -> set[int]:
        """The slots named in the same clause."""
        slots: set[int] = set()
        after = range(at + 1, min(at + _LOOK_BACK, len(self._parts)))
        for side in (range(at - 1, max(at - _LOOK_BACK, -1), -1), after):
            for near in side:
                if self._parts[near][0] in STOPS.replace(":", ""):
                    break
                slots |= self._names(near)
        return slots

    def _as_spelt(self, slot: int, values: list[int]) -> list[int]:
        """Of values that differ only in case, accents or number, those that the text spells."""
        spellings = self.menu[self.menu.slots[slot]]
        return [value for value in values if spellings[value] in self._text] or values
