"""The barista's free text as an action, and what the barista is told."""

from collections.abc import Collection

from dialogym.arrays import Array
from dialogym.envs.coffee import rules
from dialogym.envs.coffee.mentions import lexicon
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.observation import CoffeeLayout
from dialogym.envs.coffee.reply import ParsedReply, listing, parts_of, questions
from dialogym.envs.coffee.rules import NONE
from dialogym.envs.coffee.words import barista_words
from dialogym.envs.text.phrases import Unreadable, cue, plain

_PAY = cue(
    r"pay|paying|paid|payment|check ?out|bill|invoice|total|cash|card|charge|settle|owe"
    r"|comes to"
    r"|ring (?:\w+ ){1,2}up|(?:thatll|that will|that would|thatd) be (?:\d+|all|two|three|four"
    r"|five|six|seven|eight|nine|ten)|\d+ \. \d\d|[$€£¥]|dollars?|euros?|pounds|bucks"
)
_AS_BEFORE = cue(r"usual|same|as before|last time|as always")
# Words that only hint at a familiar slot.
_HINTS = {
    "drink": cue(
        r"(?:what|whatll|whatd) (?:\w+ ){1,4}(?:like(?! about)|get|have|having|want|order|be|make"
        r"|fancy|drinking|mood|after|brew|fix|ordering|pour|prepare|do for you)"
        r"|take your order|whats your order|(?:can|may) i help"
    ),
    "temperature": cue(r"temp|ice"),
    "size": cue(r"(?:small|medium) (?:\S+ ){1,4}large|ounces|how much coffee"),
    "address": cue(r"deliver|delivered|delivery|destination|location|drop off"),
}


def read(text: str, layout: CoffeeLayout, observation: Array) -> list[int]:
    """The factored action that `text` stands for."""
    menu = layout.menu
    if own := lexicon(menu).own_wording(text):
        return own
    parts, settled = parts_of(text, menu), layout.settled(observation).tolist()
    whole, asking = (ParsedReply(text, some, menu, settled) for some in (parts, questions(parts)))
    if not whole.open and _PAY.search(whole.rest):
        return _action(menu, menu.pay)
    if len(whole.open) == len(menu) and (order := _whole_order(whole) or _whole_order(asking)):
        return _action(menu, menu.offer, order)
    # In "You had a latte last time. Iced today?" the question is what counts.
    return _one_step(asking if asking.asked or _news(asking) else whole, layout.noisy)


def _whole_order(reply: ParsedReply) -> dict[int, int] | None:
    for everyday in (False, True):
        try:
            values = reply.values(everyday)
        except Unreadable:
            continue
        if [len(named) for named in values.values()] == [1] * len(reply.menu):
            return {slot: min(named) for slot, named in values.items()}
    return None


def _news(reply: ParsedReply) -> dict[int, set[int]]:
    """The values named for each slot. What is settled may be said back without being suggested."""
    values = reply.values(everyday=False)
    return {slot: named for slot, named in values.items() if named != {reply.settled[slot]}}


def _one_step(reply: ParsedReply, noisy: bool) -> list[int]:
    menu, news = reply.menu, _news(reply)
    if unanswered := {slot for slot in reply.asked if len(news.get(slot, ())) != 1}:
        return _ask(reply, unanswered)
    if choices := {slot for slot, named in news.items() if len(named) > 1}:
        return _ask(reply, choices)  # "Hot or iced?"
    if news:
        return _suggest(reply, {slot: min(named) for slot, named in news.items()})
    if _PAY.search(reply.rest):
        return _action(menu, menu.pay)
    said_back = reply.values(everyday=False).keys()
    if _AS_BEFORE.search(reply.rest) and not said_back:
        raise Unreadable("to suggest an earlier order, name its values")
    hinted = reply.named | reply.cued(_HINTS, reply.rest)
    if hinted & reply.open or (hinted and not said_back):
        return _ask(reply, hinted)
    if said_back and noisy:
        return _ask(reply, said_back)  # "Did you say latte?" can only be settled by asking again.
    if not reply.open:
        raise Unreadable('the order is complete, so say "Please pay"')
    wanted = listing(menu, reply.open, "or")
    raise Unreadable(f"ask for the {wanted}, or suggest a value on the menu")


def _ask(reply: ParsedReply, slots: Collection[int]) -> list[int]:
    menu = reply.menu
    slots = reply.open.intersection(slots) or set(slots)
    if not reply.asked:  # "And the size of your drink?"
        slots = {slot for slot in slots if plain(menu.slots[slot]) != "drink"} or slots
    if len(slots) > 1:
        raise Unreadable(f"ask for one thing at a time, not for {listing(menu, slots, 'and')}")
    return _action(menu, menu.ask(min(slots)))


def _suggest(reply: ParsedReply, values: dict[int, int]) -> list[int]:
    menu = reply.menu
    if len(values) == 1:
        return _action(menu, menu.suggest(min(values)), values)
    if len(reply.open) < len(menu):
        raise Unreadable("once part of the order is settled, suggest one value at a time")
    missing = listing(menu, reply.open - values.keys(), "and")
    raise Unreadable(f"suggest one value, or a whole order, which also needs the {missing}")


def _action(menu: Menu, head: int, values: dict[int, int] | None = None) -> list[int]:
    return [head, *((values or {}).get(slot, 0) for slot in range(len(menu)))]


def waste_a_turn(layout: CoffeeLayout, observation: Array) -> list[int]:
    """An action that puzzles: payment while a slot is open, and otherwise a whole order."""
    menu = layout.menu
    return _action(menu, menu.pay if NONE in layout.settled(observation) else menu.offer)


def notes(words: str, layout: CoffeeLayout, observation: Array) -> list[str]:
    """The recognition score of each value that the customer has just named."""
    if not layout.noisy:
        return []
    reply = rules.Reply(int(observation[layout["reply"]].argmax()))
    if reply not in (rules.Reply.STATED, rules.Reply.CORRECTED):
        return []
    scores = zip(
        layout.menu, layout.settled(observation), observation[layout["scores"]], strict=True
    )
    known = [f"{slot} {score:.2f}" for slot, value, score in scores if value != NONE]
    return ["recognition scores: " + ", ".join(known)]


def instructions(layout: CoffeeLayout, observation: Array, terse: bool = False) -> str:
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
        f"else {rules.PUZZLE_COST}, and every turn {rules.TURN_COST}. You have {rules.MAX_TURNS} "
        "turns. Customers often want what they had before.",
    ]
    if layout.noisy:
        lines.append(
            "You may mishear a value. A recognition score below 0.5 makes that likely, and you "
            f"may ask again. Payment for a wrong order costs {rules.PAYMENT:g}."
        )
    return "\n".join(lines)
