"""What PETAL and its baselines learn from the sources: words, one model for all, or one each."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dialogym.agents.petal.baristas import random_actions
from dialogym.agents.petal.model import Learning, Model
from dialogym.agents.petal.phrasebook import offer_frame, plain_replies
from dialogym.agents.petal.qfunction import Rates, Weights
from dialogym.agents.petal.replay import Recording, RecordingBaristas
from dialogym.agents.petal.words import Vocabulary, evened, split, word_vectors
from dialogym.agents.protocol import Step, Turn
from dialogym.arrays import Array
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.words import barista_words
from dialogym.transfer.sources import Sources, share_out

LISTENED = 200  # dialogues, and at most a tenth of the budget
MAX_WORDS = 2000  # Each target has its own copy of M.
# More lanes spare Python's time. But lanes move in step, so a model that many of them share learns
# one turn of the dialogue after another, and forgets the others meanwhile.
LANES_OF_A_MODEL = 256
LEAST_ROUNDS, LEAST_LANES = 300, 8  # A small budget gets fewer lanes, and so a longer run in each.
# A source is met as a stranger again after so many dialogues. Every target is one at first, so
# training must often meet that state.
MAX_RUN = 50
# One step for each dialogue is too little for a small budget, so about this many are learned again.
REPLAYED, MAX_REPLAYS = 40_000, 4
PERSONAL_RATE_FACTOR = 10  # Otherwise W explains the rewards before w_p has grown.
# Whitening gives rare words long vectors. Where p_u says what a value is worth, the general part's
# noisy view of each of many values would drown it, so their words start at this share of that.
VALUE_WORDS = 0.3
MAX_SOURCE_MODELS = 500
FEW, MANY = 1000, 100_000  # dialogues

# A menu that can be part of a cache's key.
Slots = tuple[tuple[str, tuple[str, ...]], ...]


class SourceModels(NamedTuple):
    """Models that a target may start from, with the choices of those that they were trained on."""

    model: Model  # for its words
    weights: Weights  # a stack
    seen: Array
    choices: Array

    @classmethod
    def only(cls, model: Model) -> "SourceModels":
        no_choices = np.zeros((1, sum(model.menu.sizes)), np.float32)
        return cls(model, model.weights.stacked(1), np.array([model.seen]), no_choices)


def rate_for(dialogues: float) -> float:
    """The fewer dialogues a model has to learn from, the larger its steps."""
    return 0.01 if dialogues < FEW else 0.003 if dialogues < MANY else 0.001


class _RandomTalker:
    """Replies at random, and writes down each reply with its answer."""

    def __init__(self, menu: Menu, seed: int) -> None:
        self._menu, self._rng = menu, np.random.default_rng(seed)
        self.texts: list[str] = []

    def act(self, turn: Turn) -> Array:
        self.texts += [turn.text[lane] for lane in np.flatnonzero(turn.first)]
        return random_actions(self._menu, self._rng.random((len(turn.first), 1 + len(self._menu))))

    def observe(self, step: Step) -> None:
        for lane in np.flatnonzero(step.active):
            self.texts += [barista_words(self._menu, step.action[lane]), step.next_text[lane]]


def untrained(menu: Menu, heard: list[str], seed: int, learning: Learning) -> Model:
    """A model with W at 0, and M from word2vec on what was heard and on the barista's replies."""
    replies = [split(text) for text in plain_replies(menu)]
    needed = [word for reply in (offer_frame(menu), *replies[: menu.pay + 1]) for word in reply]
    texts = [*map(split, heard), *replies]
    vocabulary = Vocabulary([*needed, *Vocabulary.of(texts, MAX_WORDS).words])
    vectors = evened(word_vectors(vocabulary, texts, seed), [*map(vocabulary.bag, texts)])
    if learning.personal:
        named = {word for values in menu.values() for value in values for word in split(value)}
        vectors[vocabulary.numbers(named - set(needed))] *= VALUE_WORDS
    return Model(menu, vocabulary, Weights.untrained(vectors, learning.personal), learning)


def listen(sources: Sources, seed: int, slots: Slots, learning: Learning) -> Model:
    """An untrained model that knows the words of a few dialogues with the sources."""
    menu, remaining = Menu(dict(slots)), sources.remaining
    count = min(LISTENED, max(remaining.sum() // 10, 1))
    picks = np.random.default_rng(seed).choice(remaining.sum(), count, replace=False)
    listener = _RandomTalker(menu, seed)
    sources.play(listener, 1, np.searchsorted(remaining.cumsum(), picks, side="right"))
    return untrained(menu, listener.texts, seed, learning)


def train_on_all(
    sources: Sources, seed: int, slots: Slots, learning: Learning, rate: float | None
) -> Model:
    """One model for all sources."""
    model = listen(sources, seed, slots, learning)
    total, users = int(sources.remaining.sum()), np.arange(len(sources))
    rate = rate_for(total) if rate is None else rate
    model = replace(model, learning=replace(learning, rate=rate, horizon=total))
    lanes = int(np.clip(total // LEAST_ROUNDS, LEAST_LANES, LANES_OF_A_MODEL))
    trainees = _Trainees(model, seed, lanes, 1, min(REPLAYED // (total + 1), MAX_REPLAYS))
    trainees.serve(sources, users, 0 * users)
    return replace(model, weights=trainees.weights.at(0), seen=int(trainees.seen[0]))


def train_on_each(
    sources: Sources, seed: int, slots: Slots, learning: Learning, rate: float | None
) -> SourceModels:
    """A model for each source; of very many, for those with the most dialogues."""
    model = listen(sources, seed, slots, learning)
    users = np.argsort(-sources.remaining, kind="stable")[:MAX_SOURCE_MODELS]
    most, total = int(sources.remaining.max()), int(sources.remaining[users].sum())
    rate, horizon = rate_for(most) if rate is None else rate, most if most >= FEW else 0
    model = replace(model, learning=replace(learning, rate=rate, horizon=horizon))
    trainees = _Trainees(model, seed, MAX_SOURCE_MODELS, len(users), int(total < REPLAYED))
    choices = trainees.serve(sources, users, np.arange(len(users)))
    return SourceModels(model, trainees.weights, trainees.seen, choices)


class _Trainees(RecordingBaristas):
    """After each dialogue, the models learn again from so many earlier ones."""

    def __init__(self, model: Model, seed: int, lanes: int, models: int, replays: int) -> None:
        self._rng, self._lanes, self._replays = np.random.default_rng(seed), lanes, replays
        super().__init__(model, self._rng.integers(1 << 63, size=lanes), np.arange(lanes) % models)
        self.learning = replace(self.learning, horizon=self.learning.horizon * (1 + replays))
        self._memory: list[Recording] = []
        self._highest = 0.0

    def serve(self, sources: Sources, users: Array, model_of: Array) -> Array:
        """Use up these sources, each with its model. Returns what each model's customers chose."""
        left, models = sources.remaining[users], np.zeros(len(sources), np.int64)
        models[users] = model_of
        served, counts = share_out(users, left, -(-left // MAX_RUN))
        order = self._rng.permutation(len(served))
        choices = np.zeros((len(self.seen), sum(self.menu.sizes)), np.float32)
        for start in range(0, len(order), self._lanes):
            batch = order[start : start + self._lanes]
            self.welcome(models[served[batch]])
            sources.play(self, counts[batch], served[batch])
            np.add.at(choices, self.model_of, self.choices)
        return choices

    def rates(self) -> Rates:
        rates = super().rates()
        return rates._replace(personal=PERSONAL_RATE_FACTOR * rates.personal)

    def review(self, latest: Recording) -> None:
        if self._replays:
            self._memory.append(latest)
            self._highest = max(self._highest, float(latest.totals(least=0).max()))
            self.backup = self.backup._replace(ceiling=self._highest)
            for drawn in self._rng.integers(len(self._memory), size=self._replays):
                recording = self._memory[drawn]
                self.replay(recording, self.backup._replace(off_policy=True))
                np.add.at(self.seen, recording.seating.model_of[recording.lanes], 1)
