"""word2vec's skip-gram with negative sampling (Mikolov et al., 2013), with its usual settings.

gensim's adds through BLAS, and so gives other vectors on another processor.
"""

import math
from collections.abc import Sequence

import numpy as np

from dialogym.agents.petal.qfunction import SIZE, add, clear, dot
from dialogym.arrays import Array
from dialogym.jit import kernel

WINDOW = 5  # words on each side, at most
NEGATIVES = 5
RATE = 0.025  # at first; it falls linearly to 0
COMMON = 0.001  # Words with a larger share of the text are often skipped.
_BATCH = 1 << 14  # words whose pairs are in memory at once


def skip_gram(sentences: Sequence[Sequence[int]], words: int, seed: int, passes: int) -> Array:
    """A vector for each of the `words`, all of which occur in the sentences."""
    rng, text = np.random.default_rng(seed), np.concatenate(sentences)
    sentence_of = np.repeat(np.arange(len(sentences)), [len(words) for words in sentences])
    counts = np.bincount(text, minlength=words)
    rarity = COMMON * len(text) / counts
    noise = np.repeat(np.arange(words), np.ceil(10 * counts**0.75 - 1e-6).astype(int))
    vectors = (2 * rng.random((words, SIZE), np.float32) - 1) / SIZE
    outputs, gradient = np.zeros_like(vectors), np.zeros(SIZE, np.float32)
    for done in range(passes):
        kept = np.flatnonzero(rng.random(len(text)) < (np.sqrt(rarity) + rarity)[text])
        for start in range(0, len(kept), _BATCH):
            places = kept[start : start + _BATCH]
            centres, neighbours = text[places][_pairs(sentence_of[places], rng)]
            targets = np.column_stack([centres, rng.choice(noise, (len(centres), NEGATIVES))])
            read = np.linspace(start, start + len(places), len(centres)) / len(kept)
            rates = RATE * (1 - (done + read) / passes)
            _learn(vectors, outputs, gradient, neighbours.copy(), targets, rates)
    return vectors


def _pairs(sentence_of: Array, rng: np.random.Generator) -> Array:
    """Two rows of places: each word's, and those of its neighbours within a random reach."""
    count, steps = len(sentence_of), np.r_[-WINDOW:0, 1 : WINDOW + 1]
    near = np.arange(count)[:, None] + steps
    together = np.pad(sentence_of, (0, WINDOW), constant_values=-1)[near] == sentence_of[:, None]
    centres, columns = np.nonzero(
        together & (abs(steps) <= 1 + rng.integers(WINDOW, size=(count, 1)))
    )
    return np.array([centres, near[centres, columns]])


@kernel
def _learn(
    vectors: Array, outputs: Array, gradient: Array, words: Array, targets: Array, rates: Array
) -> None:
    """Teach each word to predict the first of its targets, and not the others."""
    for pair, word in enumerate(words):
        clear(gradient)
        for place, target in enumerate(targets[pair]):
            if place == 0 or target != targets[pair, 0]:
                chance = 1 / (1 + math.exp(-np.float64(dot(vectors[word], outputs[target]))))
                step = rates[pair] * ((place == 0) - chance)
                add(gradient, step, outputs[target])
                add(outputs[target], step, vectors[word])
        add(vectors[word], 1.0, gradient)
