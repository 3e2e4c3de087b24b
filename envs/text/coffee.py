"""The barista's free text as an action, and what the barista is told."""

import re
from collections.abc import Collection

from dialogym import checks
from dialogym.envs.coffee import rules
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.observation import Layout
from dialogym.envs.coffee.rules import NONE
from dialogym.envs.coffee.words import barista_words
from dialogym.envs.text.mentions import Meaning, lexicon
from dialogym.envs.text.phrases import STOPS, Unreadable, cue, plain
from dialogym.jit import Array

_PAY = cue(
    r"pay|paying|payment|check ?out|bill|total|cash|card|charge|settle up|ring (?:\w+ ){1,2}up"
    r"|comes to|(?:thatll|that will|that would|thatd) be (?:\d+|all)|[$€£¥]|dollars?|euros?|owe"
)
_AS_BEFORE = cue(r"usual|same|as before|last time|as always")
# Questions that ask for a familiar slot without its name, and words that only hint at one.
_QUESTIONS = {
    "drink": cue(r"(?:what|which) (?:(?:kind|type|sort) of )?(?:coffee|beverage)"),
    "temperature": cue(r"how (?:hot|warm|cold)|(?:hot|warm) or (?:cold|cool)|cold or (?:hot|warm)"),
    "size": cue(r"how (?:big|large)"),
    "address": cue(r"where|wheres|whereabouts"),
}
_HINTS = {
    "drink": cue(
        r"(?:what|whatll|whatd) (?:\w+ ){1,4}(?:like|get|have|having|want|order|be|make|fancy)"
        r"|take your order|whats your order"
    ),
    "temperature": cue(r"temp|ice"),
    "size": cue(r"(?:small|medium) (?:\S+ ){1,4}large"),
    "address": cue(r"deliver|delivered|delivery|destination|location"),
}
_LEADS_TO_A_NAME = re.compile(
    r"(?<!\S)(?:what|whats|which|how much|how many)"
    r"(?: (?:is|would be|the|your|kind|type|sort|of|preferred|delivery|cup))*$"
)
_DENIES = re.compile(r"(?<!\S)(?:not|no|without|instead of|rather than)(?: (?:a|an|the|your))?$")
# As values, these count only beside their slot's name or in a whole order.
_EVERYDAY = cue(r"a|an|i|yes|no|ok|one|the|to|in|it|you|please|usual|same|any|none|whole")
_LOOK_BACK = 8


class _Reply:
    """A reply, sorted into the slots that it names or asks for and the values that it names."""

    def __init__(self, text: str, menu: Menu, settled: list[int]) -> None:
        self.text, self.menu, self.settled, self.plain = text, menu, settled, plain(text)
        self.open = {slot for slot, value in enumerate(settled) if value == NONE}
        self._parts = list(lexicon(menu).split(self.plain))
        self.rest = " ".join("_" if meaning else words for words, meaning in self._parts)
        self.named: set[int] = set()
        self.asked = self.cued(_QUESTIONS, self.plain)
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
            likely = [self._names(at - 1), self._beside(at), self.named, slots - taken]
            for preferred in (*likely[:2], {place} if listed else (), *likely[2:], self.open):
                slots = slots.intersection(preferred) or slots
            for slot in slots:
                found.setdefault(slot, set()).update(self._as_spelt(slot, options[slot]))
            if len(slots) > 1:
                words, names = self._parts[at][0], _names(self.menu, slots, "or")
                raise Unreadable(f"say whether {checks.shown(words)} is the {names}")
        return found

    def _sort(self, at: int, words: str, meaning: Meaning) -> None:
        before = " ".join(words for words, _ in self._parts[max(at - _LOOK_BACK, 0) : at])
        joined = before.endswith(" and") and self._names(at - 2) & self.asked
        if meaning.names and (joined or _LEADS_TO_A_NAME.search(before)):
            self.asked |= meaning.names
        elif meaning.values and not _DENIES.search(before):
            another_number = before.rpartition(" ")[2].isdigit() and all(
                self.menu[self.menu.slots[slot]][values[0]][0].isdigit() != words[0].isdigit()
                for slot, values in meaning.values.items()
            )
            if not another_number:  # 13 Alder Street is not 12 Alder Street.
                self._mentions[at] = meaning.values
        self.named |= meaning.names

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
        return [value for value in values if spellings[value] in self.text] or values


def read(text: str, layout: Layout, observation: Array) -> list[int]:
    """The factored action that `text` stands for."""
    menu = layout.menu
    if own := lexicon(menu).own_wording(text):
        return own
    reply = _Reply(text, menu, layout.settled(observation).tolist())
    if not reply.open and _PAY.search(reply.rest):
        return _action(menu, menu.pay)
    if len(reply.open) == len(menu) and (order := _whole_order(reply)):
        return _action(menu, menu.offer, order)
    if reply.asked:
        return _ask(reply, reply.asked)
    values = reply.values(everyday=False)
    if choices := {slot for slot, named in values.items() if len(named) > 1}:
        return _ask(reply, choices)  # "Hot or iced?"
    said = {slot: min(named) for slot, named in values.items()}
    # What is settled already may be said back without being suggested.
    if new := {slot: value for slot, value in said.items() if value != reply.settled[slot]}:
        return _suggest(reply, new)
    if _PAY.search(reply.rest):
        return _action(menu, menu.pay)
    if _AS_BEFORE.search(reply.rest) and not said:
        raise Unreadable("to suggest an earlier order, name its values")
    hinted = reply.named | reply.cued(_HINTS, reply.rest)
    if hinted & reply.open or (hinted and not said):
        return _ask(reply, hinted)
    if said and layout.noisy:
        return _ask(reply, said.keys())  # "Did you say latte?" can only be settled by asking again.
    if not reply.open:
        raise Unreadable('the order is complete, so say "Please pay"')
    raise Unreadable(
        f"ask for the {_names(menu, reply.open, 'or')}, or suggest a value on the menu"
    )


def _whole_order(reply: _Reply) -> dict[int, int] | None:
    for everyday in (False, True):
        try:
            values = reply.values(everyday)
        except Unreadable:
            continue
        if [len(named) for named in values.values()] == [1] * len(reply.menu):
            return {slot: min(named) for slot, named in values.items()}
    return None


def _ask(reply: _Reply, slots: Collection[int]) -> list[int]:
    menu = reply.menu
    slots = reply.open.intersection(slots) or set(slots)
    if not reply.asked:  # "And the size of your drink?"
        slots = {slot for slot in slots if plain(menu.slots[slot]) != "drink"} or slots
    if len(slots) > 1:
        raise Unreadable(f"ask for one thing at a time, not for {_names(menu, slots, 'and')}")
    return _action(menu, menu.ask(min(slots)))


def _suggest(reply: _Reply, values: dict[int, int]) -> list[int]:
    menu = reply.menu
    if len(values) == 1:
        return _action(menu, menu.suggest(min(values)), values)
    if len(reply.open) < len(menu):
        raise Unreadable("once part of the order is settled, suggest one value at a time")
    missing = _names(menu, reply.open - values.keys(), "and")
    raise Unreadable(f"suggest one value, or a whole order, which also needs the {missing}")


def _action(menu: Menu, head: int, values: dict[int, int] | None = None) -> list[int]:
    return [head, *((values or {}).get(slot, 0) for slot in range(len(menu)))]


def _names(menu: Menu, slots: Collection[int], conjunction: str) -> str:
    *first, last = (menu.slots[slot] for slot in sorted(slots))
    return f"{', '.join(first)} {conjunction} {last}" if first else last


def waste_a_turn(layout: Layout, observation: Array) -> list[int]:
    """An action that puzzles: payment while a slot is open, and otherwise a whole order."""
    menu = layout.menu
    return _action(menu, menu.pay if NONE in layout.settled(observation) else menu.offer)


def notes(words: str, layout: Layout, observation: Array) -> list[str]:
    """The recognition score of each value that the customer has just named."""
    if not layout.noisy:
        return []
    reply = rules.Reply(observation[layout["reply"]].argmax())
    if reply not in (rules.Reply.STATED, rules.Reply.CORRECTED):
        return []
    scores = zip(
        layout.menu, layout.settled(observation), observation[layout["scores"]], strict=True
    )
    known = [f"{slot} {score:.2f}" for slot, value, score in scores if value != NONE]
    return ["recognition scores: " + ", ".join(known)]


def instructions(layout: Layout, observation: Array, terse: bool = False) -> str:
    menu = layout.menu
    whole = [0] * len(menu)
    lines = [
        "You are a barista taking an order. An order has one value for each of these:",
        *(f"- {slot}: {', '.join(values)}" for slot, values in menu.items()),
        "In each turn, say one short sentence that does one of these:",
        f'- ask for one thing: "{barista_words(menu, [menu.ask(0), *whole])}"',
        f'- suggest one value: "{barista_words(menu, [menu.suggest(0), *whole])}"',
        "- suggest a whole order, only while nothing is settled: "
        f'"{barista_words(menu, [menu.offer, *whole])}"',
        f'- ask for payment, once all is settled: "{barista_words(menu, [menu.pay, *whole])}"',
        "A suggestion with any wrong value gets a bare no, and settles nothing."
        if terse
        else "The customer confirms or corrects each value that you suggest, which settles it.",
        f"An answer earns {rules.STATED_REWARD}, a rightly suggested value {rules.RIGHT_REWARD} "
        f"and payment {rules.PAYMENT:g}. A wrong suggestion costs {rules.WRONG_COST}, anything "
        f"else {rules.PUZZLE_COST}, and every turn {rules.TURN_COST}. You have {rules.MOST_TURNS} "
        "turns. Customers often want what they had before.",
    ]
    if layout.noisy:
        lines.append(
            "You may mishear a value. A recognition score below 0.5 makes that likely, and you "
            f"may ask again. Payment for a wrong order costs {rules.PAYMENT:g}."
        )
    return "\n".join(lines)
