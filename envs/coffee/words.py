"""The coffee game in words.

The customer has four wordings for each reply, so that the words are more than labels of acts.
The barista has one wording for each action.
"""

from collections.abc import Mapping, Sequence

from dialogym.arrays import Array
from dialogym.envs.coffee.habits import TIMES
from dialogym.envs.coffee.menu import DEFAULT_MENU, Menu
from dialogym.envs.coffee.rules import NONE, Mark, Reply

_REPLIES = {
    Reply.GREETED: (
        "I'd like to order a coffee.",
        "Could I get a coffee, please?",
        "One coffee for me, please.",
        "I'm here for a coffee.",
    ),
    Reply.STATED: ("{}, please.", "I'd like {}.", "Make it {}.", "Let's go with {}."),
    Reply.CONFIRMED: ("Yes.", "Yes, please.", "That's right.", "Exactly, thanks."),
    Reply.CORRECTED: (
        "No, {} today.",
        "Actually, I'd like {}.",
        "Not quite: make it {}.",
        "I'd rather have {} this time.",
    ),
    Reply.DECLINED: ("No.", "No, thanks.", "Not that.", "That's not it."),
    Reply.PUZZLED: (
        "Sorry, what?",
        "I don't follow.",
        "That makes no sense just now.",
        "Hm? You've lost me.",
    ),
    Reply.PAID: ("Paid, thank you.", "Here you are.", "Done, it's paid.", "I've just paid."),
    Reply.LEFT: ("Never mind. Goodbye.", "I'll leave it.", "I have to go.", "Forget it, bye."),
}
_GREETINGS_ON_ANY_MENU = (
    "I'd like to order.",
    "Could I place an order, please?",
    "One order for me, please.",
    "I'm here to order.",
)
_QUESTIONS = {
    "drink": "What would you like to drink?",
    "address": "What address shall we bring it to?",
}


def describe(order: Mapping[str, str]) -> str:
    """Values in a phrase: "tall hot macchiato to 12 Alder Street", or else just a list."""
    if not order.keys() <= DEFAULT_MENU.keys():
        return ", ".join(order.values())
    words = [order[slot] for slot in ("size", "temperature", "drink") if slot in order]
    if "address" in order:
        words.append(f"to {order['address']}" if words else order["address"])
    return " ".join(words)


def barista_words(menu: Menu, action: Sequence[int] | Array) -> str:
    """A factored action in words. For a flat one, pass `menu.factored[action]`."""
    head, *values = action
    if head < menu.pay:
        slot = menu.slots[head]
        return _QUESTIONS.get(slot, f"What {slot} would you like?")
    if head == menu.pay:
        return "That's everything. Please pay."
    if head == menu.offer:
        return f"Same as before? {capital(describe(menu.order(values)))}?"
    place = head - menu.suggest(0)
    slot = menu.slots[place]
    return f"Shall the {slot} be {menu[slot][values[place]]}?"


def customer_words(menu: Menu, description: Sequence[int]) -> str:
    """The words for a row of `kernels.describe_replies`."""
    reply, wording, time, *rest = description
    marks, values = rest[: len(menu)], rest[len(menu) :]

    def sentence(reply: Reply, mark: Mark) -> str:
        places = [value if marks[slot] == mark else NONE for slot, value in enumerate(values)]
        neutral = reply == Reply.GREETED and not menu.is_default
        wordings = _GREETINGS_ON_ANY_MENU if neutral else _REPLIES[reply]
        return capital(wordings[wording].format(describe(menu.order(places))))

    sentences = [] if time == NONE else [f"Good {TIMES[time]}."]
    if reply != Reply.STATED:
        sentences.append(sentence(Reply(reply), Mark.CORRECTED))
    if Mark.STATED in marks:
        sentences.append(sentence(Reply.STATED, Mark.STATED))
    return " ".join(sentences)


def tip_words(tip: float) -> str:
    return f"Here's a tip of {tip:.2f}."


def capital(text: str) -> str:
    # Only ASCII: a capital ß or ŉ is spelt otherwise, and would hide the value.
    return text[:1].upper() + text[1:] if text[:1].isascii() else text
