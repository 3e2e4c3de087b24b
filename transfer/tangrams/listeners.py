"""`common-words` and `recall`, and the people who really listened."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from dialogym import checks
from dialogym.agents.protocol import Step, Task, Turn
from dialogym.arrays import Array
from dialogym.envs.tangrams.env import OUT_OF_WORDS
from dialogym.envs.tangrams.speakers import COST_OF_MORE, FIGURES, MAX_REQUESTS, MORE
from dialogym.transfer.sources import SourceEnv, Sources
from dialogym.transfer.tangrams.evidence import Corpus, Description, FigureClassifier, tf_idf


class Recall:
    """`common-words`, plus the message's similarity to this speaker's earlier ones for each figure.

    A figure's score is a weighted sum of this evidence. The weights, and the confidence below which
    it asks for more, are fitted to the sources.

    Args:
        asks: False never asks for more.
        history: "stranger" is a control, which recalls a source speaker's words instead.
    """

    def __init__(self, task: Task, seed: int, asks: bool = True, history: str = "speaker") -> None:
        self._asks = checks.choice("asks", asks, [True, False])
        self.history = checks.choice("history", history, ["speaker", "stranger", "none"])

    def pretrain(self, sources: Sources) -> None:
        self.speakers = list(map(_listen, sources, sources.remaining))
        self.find_evidence(tuple(tuple(sorted(trials)) for trials in self.speakers))
        evidence, figures, has_more = [], [], []
        for source, trials in enumerate(self.speakers):
            listener = Matcher(self, stranger=source + 1)
            for figure, texts in trials:
                evidence += [listener.evidence(text, source) for text in texts]
                figures += [figure] * len(texts)
                has_more += [text != texts[-1] for text in texts]
                listener.remember(figure, texts[0])  # A listener mostly hears only that.
        self.weights = _conditional_logit(np.array(evidence), np.array(figures))
        beliefs = softmax(np.array(evidence) @ self.weights, axis=1)
        self.threshold = _best_threshold(beliefs, figures, has_more) if self._asks else 0.0

    def find_evidence(self, corpus: Corpus) -> None:
        self.classifiers = [_common_words(corpus)]
        self.similarities: list[Callable[..., Array]] = [self.classifiers[0].vectors.cosines]

    def new_agent(self, seed: int) -> "Matcher":
        return Matcher(self, stranger=seed)


class CommonWords(Recall):
    """Picks the figure for which the source speakers use these words. It never adapts."""

    def __init__(self, task: Task, seed: int, asks: bool = True) -> None:
        super().__init__(task, seed, asks, history="none")


class Matcher:
    def __init__(self, method: Recall, stranger: int) -> None:
        self._method, self._stranger = method, method.speakers[stranger % len(method.speakers)]
        self._figures: list[int] = []
        self._earlier: list[str] = []

    def act(self, turn: Turn) -> int:
        if turn.first:
            self._messages = []
        if not (out_of_words := turn.observation[OUT_OF_WORDS]):
            self._messages.append(turn.text)
        belief = softmax(self.evidence(" ".join(self._messages)) @ self._method.weights)
        can_ask = not out_of_words and len(self._messages) < MAX_REQUESTS
        return MORE if can_ask and belief.max() < self._method.threshold else int(belief.argmax())

    def observe(self, step: Step) -> None:
        if step.terminated:
            self.remember(step.info["figure"], " ".join(self._messages))

    def remember(self, figure: int, text: str) -> None:
        if self._method.history == "stranger":
            texts = [trial.texts[0] for trial in self._stranger if trial.figure == figure] or [""]
            text = texts[self._figures.count(figure) % len(texts)]
        if self._method.history != "none":
            self._figures.append(figure)
            self._earlier.append(text)

    def evidence(self, text: str, source: int | None = None) -> Array:
        """A row for each figure. Similarities are to its latest description, and to all of them."""
        described = np.array(self._figures)[:, None] == np.arange(len(FIGURES))
        counts = described.sum(axis=0)
        latest = described & (described.cumsum(axis=0) == counts)
        logits = [classifier(text, source) for classifier in self._method.classifiers]
        columns = [*logits, *(logit * (counts > 0) for logit in logits), counts > 0]
        for similarity in self._method.similarities:
            similarities = similarity(text, self._earlier) if self._earlier else np.zeros(0)
            columns += [similarities @ latest, similarities @ described / np.maximum(counts, 1)]
        evidence = np.column_stack(columns)  # Its weights may depend on the message's length.
        return np.hstack([evidence, evidence * np.log1p(len(text.split()))])


class RecordedListeners:
    """Informed: picks what one of the people who really listened picked, chosen at random."""

    def __init__(self, task: Task, seed: int) -> None:
        pass

    def new_informed_agents(self, seeds: Sequence[int], privileged: Any) -> "RecordedListeners":
        self._rngs, self._lanes = [np.random.default_rng(seed) for seed in seeds], privileged.lanes
        return self

    def act(self, turn: Turn) -> Array:
        actions = np.zeros(len(turn.active), int)
        for lane in np.flatnonzero(turn.active):
            picks = self._lanes.env(lane).trial["picks"]
            actions[lane] = FIGURES.index(self._rngs[lane].choice(picks))
        return actions


def _listen(source: SourceEnv, trials: int) -> list[Description]:
    """Hear every message of each trial, and then pick any figure to be told the right one."""
    descriptions = []
    for _ in range(trials):
        source.reset()
        texts = [source.text()]
        while len(texts) < MAX_REQUESTS and not source.step(MORE)[0][OUT_OF_WORDS]:
            texts.append(f"{texts[-1]} {source.text()}")
        descriptions.append(Description(source.step(0)[4]["figure"], tuple(texts)))
    return descriptions


@lru_cache(1)  # Replicates differ only in the order of the trials.
def _common_words(corpus: Corpus) -> FigureClassifier:
    return FigureClassifier(tf_idf(corpus), corpus, inverse_penalty=3)


def _conditional_logit(evidence: Array, figures: Array) -> Any:
    """The weights under which the right figures are likeliest, with a weak Gaussian prior."""
    right = np.eye(len(FIGURES))[figures]

    def loss(weights: Array) -> tuple[float, Array]:
        log_beliefs = log_softmax(evidence @ weights, axis=1)
        gradient = np.einsum("tf,tfk->k", np.exp(log_beliefs) - right, evidence)
        return weights @ weights / 20 - (right * log_beliefs).sum(), weights / 10 + gradient

    return minimize(loss, np.zeros(evidence.shape[2]), jac=True, method="L-BFGS-B").x


def _best_threshold(beliefs: Array, figures: list[int], has_more: list[bool]) -> float:
    """The confidence below which asking for one more message would have earned the most."""
    right = (beliefs.argmax(axis=1) == figures).astype(float)
    gains = np.where(has_more, np.roll(right, -1) - right, 0) - COST_OF_MORE
    thresholds = [step / 20 for step in range(21)]
    return max(thresholds, key=lambda threshold: gains[beliefs.max(axis=1) < threshold].sum())
