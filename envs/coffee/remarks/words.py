"""Remarks in words. Sources and targets use separate halves of the wordings."""

import tomllib
from functools import cache
from importlib.resources import files
from typing import Any

from dialogym.envs.coffee.customers import Customer
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.remarks.rules import Naming, RemarkKind
from dialogym.envs.coffee.rules import NONE
from dialogym.envs.coffee.words import capital

_COUNTS = {2: ("two", "second"), 3: ("three", "third"), 4: ("four", "fourth"), 5: ("five", "fifth")}
_NAMINGS = {
    Naming.BOTH: "my {relation} {name}",
    Naming.NAME: "{name}",
    Naming.RELATION: "my {relation}",
}
_POINTERS = (RemarkKind.LAST, RemarkKind.BEFORE_LAST, RemarkKind.COMPANIONS_LAST)


@cache
def wordings(half: str) -> dict[str, list[str]]:
    content = tomllib.loads((files(__package__) / f"{half}.toml").read_text("utf-8"))
    return dict(content["wordings"])


def remark_words(menu: Menu, customer: Customer, remark: tuple[Any, ...]) -> str:
    """The words for a `REMARK` record."""
    kind, companion, slot, value, visits, naming, wording, amendment_wording = remark
    blanks = {}
    if slot != NONE:
        blanks["slot"], blanks["value"] = menu.slots[slot], menu[menu.slots[slot]][value]
    if companion != NONE:
        blanks["who"] = _NAMINGS[naming].format(**customer.companions[companion]._asdict())
    if visits:
        blanks["count"], blanks["nth"] = _COUNTS[visits]

    def sentence(key: str, draw: float) -> str:
        choices = wordings(customer.wordings)[key]
        return capital(choices[int(draw * len(choices))].format(**blanks))

    words = sentence(RemarkKind(kind).name.lower(), wording)
    if kind in _POINTERS and slot != NONE:
        words += " " + sentence("amendment", amendment_wording)
    return words
