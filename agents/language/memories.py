"""What a language model keeps of a user from one dialogue to the next."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from dialogym import checks
from dialogym.agents.language.callables import Message
from dialogym.envs.text.phrases import plain
from dialogym.errors import InputError

Ask = Callable[[str | list[Message]], str]
REMEMBERED, RETRIEVED, NOTE_WORDS = 20, 5, 150


@dataclass(frozen=True)
class PastDialogue:
    """A finished learning dialogue. `str` gives its transcript, with its score.

    Attributes:
        number: Among this user's, from 1.
        turns: Each speaker's name and words.
        notes: What the words leave out, such as the agent's own costs.
    """

    number: int
    turns: tuple[tuple[str, str], ...]
    score: float
    notes: tuple[str, ...] = ()

    def __str__(self) -> str:
        lines = [f"{speaker}: {words}" for speaker, words in self.turns]
        notes = [f"[{note}]" for note in (*self.notes, f"score {self.score:.2f}")]
        return "\n".join([*lines, *notes])


class ChatMemory(Protocol):
    """Built as `Class(ask)` for each target. No base class is needed.

    `ask` takes a prompt or a list of messages, and returns the model's answer. Such calls are
    stored, counted and limited as the agent's own are.
    """

    def recall(self, opening: str) -> str:
        """Text for the system message of a dialogue that the user opens with these words."""

    def remember(self, dialogue: PastDialogue) -> None: ...


class NoMemory:
    def __init__(self, ask: Ask) -> None: ...

    def recall(self, opening: str) -> str:
        return ""

    def remember(self, dialogue: PastDialogue) -> None: ...


class TranscriptMemory:
    """The latest dialogues, word for word."""

    def __init__(self, ask: Ask, remembered: int = REMEMBERED) -> None:
        self._earlier: deque[PastDialogue] = deque(maxlen=remembered)

    def recall(self, opening: str) -> str:
        heading = "Your earlier dialogues with this person, the oldest first:"
        return "\n\n".join([heading, *map(str, self._earlier)]) if self._earlier else ""

    def remember(self, dialogue: PastDialogue) -> None:
        self._earlier.append(dialogue)


class SummaryMemory:
    """One note, which the model rewrites after each dialogue."""

    def __init__(self, ask: Ask) -> None:
        self._ask, self._note, self._count = ask, "", 0

    def recall(self, opening: str) -> str:
        heading = f"This is dialogue {self._count + 1} with this person. Your note on them:"
        return f"{heading}\n\n{self._note}" if self._note else ""

    def remember(self, dialogue: PastDialogue) -> None:
        self._count = dialogue.number
        task = (
            "You keep one note on a person with whom you talk again and again. It is all that you "
            f"will remember of them. Rewrite it in at most {NOTE_WORDS} words, keeping what will "
            "help you to score more: what they want, how often, and any change that they announce. "
            "Answer with the note alone."
        )
        news = f"The note so far:\n{self._note or '(empty)'}\n\nDialogue {self._count}:\n{dialogue}"
        messages = [{"role": "system", "content": task}, {"role": "user", "content": news}]
        self._note = self._ask(messages) or self._note


class RetrievalMemory:
    """The dialogues whose words are most like the opening's, by TF-IDF; of equals, the latest."""

    def __init__(self, ask: Ask, remembered: int = RETRIEVED) -> None:
        self._count = remembered
        self._earlier: list[PastDialogue] = []

    def recall(self, opening: str) -> str:
        from sklearn.feature_extraction.text import TfidfVectorizer

        if not (self._earlier and self._count):
            return ""
        texts = [" ".join(words for _, words in one.turns) for one in self._earlier]
        vectors = TfidfVectorizer(analyzer=_words).fit_transform([opening, *texts, "never empty"])
        likeness = (vectors[1:-1] @ vectors[0].T).toarray().ravel().round(9)
        best = sorted(likeness.argsort(kind="stable")[-self._count :])
        found = [f"Dialogue {self._earlier[at].number}:\n{self._earlier[at]}" for at in best]
        heading = f"This is dialogue {len(texts) + 1} with this person. The most alike so far:"
        return "\n\n".join([heading, *found])

    def remember(self, dialogue: PastDialogue) -> None:
        self._earlier.append(dialogue)


MEMORIES: dict[str, Callable[..., ChatMemory]] = {
    "none": NoMemory,
    "transcripts": TranscriptMemory,
    "summary": SummaryMemory,
    "retrieval": RetrievalMemory,
}


def memory_factory(memory: Any, remembered: int | None) -> Callable[[Ask], ChatMemory]:
    """From a name or a class, and how many dialogues it is to recall."""
    memory = "none" if memory is None else memory
    kind = MEMORIES.get(memory) if isinstance(memory, str) else memory
    if not (callable(kind) and hasattr(kind, "recall") and hasattr(kind, "remember")):
        own = "or a class with recall and remember, as file.py:Class"
        raise checks.validation_error("memory", f"one of {checks.listed(MEMORIES)}, {own}", memory)
    if remembered is None:
        return kind
    if kind in (NoMemory, SummaryMemory):
        raise InputError(f"remembered counts dialogues, and memory={memory} recalls none")
    return partial(kind, remembered=checks.integer("remembered", remembered, 0))


def _words(text: str) -> list[str]:
    return [word for word in plain(text).split() if word.isalnum()]
