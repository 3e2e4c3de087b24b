"""What a language model keeps of a user from one dialogue to the next."""

import inspect
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from dialogym import checks
from dialogym.agents.protocol import Task
from dialogym.envs.text.phrases import plain
from dialogym.envs.text.prompts import ChatMemory, ChatMessage
from dialogym.envs.text.prompts import PastDialogue as PastDialogue
from dialogym.errors import InputError

Ask = Callable[[str | list[ChatMessage]], str]
REMEMBERED, RETRIEVED, NOTE_WORDS = 20, 5, 150


class NoMemory:
    def __init__(self, ask: Ask) -> None: ...

    def recall(self, opening: str) -> str:
        return ""

    def remember(self, dialogue: PastDialogue) -> None: ...


class ConversationMemory:
    """Earlier dialogues stay in the chat as turns: by default, all of them."""

    def __init__(self, ask: Ask, remembered: int | None = None) -> None:
        self._earlier: deque[PastDialogue] = deque(maxlen=remembered)

    def recall(self, opening: str) -> list[PastDialogue]:
        return list(self._earlier)

    def remember(self, dialogue: PastDialogue) -> None:
        self._earlier.append(dialogue)


class TranscriptMemory:
    """The latest dialogues, word for word, in the system message."""

    def __init__(self, ask: Ask, remembered: int = REMEMBERED) -> None:
        self._earlier: deque[PastDialogue] = deque(maxlen=remembered)

    def recall(self, opening: str) -> str:
        heading = "Your earlier dialogues with this person, the oldest first:"
        return "\n\n".join([heading, *map(str, self._earlier)]) if self._earlier else ""

    def remember(self, dialogue: PastDialogue) -> None:
        self._earlier.append(dialogue)


class SummaryMemory:
    """One note, which the model rewrites after each dialogue. An empty answer changes nothing."""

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
    """The dialogues whose words are most like the opening's, by TF-IDF. Ties go to the latest."""

    def __init__(self, ask: Ask, remembered: int = RETRIEVED) -> None:
        self._count = remembered
        self._earlier: list[PastDialogue] = []

    def recall(self, opening: str) -> str:
        from sklearn.feature_extraction.text import TfidfVectorizer

        if not (self._earlier and self._count):
            return ""
        texts = [" ".join(words for _, words in past.turns) for past in self._earlier]
        vectors = TfidfVectorizer(analyzer=_words).fit_transform([opening, *texts, "never empty"])
        likeness = (vectors[1:-1] @ vectors[0].T).toarray().ravel().round(9)
        best = sorted(likeness.argsort(kind="stable")[-self._count :])
        found = [f"Dialogue {past.number}:\n{past}" for past in (self._earlier[i] for i in best)]
        heading = f"This is dialogue {len(texts) + 1} with this person. The most alike so far:"
        return "\n\n".join([heading, *found])

    def remember(self, dialogue: PastDialogue) -> None:
        self._earlier.append(dialogue)


MEMORIES: dict[str, Callable[..., ChatMemory]] = {
    "none": NoMemory,
    "conversation": ConversationMemory,
    "transcripts": TranscriptMemory,
    "summary": SummaryMemory,
    "retrieval": RetrievalMemory,
}


def memory_factory(memory: Any, remembered: int | None, task: Task) -> Callable[[Ask], ChatMemory]:
    """What builds one user's memory, given a memory's name or class."""
    memory = "none" if memory is None else memory
    kind = MEMORIES.get(memory) if isinstance(memory, str) else memory
    if not (callable(kind) and hasattr(kind, "recall") and hasattr(kind, "remember")):
        classes = "or a class with recall and remember, as file.py:Class"
        allowed = f"one of {checks.listed(MEMORIES)}, {classes}"
        raise checks.validation_error("memory", allowed, memory)
    arguments: dict[str, Any] = {}
    if "task" in inspect.signature(kind).parameters:
        arguments["task"] = task
    if remembered is not None:
        if kind in (NoMemory, SummaryMemory):
            raise InputError(f"remembered counts dialogues, and memory={memory} recalls none")
        arguments["remembered"] = checks.integer("remembered", remembered, 0)
    return partial(kind, **arguments)


def as_messages(prompt: str | list[ChatMessage]) -> list[ChatMessage]:
    """What a memory gave to `ask`, as chat messages."""
    return [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt


def _words(text: str) -> list[str]:
    return [word for word in plain(text).split() if word.isalnum()]
