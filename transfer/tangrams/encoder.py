"""`encoder`: `recall` with a pretrained sentence encoder as well."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache

import numpy as np
import torch
from sklearn.preprocessing import normalize
from transformers import AutoModel, AutoTokenizer

from dialogym.arrays import Array
from dialogym.transfer.tangrams.descriptions import Description
from dialogym.transfer.tangrams.evidence import FigureClassifier, TextVectors
from dialogym.transfer.tangrams.listeners import Recall

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
BATCH = 32


class Encoder(Recall):
    """`recall`, with a sentence encoder's vectors for whole messages and for single words."""

    pretraining = f"the sentence encoder {MODEL}"

    def add_evidence(self) -> None:
        super().add_evidence()
        vectors = sentence_vectors()
        self.classifiers.append(FigureClassifier(vectors, self.speakers, inverse_penalty=3))
        self.similarities += [vectors.cosines, WordMatching(vectors, self.speakers)]


class WordMatching:
    """How well each word of a text is matched in an earlier one, with rare words counting most.

    A speaker keeps one word of a long description, or a near synonym of it, as the figure's label.
    The vectors of the two whole messages can then be far apart.
    """

    def __init__(self, vectors: TextVectors, speakers: list[list[Description]]) -> None:
        texts = [trial.texts[-1] for trials in speakers for trial in trials]
        self._counts = Counter(word for text in texts for word in _words(text))
        self._texts = len(texts)
        centre = vectors(sorted(self._counts)).mean(axis=0)
        self._vectors = TextVectors(lambda words: normalize(vectors(words) - centre))

    def __call__(self, texts: Sequence[str], earlier: Sequence[str]) -> Array:
        earlier_words = [_words(text) for text in earlier]
        starts = np.cumsum([0, *map(len, earlier_words[:-1])])
        known = self._vectors([word for words in earlier_words for word in words])
        matches = []
        for words in map(_words, texts):
            best = np.maximum.reduceat(self._vectors(words) @ known.T, starts, axis=1)
            rarity = np.log([(self._texts + 2) / (self._counts[word] + 1) for word in words]) ** 2
            matches.append(rarity @ best / rarity.sum())
        return np.array(matches)


@cache  # Every replicate has the same messages.
def sentence_vectors() -> TextVectors:
    """The mean of the tokens' vectors, as the model's makers pool them."""
    tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL)

    @torch.inference_mode()
    def encode(texts: list[str]) -> list[Array]:
        by_length, vectors = sorted(texts, key=len), {}  # Like lengths need little padding.
        for start in range(0, len(texts), BATCH):
            batch = by_length[start : start + BATCH]
            tokens = tokenizer(batch, padding=True, truncation=True, return_tensors="pt")
            states = model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]
            vectors.update(zip(batch, normalize(states.sum(dim=1).numpy()), strict=True))
        return [vectors[text] for text in texts]

    return TextVectors(encode)


def _words(text: str) -> list[str]:
    return sorted(set(re.findall(r"\w+", text.lower()))) or [text]
