"""The choice sets of PETAL's personal part, and finding their choices in a text."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from dialogym.agents.petal.words import split
from dialogym.benchmarks.ranking.corpora import Dialogue
from dialogym.envs.coffee.menu import Menu
from dialogym.errors import InputError
from dialogym.files import PathLike, parse_json, read_text

MAX_PERSONAL_WORDS = 200
Words = Sequence[str]


def read_menu(path: PathLike) -> Menu:
    """Choice sets from a JSON file: {"drink": ["latte", ...], ...}."""
    content = parse_json(read_text(path), path)
    try:
        return Menu({} if content is None else content)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


class Choices:
    """Numbered choices, each a phrase in a named set."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        phrases = ((name, tuple(split(text))) for name, text in pairs)
        distinct = dict.fromkeys(pair for pair in phrases if pair[1])
        self._numbers = {pair: number for number, pair in enumerate(distinct)}
        sets: dict[str, int] = {}
        self.set_of = np.array([sets.setdefault(name, len(sets)) for name, _ in distinct], np.int64)
        self._starting: dict[str, list[tuple[tuple[str, ...], int]]] = defaultdict(list)
        for (_, phrase), number in self._numbers.items():
            self._starting[phrase[0]].append((phrase, number))

    @classmethod
    def of(
        cls, training: Sequence[Dialogue], menu: Mapping[str, Sequence[str]] | None, limit: int
    ) -> "Choices":
        """The choices of a menu, or else recorded preferences, or else users' personal words."""
        if menu is not None:
            pairs = [(slot, value) for slot, values in Menu(menu).items() for value in values]
            if len(pairs) > limit:
                raise InputError(
                    f"the menu has {len(pairs):,} values, past the limit of {limit:,} "
                    f"for {len(training):,} training dialogues"
                )
            return cls(pairs)
        recorded = Counter(pair for dialogue in training for pair in dialogue.preferences or ())
        if recorded:
            return cls(pair for pair, _ in recorded.most_common(limit))
        return cls((word, word) for word in personal_words(training))

    def __len__(self) -> int:
        return len(self.set_of)

    def named(self, words: Words) -> list[int]:
        """The choices that a text mentions."""
        found = {
            number
            for start, word in enumerate(words)
            for phrase, number in self._starting.get(word, ())
            if tuple(words[start : start + len(phrase)]) == phrase
        }
        return sorted(found)

    def made(self, dialogue: Dialogue, named: Iterable[Sequence[int]]) -> list[int]:
        """The user's recorded choices, or else the last choice that was mentioned from each set."""
        recorded = ((name, tuple(split(text))) for name, text in dialogue.preferences or ())
        if known := {self._numbers[pair] for pair in recorded if pair in self._numbers}:
            return sorted(known)
        latest: dict[int, int] = {}
        for choices in named:
            latest |= {self.set_of[choice]: choice for choice in choices}
        return list(latest.values())


def personal_words(training: Sequence[Dialogue]) -> list[str]:
    """The words that recur in one user's dialogues far more often than by chance."""
    by_user: dict[str, Counter[str]] = defaultdict(Counter)
    sizes = Counter(dialogue.user for dialogue in training if dialogue.user)
    for dialogue in training:
        if dialogue.user:
            words = split(" ".join(dialogue.texts))
            by_user[dialogue.user].update({word for word in words if word[0].isalnum()})
    # Among pairs of dialogues with the same user, compare how many share a word with chance.
    uses: Counter[str] = Counter()
    shared: Counter[str] = Counter()
    for counts in by_user.values():
        uses.update(counts)
        shared.update({word: n * (n - 1) // 2 for word, n in counts.items() if n > 1})
    pairs = sum(size * (size - 1) // 2 for size in sizes.values())
    total = sizes.total()
    excess = {}
    for word, count in shared.items():
        expected = pairs * uses[word] * (uses[word] - 1) / (total * (total - 1))
        if count > 1.25 * expected:
            excess[word] = (count - expected) / (expected + 1) ** 0.5
    return sorted(excess, key=lambda word: (-excess[word], word))[:MAX_PERSONAL_WORDS]
