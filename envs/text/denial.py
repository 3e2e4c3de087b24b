"""Which words of an English reply are denied, so that "not a mocha" suggests no mocha."""

import re
from collections.abc import Sequence

from dialogym.envs.text.phrases import STOPS, cue

THING, HOUR, DENIED = "_", "@", "~"  # Plain text holds none of them.
CLAUSE_BREAK = re.compile(
    r"(?<=[.;:?!]) |(?<=,) (?!(?<=_ , )_ (?:,|or|and) )"  # A list is denied whole.
    r"|(?<!anything)(?<!any day)(?<!any time) (?=but )"
    r"| (?=(?:so|because|since|though|although|lets|how about|what about) )"
    r"| (?=and (?:i|id|would|can|could|prefer|\S+ (?:is|works)) )"
)
_NOT = r"(?:do|does|did|is|are|was|have|has|would|could|should|wo|ca|ai)nt"
# These only look like denials.
_HARMLESS = cue(
    r"no (?:problem|worries|rush|objections?|trouble)|not (?:a problem|bad|too bad)|or not"
    rf"|why (?:not|{_NOT})|if not|(?:{_NOT}|cannot|not) (?:\w+ )?(?:mind|wait|forget|know|catch"
    r"|caught|hear|heard|understand|told|said|picked|chosen|given|paid|go wrong|be bad"
    r"|get (?:that|your|the)|have (?:your|the) _ yet)"
    r"|not sure (?:i|what|which|where|about)"
    rf"|(?:^|sure you ){_NOT}(?= .*\?$)"
)
_WHOLE_CLAUSE = cue(
    rf"{_NOT}|cannot|never|(?:is|are|am|was|do|does|did|will|would|can|im|its|thats|were|lets) not"
    r"|is no|sold out|out of|is (?:out|off|full|taken|booked)|unavailable|unable|busy|away on"
    r"|bad|terrible|awful|worst|impossible|difficult|tricky|inconvenient|unacceptable|hate|dislike"
    r"|conflicts?|clash|clashes|decline|reject|refuse|disagree|too (?:early|late|soon|costly"
    r"|expensive|hard)|hardly|barely|broken|tied up|tough|false|run out|ran out|no longer|none of"
    r"|nothing (?:works|suits)"
)
_WHAT_FOLLOWS = cue(
    r"(?:not|no|nope|nah|neither|nor|without|instead of|in place of|than|except|other than|skip"
    r"|forget(?= the _| _)"
    r"|any(?:thing| \w+) but)"
    r"(?:(?: [^\W_]+){0,3} [_@](?: (?:or |nor )(?:an? )?_| @)*|(?: \w+)*)"
)


def affirmed(words: Sequence[str]) -> list[bool]:
    """For each word, whether it stands undenied. Values and days are `THING`, hours `HOUR`."""
    clauses = CLAUSE_BREAK.split(" ".join(words))
    return [word != DENIED for clause in clauses for word in _strike(clause).split()]


def _strike(clause: str) -> str:
    clause = _HARMLESS.sub(lambda match: _each(match[0], "x"), clause)
    if _WHOLE_CLAUSE.search(clause):
        return _each(clause, DENIED)
    return _WHAT_FOLLOWS.sub(lambda match: _each(match[0], DENIED), clause)


def _each(words: str, mark: str) -> str:
    return re.sub(f"[^ {STOPS}]+", mark, words)
