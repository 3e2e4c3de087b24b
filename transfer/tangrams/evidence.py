"""The two kinds of evidence for a figure: what speakers say in general, and what this one said."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import Normalizer
from sklearn.utils.extmath import safe_sparse_dot

from dialogym.arrays import Array
from dialogym.envs.tangrams.speakers import FIGURES
from dialogym.transfer.tangrams.descriptions import Description

FOLDS = 4
Similarity = Callable[[Sequence[str], Sequence[str]], Array]  # of each text to each earlier one


class TextVectors:
    """Texts as rows of unit length. Each text is encoded once."""

    def __init__(
        self, encode: Callable[[list[str]], Any], stack: Callable[[list[Any]], Any] = np.vstack
    ) -> None:
        self._encode, self._stack = encode, stack
        self._rows: dict[str, Any] = {}

    def __call__(self, texts: Sequence[str]) -> Any:
        if new := sorted(set(texts) - self._rows.keys()):
            self._rows.update(zip(new, self._encode(new), strict=True))
        return self._stack([self._rows[text] for text in texts])

    def cosines(self, texts: Sequence[str], earlier: Sequence[str]) -> Array:
        cosines: Array = safe_sparse_dot(self(texts), self(earlier).T, dense_output=True)
        return cosines


def tf_idf(speakers: list[list[Description]]) -> TextVectors:
    """TF-IDF of words, pairs of words and character n-grams, which forgive typing errors."""
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+", sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    pipeline = make_pipeline(make_union(words, characters), Normalizer())
    pipeline.fit([trial.texts[-1] for trials in speakers for trial in trials])
    return TextVectors(pipeline.transform, scipy.sparse.vstack)


class FigureClassifier:
    """Logistic regression from a text to its figure, fitted to all source speakers.

    Attributes:
        held_out: For each source speaker, the log probabilities for all of its texts, from a
            regression that has not seen that speaker. A target's will be as good as these.
    """

    def __init__(
        self, vectors: TextVectors, speakers: list[list[Description]], inverse_penalty: float
    ) -> None:
        self.vectors, self._inverse_penalty = vectors, inverse_penalty
        vectors([text for trials in speakers for text in all_texts(trials)])  # in one batch
        self._regression = self._fit(speakers)
        folds = [
            self._fit([trials for place, trials in enumerate(speakers) if place % FOLDS != fold])
            for fold in range(FOLDS)
        ]
        self.held_out = [
            folds[place % FOLDS].predict_log_proba(vectors(all_texts(trials)))
            for place, trials in enumerate(speakers)
        ]

    def __call__(self, texts: Sequence[str]) -> Array:
        """The log probability of each figure."""
        log_probabilities: Array = self._regression.predict_log_proba(self.vectors(texts))
        return log_probabilities

    def _fit(self, speakers: list[list[Description]]) -> LogisticRegression:
        # An empty text for each figure keeps one that no source has described among the classes.
        examples = [(trial.texts[-1], trial.figure) for trials in speakers for trial in trials]
        examples += [("", figure) for figure in range(len(FIGURES))]
        texts, figures = zip(*sorted(examples), strict=True)
        regression = LogisticRegression(C=self._inverse_penalty, tol=1e-3, max_iter=1000)
        return regression.fit(self.vectors(texts), figures)


def all_texts(trials: list[Description]) -> list[str]:
    return [text for trial in trials for text in trial.texts]


def recall_features(similarities: Array, figures: Array) -> Array:
    """For each figure, how like its earlier descriptions a text is.

    Args:
        similarities: By measure of similarity and earlier description, oldest first.
        figures: The figure of each earlier description.

    Returns:
        By figure: the latest and the mean similarity under each measure, and whether there is any.
    """
    described = figures[:, None] == np.arange(len(FIGURES))
    counts = described.sum(axis=0)
    latest = described & (described.cumsum(axis=0) == counts)
    mean = described / np.maximum(counts, 1)
    return np.vstack([similarities @ latest, similarities @ mean, counts > 0]).T
