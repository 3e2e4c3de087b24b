"""Divides a corpus into training and test dialogues, and turns both into numbers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dialogym.agents.petal.logged import TURN
from dialogym.agents.petal.qfunction import LINE, Script, Weights
from dialogym.agents.petal.words import Vocabulary, split, word_vectors
from dialogym.arrays import Array
from dialogym.benchmarks.ranking.choices import Choices
from dialogym.benchmarks.ranking.corpora import Dialogue
from dialogym.errors import InputError

TURN_COST, LAST_REWARD = 0.05, 1.0
MAX_WORDS = 20_000
MAX_COUNTED = 250_000_000  # dialogues times choices
# word2vec reads a corpus this many times, but no more words than this in all.
MAX_PASSES, MAX_WORDS_READ = 10, 1_500_000


@dataclass(frozen=True)
class Split:
    """Each user's dialogues in time order. `tests[i]` are the later ones of `targets[i]`.

    If no user returns, all training dialogues form one source, and one target has only tests.
    """

    sources: list[list[Dialogue]]
    targets: list[list[Dialogue]]
    tests: list[list[Dialogue]]


def divide(corpus: Sequence[Dialogue], rng: np.random.Generator) -> Split:
    by_user: dict[str | int, list[Dialogue]] = defaultdict(list)
    for number, dialogue in enumerate(corpus):
        by_user[dialogue.user or number].append(dialogue)
    users = list(by_user.values())
    if returning := [number for number, dialogues in enumerate(users) if len(dialogues) > 1]:
        chosen = rng.permutation(returning)[: (len(returning) + 1) // 2].tolist()
        cuts = {user: -max(1, len(users[user]) // 3) for user in chosen}
        return Split(
            [dialogues for user, dialogues in enumerate(users) if user not in cuts],
            [users[user][:cut] for user, cut in cuts.items()],
            [users[user][cut:] for user, cut in cuts.items()],
        )
    if len(corpus) < 2:
        raise InputError("ranking needs two dialogues or more, to train on some and test on others")
    shuffled = [corpus[number] for number in rng.permutation(len(corpus))]
    cut = max(1, len(corpus) // 5)
    return Split([shuffled[cut:]], [[]], [shuffled[:cut]])


class Training:
    """Everything that a method may learn from. It is built without the test dialogues.

    Users are numbered with the targets first. `turns[user]` are that user's, and their `taste` is
    a row of `counted`: the share of the user's earlier dialogues in which each choice was made.
    """

    def __init__(
        self,
        sources: Sequence[Sequence[Dialogue]],
        targets: Sequence[Sequence[Dialogue]],
        menu: Mapping[str, Sequence[str]] | None,
        seed: int,
    ) -> None:
        users = [*targets, *sources]
        self.dialogues = dialogues = [dialogue for user in users for dialogue in user]
        self.seed = seed
        self.targets, self.sources = range(len(targets)), range(len(targets), len(users))
        self.has_users = any(targets)
        self.fitted: dict[object, Weights] = {}  # models of all sources, for methods to share
        self._texts = [split(text) for dialogue in dialogues for text in dialogue.texts]
        self.vocabulary = Vocabulary.of(self._texts, MAX_WORDS, least=2)
        limit = MAX_COUNTED // len(dialogues)
        self.choices = Choices.of(dialogues, menu, limit) if self.has_users else Choices([])
        self.script, turns = self.encode(dialogues)
        turns["reward"] = _rewards(dialogues, turns["last"])
        self.replies: Array = turns["reply"]
        ends = np.cumsum([sum(len(dialogue.rewards) for dialogue in user) for user in users])
        self.turns = np.split(turns, ends[:-1])

        # Count only earlier dialogues, since a test dialogue's choices are not known yet.
        self.counted = np.zeros((len(dialogues), len(self.choices)), np.float32)
        self.preferences = np.zeros((len(users), len(self.choices)), np.float32)
        named = (self.script.tokens[line["split"] : line["stop"]] for line in self.script.lines)
        rows = iter(self.counted)
        for shares, user in zip(self.preferences, users, strict=True):
            for count, dialogue in enumerate(user, 1):
                next(rows)[:] = shares
                shares *= 1 - 1 / count
                made = self.choices.made(dialogue, [next(named).tolist() for _ in dialogue.texts])
                shares[made] += 1 / count

    @cached_property
    def vectors(self) -> Array:
        words = sum(map(len, self._texts))
        passes = min(max(MAX_WORDS_READ // (words + 1), 1), MAX_PASSES)
        return word_vectors(self.vocabulary, self._texts, self.seed, passes)

    def encode(self, dialogues: Sequence[Dialogue]) -> tuple[Script, Array]:
        """A script in the training vocabulary, and its turns, whose `taste` is their dialogue."""
        tokens: list[int] = []
        lines: list[tuple[int, int, int, float]] = []
        turns = []
        for number, dialogue in enumerate(dialogues):
            first = len(lines)
            for text in dialogue.texts:
                words = split(text)
                start, bag = len(tokens), self.vocabulary.bag(words)
                tokens += bag + self.choices.named(words)
                # Bags have unit length, so that one learning rate suits short and long texts.
                lines.append((start, start + len(bag), len(tokens), len(bag) ** -0.5))
            replies = range(first + 1, len(lines), 2)
            turns += [(first, reply, number, 0, reply == replies[-1]) for reply in replies]
        script = Script(np.array(lines, LINE), np.array(tokens, np.int32), self.choices.set_of)
        return script, np.array(turns, TURN)


def _rewards(dialogues: Sequence[Dialogue], last: Array) -> Array:
    """The logged rewards, scaled to at most 1, or the default ones."""
    logged = [reward for dialogue in dialogues for reward in dialogue.rewards]
    if all(reward is None for reward in logged):
        return np.where(last, LAST_REWARD - TURN_COST, -TURN_COST)
    rewards = np.array([reward or 0.0 for reward in logged])
    scaled: Array = rewards / max(1.0, float(np.abs(rewards).max()))
    return scaled
