"""What a system that negotiates in words is told."""

from dialogym.envs.negotiation.intent import times_in
from dialogym.envs.negotiation.observation import View
from dialogym.envs.negotiation.words import slot_name

_IN_ORDER = (
    " You must go down your list in order, from the top and round again, or else repeat your last"
    " proposal."
)


def notes(words: str, view: View) -> list[str]:
    """The recognition score of an offer that has just been heard."""
    if view.heard is None:
        return ["you speak first"] if view.turn == 1 else []
    return [f"recognition score {view.score:.2f}"] if times_in(words) else []


def recap(view: View) -> list[str]:
    """What a finished dialogue's words leave out: without it, a score says little of the user."""
    slots = zip(view.slots, view.costs, view.times_heard, view.times_offered, strict=True)
    costs = [f"{slot_name(slot)} {cost:.2f}" for slot, cost, *named in slots if any(named)]
    return [f"your costs were {', '.join(costs)}"] if costs else []


def instructions(view: View, free: bool) -> str:
    costs = zip(view.slots, view.costs, strict=True)
    return "\n".join(
        [
            "You are agreeing on a time to meet. Each time has a cost to you, the cheapest first:",
            *(f"- {slot_name(slot)}: {cost:.2f}" for slot, cost in costs),
            "In each turn, say one short sentence that does one of these:",
            '- accept the time that you last heard: "Yes, that suits me."',
            '- ask to hear it again: "Could you say that again?"',
            f'- propose a time: "How about {slot_name(view.slots[0])}?"'
            + (" Any time on your list will do." if free else _IN_ORDER),
            '- give up, which scores 0: "Goodbye."',
            "An agreement scores 2, less your cost and the other's, which you do not know. Every "
            "further turn shrinks that. You may mishear a time: a recognition score below 0.5 "
            "makes that likely, and accepting a misheard time scores less than 0.",
            "Your costs are new in each dialogue, but a person's habits may last.",
        ]
    )
