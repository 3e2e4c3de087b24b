"""What a system that negotiates in words is told."""

from dialogym.arrays import Array
from dialogym.envs.negotiation.intent import times_in
from dialogym.envs.negotiation.observation import NegotiationLayout
from dialogym.envs.negotiation.rules import Move
from dialogym.envs.negotiation.words import say, slot_name
from dialogym.envs.text.tools import Tool, tool

_IN_ORDER = (
    " You must go down your list in order, from the top and round again, or else repeat your last"
    " proposal."
)


def tools(layout: NegotiationLayout) -> list[Tool]:
    times = [slot_name(slot) for slot in range(layout.slots)]
    return [
        tool("accept", "Accept the time that you last heard."),
        tool("ask_to_repeat", "Ask to hear the time again."),
        tool("propose", "Propose a time.", {"time": times}),
        tool("give_up", "End without an agreement, which scores 0."),
    ]


def plain_reply(layout: NegotiationLayout, observation: Array) -> str:
    """What a system with no memory might say: it accepts a cheap time, if it heard it well."""
    view = layout.read(observation)
    coming = 0 if view.offered is None else (view.offered + 1) % layout.slots
    if view.heard is not None and view.score > 0.5 and view.heard <= coming + layout.slots // 4:
        return say(Move.ACCEPT)
    return say(Move.PROPOSE, view.slots[coming])


def notes(words: str, layout: NegotiationLayout, observation: Array) -> list[str]:
    """The recognition score of an offer that has just been heard."""
    view = layout.read(observation)
    if view.heard is None:
        return ["you speak first"] if view.turn == 1 else []
    return [f"recognition score {view.score:.2f}"] if times_in(words) else []


def recap(layout: NegotiationLayout, observation: Array) -> list[str]:
    """What a finished dialogue's words leave out: without it, a score says little of the user."""
    view = layout.read(observation)
    each = zip(view.slots, view.costs, view.times_heard, view.times_offered, strict=True)
    costs = [f"{slot_name(slot)} {cost:.2f}" for slot, cost, *named in each if any(named)]
    return [f"your costs were {', '.join(costs)}"] if costs else []


def instructions(layout: NegotiationLayout, observation: Array, terse: bool = False) -> str:
    view = layout.read(observation)
    costs = zip(view.slots, view.costs, strict=True)
    return "\n".join(
        [
            "You are agreeing on a time to meet. Each time has a cost to you, the cheapest first:",
            *(f"- {slot_name(slot)}: {cost:.2f}" for slot, cost in costs),
            "In each turn, say one short sentence that does one of these:",
            '- accept the time that you last heard: "Yes, that suits me."',
            '- ask to hear it again: "Could you say that again?"',
            f'- propose a time: "How about {slot_name(view.slots[0])}?"'
            + (" Any time on your list will do." if layout.action_mode == "free" else _IN_ORDER),
            '- give up, which scores 0: "Goodbye."',
            "An agreement scores 2, less your cost and the other's, which you do not know. Every "
            "further turn shrinks that. You may mishear a time: a recognition score below 0.5 "
            "makes that likely, and accepting a misheard time scores less than 0.",
            "Your costs are new in each dialogue, but a person's habits may last.",
        ]
    )
