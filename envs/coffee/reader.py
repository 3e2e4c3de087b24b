"""The coffee game in words: the barista's replies as actions, and its actions as replies."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from dialogym.arrays import Array
from dialogym.envs.coffee import briefing
from dialogym.envs.coffee.habits import TIMES
from dialogym.envs.coffee.intent import intent_of
from dialogym.envs.coffee.kernels import WORDINGS
from dialogym.envs.coffee.mentions import Lexicon, lexicon
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.observation import CoffeeLayout
from dialogym.envs.coffee.reply import listing, parts_of
from dialogym.envs.coffee.rules import NONE, Reply
from dialogym.envs.coffee.words import barista_words, customer_words
from dialogym.envs.text.interface import TextInterface
from dialogym.envs.text.phrases import Unreadable, cached_if_short, cue, plain
from dialogym.envs.text.sentences import only, vocabulary
from dialogym.envs.text.tools import Tool, chosen

_NO = cue(r"no|not|nope|nah|actually|rather|instead|dont|wrong")
_YES = cue(r"yes|yeah|yep|yup|sure|right|exactly|correct|perfect|absolutely|spot on")
_NUMBERS_AND_TIMES = cue(rf"\d+|two|three|usual|same|{'|'.join(TIMES)}")


class CoffeeText(TextInterface):
    """The coffee game's text interface, for one menu and one set of rules."""

    roles = ("barista", "customer")

    def __init__(self, layout: CoffeeLayout, terse: bool = False, factored: bool = False) -> None:
        self._layout, self._factored = layout, factored
        self._menu = menu = layout.menu
        self._lexicon = lexicon(menu)
        self._instructions = briefing.instructions(layout, terse)
        self.tools = (
            Tool("ask", "Ask for one thing.", {"slot": menu.slots}),
            Tool("suggest", "Suggest one value on the menu.", {"slot": menu.slots, "value": ()}),
            Tool("offer", "Suggest a whole order, only while nothing is settled.", dict(menu)),
            Tool("pay", "Ask for payment, once all is settled."),
        )
        # A customer may name a value of every slot, and a reason may name every slot.
        named = sum(2 * len(slot) + max(map(len, menu[slot])) + 16 for slot in menu)
        self.longest_turn = 2000 + named

    def instructions(self, observation: Array) -> str:
        return self._instructions

    def read(self, text: str, observation: Array) -> Any:
        settled = tuple(self._layout.settled(observation).tolist())
        return self._encode(_read(text, self._lexicon, settled, self._layout.noisy))

    def call(self, tool: Tool, arguments: Mapping[str, Any], observation: Array) -> Any:
        return self._encode(_call(tool, arguments, self._menu))

    def unread(self, observation: Array) -> Any:
        """An action that puzzles: payment while a slot is open, and otherwise a whole order."""
        menu, is_open = self._menu, NONE in self._layout.settled(observation)
        return self._encode(_action(menu, menu.pay if is_open else menu.offer))

    def notes(self, words: str, observation: Array) -> list[str]:
        return briefing.recognition_scores(self._layout, observation)

    def plain_reply(self, observation: Array) -> str:
        menu, settled = self._menu, self._layout.settled(observation).tolist()
        head = menu.ask(settled.index(NONE)) if NONE in settled else menu.pay
        return barista_words(menu, _action(menu, head))

    def write(self, action: Any, observation: Array) -> str:
        return barista_words(self._menu, self._decode(action))

    def write_call(self, action: Any, observation: Array) -> tuple[str, Mapping[str, str]]:
        menu, (head, *values) = self._menu, self._decode(action)
        if head < menu.pay:
            return "ask", {"slot": menu.slots[head]}
        if head == menu.pay:
            return "pay", {}
        if head == menu.offer:
            return "offer", menu.order(values)
        slot = menu.slots[head - menu.suggest(0)]
        return "suggest", {"slot": slot, "value": menu.order(values)[slot]}

    def facts(self, words: str) -> set[Any] | None:
        parts = list(self._lexicon.split(plain(words)))
        undenied = {phrase for phrase, _ in parts_of(words, self._menu)}
        named = {(repr(meaning), phrase in undenied) for phrase, meaning in parts if meaning}
        rest = " ".join(phrase for phrase, meaning in parts if not meaning)
        stance = "no" if _NO.search(rest) else "yes" if _YES.search(rest) and not named else ""
        return {*named, *_NUMBERS_AND_TIMES.findall(rest), stance}

    def rewordable(self, words: str) -> bool:
        """A remark is not, since `facts` cannot tell what it means."""
        if not self._layout.remarks:
            return True
        parts = self._lexicon.split(plain(words))
        return only(" ".join(phrase for phrase, meaning in parts if not meaning), self._stock_words)

    @cached_property
    def _stock_words(self) -> frozenset[str]:
        """The words of all the customer's turns that hold no remark."""
        blanks = [NONE] + [0] * 2 * len(self._menu)
        turns = [
            customer_words(self._menu, [reply, wording, *blanks])
            for reply in Reply
            for wording in range(WORDINGS)
        ]
        return vocabulary(plain(" ".join([*turns, "please like make it lets go with"])))

    def _encode(self, factored: list[int]) -> Any:
        return np.array(factored) if self._factored else int(self._menu.flatten(factored))

    def _decode(self, action: Any) -> Any:
        return np.asarray(action if self._factored else self._menu.factored[action]).tolist()


@cached_if_short
def _read(text: str, words: Lexicon, settled: tuple[int, ...], noisy: bool) -> list[int]:
    """The factored action that `text` stands for."""
    if action := words.own_wording(text):
        return action
    menu = words.menu
    intent = intent_of(text, menu, list(settled))
    still_open = {slot for slot, value in enumerate(settled) if value == NONE}
    # "Did you say latte?" can only be settled by asking again.
    doubted = intent.checks if noisy and not (intent.suggested or intent.pays) else set()
    asked = intent.asked or doubted
    if sum(map(bool, [asked, intent.suggested, intent.pays])) > 1 or (
        (asked or intent.suggested) and intent.alluded - asked - intent.suggested.keys()
    ):
        raise Unreadable("do one thing at a time: ask, suggest, or ask for payment")
    if asked:
        return _ask(menu, asked)
    if intent.suggested:
        values = {slot: min(candidates) for slot, candidates in intent.suggested.items()}
        return _suggest(menu, values, still_open)
    if intent.pays:
        return _action(menu, menu.pay)
    if not still_open:
        raise Unreadable('the order is complete, so say "Please pay"')
    if intent.as_before:
        raise Unreadable("to suggest an earlier order, name its values in a question")
    wanted = listing(menu, still_open, "or")
    raise Unreadable(f"ask for the {wanted}, or suggest a value on the menu")


def _call(tool: Tool, arguments: Mapping[str, Any], menu: Menu) -> list[int]:
    """The factored action of a tool call."""
    if tool.name == "pay":
        return _action(menu, menu.pay)
    if tool.name == "ask":
        return _action(menu, menu.ask(tool.choice("slot", arguments)))
    pairs = list(arguments.items())
    if tool.name == "suggest" and "slot" in arguments:
        pairs = [(arguments["slot"], arguments.get("value"))]
    given = {chosen("slot", slot, menu.slots): value for slot, value in pairs}
    values = {
        slot: chosen(menu.slots[slot], value, menu[menu.slots[slot]])
        for slot, value in given.items()
    }
    if tool.name == "suggest" and len(values) == 1:
        return _action(menu, menu.suggest(min(values)), values)
    if len(values) < len(menu):
        raise _incomplete(menu, values)
    return _action(menu, menu.offer, values)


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
