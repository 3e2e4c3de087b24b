"""What a language model's output says to the user: no reasoning, and nobody else's lines."""

import json
import re
from typing import Any, NamedTuple

from dialogym.envs.text.phrases import Unreadable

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
_LABELS = re.compile(
    rf"(?P<opens>```{_THOUGHT}|[(\[]{_THOUGHT}:"
    rf"|{_LABEL.format(_THOUGHT + '|explanation|note|thinking process')})"
    rf"|<{_ANSWER}>|{_LABEL.format(_ANSWER + '|action|barista|assistant')}",
    re.I | re.M,
)
_OTHER_SIDE = re.compile(r"\n\W{0,4}(?:customer|user)\W{0,4}:.*", re.I | re.S)
_WRAPPING = re.compile(rf"<\|\w+\|>|</?tool_call>|</{_ANSWER}>|```(?:json)?", re.I)
_DATA = re.compile(r"""\A\[?\s*\{|["']\w+["']\s*:""")


class ToolCall(NamedTuple):
    name: str
    arguments: dict[str, Any]


class Garbled(str):
    """A reply that must not be read, since its endpoint says that it was cut off or refused."""

    reason = "the reply was cut off or withheld; give one short one"


def spoken(text: str) -> str:
    """A reply without its reasoning, and without any lines that it writes for the other side."""
    own = _OTHER_SIDE.sub("", without_thoughts(text))
    return _WRAPPING.sub("", _outside(_LABELS, own)).strip()


def without_thoughts(text: str) -> str:
    """Text without what a reasoning model's tags enclose."""
    return _outside(_TAGS, text.strip()).strip()


def _outside(marks: re.Pattern[str], text: str) -> str:
    """Reasoning that no mark opens began with the text, and what none closes ends with it."""
    said, start, thinking = "", 0, False
    for mark in marks.finditer(text):
        if not thinking:
            said = said + text[start : mark.start()] if mark["opens"] else ""
        start, thinking = mark.end(), bool(mark["opens"])
    return said if thinking else said + text[start:]


def unwrapped(said: str) -> str | ToolCall:
    """The words or the tool call that a reply in JSON holds. Any other reply is itself."""
    if not _DATA.search(said):
        return said
    try:
        data = json.loads(said)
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
