"""The tangram game in words, for text agents and language models."""

import re
from collections.abc import Mapping
from typing import Any

from dialogym.envs.tangrams.speakers import COST_OF_MORE, FIGURES, MAX_REQUESTS, MORE
from dialogym.envs.text.interface import TextInterface
from dialogym.envs.text.phrases import Unreadable
from dialogym.envs.text.tools import Tool

_PICK = Tool("pick", "Pick the figure that the speaker means.", {"figure": FIGURES})
_ASK = Tool("ask_for_more", "Ask the speaker to say more.")
_INSTRUCTIONS = f"""\
A speaker describes one of twelve abstract figures, called A to L, and you pick it. You cannot see \
the figures. The speaker describes each one several times, and tends to reuse and shorten their \
earlier words for it.
Answer with the figure's letter alone, or with "Tell me more". A right pick earns 1. A request for \
more costs {COST_OF_MORE}, and {MAX_REQUESTS} of them lose the round. After each round the speaker \
says which figure it was."""

_PRONOUN = r"\bI(?=['’]| (?:think|guess|pick|choose|believe|would|will|am|need)\b)"
# A letter that a word follows may be an article or a shape, as in "A bird" and "an L shape".
_NAMED = r"(?i:\bfigure )[A-L]\b|\b[A-L]\W*(?:$|[.,:;!]\s)"


class TangramsText(TextInterface):
    """`examples` are other speakers' descriptions of each figure, which the instructions quote."""

    tools = (_PICK, _ASK)

    def __init__(self, examples: Mapping[str, list[str]]) -> None:
        lines = [f"{figure}: {text}" for figure, texts in examples.items() for text in texts]
        quoted = "\n".join(["\n\nOther speakers have described the figures like this:", *lines])
        self._instructions = _INSTRUCTIONS + quoted if lines else _INSTRUCTIONS

    def instructions(self, observation: Any) -> str:
        return self._instructions

    def read(self, text: str, observation: Any) -> int:
        if bare := re.fullmatch(r"(?i)\W*(?:figure )?([A-L])\W*", text):
            return FIGURES.index(bare[1].upper())
        text = re.sub(_PRONOUN, "", text)
        letters = set(re.findall(r"\b[A-L]\b", text))
        asks = re.search(r"(?i)\b(?:me|say|need|for) more\b|^\W*more\b", text)
        denies = re.search(r"(?i)\b(?:not?|never|last|earlier|before)\b|n['’]t\b", text)
        if asks and not letters:
            return MORE
        if len(letters) == 1 and re.search(_NAMED, text) and not (asks or denies):
            return FIGURES.index(letters.pop())
        raise Unreadable('answer with one letter from A to L, or with "Tell me more"')

    def unread(self, observation: Any) -> int:
        return MORE

    def call(self, tool: Tool, arguments: Mapping[str, Any], observation: Any) -> int:
        return tool.choice("figure", arguments) if tool is _PICK else MORE

    def plain_reply(self, observation: Any) -> str:
        return FIGURES[0]

    def write(self, action: Any, observation: Any) -> str:
        return "Tell me more." if action == MORE else FIGURES[action]

    def write_call(self, action: Any, observation: Any) -> tuple[str, Mapping[str, str]]:
        return (_ASK.name, {}) if action == MORE else (_PICK.name, {"figure": FIGURES[action]})
