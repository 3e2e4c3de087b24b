"""The barista's free text as an action. With what it imports, this is the game's `reader`."""

from collections.abc import Collection
from typing import Any

import numpy as np

from dialogym.arrays import Array
from dialogym.envs.coffee.briefing import instructions, notes, plain_reply, recap, tools
from dialogym.envs.coffee.habits import TIMES
from dialogym.envs.coffee.intent import intent_of
from dialogym.envs.coffee.kernels import WORDINGS
from dialogym.envs.coffee.mentions import lexicon
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.observation import CoffeeLayout
from dialogym.envs.coffee.reply import listing, parts_of
from dialogym.envs.coffee.rules import NONE, Reply
from dialogym.envs.coffee.words import customer_words
from dialogym.envs.text.phrases import Unreadable, cue, plain
from dialogym.envs.text.sentences import only, vocabulary
from dialogym.envs.text.tools import chosen

__all__ = [
    "call", "encode", "facts", "instructions", "notes", "plain_reply", "read", "recap",
    "rewordable", "tools", "waste_a_turn",
]  # fmt: skip
_NO = cue(r"no|not|nope|nah|actually|rather|instead|dont|wrong")
_YES = cue(r"yes|yeah|yep|yup|sure|right|exactly|correct|perfect|absolutely|spot on")
_NUMBERS_AND_TIMES = cue(rf"\d+|two|three|usual|same|{'|'.join(TIMES)}")


def read(text: str, layout: CoffeeLayout, observation: Array) -> list[int]:
    """The factored action that `text` stands for."""
    menu, settled = layout.menu, layout.settled(observation).tolist()
    if own := lexicon(menu).own_wording(text):
        return own
    intent = intent_of(text, menu, settled)
    still_open = {slot for slot, value in enumerate(settled) if value == NONE}
    # "Did you say latte?" can only be settled by asking again.
    doubted = intent.checks if layout.noisy and not (intent.suggested or intent.pays) else set()
    asked = intent.asked or doubted
    if sum(map(bool, [asked, intent.suggested, intent.pays])) > 1 or (
        (asked or intent.suggested) and intent.alluded - asked - intent.suggested.keys()
    ):
        raise Unreadable("do one thing at a time: ask, suggest, or ask for payment")
    if asked:
        return _ask(menu, asked)
    if intent.suggested:
        return _suggest(menu, {s: min(own) for s, own in intent.suggested.items()}, still_open)
    if intent.pays:
        return _action(menu, menu.pay)
    if not still_open:
        raise Unreadable('the order is complete, so say "Please pay"')
    if intent.as_before:
        raise Unreadable("to suggest an earlier order, name its values in a question")
    wanted = listing(menu, still_open, "or")
    raise Unreadable(f"ask for the {wanted}, or suggest a value on the menu")


def call(
    name: str, arguments: dict[str, Any], layout: CoffeeLayout, observation: Array
) -> list[int]:
    """The factored action of a call to one of `tools`."""
    menu = layout.menu
    if name == "pay":
        return _action(menu, menu.pay)
    if name == "ask":
        return _action(menu, menu.ask(chosen("slot", arguments.get("slot"), menu.slots)))
    pairs = list(arguments.items())
    if name == "suggest" and "slot" in arguments:
        pairs = [(arguments["slot"], arguments.get("value"))]
    given = {chosen("slot", slot, menu.slots): value for slot, value in pairs}
    values = {s: chosen(menu.slots[s], v, menu[menu.slots[s]]) for s, v in given.items()}
    if name == "suggest" and len(values) == 1:
        return _action(menu, menu.suggest(min(values)), values)
    if len(values) < len(menu):
        raise _incomplete(menu, values)
    return _action(menu, menu.offer, values)


def waste_a_turn(layout: CoffeeLayout, observation: Array) -> list[int]:
    """An action that puzzles: payment while a slot is open, and otherwise a whole order."""
    menu = layout.menu
    return _action(menu, menu.pay if NONE in layout.settled(observation) else menu.offer)


def encode(action: list[int], layout: CoffeeLayout, action_mode: str) -> Any:
    return np.array(action) if action_mode == "factored" else int(layout.menu.flatten(action))


def facts(words: str, layout: CoffeeLayout) -> set[Any]:
    """What a customer's turn conveys, which any rewording must convey too."""
    parts = list(lexicon(layout.menu).split(plain(words)))
    undenied = {phrase for phrase, _ in parts_of(words, layout.menu)}
    named = {(repr(meaning), phrase in undenied) for phrase, meaning in parts if meaning}
    rest = " ".join(phrase for phrase, meaning in parts if not meaning)
    stance = "no" if _NO.search(rest) else "yes" if _YES.search(rest) and not named else ""
    return {*named, *_NUMBERS_AND_TIMES.findall(rest), stance}


def rewordable(words: str, layout: CoffeeLayout) -> bool:
    """Not so a remark, since `facts` cannot tell what one means."""
    if not layout.remarks:
        return True
    menu = layout.menu
    blanks = [NONE] + [0] * 2 * len(menu)
    usual = [customer_words(menu, [one, way, *blanks]) for one in Reply for way in range(WORDINGS)]
    rest = " ".join(phrase for phrase, meaning in lexicon(menu).split(plain(words)) if not meaning)
    return only(rest, vocabulary(plain(" ".join([*usual, "please like make it lets go with"]))))


def _ask(menu: Menu, slots: Collection[int]) -> list[int]:
    if len(slots) > 1:
        raise Unreadable(f"ask for one thing at a time, not for {listing(menu, slots, 'and')}")
    return _action(menu, menu.ask(min(slots)))


def _suggest(menu: Menu, values: dict[int, int], still_open: set[int]) -> list[int]:
    if len(values) == len(still_open) == len(menu):
        return _action(menu, menu.offer, values)
    if len(values) == 1:
        return _action(menu, menu.suggest(min(values)), values)
    if len(still_open) < len(menu):
        raise Unreadable("once part of the order is settled, suggest one value at a time")
    raise _incomplete(menu, values)


def _incomplete(menu: Menu, given: Collection[int]) -> Unreadable:
    missing = listing(menu, set(range(len(menu))).difference(given), "and")
    return Unreadable(f"suggest one value, or a whole order, which also needs the {missing}")


def _action(menu: Menu, head: int, values: dict[int, int] | None = None) -> list[int]:
    return [head, *((values or {}).get(slot, 0) for slot in range(len(menu)))]
