"""From text to bags of words, and the word vectors that the projection M starts from."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from dialogym.agents.petal.word2vec import skip_gram
from dialogym.arrays import Array

# Every bag holds this word, so that an empty or wholly unknown utterance still counts as a turn.
TURN = "<turn>"
LEAST_SPREAD = 0.1  # Of the mean, so that what is hardly ever said is not blown up.

# Thai, Lao, kana and Han are written without spaces, so each of their characters is a word.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
_PUNCTUATION = "!-/:-@\\[-`{-~\u00a1-\u00bf\u060c\u061f\u0964\u2000-\u206f\u3000-\u303f"
# Not \w, which would cut Indic and Arabic words at every vowel sign.
_WORD = re.compile(rf"[^\s{_UNSPACED}{_PUNCTUATION}]+|\S")


def split(text: str) -> list[str]:
    """The words of a text, in lower case. A punctuation mark is a word."""
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


class Vocabulary:
    """Numbers the words that a model knows. Others are not heard."""

    def __init__(self, words: Iterable[str]) -> None:
        self.words = list(dict.fromkeys([TURN, *words]))
        self._numbers = {word: number for number, word in enumerate(self.words)}

    @classmethod
    def of(cls, texts: Iterable[Sequence[str]], most: int, least: int = 1) -> "Vocabulary":
        """The `most` commonest words of split texts, among those that occur `least` times."""
        counts = Counter(word for text in texts for word in text)
        return cls(word for word, count in counts.most_common(most) if count >= least)

    def __len__(self) -> int:
        return len(self.words)

    def sequence(self, words: Iterable[str]) -> list[int]:
        """The number of each known word."""
        return [self._numbers[word] for word in words if word in self._numbers]

    def numbers(self, words: Iterable[str]) -> list[int]:
        """The number of each known word, once."""
        return sorted(set(self.sequence(words)))

    def bag(self, words: Iterable[str]) -> list[int]:
        return self.numbers([TURN, *words])


def word_vectors(
    vocabulary: Vocabulary, texts: Sequence[Sequence[str]], seed: int, passes: int = 5
) -> Array:
    """A word2vec vector for each word, centred, whitened and of unit length.

    What BLAS computes here is in float64, so the processor's share is lost in rounding to float32.
    """
    sentences = [vocabulary.sequence([TURN, *text]) for text in (*texts, vocabulary.words[1:])]
    vectors = skip_gram(sentences, len(vocabulary), seed, passes).astype(float)
    # On a small corpus the vectors lie close to a few directions, and SGD would be slow to tell
    # "size" from "drink".
    left, spread, right = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False)
    # Under 51 words do not span all directions, and LAPACK fills the rest with rounding errors.
    white = left * (spread > 1e-9 * spread[0]) @ right
    lengths = np.linalg.norm(white, axis=1, keepdims=True)
    unit: Array = (white / np.maximum(lengths, 1e-9)).astype(np.float32)
    return unit


def evened(vectors: Array, bags: Sequence[Sequence[int]]) -> Array:
    """The vectors, mapped linearly so that these bags' sums spread evenly, at their old length.

    Questions share most of their words. Otherwise SGD would be slow to learn from the one word
    that tells them apart, and would settle for a blind guess of the whole order.
    """
    sums = np.array([vectors[bag].sum(axis=0) for bag in bags], float)
    spread, axes = np.linalg.eigh(sums.T @ sums)
    stretch = axes / np.sqrt(spread / spread.mean() + LEAST_SPREAD) @ axes.T
    mapped: Array = vectors @ stretch * (np.linalg.norm(sums) / np.linalg.norm(sums @ stretch))
    return mapped
