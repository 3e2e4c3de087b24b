"""`common-words` and `recall`, and the people who really listened."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from dialogym import checks
from dialogym.agents.protocol import Step, Task, Turn
from dialogym.arrays import Array
from dialogym.envs.tangrams.speakers import COST_OF_MORE, FIGURES, MAX_REQUESTS, MORE
from dialogym.errors import InputError
from dialogym.transfer.sources import Sources
from dialogym.transfer.tangrams.descriptions import Description, Hearing, collect
from dialogym.transfer.tangrams.evidence import (
    FigureClassifier,
    Similarity,
    recall_features,
    tf_idf,
)
from dialogym.transfer.task_split import PrivilegedInfo

Memory = list[tuple[int, str]]  # the figure and the text of each earlier description


class CommonWords:
    """Picks the figure for which the source speakers use these words. It never adapts.

    Each figure's score is a weighted sum of evidence. The weights, and the confidence below which
    it asks for more, are fitted to the sources.

    Args:
        asks: False never asks for more.
    """

    def __init__(self, task: Task, seed: int, asks: bool = True) -> None:
        self._asks = checks.choice("asks", asks, [True, False])
        self.classifiers: list[FigureClassifier] = []
        self.similarities: list[Similarity] = []

    def pretrain(self, sources: Sources) -> None:
        self.speakers, classifier = sources.shared(_learn_common_words)
        self.classifiers.append(classifier)
        self.add_evidence()
        trials = [trial for speaker in self.speakers for trial in speaker]
        features = np.concatenate([self._replay(source) for source in range(len(self.speakers))])
        messages = np.array([len(trial.texts) for trial in trials])
        figures = np.repeat([trial.figure for trial in trials], messages)
        firsts = messages.cumsum() - messages
        self.weights = _fit_weights(features[firsts], figures[firsts])
        beliefs = softmax(features @ self.weights, axis=1)
        self.threshold = _best_threshold(beliefs, figures, messages) if self._asks else 0.0

    def add_evidence(self) -> None:
        """A subclass adds further classifiers, and measures of similarity, here."""

    def remembered(self, trial: Description, memory: Memory, stranger: int) -> Memory:
        """The memory after this trial. `stranger` is any source but the speaker."""
        return memory

    def new_agents(self, seeds: Sequence[int]) -> "Listener":
        return Listener(self, [seed % len(self.speakers) for seed in seeds])

    def features(self, texts: list[str], log_probabilities: Array, memory: Memory) -> Array:
        """The evidence by text, figure and kind. `log_probabilities` are the classifiers'."""
        figures = np.array([figure for figure, _ in memory], int)
        earlier = [text for _, text in memory]
        alike = np.zeros((len(texts), len(self.similarities), len(earlier)))
        for place, similarity in enumerate(self.similarities if earlier else ()):
            alike[:, place] = similarity(texts, earlier)
        recalled = [recall_features(similarities, figures) for similarities in alike]
        return np.concatenate([log_probabilities, recalled], axis=2)

    def _replay(self, source: int) -> Array:
        """The features of each of a source's texts, as a listener who met it would have them."""
        held_out = np.stack([classifier.held_out[source] for classifier in self.classifiers], 2)
        stranger, start = (source + 1) % len(self.speakers), 0
        features: list[Array] = []
        memory: Memory = []
        for trial in self.speakers[source]:
            stop = start + len(trial.texts)
            features.append(self.features(trial.texts, held_out[start:stop], memory))
            # A listener mostly picks after the first message, and so remembers no more than that.
            memory = self.remembered(trial._replace(texts=trial.texts[:1]), memory, stranger)
            start = stop
        return np.concatenate(features)


class Recall(CommonWords):
    """`common-words`, plus the message's similarity to this speaker's earlier ones for each figure.

    Args:
        asks: False never asks for more.
        history: "stranger" is a control. After each trial it remembers what one source speaker said
            about that figure, in place of what this speaker said.
    """

    def __init__(self, task: Task, seed: int, asks: bool = True, history: str = "speaker") -> None:
        super().__init__(task, seed, asks)
        self._history = checks.choice("history", history, ["speaker", "stranger"])

    def add_evidence(self) -> None:
        self.similarities.append(self.classifiers[0].vectors.cosines)

    def remembered(self, trial: Description, memory: Memory, stranger: int) -> Memory:
        if self._history == "speaker":
            return [*memory, (trial.figure, trial.texts[-1])]
        repetition = sum(figure == trial.figure for figure, _ in memory)
        others = [other for other in self.speakers[stranger] if other.figure == trial.figure]
        return memory + [(other.figure, other.texts[0]) for other in others[repetition:][:1]]


class Listener(Hearing):
    """The batched agent of all these methods."""

    def __init__(self, method: CommonWords, strangers: list[int]) -> None:
        super().__init__(len(strangers))
        self._method, self._strangers = method, strangers
        self._memories: list[Memory] = [[] for _ in strangers]

    def act(self, turn: Turn) -> Array:
        method, can_ask = self._method, self.hear(turn)
        lanes = np.flatnonzero(turn.active)
        texts = [self.texts[lane][-1] for lane in lanes]
        common = np.stack([classifier(texts) for classifier in method.classifiers], axis=2)
        actions = np.zeros(len(turn.active), int)
        for lane, text, log_probabilities in zip(lanes, texts, common, strict=True):
            (features,) = method.features([text], log_probabilities[None], self._memories[lane])
            belief = softmax(features @ method.weights)
            unsure = can_ask[lane] and belief.max() < method.threshold
            actions[lane] = MORE if unsure else belief.argmax()
        return actions

    def observe(self, step: Step) -> None:
        for lane, trial in self.finished(step).items():
            memory, stranger = self._memories[lane], self._strangers[lane]
            self._memories[lane] = self._method.remembered(trial, memory, stranger)


class RecordedListeners:
    """Informed: picks what one of the people who really listened picked, chosen at random."""

    def __init__(self, task: Task, seed: int) -> None:
        pass

    def new_informed_agents(self, seeds: Sequence[int], privileged: PrivilegedInfo) -> "_People":
        return _People(seeds, privileged)


class _People:
    def __init__(self, seeds: Sequence[int], privileged: PrivilegedInfo) -> None:
        self._rngs = [np.random.default_rng(seed) for seed in seeds]
        self._lanes: Any = privileged.lanes

    def act(self, turn: Turn) -> Array:
        actions = np.zeros(len(turn.active), int)
        for lane in np.flatnonzero(turn.active):
            if not (picks := self._lanes.env(lane).trial.get("picks")):
                raise InputError('listeners needs the recorded "picks" of every trial')
            actions[lane] = FIGURES.index(self._rngs[lane].choice(picks))
        return actions


def _learn_common_words(
    sources: Sources, seed: int
) -> tuple[list[list[Description]], FigureClassifier]:
    speakers = collect(sources)
    return speakers, FigureClassifier(tf_idf(speakers), speakers, inverse_penalty=10)


def _fit_weights(features: Array, figures: Array) -> Array:
    """A conditional logit: the weights under which the right figures are most likely."""
    right = np.eye(len(FIGURES))[figures]

    def loss(weights: Array) -> tuple[float, Array]:
        log_beliefs = log_softmax(features @ weights, axis=1)
        gradient = np.einsum("tf,tfk->k", np.exp(log_beliefs) - right, features)
        # A Gaussian prior keeps the weights finite where a few sources are fitted perfectly.
        return weights @ weights / 20 - (right * log_beliefs).sum(), weights / 10 + gradient

    weights: Array = minimize(loss, np.zeros(features.shape[2]), jac=True, method="L-BFGS-B").x
    return weights


def _best_threshold(beliefs: Array, figures: Array, messages: Array) -> float:
    """The confidence below which asking for more would have earned the most with the sources."""
    confidence, right = beliefs.max(axis=1), beliefs.argmax(axis=1) == figures

    def total_return(threshold: float) -> float:
        heard, last = messages.cumsum() - messages, messages.cumsum() - 1
        asking, requests = np.ones(len(messages), bool), 0
        for _ in range(MAX_REQUESTS - 1):
            asking &= confidence[heard] < threshold
            requests += int(asking.sum())
            asking &= heard < last
            heard = heard + asking
        return float(right[heard].sum() - COST_OF_MORE * requests)

    return max((step / 20 for step in range(21)), key=total_return)
