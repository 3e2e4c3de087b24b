"""`encoder`: `recall` with a pretrained sentence encoder as well."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from sentence_transformers import SentenceTransformer
from sklearn.preprocessing import normalize

from dialogym.transfer.tangrams.evidence import Corpus, FigureClassifier, TextVectors
from dialogym.transfer.tangrams.listeners import Recall

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


class Encoder(Recall):
    """`recall`, with a sentence encoder's vectors for whole messages and for single words."""

    pretraining = f"the sentence encoder {MODEL}"

    def find_evidence(self, corpus: Corpus) -> None:
        super().find_evidence(corpus)
        classifier, word_matching = _encoded(corpus)
        self.classifiers.append(classifier)
        self.similarities += [classifier.vectors.cosines, word_matching]


class WordMatching:
    """How well each word of a text is matched in an earlier one, with rare words counting most.

    A speaker often keeps one word of a long description, or a synonym of it, as the figure's label.
    """

    def __init__(self, vectors: TextVectors, corpus: Corpus) -> None:
        texts = [trial.texts[-1] for trials in corpus for trial in trials]
        self._texts, self._counts = len(texts), Counter(w for text in texts for w in _words(text))
        centre = np.mean(vectors(list(self._counts)), axis=0)
        self._vectors = TextVectors(lambda words: normalize(vectors(words) - centre))

    def __call__(self, text: str, earlier: Sequence[str]) -> Any:
        words, known = _words(text), [_words(description) for description in earlier]
        cosines = np.inner(self._vectors(words), self._vectors([w for each in known for w in each]))
        best = np.maximum.reduceat(cosines, np.cumsum([0, *map(len, known[:-1])]), axis=1)
        rarity = np.log([(self._texts + 2) / (self._counts[word] + 1) for word in words]) ** 2
        return rarity @ best / rarity.sum()


@lru_cache(1)  # Replicates differ only in the order of the trials.
def _encoded(corpus: Corpus) -> tuple[FigureClassifier, WordMatching]:
    model = SentenceTransformer(MODEL, device="cpu")
    vectors = TextVectors(lambda texts: model.encode(texts, show_progress_bar=False))
    return FigureClassifier(vectors, corpus, inverse_penalty=3), WordMatching(vectors, corpus)


def _words(text: str) -> list[str]:
    return sorted(set(re.findall(r"\w+", text.lower()))) or [text]
