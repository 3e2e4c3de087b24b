"""Text in and text out for any game with a reader, as pure functions of what the agent observes."""

from typing import Any, NamedTuple

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.games import GAMES
from dialogym.envs.text.phrases import Unreadable, cue, plain
from dialogym.envs.text.speech import Garbled, ToolCall, unwrapped
from dialogym.envs.text.speech import spoken as spoken
from dialogym.envs.text.tools import chosen

MAX_CHARACTERS = 10_000
MAX_WITH_REASONING = 1_000_000
_THINKS_ALOUD = cue(
    r"the (?:user|customer)s?|(?:^|[.,] |so |maybe )i should|i could (?:ask|suggest|accept)"
    r"|they (?:want|wanted|said|ordered|usually|offered|proposed)|my (?:task|goal)|the rewards?"
)


class Reading(NamedTuple):
    """An action of the game. With a `reason`, the text was not read, and it just spends a turn."""

    action: Any
    reason: str = ""


def reader(layout: Any) -> Any:
    """The module that knows the words of this layout's game."""
    return GAMES.find(layout.game).load("reader")


def read(text: str, layout: Any, observation: Array, action_mode: str = "flat") -> Reading:
    """The action that an agent's reply stands for: a sentence, or a tool call in JSON."""
    if not isinstance(text, str):
        raise checks.validation_error("a reply", "text", text)
    game, reason = reader(layout), ""
    try:
        if isinstance(said := _said(text), ToolCall):
            names = [one["function"]["name"] for one in game.tools(layout)]
            name = names[chosen("tool", said.name, names)]
            action = game.call(name, said.arguments, layout, observation)
        else:
            action = game.read(said, layout, observation)
    except Unreadable as error:
        action, reason = game.waste_a_turn(layout, observation), str(error)
    return Reading(game.encode(action, layout, action_mode), reason)


def _said(text: str) -> str | ToolCall:
    if isinstance(text, Garbled):
        raise Unreadable(text.reason)
    if len(text) > MAX_WITH_REASONING or len(words := spoken(text)) > MAX_CHARACTERS:
        raise Unreadable(f"a reply may have {MAX_CHARACTERS:,} characters at most")
    said = unwrapped(words)
    if isinstance(said, str) and _THINKS_ALOUD.search(plain(said)):
        raise Unreadable("leave out your reasoning, and give only what you say")
    return said


def annotate(words: str, layout: Any, observation: Array, reason: str = "") -> str:
    """The user's words, then in square brackets any recognition score and any `reason`."""
    notes = reader(layout).notes(words, layout, observation)
    notes += [f"not understood: {reason}"] if reason else []
    return " ".join([words, *(f"[{note}]" for note in notes)]).strip()


def instructions(layout: Any, observation: Array, terse: bool = False) -> str:
    """The rules for a prompt, with the menu or with this dialogue's costs."""
    text: str = reader(layout).instructions(layout, observation, terse)
    return text
