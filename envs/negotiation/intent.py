"""What a negotiator's reply wants. A time that is only spoken of is not proposed or accepted."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from dialogym.envs.negotiation.rules import Move
from dialogym.envs.negotiation.words import slot_name
from dialogym.envs.text.denial import CLAUSE_BREAK, DENIED, HOUR, THING, affirmed
from dialogym.envs.text.phrases import cached_if_short, cue, plain, respelt
from dialogym.envs.text.sentences import Sentence, only, sentences, vocabulary

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY = cue(rf"mon|tues?|weds?|thu|thurs?|fri|(?:{'|'.join(_DAYS)})s?")
_SPOKEN_TIME = cue(
    r"(?:at (?=\d)|(?<=day )|(?=\d+ ?(?::|\. \d\d|am|pm|oclock)))"
    r"(\d\d?)(?: [:.] (\d\d))? ?(am|pm|oclock)?"
)
_TIME = cue(r"\d+h\d\d")
_HOURS = {"nine": 9, "ten": 10, "eleven": 11, "twelve": 12, "noon": 12, "midday": 12}
_EARLY_HOURS = {"one": 1, "two": 2, "three": 3, "four": 4, "five": 5}

# Said of oneself, these ask for nothing.
_RESTATES = cue(r"(?:i|ill|let me) (?:repeat|say (?:it |that )?again)|once more(?= , \w+ about)")
_REPEATS = cue(
    r"repeat|repeating|pardon|eh \?|huh|excuse me \?|^(?:sorry|what) \?|clarify|speak up"
    r"|(?:say|tell|come|that|time) (?:\w+ ){0,2}again|once more|one more time"
    r"|did (?:\w+ ){0,2}(?:say|mean|catch|hear|get that|understand)|was (?:that|it)|day was that"
    r"|you (?:said|mean) (?:\S+ ){1,4}\?|(?:you|please) confirm|what was that"
)
_CHECKS = cue(r"(?:to|me) (?:confirm|check|double check|be sure|make sure)")
_MISSED = cue(
    r"(?:didnt|not|dont|couldnt|cant|cannot) (?:\w+ ){0,2}(?:catch|hear|heard|get that|understand)"
    r"|misheard|missed that|breaking up"
)
_INVITES = cue(
    r"(?:what|which) (?:times?|days?|slots?|works|suits)|^when (?:\w+ ){0,7}\?|your availability"
)
_SUITS = cue(
    r"works|suits|(?:will|would|should) (?:work|do|suit)|(?:can|lets) (?:do|make)|can meet"
    r"|thatll (?:do|work)|go (?:with|for)|ill (?:take|be there)|(?:happy|ok|okay|fine) with|fine by"
    r"|can live with|(?:im|i am) (?:free|available)|dont mind|no (?:problem|objections?) with"
    r"|(?:[_@]|that|thats|it|its|this|time|sounds|which)(?: (?:is|would|will|be|sounds|seems"
    r"|morning|afternoon|just|also|really|absolutely|totally|perfectly))* (?:fine|good|great"
    r"|perfect|ok|okay|alright|excellent|lovely|wonderful|ideal|convenient|acceptable)"
    r"(?! to (?:know|hear))"
)
_AGREES = cue(
    r"agreed|i agree(?! that)|(?:i|ill|to|gladly|happily|will|can) accept|^accept(?:ed)?"
    r"|deal(?! with)|see you|[_@] it is|(?:i|can) confirm|confirmed|book (?:it|that|[_@])"
    r"|count me in|like a plan|(?:happy|glad) to meet"
    r"|lock (?:it|that|[_@])(?: @)? in|(?:in|on|to) my (?:calendar|diary)|its a date|your way"
)
# These agree only in a reply that says nothing else: not in "Sure, I understand."
_NODS = cue(
    r"yes|yeah|yep|yup|ok|okay|sure|fine|good|great|perfect|alright|all right|excellent|lovely"
    r"|wonderful|super|very well|of course|absolutely|certainly|definitely|gladly|why not|im in"
    r"|no (?:problem|objections?)|not a problem|👍"
)
_PLEASANTRIES = vocabulary(
    "_ @ then thanks thank you thing until bye goodbye lets meet say on at please so morning"
    " afternoon and the in i im to look looking forward it"
)
_HEDGES = cue(
    r"~|maybe|perhaps|might|if|unless|however|unfortunately|afraid|though|although|but|wish"
    r"|let me (?:think|check|see)|for you|normally|usually"
)
_WISHES = cue(r"something|anything|find|whatever|whichever|whenever|a time|hope")
_PROPOSES = cue(
    r"how about|what about|prefer|rather|(?:i|id|ill|me|to) (?:\w+ )?(?:propose|suggest|offer)"
    r"|instead|insist|better|best|easier|hoping|lets|id (?:\w+ )?(?:like|love)|preference"
    r"|i (?:\w+ )?(?:need|want)|(?:has|have) to be|i said|only (?:do|day|time)|stick|sticking"
)
_REPORTS = cue(
    r"you (?:\w+ )?(?:said|suggested|proposed|offered|mentioned|prefer|want|like|asked)"
    r"|for (?:offering|suggesting|proposing)|(?<!accept )your \w+ (?:of|for)|i heard"
    r"|^(?:if|since|while|although|though)|why(?! not| dont)|what (?:is|makes)|whats"
)
_INSISTS = cue(
    r"insist|stick|sticking|stand (?:by|firm)|(?:offer|proposal) (?:still )?stands"
    r"|same (?:time|slot|offer)"
)
_MOVES_ON = cue(
    r"(?:another|other|different|next)(?: best)? (?:times?|days?|slots?|options?|one)|next best"
    r"|something else"
)
_GIVES_UP = cue(
    r"(?:i|ill|im|lets|to|will|must|better) (?:just )?(?:give up|giving up|quit|stop|cancel"
    r"|leave it(?! at| to| with)|(?:forget|drop) (?:about )?it|done|leaving|hang up|hanging up"
    r"|call it off|walk(?:ing)? away|end(?:ing)? (?:the|this|it|here))|^(?:end|forget it|give up)"
)
_DESPAIRS = cue(
    r"no deal|lets not meet"
    r"|(?:cant|cannot|wont|not going to)(?: be able to)? (?:find|reach|(?:agree|meet)(?= [.!]|$))"
)
_PARTS = cue(r"bye|goodbye|farewell")
_REGRETS = vocabulary("bye goodbye farewell sorry then i have to go well")


class Want(NamedTuple):
    """A move. A proposal has the slots that it may mean, or else is `again` or the next best."""

    move: Move
    slots: frozenset[int] | None = None
    again: bool = False


def tidy(text: str) -> str:
    """Plain text with the days spelt right, and each time as one word, such as 9h00."""
    words = " ".join(
        respelt(word, _DAYS) if "day" in word else word for word in plain(text).split()
    )
    words = re.sub(r"\b([ap]) \. m\b( \.)?", r"\1m", words)
    words = re.sub(r"\b0 \. \d+", "x", words)  # a cost or a score
    words = cue(f"({'|'.join(_HOURS)})(?: oclock)?").sub(lambda m: f"at {_HOURS[m[1]]}", words)
    words = cue(f"at ({'|'.join(_EARLY_HOURS)})").sub(lambda m: f"at {_EARLY_HOURS[m[1]]}", words)
    words = _SPOKEN_TIME.sub(lambda match: _clock(*match.groups("")), words.replace("at at", "at"))
    words = re.sub(r"(?<=day) , (?=\d+h)", " ", words)
    return _RESTATES.sub("", re.sub(r"\bfrom \w+day (?:\d+h\d\d )?(?=to )", "", words)).strip()


@cached_if_short
def times_in(text: str) -> set[str]:
    """The days and the hours that stand in it."""
    reply = tidy(text)
    return {*(day[:3] for day in _DAY.findall(reply)), *_TIME.findall(reply)}


@cached_if_short
def wants(text: str, count: int, heard: int | None) -> set[Want]:
    """Each move that a reply may mean, in a game of `count` slots in which one was `heard`."""
    reply = tidy(text).split()
    masked = _TIME.sub(HOUR, _DAY.sub(THING, " ".join(reply))).split()
    kept = [
        word if stands else DENIED for word, stands in zip(masked, affirmed(masked), strict=True)
    ]
    clauses = [
        (
            clause._replace(words=" ".join(kept[clause.span])),
            _slots(reply, kept, clause.span, count),
        )
        for clause in sentences(masked, CLAUSE_BREAK)
    ]
    # What follows "but" counts: "I'd prefer Monday, but Wednesday is fine."
    turns = [at for at, (clause, _) in enumerate(clauses) if masked[clause.span][:1] == ["but"]]
    upshot = clauses[max(turns, default=0) :]
    rest = slice(upshot[0][0].span.start, None)
    words, undenied = (" ".join(version[rest]).removeprefix("but ") for version in (masked, kept))
    return set(_plain_wants(upshot, heard)) or set(_last_resorts(undenied, words))


_Clause = tuple[Sentence, frozenset[int] | None]


def _plain_wants(clauses: list[_Clause], heard: int | None) -> Iterator[Want]:
    whole = " ".join(clause.words for clause, _ in clauses)
    for at, (clause, slots) in enumerate(clauses):
        words, later = clause.words, clauses[at + 1 :]
        onwards = " ".join(clause.words for clause, _ in clauses[at:]).removeprefix("but ")
        bare = only(words.removeprefix("but "), _PLEASANTRIES | {"maybe", "perhaps", "or", DENIED})
        agrees = (_AGREES.search(words) or _SUITS.search(words)) and not clause.asks
        is_heard = slots is not None and heard in slots
        if _REPEATS.search(words) or (clause.asks and is_heard and _CHECKS.search(whole)):
            yield Want(Move.REPEAT)
        elif clause.recalls or _REPORTS.search(words):
            continue
        elif agrees and (is_heard or (slots is None and not _WISHES.search(words))):
            # "How about Tuesday? That suits me best." accepts nothing.
            others = any(named is not None and heard not in named for _, named in clauses[:at])
            if not (_HEDGES.search(onwards) or (slots is None and others)):
                yield Want(Move.ACCEPT)
        elif slots is None:
            if _GIVES_UP.search(words) and not clause.asks and "if" not in whole.split():
                yield Want(Move.END)
        elif bare and (is_heard or (later and later[0][1] is None and DENIED in later[0][0].words)):
            continue  # an echo: "Wednesday? No way."
        elif clause.asks or bare or _PROPOSES.search(words) or _SUITS.search(words):
            if is_heard and not (clause.asks or re.search("propose|prefer", words)):
                continue  # "Wednesday is best" may accept it, or propose it.
            yield Want(Move.PROPOSE, slots)
            if not clause.asks and (_AGREES.search(whole) or whole.startswith("yes ")):
                yield Want(Move.ACCEPT)  # "Yes, Thursday is fine", but Wednesday was heard.
        elif agrees:
            yield from (Want(Move.ACCEPT), Want(Move.PROPOSE, slots))


def _last_resorts(kept: str, reply: str) -> Iterator[Want]:
    """What a reply means only if it plainly means nothing else."""
    warm = any(pattern.search(kept) for pattern in (_AGREES, _SUITS, _NODS))
    if _DESPAIRS.search(reply) and "?" not in reply:
        yield Want(Move.END)
    elif _INSISTS.search(kept) and not re.search("[_@]|your?\\b", kept):
        yield Want(Move.PROPOSE, again=True)
    elif _MOVES_ON.search(kept) and not _PARTS.search(kept):
        yield Want(Move.PROPOSE)
    elif _MISSED.search(reply) or _INVITES.search(kept.rpartition(", ")[2]):
        yield Want(Move.REPEAT)
    elif _NODS.search(kept) and only(_NODS.sub("", kept.replace("not ?", "not")), _PLEASANTRIES):
        if "?" not in kept.replace("not ?", "") and not re.fullmatch(
            r"ok(ay)? \W* \w*bye\W*", kept
        ):
            yield Want(Move.ACCEPT)
    elif _PARTS.search(kept) and (DENIED in kept or only(kept, _REGRETS)) and not warm:
        yield Want(Move.END)


def _clock(hour: str, minutes: str, half: str) -> str:
    # The first slot is at nine, so a smaller hour is in the afternoon.
    afternoon = int(hour) < 12 and (half == "pm" or (int(hour) < 9 and half != "am"))
    return f"{int(hour) + 12 * afternoon}h{minutes or '00'}"


def _slots(reply: list[str], kept: list[str], span: slice, count: int) -> frozenset[int] | None:
    """Those that a clause may mean, if it names a day or an hour that it does not deny."""
    pairs = list(zip(reply[span], kept[span], strict=True))
    days = {word[:3] for word, mark in pairs if mark == THING}
    times = {word for word, mark in pairs if mark == HOUR}
    if not (days or times):
        return None
    late = {"afternoon", "evening"} & {*kept[span]}
    names = (slot_name(slot).casefold().replace(":", "h").split() for slot in range(count))
    return frozenset(
        slot
        for slot, (day, time) in enumerate(names)
        if (day[:3] in days or not days)
        and (time in times if times else not (late and int(time[:-3]) < 12))
    )
