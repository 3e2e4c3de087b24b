"""Text in and text out for either game, as pure functions of what the agent can observe."""

import re
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.coffee import reader as coffee
from dialogym.envs.coffee.observation import CoffeeLayout
from dialogym.envs.negotiation import reader as negotiation
from dialogym.envs.text.phrases import Unreadable

MAX_CHARACTERS = 10_000
# Language models think aloud, and go on to write the other side's lines.
_NOT_SAID = re.compile(r"\A\s*<think>.*?</think>|\n\W{0,4}(?:customer|user)\W{0,4}:.*", re.I | re.S)


class Reading(NamedTuple):
    """An action of the game. With a `reason`, the text was not read, and it just spends a turn."""

    action: Any
    reason: str = ""


def read(text: str, layout: Any, observation: Array, action_mode: str = "flat") -> Reading:
    """The action that an agent's reply stands for. Negotiation has one action mode only."""
    if not isinstance(text, str):
        raise checks.validation_error("a reply", "text", text)
    game, reason = _game(layout), ""
    try:
        if len(words := spoken(text)) > MAX_CHARACTERS:
            raise Unreadable(f"a reply may have {MAX_CHARACTERS:,} characters at most")
        action = game.read(words, layout, observation)
    except Unreadable as error:
        action, reason = game.waste_a_turn(layout, observation), str(error)
    if game is negotiation:
        return Reading(int(action), reason)
    factored = action_mode == "factored"
    return Reading(np.array(action) if factored else int(layout.menu.flatten(action)), reason)


def spoken(text: str) -> str:
    """A reply without the thoughts before it or the other side's lines after it."""
    return _NOT_SAID.sub("", text).strip()


def annotate(words: str, layout: Any, observation: Array, reason: str = "") -> str:
    """The user's words, then in square brackets any recognition score and any `reason`."""
    notes = _game(layout).notes(words, layout, observation)
    notes += [f"not understood: {reason}"] if reason else []
    return " ".join([words, *(f"[{note}]" for note in notes)]).strip()


def instructions(layout: Any, observation: Array, terse: bool = False) -> str:
    """The rules for a prompt, with the menu or with this dialogue's costs."""
    text: str = _game(layout).instructions(layout, observation, terse)
    return text


def _game(layout: Any) -> ModuleType:
    return coffee if isinstance(layout, CoffeeLayout) else negotiation
