"""The system's free text as an action. With what it imports, this is the game's `reader`."""

from typing import Any

from dialogym.arrays import Array
from dialogym.envs.negotiation.briefing import instructions, notes, plain_reply, recap, tools
from dialogym.envs.negotiation.intent import Want, times_in, wants
from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.observation import NegotiationLayout, View
from dialogym.envs.negotiation.rules import Move
from dialogym.envs.negotiation.words import slot_name
from dialogym.envs.text.phrases import Unreadable
from dialogym.envs.text.tools import chosen

__all__ = [
    "call", "encode", "facts", "instructions", "notes", "plain_reply", "read", "recap",
    "rewordable", "tools", "waste_a_turn",
]  # fmt: skip
_MOVES = {"accept": Move.ACCEPT, "ask_to_repeat": Move.REPEAT, "give_up": Move.END}


def read(text: str, layout: NegotiationLayout, observation: Array) -> int:
    """The action that `text` stands for."""
    view = layout.read(observation)
    found = wants(text, layout.slots, None if view.heard is None else view.slots[view.heard])
    return _action(found, view, layout.action_mode == "free")


def call(
    name: str,
    arguments: dict[str, Any],
    layout: NegotiationLayout,
    observation: Array,
) -> int:
    """The action of a call to one of `tools`."""
    view, times = layout.read(observation), [slot_name(slot) for slot in range(layout.slots)]
    if name == "propose":
        want = Want(Move.PROPOSE, frozenset([chosen("time", arguments.get("time"), times)]))
    elif arguments:
        raise Unreadable(f"{name} takes no arguments")
    else:
        want = Want(_MOVES[name])
    return _action({want}, view, layout.action_mode == "free")


def waste_a_turn(layout: NegotiationLayout, observation: Array) -> int:
    return Action.REPEAT


def encode(action: int, layout: NegotiationLayout, action_mode: str) -> int:
    return int(action)


def facts(words: str, layout: NegotiationLayout) -> set[Any]:
    """What a user's turn conveys, which any rewording must convey too: its move and its time."""
    return {*times_in(words), *wants(words, layout.slots, -1)}


def rewordable(words: str, layout: NegotiationLayout) -> bool:
    return True


def _action(found: set[Want], view: View, free: bool) -> int:
    def refusal(problem: str) -> Unreadable:
        return Unreadable(f"{problem}; {_choices(view, free)}".removeprefix("; "))

    moves = {want.move for want in found}
    if len(moves) != 1:
        raise refusal("do one thing at a time" if moves else "")
    (move,) = moves
    if move == Move.ACCEPT and view.heard is None:
        raise refusal("no time has been proposed to you")
    if move != Move.PROPOSE:
        return Action(move)
    named = [want.slots for want in found if want.slots is not None]
    if not named:
        again = any(want.again for want in found)
        if not free:
            return Action.INSIST if again else Action.NEXT_BEST
        if not again or view.offered is None:
            raise refusal("name the time")
        return Move.PROPOSE + view.offered
    if not all(named):
        raise refusal("there is no such slot")
    slots = frozenset.intersection(*named)
    if not slots or len({slot_name(slot).split()[0] for slot in slots}) == 2:
        raise refusal("name one time only")
    fitting = [action for slot, action in _proposals(view, free).items() if slot in slots]
    if len(fitting) != 1:
        raise refusal("name one day and hour" if fitting else "you cannot offer that time now")
    return fitting[0]


def _proposals(view: View, free: bool) -> dict[int, int]:
    """The slots that the system can name now, and the action for each."""
    if free:
        return {slot: Move.PROPOSE + rank for rank, slot in enumerate(view.slots)}
    if view.offered is None:
        return {view.slots[0]: Action.NEXT_BEST}
    coming = view.slots[(view.offered + 1) % len(view.slots)]
    return {coming: Action.NEXT_BEST, view.slots[view.offered]: Action.INSIST}


def _choices(view: View, free: bool) -> str:
    times = "a time" if free else " or ".join(map(slot_name, _proposals(view, free)))
    choices = [f"propose {times}"]
    if view.heard is not None:
        choices.append(f"accept {slot_name(view.slots[view.heard])}")
    return f"you can {', '.join(choices)}, ask to repeat, or say goodbye"
