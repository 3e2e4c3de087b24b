"""The negotiating system's free text as an action, and what the system is told."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dialogym.arrays import Array
from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.observation import NegotiationLayout, View
from dialogym.envs.negotiation.words import slot_name
from dialogym.envs.text.denial import CLAUSE_BREAK, DENIED, HOUR, THING, affirmed
from dialogym.envs.text.phrases import Unreadable, cue, plain, respelt

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY = cue(rf"mon|tues?|weds?|thu|thurs?|fri|(?:{'|'.join(_DAYS)})s?")
_SPOKEN_TIME = cue(
    r"(?:at (?=\d)|(?=\d+ ?(?::|\. \d\d|am|pm|oclock)))(\d\d?)(?: [:.] (\d\d))? ?(am|pm|oclock)?"
)
_TIME = cue(r"\d+h\d\d")
_HOURS = {"nine": 9, "ten": 10, "eleven": 11, "twelve": 12, "noon": 12}
# Said of oneself, these ask for nothing.
_RESTATES = cue(r"(?:i|ill|let me) (?:repeat|say (?:it |that )?again)")
_REPEATS = cue(
    r"repeat|repeating|pardon|eh \?"
    r"|(?:say|tell|come|that) (?:\w+ ){0,2}again|once more|one more time|huh|excuse me \?"
    r"|(?:did|didnt|not|dont|couldnt|cant|cannot) (?:\w+ ){0,2}"
    r"(?:say|mean|catch|hear|heard|get that|understand)|misheard|missed that|what was that"
    r"|was (?:that|it)|you (?:said|mean) (?:\S+ ){1,4}\?|(?:sorry|what) \?|clarify|speak up"
    r"|breaking up|(?:you|please) confirm|to confirm(?= .*\?)"
)
_INVITES = cue(
    r"(?:what|which) (?:times?|days?|slots?|works|suits|would|do you)"
    r"|when (?:\w+ ){1,7}\?|when \?|your availability"
)
_ACCEPTS = cue(
    r"yes|yeah|yep|yup|agreed?|accept|accepted|acceptable|deal|works|suits|see you|it is|confirm"
    r"|confirmed|book|booked|of course|all right|no (?:problem|objections?)|not a problem|why not"
    r"|dont mind|(?:will|would|should|can|lets) (?:work|do|make)|go (?:with|for)|ill (?:take|be)"
    r"|happy with|count me in|like a plan|(?:im|i am) (?:free|available)|thatll (?:do|work)|👍"
    r"|absolutely|certainly|definitely|gladly|sure thing|lock (?:it|that) in|can live with"
    # Words of praise agree only where they close a phrase: not so in "Great weather today".
    r"|(?:ok|okay|sure|fine|good|great|perfect|alright|excellent|lovely|wonderful|ideal"
    r"|convenient|im in|super|very well)"
    r"(?= [.,;:!]| (?:then|by|for|with|to me|thanks|too|lets|i)\b|$)"
)
_HESITATES = cue(r"maybe|perhaps|let me (?:think|check|see)|however|(?<!why not )\?")
_NAMES_IT_ONLY = re.compile(r"(?:(?:lets|meet|say|on|then|please|so|morning|[_@.,!])(?: |$))*")
_PROPOSES = cue(
    r"how about|what about|prefer|rather|propose|suggest|offer|instead|insist|still|better|hoping"
    r"|\?"
)
_INSISTS = cue(
    r"insist|stick|sticking|stand (?:by|firm)|(?:offer|proposal) (?:still )?stands"
    r"|still (?:prefer|want|like)|same (?:time|slot|offer)"
)
_MOVES_ON = cue(
    r"(?:another|other|different|next)(?: best)? (?:times?|days?|slots?|options?|one)|next best"
    r"|something else"
)
_GIVES_UP = cue(
    r"give up|giving up|leave it|(?:forget|drop) (?:about )?it"
    r"|im (?:done|leaving)|hang up|hanging up|cancel|call it off|walk(?:ing)? away"
    r"|end(?:ing)? (?:the|this|it|here)|lets stop|quit|^end"
)
_DESPAIRS = cue(
    r"never mind|no deal|lets not meet"
    r"|(?:cant|cannot|wont|not going to)(?: be able to)? (?:find|reach|(?:agree|meet)(?= [.!]|$))"
)
_PARTS = cue(r"bye|goodbye|farewell")


class _Clause(NamedTuple):
    words: str
    days: set[str]
    slots: set[int]  # those that it may mean


def read(text: str, layout: NegotiationLayout, observation: Array) -> int:
    """The action that `text` stands for."""
    view, said = layout.read(observation), _tidy(text)
    kept = affirmed(_masked(said).split())
    words = " ".join(w if stands else DENIED for w, stands in zip(said.split(), kept, strict=True))
    timed = list(_timed_clauses(words, layout.slots))
    if _REPEATS.search(words) and not (timed and cue("how about|what about").search(words)):
        return Action.REPEAT
    if timed:
        return _about_a_slot(timed, words, view)
    if _GIVES_UP.search(words) or _DESPAIRS.search(said):
        return Action.END
    if _INSISTS.search(words):
        return Action.INSIST
    if _MOVES_ON.search(words):
        return Action.NEXT_BEST
    if _INVITES.search(words):
        return Action.REPEAT
    upshot = f" {words}".rpartition(" but ")[2]
    if _ACCEPTS.search(upshot) and not (DENIED in upshot or _HESITATES.search(upshot)):
        return Action.ACCEPT
    if _PARTS.search(words):
        return Action.END
    raise Unreadable(_choices(view))


def _tidy(text: str) -> str:
    """Plain text with the days spelt right, and each time as one word, such as 9h00."""
    words = " ".join(
        respelt(word, _DAYS) if "day" in word else word for word in plain(text).split()
    )
    words = re.sub(r"\b([ap]) \. m\b( \.)?", r"\1m", words)
    words = cue(f"({'|'.join(_HOURS)})(?: oclock)?").sub(lambda m: f"at {_HOURS[m[1]]}", words)
    words = _SPOKEN_TIME.sub(lambda match: _clock(*match.groups("")), words.replace("at at", "at"))
    words = re.sub(r"(?<=day) , (?=\d+h)", " ", words)
    return _RESTATES.sub("", re.sub(r"\bfrom \w+day (?:\d+h\d\d )?(?=to )", "", words)).strip()


def _clock(hour: str, minutes: str, half: str) -> str:
    # The first slot is at nine, so a smaller hour is in the afternoon.
    afternoon = int(hour) < 12 and (half == "pm" or (int(hour) < 9 and half != "am"))
    return f"{int(hour) + 12 * afternoon}h{minutes or '00'}"


def _masked(words: str) -> str:
    return _TIME.sub(HOUR, _DAY.sub(THING, words))


def _timed_clauses(words: str, count: int) -> Iterator[_Clause]:
    names = [slot_name(slot).casefold().replace(":", "h").split() for slot in range(count)]
    for clause in CLAUSE_BREAK.split(words):
        days, times = {day[:3] for day in _DAY.findall(clause)}, _TIME.findall(clause)
        if days or times:
            slots = {
                slot
                for slot, (day, time) in enumerate(names)
                if (day[:3] in days or not days) and (time in times or not times)
            }
            yield _Clause(clause, days, slots)


def _about_a_slot(clauses: list[_Clause], words: str, view: View) -> int:
    # What follows "but" counts, and after that a proposal: "You said Monday. How about Tuesday?"
    clauses = [one for one in clauses if one.words.startswith("but ")] or clauses
    proposals = [one for one in clauses if _PROPOSES.search(one.words)]
    clauses = proposals or clauses
    if len(set.union(*(clause.days for clause in clauses))) > 1:
        raise Unreadable(f"name one time only; {_choices(view)}")
    slots = set.intersection(*(clause.slots for clause in clauses))
    fitting = [action for slot, action in _proposals(view).items() if slot in slots]
    if view.heard is not None and view.slots[view.heard] in slots and not (proposals and fitting):
        last = clauses[-1].words
        retracted = last.endswith("?") or DENIED in words.rpartition(last)[2]
        if not retracted and (_ACCEPTS.search(words) or _NAMES_IT_ONLY.fullmatch(_masked(words))):
            return Action.ACCEPT
        if not fitting:
            raise Unreadable(f"say plainly whether you accept; {_choices(view)}")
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


def waste_a_turn(layout: NegotiationLayout, observation: Array) -> int:
    return Action.REPEAT


def notes(words: str, layout: NegotiationLayout, observation: Array) -> list[str]:
    """The recognition score of an offer that has just been heard."""
    view = layout.read(observation)
    if view.heard is None:
        return ["you speak first"] if view.turn == 1 else []
    just_heard = slot_name(view.slots[view.heard]) in words
    return [f"recognition score {view.score:.2f}"] if just_heard else []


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
            f'- propose a time: "How about {slot_name(view.slots[0])}?" You must go down your list '
            "in order, from the top and round again, or else repeat your last proposal.",
            '- give up, which scores 0: "Goodbye."',
            "An agreement scores 2, less your cost and the other's, which you do not know. Every "
            "further turn shrinks that. You may mishear a time: a recognition score below 0.5 "
            "makes that likely, and accepting a misheard time scores less than 0.",
        ]
    )
