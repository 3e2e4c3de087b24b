"""What PETAL and its baselines learn from the sources: words, one model for all, or one each."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dialogym.agents.petal.baristas import Baristas, random_actions
from dialogym.agents.petal.model import Learning, Model
from dialogym.agents.petal.phrasebook import offer_frame, plain_replies
from dialogym.agents.petal.qfunction import Weights
from dialogym.agents.petal.words import Vocabulary, evened, split, word_vectors
from dialogym.agents.protocol import Step, Turn
from dialogym.arrays import Array
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.words import barista_words
from dialogym.transfer.sources import Sources

LISTENED = 200  # dialogues, and at most a tenth of the budget
MAX_WORDS = 2000  # Each target has its own copy of M.
# More lanes spare Python's time. But lanes move in step, so a model that many of them share learns
# one turn of the dialogue after another, and forgets the others meanwhile.
LANES_OF_A_MODEL = 64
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


class _Listener:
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
    return Model(menu, vocabulary, Weights.untrained(vectors, learning.personal), learning)


def listen(sources: Sources, seed: int, slots: Slots, learning: Learning) -> Model:
    """An untrained model that knows the words of a few dialogues with the sources."""
    menu, remaining = Menu(dict(slots)), sources.remaining
    count = min(LISTENED, max(remaining.sum() // 10, 1))
    picks = np.random.default_rng(seed).choice(remaining.sum(), count, replace=False)
    listener = _Listener(menu, seed)
    sources.play(listener, 1, np.searchsorted(remaining.cumsum(), picks, side="right"))
    return untrained(menu, listener.texts, seed, learning)


def train_on_all(
    sources: Sources, seed: int, slots: Slots, learning: Learning, rate: float | None
) -> Model:
    """One model for all sources, with a p_u for each."""
    model = listen(sources, seed, slots, learning)
    total = int(sources.remaining.sum())
    rate = rate_for(total) if rate is None else rate
    model = replace(model, learning=replace(learning, rate=rate, horizon=total))
    for users in np.array_split(np.arange(len(sources)), -(-len(sources) // LANES_OF_A_MODEL)):
        trained = _train(sources, seed, model, users, together=True)
        model = replace(model, weights=trained.weights.at(0), seen=int(trained.seen[0]))
    return model


def train_on_each(
    sources: Sources, seed: int, slots: Slots, learning: Learning, rate: float | None
) -> SourceModels:
    """A model for each source; of very many, for those with the most dialogues."""
    model = listen(sources, seed, slots, learning)
    users = np.argsort(-sources.remaining, kind="stable")[:MAX_SOURCE_MODELS]
    most = int(sources.remaining.max())
    rate, horizon = rate_for(most) if rate is None else rate, most if most >= FEW else 0
    model = replace(model, learning=replace(learning, rate=rate, horizon=horizon))
    trained = _train(sources, seed, model, users, together=False)
    return SourceModels(model, trained.weights, trained.seen, trained.choices)


def _train(sources: Sources, seed: int, model: Model, users: Array, together: bool) -> Baristas:
    remaining = sources.remaining[users]
    # Each lane has a long run of dialogues, or few would be played with what earlier ones taught.
    lanes = LANES_OF_A_MODEL if together else MAX_SOURCE_MODELS
    copies = int(np.clip(remaining.max() // 500, 1, max(lanes // len(users), 1)))
    copy, user_of = np.divmod(np.arange(copies * len(users)), len(users))
    seeds = np.random.default_rng([seed, users[0]]).integers(1 << 63, size=len(user_of))
    baristas = Baristas(model, seeds, user_of * (not together), user_of)
    sources.play(baristas, (remaining[user_of] + copy) // copies, users[user_of])
    return baristas
