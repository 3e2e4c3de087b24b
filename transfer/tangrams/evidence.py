"""Texts as vectors, and which figure the source speakers' words point to."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from dialogym.envs.tangrams.speakers import FIGURES

FOLDS = 4
_COUNTS = {"n_features": 2**16, "alternate_sign": False, "norm": None}


class Description(NamedTuple):
    figure: int
    texts: tuple[str, ...]  # all that had been heard after each of the trial's messages


Corpus = tuple[tuple[Description, ...], ...]  # by source speaker


class TextVectors:
    """Texts as rows of unit length. Each text is encoded once."""

    def __init__(self, encode: Callable[[list[str]], Any]) -> None:
        self._encode, self._rows = encode, dict[str, Any]()

    def __call__(self, texts: Sequence[str]) -> list[Any]:
        if new := sorted({text for text in texts if text not in self._rows}):
            self._rows.update(zip(new, self._encode(new), strict=True))
        return [self._rows[text] for text in texts]

    def cosines(self, text: str, earlier: Sequence[str]) -> Any:
        query, *rows = self([text, *earlier])
        query = query.toarray()[0] if scipy.sparse.issparse(query) else query
        return np.hstack([row @ query for row in rows])


def tf_idf(corpus: Corpus) -> TextVectors:
    """TF-IDF of words, pairs of words and character n-grams, which forgive typing errors.

    They are hashed, since a new speaker's most telling words are those that no source has used.
    """
    words = HashingVectorizer(ngram_range=(1, 2), token_pattern=r"\w+").build_analyzer()
    characters = HashingVectorizer(analyzer="char_wb", ngram_range=(2, 5)).build_analyzer()
    counts = HashingVectorizer(analyzer=lambda text: words(text) + characters(text), **_COUNTS)
    pipeline = make_pipeline(counts, TfidfTransformer(sublinear_tf=True))
    pipeline.fit([trial.texts[-1] for trials in corpus for trial in trials])
    return TextVectors(pipeline.transform)


class FigureClassifier:
    """Logistic regression from a text to a logit for each figure."""

    def __init__(self, vectors: TextVectors, corpus: Corpus, inverse_penalty: float) -> None:
        self.vectors, self._weights = vectors, {}
        vectors([text for trials in corpus for trial in trials for text in trial.texts])  # at once
        for fold in [None, *range(FOLDS)]:
            kept = [trials for source, trials in enumerate(corpus) if source % FOLDS != fold]
            examples = [(text, trial.figure) for trial in chain(*kept) for text in trial.texts]
            examples += [("", figure) for figure in range(len(FIGURES))]  # so that none is missing
            texts, figures = zip(*examples, strict=True)
            rows = vectors(texts)
            inputs = scipy.sparse.vstack(rows) if scipy.sparse.issparse(rows[0]) else np.array(rows)
            used = np.flatnonzero(abs(inputs).sum(axis=0))  # Empty hash buckets only cost time.
            regression = LogisticRegression(C=inverse_penalty, fit_intercept=False, tol=1e-3)
            self._weights[fold] = np.zeros((inputs.shape[1], len(FIGURES)))
            self._weights[fold][used] = regression.fit(inputs[:, used], figures).coef_.T

    def __call__(self, text: str, source: int | None) -> Any:
        """A source's text goes to a regression that has not seen it, as a target's does."""
        weights = self._weights[None if source is None else source % FOLDS]
        return np.ravel(self.vectors([text])[0] @ weights)
