"""The negotiating system's free text as an action, and what the system is told."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.observation import Layout, View
from dialogym.envs.negotiation.words import slot_name
from dialogym.envs.text.phrases import Unreadable, cue, plain
from dialogym.jit import Array

_DAY = cue(r"(?:mon|tues?|wed|weds|thu|thurs?|fri)|(?:mon|tues|wednes|thurs|fri|satur|sun)days?")
_TIME = cue(r"(?:at (?=\d)|(?=\d+ ?(?::|am|pm|oclock)))(\d\d?)(?: [:.] (\d\d))? ?(am|pm|oclock)?")
_HOURS = dict(nine=9, ten=10, eleven=11, twelve=12, noon=12)  # noqa: C408
_CLAUSE = re.compile(r"(?<=[.,;?!]) (?!\d\d\b)| (?=(?:but|so|how about|what about|instead of) )")
_REFUSES = cue(
    r"no(?! problem| worries)|nope|(?<!why )not|never|cant|cannot|wont|doesnt|dont|isnt|couldnt"
    r"|wouldnt|unable|unavailable|busy|bad|impossible|too \w+|is out|instead of|decline|reject"
    r"|difficult|inconvenient|disagree"
)
_REPEATS = cue(
    r"repeat|pardon|(?:say|come|that) (?:\w+ ){0,2}again|once more|one more time|huh|excuse me \?"
    r"|(?:did|didnt|not|couldnt|cant) (?:\w+ )?(?:say|mean|catch|hear|get that|understand)"
    r"|misheard|missed that|what was that|was (?:that|it)|you (?:said|mean) (?:\S+ ){1,4}\?"
    r"|(?:sorry|what) \?|clarify|(?:to|you|please) confirm"
)
_INVITES = cue(
    r"(?:what|which) (?:times?|days?|slots?|works|suits|would|do you)"
    r"|when (?:\w+ ){1,5}\?|when \?|your availability"
)
_ACCEPTS = cue(
    r"yes|yeah|yep|ok|okay|sure|fine|agreed?|accept|accepted|deal|perfect|great|alright|all right"
    r"|works|suits|(?:sounds|is|thats|looks|very) good|see you|it is|confirmed|booked|absolutely"
    r"|of course|certainly|lets do (?:it|that)|no problem|why not|(?:will|would|should) (?:work|do)"
    r"|i can (?:do|make)|excellent|lovely|gladly|go with (?:that|it|yours?)|ill take|👍"
)
_PROPOSES = cue(
    r"how about|what about|prefer|rather|propose|suggest|offer|instead|insist|still|better|\?"
)
_INSISTS = cue(r"insist|stick|stand by|still (?:prefer|want|like)|same (?:time|slot|offer)")
_MOVES_ON = cue(
    r"(?:another|other|different|next)(?: best)? (?:times?|days?|slots?|options?|one)|next best"
    r"|something else"
)
_GIVES_UP = cue(
    r"give up|leave it|forget it|never mind|hang up|hanging up|cancel|call it off|no deal"
    r"|(?:cant|cannot|wont|not going to) (?:agree|find)|end (?:the|this|it|here)|lets stop|quit|^end"
)
_PARTS = cue(r"bye|goodbye|farewell")


class _Clause(NamedTuple):
    words: str
    slots: set[int] | None  # those that it may mean; None if it names no time
    refused: bool


def read(text: str, layout: Layout, observation: Array) -> int:
    """The action that `text` stands for."""
    view = layout.read(observation)
    words = re.sub(r"\b([ap]) \. m\b( \.)?", r"\1m", plain(text))
    words = cue("|".join(_HOURS)).sub(lambda hour: f"{_HOURS[hour[0]]} oclock", words)
    clauses = list(_clauses(words, layout.slots))
    if _REPEATS.search(words):
        return Action.REPEAT
    if wanted := [one for one in clauses if one.slots is not None and not one.refused]:
        return _about_a_slot(wanted, view)
    if _GIVES_UP.search(words):
        return Action.END
    if _INSISTS.search(words):
        return Action.INSIST
    if _MOVES_ON.search(words):
        return Action.NEXT_BEST
    if _INVITES.search(words):
        return Action.REPEAT
    refused = any(clause.refused for clause in clauses)
    if not refused and any(_agrees(clause) for clause in clauses):
        return Action.ACCEPT
    if _PARTS.search(words):
        return Action.END
    raise Unreadable(_choices(view))


def _clauses(words: str, count: int) -> Iterator[_Clause]:
    names = [slot_name(slot).casefold().split() for slot in range(count)]
    words = re.sub(r"(?<=day) , (?=(?:at )?\d)", " ", words)  # "Monday, 9:00" is one time.
    for clause in _CLAUSE.split(words):
        days = {day[:3] for day in _DAY.findall(clause)}
        times = {_clock(*time) for time in _TIME.findall(clause)}
        slots = {
            slot
            for slot, (day, time) in enumerate(names)
            if (day[:3] in days or not days) and (time in times or not times)
        }
        yield _Clause(clause, slots if days or times else None, bool(_REFUSES.search(clause)))


def _clock(hour: str, minutes: str, half: str) -> str:
    # The first slot is at nine, so a smaller hour is in the afternoon.
    afternoon = int(hour) < 12 and (half == "pm" or (int(hour) < 9 and half != "am"))
    return f"{int(hour) + 12 * afternoon}:{minutes or '00'}"


def _agrees(clause: _Clause) -> bool:
    return bool(_ACCEPTS.search(clause.words)) and not clause.words.endswith("?")


def _about_a_slot(clauses: list[_Clause], view: View) -> int:
    # In "You asked for Monday, but how about Tuesday?" the proposal is what counts.
    proposals = [clause for clause in clauses if _PROPOSES.search(clause.words)]
    clauses = proposals or clauses
    slots = set.intersection(*(clause.slots or set() for clause in clauses))
    if len({day[:3] for clause in clauses for day in _DAY.findall(clause.words)}) > 1:
        raise Unreadable(f"name one time only; {_choices(view)}")
    if not proposals and view.heard is not None and view.slots[view.heard] in slots:
        return Action.ACCEPT
    fitting = [action for slot, action in _proposals(view).items() if slot in slots]
    if len(fitting) != 1:
        problem = "you cannot offer that time now" if slots else "there is no such slot"
        raise Unreadable(f"{'name the day and the hour' if fitting else problem}; {_choices(view)}")
    return fitting[0]


def _proposals(view: View) -> dict[int, Action]:
    """The slots that the system can name now."""
    if view.offered is None:
        return {view.slots[0]: Action.NEXT_BEST}
    coming = view.slots[(view.offered + 1) % len(view.slots)]
    return {coming: Action.NEXT_BEST, view.slots[view.offered]: Action.INSIST}


def _choices(view: View) -> str:
    choices = ["propose " + " or ".join(map(slot_name, _proposals(view)))]
    if view.heard is not None:
        choices.append(f"accept {slot_name(view.slots[view.heard])}")
    return f"you can {', '.join(choices)}, ask to repeat, or say goodbye"


def waste_a_turn(layout: Layout, observation: Array) -> int:
    return Action.REPEAT


def notes(words: str, layout: Layout, observation: Array) -> list[str]:
    """The recognition score of an offer that has just been heard."""
    view = layout.read(observation)
    if view.heard is None:
        return ["you speak first"] if view.turn == 1 else []
    just_heard = slot_name(view.slots[view.heard]) in words
    return [f"recognition score {view.score:.2f}"] if just_heard else []


def instructions(layout: Layout, observation: Array, terse: bool = False) -> str:
    view = layout.read(observation)
    costs = zip(view.slots, view.costs, strict=True)
    return "\n".join(
        [
            "You are agreeing on a time to meet. Each time has a cost to you, the cheapest first:",
            *(f"- {slot_name(slot)}: {cost:.2f}" for slot, cost in costs),
            "In each turn, say one short sentence that does one of these:",
            '- accept the time that you last heard: "Yes, that suits me."',
            '- ask to hear it again: "Could you say that again?"',
            f'- propose a time: "How about {slot_name(view.slots[0])}?" You must go down your list '
            "in order, from the top and round again, or else repeat your last proposal.",
            '- give up, which scores 0: "Goodbye."',
            "An agreement scores 2, less your cost and the other's, which you do not know. Every "
            "further turn shrinks that. You may mishear a time: a recognition score below 0.5 "
            "makes that likely, and accepting a misheard time scores less than 0.",
        ]
    )
