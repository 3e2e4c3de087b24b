"""PETAL as a batched agent."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from dialogym.agents.petal.live import Counter, LiveTurn, take_turns
from dialogym.agents.petal.model import Model
from dialogym.agents.petal.phrasebook import Phrasebook
from dialogym.agents.petal.qfunction import LINE, Diverged, new_activations
from dialogym.agents.protocol import Step, Turn
from dialogym.arrays import Array
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.observation import CoffeeLayout
from dialogym.envs.coffee.rules import MAX_TURNS, NONE
from dialogym.streams import Dice

EXPLORATION_SPAN = 1000  # dialogues
DOUBT = 1.0  # Counted as a dialogue without a choice, so that one order is not taken for a habit.


def random_actions(menu: Menu, draws: Array) -> Array:
    """One of four templates, evenly, and then its blanks: else nearly all would be whole orders."""
    slots = np.arange(len(menu))
    templates = menu.ask(slots), menu.pay + 0 * slots, menu.suggest(slots), menu.offer + 0 * slots
    heads = np.concatenate(templates)
    actions: Array = (draws * [len(heads), *menu.sizes]).astype(np.int64)
    actions[:, 0] = heads[actions[:, 0]]
    return actions


class Baristas:
    """Learns by SARSA in each lane. Of an observation it reads only which values are settled.

    By default each lane has its own customer, and its own copy of the model.

    Attributes:
        weights: A stack of the models.
        seen: For each model, the dialogues that it has learned from.
        choices: For each customer, how often it chose each value.
    """

    def __init__(
        self,
        model: Model,
        seeds: Sequence[int] | Array,
        model_of: Array | None = None,
        user_of: Array | None = None,
    ) -> None:
        menu, lanes = model.menu, np.arange(len(seeds))
        model_of, user_of = (lanes if of is None else of for of in (model_of, user_of))
        self.menu, self.learning = menu, model.learning
        self.weights = model.weights.stacked(model_of.max() + 1)
        self.seen = np.full(model_of.max() + 1, model.seen)
        self.choices = np.zeros((user_of.max() + 1, sum(menu.sizes)), np.float32)
        self.preferences = np.zeros_like(self.choices)
        if model.choices is not None and model.preferences is not None:
            self.choices[:], self.preferences[:] = model.choices, model.preferences

        self._layout, self._dice, self._activations = (
            CoffeeLayout(menu),
            Dice(seeds),
            new_activations(),
        )
        self._book = book = Phrasebook(menu, model.vocabulary, len(lanes))
        replies = np.concatenate(
            [book.candidates.plain, book.candidates.frame, book.candidates.pieces]
        )
        spoken = [book.script.tokens[line["start"] : line["split"]] for line in replies]
        self._counter = Counter(
            self.weights,
            model_of,
            self.preferences,
            user_of,
            talk=np.zeros((len(lanes), 2 * MAX_TURNS), LINE),
            open=np.ones((len(lanes), MAX_TURNS, len(menu)), bool),
            room=book.room,
            spoken=np.unique(np.concatenate(spoken)),
            word_values=np.zeros(len(model.vocabulary), np.float32),
        )
        self.turn = 0  # Lanes begin their dialogues together.
        self._reward = np.zeros(len(lanes))

    def act(self, turn: Turn) -> Array:
        if turn.first.any():
            self.turn = 0
        settled = self._layout.settled(turn.observation)
        return self.reply(turn.text, settled, turn.active, bool(turn.learning.any()))

    def observe(self, step: Step) -> None:
        ended = step.terminated | step.truncated
        orders = self._layout.settled(step.next_observation[ended])
        self.learn(step.reward, ended, orders)

    def reply(self, texts: Sequence[str], settled: Array, active: Array, learning: bool) -> Array:
        """Each active lane's action. `settled` has the place of each slot's value, or −1."""
        heard = np.zeros(len(active), np.int64)
        heard[active] = list(map(self._book.__getitem__, compress(texts, active.tolist())))
        actions = np.zeros((len(active), 1 + len(self.menu)), np.int64)
        actions[active, 0] = NONE
        if learning:
            self._explore(actions, np.flatnonzero(active))
        self._counter.open[:, self.turn] = settled == NONE
        reward = self._reward if learning else np.zeros(len(active))
        self.play(LiveTurn(self.turn, active.copy(), reward, heard, actions), learning)
        self.turn += 1
        return actions

    def learn(self, reward: Array, ended: Array, orders: Array) -> None:
        """Take the last replies' rewards. `orders` has a row of `settled` for each ended lane."""
        self._reward = np.array(reward, float)
        if len(orders):
            over, no_actions = np.full(len(ended), NONE), np.zeros((0, 0), np.int64)
            self.play(LiveTurn(self.turn, ended, self._reward, over, no_actions))
            np.add.at(self.seen, self._counter.model_of[ended], 1)
            self._count(self._counter.user_of[ended], orders)

    def play(self, move: LiveTurn, learning: bool = True) -> None:
        book, how = self._book, self.learning
        state = self._activations, self._counter, book.script, book.candidates
        if not take_turns(*state, move, float(how.discount), how.rates(self.seen[0]), learning):
            raise Diverged(how.rate, how.preference_rate)

    def _explore(self, actions: Array, lanes: Array) -> None:
        how, seen = self.learning, self.seen[self._counter.model_of[lanes]]
        least = how.curiosity * how.left(self.seen[0]) / (1 + self.turn)
        chance = np.maximum(how.exploration * np.exp(-seen / EXPLORATION_SPAN), least)
        lanes = lanes[self._dice.roll(lanes)[:, 0] < chance]
        if len(lanes):
            actions[lanes] = random_actions(self.menu, self._dice.roll(lanes, actions.shape[1]))

    def _count(self, users: Array, orders: Array) -> None:
        rows, slots = np.nonzero(orders != NONE)
        values = np.take(self.menu.offsets, slots) + orders[rows, slots]
        np.add.at(self.choices, (users[rows], values), np.float32(1))
        if not self.learning.preference_rate:
            choices = self.choices[users]
            totals = np.add.reduceat(choices, self.menu.offsets, axis=1)
            self.preferences[users] = choices / np.repeat(totals + DOUBT, self.menu.sizes, axis=1)
