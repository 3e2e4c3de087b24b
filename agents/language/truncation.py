"""Noticing, from its token counts, that a server shortens long prompts without saying so."""

from dataclasses import dataclass, field
from typing import Any

from dialogym.agents.language.answers import Request

SMALLEST_WINDOW = 128  # A lower count is a placeholder, and no model's context window.
MOST_CHARACTERS_IN_A_TOKEN = 8  # English has about 4.
# Gateways send requests to providers that count differently, so small differences prove nothing.
MARGIN, MARGIN_CHARACTERS = 1.25, 1000


@dataclass
class _Peak:
    """The highest token count so far, and the prompts that got it."""

    tokens: int = 0
    prompts: list[list[Any]] = field(default_factory=list)


class TruncationDetector:
    """A truncating server's count stops growing while the prompts go on growing.

    Attributes:
        suspect: Once truncation is seen, the counts near the server's limit.
    """

    def __init__(self) -> None:
        self._peaks = {False: _Peak(), True: _Peak()}  # Without tools, and with them.
        self.suspect = range(0)

    def is_truncated(self, request: Request, tokens: int) -> bool:
        if tokens < SMALLEST_WINDOW:
            return False
        messages, peak = list(request["messages"]), self._peaks["tools" in request]
        if tokens > peak.tokens:
            peak.tokens, peak.prompts = tokens, []
        longest: float = MOST_CHARACTERS_IN_A_TOKEN * tokens
        if peak.prompts:
            longest = min(longest, MARGIN * _length(peak.prompts[0]) + MARGIN_CHARACTERS)
        stalled = tokens == peak.tokens and any(_extends(messages, p) for p in peak.prompts)
        if stalled or _length(messages) > longest:
            self.suspect = range(int(tokens / MARGIN), peak.tokens + 1)
        if tokens == peak.tokens:
            peak.prompts.append(messages)
        return tokens in self.suspect


def _extends(messages: list[Any], earlier: list[Any]) -> bool:
    return len(messages) > len(earlier) and messages[: len(earlier)] == earlier


def _length(messages: list[Any]) -> int:
    """In characters, without the model's turns: chat templates drop the reasoning in those."""
    contents = (m.get("content") for m in messages if m.get("role") != "assistant")
    return sum(len(content) for content in contents if isinstance(content, str))
