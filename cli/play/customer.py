"""What a person types as the customer, as a manner and the values that they want."""

from collections.abc import Iterable, Sequence

from dialogym import checks
from dialogym.cli.play.terminal import unknown
from dialogym.envs.coffee.mentions import lexicon
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.rules import Act, Manner
from dialogym.envs.coffee.two_player.env import Request
from dialogym.envs.text.phrases import STOPS, cue, plain
from dialogym.errors import InputError

_YES = {"y", "yes", "yeah", "yep", "ok", "okay", "sure", "right", "same", "exactly"}
_NO = {"n", "no", "nope", "not"}
_PAY = {"pay", "paid", "here", "thanks"}
_LEAVE = {"leave", "bye", "goodbye"}
# Any other word might be a misspelt value, which must not pass for a confirmation.
_FILLER = cue(
    r"a|an|and|at|but|actually|as|before|can|could|for|get|have|i|id|ill|im|is|it|its|just|like"
    r"|make|me|my|of|one|please|rather|thanks?|thats?|the|this|time|to|today|want|with|would|you"
)


def numbered(values: Sequence[str]) -> dict[str, str]:
    """Values by the numbers that choose them; none where a value is itself a number."""
    if any(value.isdigit() for value in values):
        return {}
    return {str(number): value for number, value in enumerate(values, 1)}


def read_reply(line: str, menu: Menu, request: Request) -> tuple[Manner, dict[str, str]]:
    """A line that is no clear reply to the request is an `InputError`."""
    values, denied, words = _sort(line, menu, request)
    if words & _LEAVE:
        return Manner.LEAVE, {}
    if request.act == Act.PAY:
        if values or words & _NO or (words and not words & (_YES | _PAY)):
            raise unknown(line, ["pay", "leave", "quit"], "the order is settled, so pay or leave")
        return Manner.ANSWER, {}
    if strange := {word for word in words - _YES - _NO if not _FILLER.fullmatch(word)}:
        known = ["yes", "leave", "quit", *(value for slot in menu for value in menu[slot])]
        first = min(strange, key=plain(line).split().index)
        raise unknown(first, known, f"{checks.shown(first)} is not on the menu")
    for slot in values.keys() - {*request.open, *request.about}:
        raise InputError(f"the {slot} is settled already")
    if request.act == Act.ASK and request.about[0] not in values:
        slot = request.about[0]
        raise InputError(f"choose the {slot} from {checks.listed(menu[slot])}")
    if request.act != Act.ASK:
        corrected = any(values.get(slot, value) != value for slot, value in request.named.items())
        if denied - values.keys() or (words & _NO and not corrected):
            return Manner.DECLINE, {}
        if not (words & _YES or values.keys() & request.named.keys()):
            raise InputError("say yes, no, or what you want instead")
    wanted = request.named | values
    everything = wanted.keys() >= set(request.open)
    return Manner.VOLUNTEER if everything else Manner.ANSWER, wanted


def _sort(line: str, menu: Menu, request: Request) -> tuple[dict[str, str], set[str], set[str]]:
    """The values that a line asks for, the slots whose value it denies, and its other words."""
    if request.act == Act.ASK:
        slot = request.about[0]
        if value := line if line in menu[slot] else numbered(menu[slot]).get(line):
            return {slot: value}, set(), set()
    values: dict[str, str] = {}
    denied, words, before = set(), set(), ""
    for phrase, meaning in lexicon(menu).split(plain(line)):
        # On a menu with the values yes and no, a reply to a suggestion still opens with the word.
        opening = not before and request.act != Act.ASK and phrase in _YES | _NO
        if meaning and meaning.values and not opening:
            options = {menu.slots[slot]: places for slot, places in meaning.values.items()}
            slot = _likeliest(phrase, options, request, values, before)
            value = menu[slot][options[slot][0]]
            if before == "not":
                denied |= {slot} if value == request.named.get(slot) else set()
            elif values.setdefault(slot, value) != value:
                raise InputError(f"choose one {slot}, {values[slot]} or {value}")
        elif opening or not (meaning or phrase in STOPS):
            words.add(phrase)
        before = phrase
    return values, denied, words


def _likeliest(
    phrase: str, options: Iterable[str], request: Request, taken: Iterable[str], before: str
) -> str:
    """The slot of a value that several slots may have."""
    slots = set(options)
    named = [slot for slot in slots if plain(slot) == before]
    for preferred in (named, slots.difference(taken), request.about, request.open):
        slots = slots.intersection(preferred) or slots
    if len(slots) > 1:
        first, second, *_ = sorted(slots)
        raise InputError(f"say '{first} {phrase}' or '{second} {phrase}'")
    return slots.pop()
