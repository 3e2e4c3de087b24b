"""What a barista's reply wants of the customer. Only a question, a request or a proposal counts."""

import re
from dataclasses import dataclass, field

from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.reply import ParsedReply, parts_of
from dialogym.envs.text.denial import THING
from dialogym.envs.text.phrases import Unreadable, cue, plain
from dialogym.envs.text.sentences import Sentence, only, sentences, vocabulary

Values = dict[int, set[int]]  # by slot

_PAYS = cue(
    r"pay|paying|payment|(?:havent|not) paid|checkout|(?:to|lets|you) check out(?! the| our)|bill"
    r"|invoice|total|cash|your card|by card|or card|settle(?! on| the _)|you owe|comes to"
    r"|ring (?:\w+ ){1,2}up|tap|swipe|(?:thatll|that will|that would|thatd|itll|it will) be"
    r" (?:[$€£¥]|(?:\d+|two|three|four|five|six|seven|eight|nine|ten)(?! min| sec))"
)
_PRICE = cue(r"\d+ \. \d\d|[$€£¥]|dollars?|euros?|pounds|bucks")
_NOT_NOW = cue(
    r"(?:before|after|once|until) (?:\w+ ){0,4}(?:pay|paying|payment|total|checkout|bill|up)"
    r"|(?:thanks|thank you) for (?:\w+ ){0,2}(?:paying|payment)|pay (?:later|attention)"
    r"|payment (?:\w+ ){0,2}(?:received|complete|confirmed|accepted|successful|through)"
)
_REQUESTS = cue(
    r"please|tell me|let me know|need|choose|pick|select|provide|specify|start with|like to know"
    r"|(?:havent|didnt|dont) (?:\w+ )?(?:picked|chosen|told|given|catch|know|have|get)"
)
_PROPOSES = cue(
    r"(?:i|id|ill|we|wed|me) (?:\w+ ){0,2}(?:recommend|suggest|guess|bet|assume)|guessing|try"
    r"|coming (?:right )?up|(?:ill|i will|let me|lets) (?:make|get you|do|go|send|deliver)"
    r"|go wrong|same as|same again|you (?:might|would) (?:like|love|enjoy)"
)
_LISTS = cue(
    r"have|(?:menu|list) has|got|offer|carry|serve|(?:there|our _) are|options?|choices?|choose"
    r"|available|comes? in"
)
_EXAMPLE = cue(r"for (?:example|instance)|such as")
_OR_ELSE = re.compile(
    r"(?<!\S)or (?:\w+ ){0,7}(?:not|else|different|new|another|change|other|differently)\b.*"
)
# A value in such a question is what it is about, and not what it offers.
_ABOUT_A_VALUE = cue(
    r"(?:what|whats|which|why|how)(?! about| does| (?:do|would) you (?:say|think|feel)"
    r"| not| dont| if)(?! [^,:]*[,:])|(?<!go )(?<!stick )(?:in|on|with) (?:your|that) _"
)
_AS_BEFORE = cue(r"usual|same|as before|last time|as always")
_FILLERS = vocabulary(
    "_ a an one the your usual regular to for at and or with then so please again today maybe"
    " perhaps size of delivered yes no"
)
_ANYTHING = cue(
    r"(?:(?:what|which)(?! (?:youd?|i|we) )|whats|whatll|whatd|(?:me|know) (?:what|which))"
    r" (?:(?:one|else"
    r"|would|will|do|can|could|shall|should|may|are|is|you|youd|i|we|it|feel|feeling|in|the|going"
    r"|to|takes|your) ){1,5}(?:like(?! about)|get|have|having|want|order|be|make"
    r"|fancy|drinking|mood|after|brew|fix|ordering|pour|prepare|prefer|craving|whip|do for you)"
    r"(?! (?:\w+ ){0,2}(?:know|in it|with (?:it|that)))|what (?:sounds good|appeals)"
    r"|take your order|whats your order|(?:can|may) i help you(?! with)|in the mood for"
    r"|something (?:else|different)"
)
# "Drink" is also just a word for the order, so it takes more to ask for it.
_HINTS = {
    "drink": cue(
        r"(?:anything|something|like|want) to drink|(?:which|what) (?:\w+ ){1,2}drinks?"
        r"|(?:choose|pick|select|me|need|with|another|different|:) (?:a |your |the )?drink"
        r"|drink (?:choice|preference|of choice|in mind)"
    ),
    "temperature": cue(r"temp"),
    "size": cue(r"(?:small|medium) (?:\S+ ){1,4}large|ounces|how much coffee"),
    "address": cue(r"destination|location|drop off"),
}
_ALLUSIONS = {"address": cue(r"deliver|delivered|delivery|place")}
# A question of these words alone points back to what was named: "Shall I make that?"
_POINTS_BACK = vocabulary(
    "a again all along and another are as be before can confirm correct could d do does for get go"
    " going good ahead have having how i is it just last like make me more now of ok okay one order"
    " please prepare put repeat right same shall should so sound sounds start started stick that"
    " the then thing this those through time to today up usual want we will with work would yes you"
    " your morning about fancy care still what youd did mean use"
)
_ONCE_MORE = cue(
    r"same|again|usual|another|repeat|those|(?:make|like|want|with|get|do) (?:that|it)"
)
_CONFIRMS = cue(r"that|this|it|one|ok|okay|right|correct|yes|good|ahead|shall i")


@dataclass
class Intent:
    """All that a reply asks for and suggests. More than one thing makes it unreadable."""

    asked: set[int] = field(default_factory=set)
    suggested: Values = field(default_factory=dict)
    pays: bool = False
    checks: set[int] = field(default_factory=set)  # settled slots, said back in a question
    alluded: set[int] = field(default_factory=set)  # as in "To the usual place?"
    as_before: bool = False


def intent_of(text: str, menu: Menu, settled: list[int]) -> Intent:
    parts = parts_of(text, menu)
    masked = [THING if meaning else words for words, meaning in parts]
    gathered = _Sentences(menu, settled)
    for sentence in sentences(masked):
        phrases = parts[sentence.span]
        if example := _EXAMPLE.search(sentence.words):
            phrases = phrases[: sentence.words[: example.start()].count(" ")]
        gathered.add(sentence, ParsedReply(text, phrases, menu, settled))
    return gathered.intent()


class _Sentences:
    """A reply's sentences, one by one. What questions want outweighs what statements want."""

    def __init__(self, menu: Menu, settled: list[int]) -> None:
        self._menu, self._settled, self._intent = menu, settled, Intent()
        self._requested: set[int] = set()
        self._listed: set[int] = set()
        self._proposed: Values = {}
        self._mentioned: Values = {}
        self._recalled = self._open_question = self._either = False
        self._drink = {slot for slot, name in enumerate(menu) if plain(name) == "drink"}

    def add(self, sentence: Sentence, reply: ParsedReply) -> None:
        words, named = _OR_ELSE.sub("", reply.rest), _named_values(reply)
        news = {
            slot: candidates
            for slot, candidates in named.items()
            if candidates != {self._settled[slot]}
        }
        self._intent.as_before |= bool(_AS_BEFORE.search(words))
        self._either |= "or" in words.split()
        if not sentence.recalls:
            now = _NOT_NOW.sub("", words)
            self._intent.pays |= bool(_PAYS.search(now) or (_PRICE.search(now) and not reply.open))
        if sentence.recalls or not sentence.asks:
            self._state(sentence, reply, words, news)
        elif news:
            self._ask_with_values(reply, words, news)
        elif slots := self._slots(reply, words, named):
            self._intent.asked |= slots
        elif named:
            self._intent.checks |= named.keys()
        elif vague := (reply.named | reply.cued(_ALLUSIONS, words)) & reply.open - self._drink:
            self._intent.alluded |= vague
        elif _ANYTHING.search(words):
            self._open_question = True
        elif only(words, _POINTS_BACK) and (
            _ONCE_MORE.search(words) or (_CONFIRMS.search(words) and not self._recalled)
        ):
            if any(len(candidates) > 1 for candidates in self._mentioned.values()):
                raise Unreadable("name the values that you suggest, and no others")
            _merge(self._intent.suggested, self._mentioned)

    def intent(self) -> Intent:
        intent = self._intent
        # "Where to, 7 Birch Lane?" is a suggestion, but "I'd try a latte. Which drink?" is both.
        in_questions = {
            slot for slot, candidates in intent.suggested.items() if len(candidates) == 1
        }
        _merge(intent.suggested, self._proposed)
        choices = {slot for slot, candidates in intent.suggested.items() if len(candidates) > 1}
        if not self._either and any(len(intent.suggested[s]) == 2 for s in choices - intent.asked):
            raise Unreadable('suggest one value, or offer a choice with "or"')
        intent.suggested = {
            s: candidates for s, candidates in intent.suggested.items() if s not in choices
        }
        intent.asked |= choices
        if self._open_question:  # "What would you like?"
            drink = {slot for slot in self._drink if self._settled[slot] < 0}
            intent.asked |= self._listed or self._requested or drink
        if not (intent.asked or in_questions):
            intent.asked = self._requested or (set() if intent.pays else self._listed)
        intent.asked -= in_questions
        return intent

    def _state(self, sentence: Sentence, reply: ParsedReply, words: str, news: Values) -> None:
        if news and words.startswith("but "):
            self._mentioned, self._proposed = {}, {}
        _merge(self._mentioned, news)
        self._recalled |= sentence.recalls and bool(news)
        if sentence.recalls:
            return
        bare = only(words, _FILLERS)
        if several := {slot for slot, candidates in news.items() if len(candidates) > 1}:
            self._listed |= (
                several if bare or _LISTS.search(words) or _REQUESTS.search(words) else set()
            )
        elif news and (bare or _PROPOSES.search(words)):
            _merge(self._proposed, news)
        elif not news and (bare or _REQUESTS.search(words)):
            self._requested = self._slots(reply, words, _named_values(reply)) or self._requested
            self._open_question |= bool(_ANYTHING.search(words))

    def _ask_with_values(self, reply: ParsedReply, words: str, news: Values) -> None:
        choices = {slot for slot, candidates in news.items() if len(candidates) > 1}
        if reply.asked - news.keys():  # "What size latte?"
            self._intent.asked |= reply.asked | choices
        elif not choices and ("or" in words.split() or _ABOUT_A_VALUE.search(words)):
            if not reply.asked:
                raise Unreadable("suggest one value on the menu, or ask for one thing")
            self._intent.asked |= reply.asked
        else:
            # "A latte with oatt milk?" speaks of the milk too.
            self._intent.asked |= (reply.named & reply.open) - news.keys() - self._drink
            _merge(self._intent.suggested, news)

    def _slots(self, reply: ParsedReply, words: str, named: Values) -> set[int]:
        """Those that a question or a request is for."""
        if reply.asked or _AS_BEFORE.search(words):
            return reply.asked
        slots = reply.named - named.keys() - (set() if only(words, _FILLERS) else self._drink)
        slots |= reply.cued(_HINTS, reply.words)
        if len(slots) > 1:  # "And the size of your drink?"
            slots = slots - self._drink if " and " not in words else slots
        return slots & reply.open or (set() if _PAYS.search(words) else slots)


def _named_values(reply: ParsedReply) -> Values:
    """Values such as "yes" and "A" count beside their slot's name, or in a whole order."""
    try:
        values = reply.values(everyday=True)
    except Unreadable:
        values = {}
    whole = [len(candidates) for candidates in values.values()] == [1] * len(reply.menu)
    return values if whole else reply.values(everyday=False)


def _merge(values: Values, more: Values) -> None:
    for slot, candidates in more.items():
        values[slot] = values.get(slot, set()) | candidates
