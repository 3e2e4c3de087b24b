"""The negotiation game in words: the system's replies as actions, and its actions as replies."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from dialogym.arrays import Array
from dialogym.envs.negotiation import briefing
from dialogym.envs.negotiation.intent import Want, times_in, wants
from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.observation import NegotiationLayout, View
from dialogym.envs.negotiation.rules import Move
from dialogym.envs.negotiation.words import say, slot_name
from dialogym.envs.text.interface import TextInterface
from dialogym.envs.text.phrases import Unreadable
from dialogym.envs.text.tools import Tool

_MOVES = {"accept": Move.ACCEPT, "ask_to_repeat": Move.REPEAT, "give_up": Move.END}


class NegotiationText(TextInterface):
    """The negotiation game's text interface, for one number of slots and one action mode."""

    longest_turn = 2000

    def __init__(self, layout: NegotiationLayout) -> None:
        self._layout, self._free = layout, layout.action_mode == "free"
        times = [slot_name(slot) for slot in range(layout.slots)]
        self.tools = (
            Tool("accept", "Accept the time that you last heard."),
            Tool("ask_to_repeat", "Ask to hear the time again."),
            Tool("propose", "Propose a time.", {"time": times}),
            Tool("give_up", "End without an agreement, which scores 0."),
        )

    def instructions(self, observation: Array) -> str:
        return briefing.instructions(self._view(observation), self._free)

    def read(self, text: str, observation: Array) -> int:
        view = self._view(observation)
        heard = None if view.heard is None else view.slots[view.heard]
        return int(_action(wants(text, self._layout.slots, heard), view, self._free))

    def call(self, tool: Tool, arguments: Mapping[str, Any], observation: Array) -> int:
        if tool.name == "propose":
            want = Want(Move.PROPOSE, frozenset([tool.choice("time", arguments)]))
        elif arguments:
            raise Unreadable(f"{tool.name} takes no arguments")
        else:
            want = Want(_MOVES[tool.name])
        return int(_action({want}, self._view(observation), self._free))

    def unread(self, observation: Array) -> int:
        return int(Action.REPEAT)

    def notes(self, words: str, observation: Array) -> list[str]:
        return briefing.notes(words, self._view(observation))

    def recap(self, observation: Array) -> list[str]:
        return briefing.recap(self._view(observation))

    def plain_reply(self, observation: Array) -> str:
        """Accept a cheap time that was heard well, or else propose the next cheapest."""
        view, slots = self._view(observation), self._layout.slots
        coming = 0 if view.offered is None else (view.offered + 1) % slots
        if view.heard is not None and view.score > 0.5 and view.heard <= coming + slots // 4:
            return say(Move.ACCEPT)
        return say(Move.PROPOSE, view.slots[coming])

    def write(self, action: int, observation: Array) -> str:
        return say(action, self._proposed(action, observation))

    def write_call(self, action: int, observation: Array) -> tuple[str, Mapping[str, str]]:
        if action >= Move.PROPOSE:
            return "propose", {"time": slot_name(self._proposed(action, observation))}
        return next(name for name, move in _MOVES.items() if move == action), {}

    def facts(self, words: str) -> set[Any]:
        """The turn's move and its time."""
        return {*times_in(words), *wants(words, self._layout.slots, -1)}

    def _view(self, observation: Array) -> View:
        return _decoded(self._layout, np.asarray(observation, np.float32).tobytes())

    def _proposed(self, action: int, observation: Array) -> int:
        """The slot that an action proposes. To insist before any offer proposes the cheapest."""
        view = self._view(observation)
        slots = {proposal: slot for slot, proposal in _proposals(view, self._free).items()}
        return slots.get(action, view.slots[0])


@lru_cache(256)
def _decoded(layout: NegotiationLayout, observation: bytes) -> View:
    """A turn needs its observation several times, and decoding it is the slowest part."""
    return layout.read(np.frombuffer(observation, np.float32))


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
