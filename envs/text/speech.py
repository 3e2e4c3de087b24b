"""What a language model's output says to the user: no reasoning, and nobody else's lines."""

import json
import re
from functools import cache
from typing import Any, NamedTuple

from dialogym.envs.text.phrases import Unreadable, cached_if_short, cue, plain

_THOUGHT = (
    r"(?:\w{1,9}:)?(?:think(?:ing)?|thoughts?|reason(?:ing)?|analysis|reflection|scratch_?pad"
    r"|rationale|plan(?:ning)?|(?:inner|internal)[_ ](?:monologue|thoughts?))"
)
_ANSWER = r"(?:final[_ ])?(?:answer|reply|response|message|text|say|speech|utterance|content)"
_LABEL = r"(?:^|(?<=[.?!] ))[^\w\n]{{0,5}}(?:{})(?:[*_]{{0,2}}:|[*_]{{0,2}}$)[*_]{{0,2}}"
_OPENS = (
    rf"[<\[◁]\|?(?:begin_of_|start_)?{_THOUGHT}\|?[>\]▷]"
    r"|<\|channel\|?>(?:analysis|thought)|\Aanalysis(?-i:(?=[A-Z]))"
)
_CLOSES = (
    rf"[<\[◁]\|?(?:/|end_of_|end_){_THOUGHT}\|?[>\]▷]"
    r"|<channel\|>|assistantfinal|<\|channel\|>final<\|message\|>"
)
_TAGS = re.compile(f"(?P<opens>{_OPENS})|{_CLOSES}", re.I)
_NOTE = re.compile(_LABEL.format("note"), re.I | re.M)
_WRAPPING = re.compile(rf"<\|\w+\|>|</?tool_call>|</{_ANSWER}>|```(?:json)?", re.I)
_DATA = re.compile(r"""\A\[?\s*\{|["']\w+["']\s*:""")


class ToolCall(NamedTuple):
    name: str
    arguments: dict[str, Any]


class Garbled(str):
    """A reply that must not be read, since its endpoint says that it was cut off or refused."""

    reason = "the reply was cut off or withheld; give one short one"


@cached_if_short
def spoken(text: str, roles: tuple[str, str]) -> str:
    """A reply without its reasoning, and without any lines that it writes for the user.

    `roles` are what the game calls the agent and the user.
    """
    labels, users_lines = _role_patterns(*roles)
    text = users_lines.sub("", without_thoughts(text))
    return _WRAPPING.sub("", _outside(labels, _NOTE.sub(_unless_spoken, text))).strip()


@cached_if_short
def thinks_aloud(text: str, user: str) -> bool:
    """Whether unmarked text is reasoning, as it is if it speaks of the user in the third person."""
    return bool(_reasoning_cues(user).search(plain(text)))


def without_thoughts(text: str) -> str:
    """Text without what a reasoning model's tags enclose."""
    return _outside(_TAGS, text.strip()).strip()


@cache
def _role_patterns(agent: str, user: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """The labels that open or close reasoning, and the lines that are written for the user."""
    opening = _LABEL.format(f"{_THOUGHT}|explanation|note|thinking process")
    closing = _LABEL.format(f"{_ANSWER}|action|assistant|{re.escape(agent)}")
    labels = rf"(?P<opens>```{_THOUGHT}|[(\[]{_THOUGHT}:|{opening})|<{_ANSWER}>|{closing}"
    users_lines = rf"\n\W{{0,4}}(?:user|{re.escape(user)})\W{{0,4}}:.*"
    return re.compile(labels, re.I | re.M), re.compile(users_lines, re.I | re.S)


@cache
def _reasoning_cues(user: str) -> re.Pattern[str]:
    return cue(
        rf"the (?:user|{re.escape(plain(user))})s?|(?:^|[.,] |so |maybe )i should"
        r"|i could (?:ask|suggest|accept)|my (?:task|goal)|the rewards?"
        r"|they (?:want|wanted|said|ordered|usually|offered|proposed)"
    )


def _unless_spoken(label: re.Match[str]) -> str:
    """Drop the label "Note:" where it leads up to the reply, so that what follows is read.

    A note after the reply explains it, and is reasoning. One before it is addressed to the user.
    """
    before, after = label.string[: label.start()], label.string[label.end() :]
    leads_up = not any(map(str.isalnum, before)) or ("?" in after and "?" not in before)
    return "" if leads_up else label[0]


def _outside(marks: re.Pattern[str], text: str) -> str:
    """Reasoning that no mark opens began with the text, and what none closes ends with it."""
    speech, start, thinking = "", 0, False
    for mark in marks.finditer(text):
        if not thinking:
            speech = speech + text[start : mark.start()] if mark["opens"] else ""
        start, thinking = mark.end(), bool(mark["opens"])
    return speech if thinking else speech + text[start:]


def unwrapped(reply: str) -> str | ToolCall:
    """The words or the tool call that a reply in JSON holds. Any other reply is itself."""
    if not _DATA.search(reply):
        return reply
    try:
        data = json.loads(reply)
    except (ValueError, RecursionError):
        data = None
    if isinstance(data, dict):
        words = [data[key] for key in data if re.fullmatch(_ANSWER, key, re.I)]
        if len(words) == 1 and isinstance(words[0], str):
            return words[0]
        name = data.pop("name", None) or data.pop("action", None)
        data = {key: data[key] for key in data if not re.fullmatch(_THOUGHT, key, re.I)}
        arguments = data.get("arguments", data.get("parameters", data))
        if isinstance(name, str) and isinstance(arguments, dict):
            return ToolCall(name, arguments)
    raise Unreadable("give one sentence, or one well-formed tool call")
