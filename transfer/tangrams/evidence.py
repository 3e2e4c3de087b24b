"""Texts as vectors, and which figure the source speakers' words point to."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import Normalizer
from sklearn.utils.extmath import safe_sparse_dot

from dialogym.envs.tangrams.speakers import FIGURES

FOLDS = 4


class Description(NamedTuple):
    figure: int
    texts: tuple[str, ...]  # all that had been heard after each of the trial's messages


Corpus = tuple[tuple[Description, ...], ...]  # by source speaker


class TextVectors:
    """Texts as rows of unit length. Each text is encoded once."""

    def __init__(self, encode: Callable[[list[str]], Any], stack: Any = np.vstack) -> None:
        self._encode, self._stack = encode, stack
        self._rows: dict[str, Any] = {}

    def __call__(self, texts: Sequence[str]) -> Any:
        if new := sorted({text for text in texts if text not in self._rows}):
            self._rows.update(zip(new, self._encode(new), strict=True))
        return self._stack([self._rows[text] for text in texts])

    def cosines(self, text: str, earlier: Sequence[str]) -> Any:
        return safe_sparse_dot(self(earlier), self([text]).T, dense_output=True)[:, 0]


def tf_idf(corpus: Corpus) -> TextVectors:
    """TF-IDF of words, pairs of words and character n-grams, which forgive typing errors."""
    words = TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+", sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    pipeline = make_pipeline(make_union(words, characters), Normalizer())
    pipeline.fit([trial.texts[-1] for trials in corpus for trial in trials])
    return TextVectors(pipeline.transform, scipy.sparse.vstack)


class FigureClassifier:
    """Logistic regression from a text to the log probability of each figure."""

    def __init__(self, vectors: TextVectors, corpus: Corpus, inverse_penalty: float) -> None:
        self.vectors, self._regressions = vectors, {}
        vectors([text for trials in corpus for trial in trials for text in trial.texts])  # at once
        for fold in [None, *range(FOLDS)]:
            kept = [trials for source, trials in enumerate(corpus) if source % FOLDS != fold]
            examples = [(trial.texts[-1], trial.figure) for trials in kept for trial in trials]
            examples += [("", figure) for figure in range(len(FIGURES))]  # so that none is missing
            texts, figures = zip(*examples, strict=True)
            regression = LogisticRegression(C=inverse_penalty, tol=1e-3, max_iter=1000)
            self._regressions[fold] = regression.fit(vectors(texts), figures)

    def __call__(self, text: str, source: int | None) -> Any:
        """A source's text goes to a regression that has not seen it, as a target's does."""
        regression = self._regressions[None if source is None else source % FOLDS]
        return regression.predict_log_proba(self.vectors([text]))[0]
