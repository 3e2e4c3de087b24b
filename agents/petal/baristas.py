"""PETAL as a batched agent."""

from collections.abc import Sequence

import numpy as np

from dialogym.agents.petal.live import Backup, Counter, LiveTurn, Seating, take_turns
from dialogym.agents.petal.model import Model
from dialogym.agents.petal.phrasebook import Phrasebook
from dialogym.agents.petal.qfunction import LINE, Diverged, Rates, new_activations
from dialogym.agents.protocol import Step, Turn
from dialogym.arrays import Array
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.observation import CoffeeLayout
from dialogym.envs.coffee.rules import MAX_TURNS, NONE
from dialogym.streams import Dice

EXPLORATION_SPAN = 1000  # dialogues
DOUBT = 1.0  # So many orders are added to those counted, so that one is not taken for a habit.


def random_actions(menu: Menu, draws: Array) -> Array:
    """Draws a template uniformly, and then its values, or nearly all would be whole orders."""
    slots = np.arange(len(menu))
    templates = menu.ask(slots), menu.pay + 0 * slots, menu.suggest(slots), menu.offer + 0 * slots
    heads = np.concatenate(templates)
    actions: Array = (draws * [len(heads), *menu.sizes]).astype(np.int64)
    actions[:, 0] = heads[actions[:, 0]]
    return actions


class Baristas:
    """Learns by SARSA in each lane. Of an observation it reads only which values are settled.

    Each lane has its own customer, and by default its own copy of the model.

    Attributes:
        weights: A stack of the models.
        model_of: The model of each lane.
        seen: For each model, the dialogues that it has learned from.
        choices: For each lane, how often its customer chose each value.
    """

    def __init__(
        self, model: Model, seeds: Sequence[int] | Array, model_of: Array | None = None
    ) -> None:
        menu, lanes = model.menu, len(seeds)
        self.menu, self.learning = menu, model.learning
        self.backup = Backup(float(self.learning.discount))
        model_of = np.arange(lanes) if model_of is None else model_of
        self.weights = model.weights.stacked(model_of.max() + 1)
        self.seen = np.full(model_of.max() + 1, model.seen)
        shares = np.full(len(menu), self.learning.smoothed) / menu.sizes
        self._prior = shares.repeat(menu.sizes).astype(np.float32)
        self.welcome(model_of)
        if model.choices is not None and model.preferences is not None:
            self.choices[:], self.preferences[:] = model.choices, model.preferences

        self._layout, self._dice = CoffeeLayout(menu), Dice(seeds)
        self._activations = new_activations()
        self._book = book = Phrasebook(menu, model.vocabulary, lanes)
        replies = np.concatenate(
            [book.candidates.plain, book.candidates.frame, book.candidates.pieces]
        )
        spoken = [book.script.tokens[line["start"] : line["split"]] for line in replies]
        self._counter = Counter(
            self.weights,
            talk=np.zeros((lanes, 2 * MAX_TURNS), LINE),
            open=np.ones((lanes, MAX_TURNS, len(menu)), bool),
            room=book.room,
            spoken=np.unique(np.concatenate(spoken)),
            word_values=np.zeros(len(model.vocabulary), np.float32),
            best=np.zeros(1 + len(menu), np.int64),
            error=np.zeros(1),
        )
        self.turn = 0  # Lanes begin their dialogues together.
        self._reward = np.zeros(lanes)

    def welcome(self, model_of: Array) -> None:
        """From now on there are so many lanes, in which these models serve strangers."""
        self.model_of = model_of
        self.preferences = np.tile(self._prior, (len(model_of), 1))
        self.choices = np.zeros_like(self.preferences)

    def act(self, turn: Turn) -> Array:
        if turn.first.any():
            self.turn = 0
        settled = self._layout.settled(turn.observation)
        return self.reply(turn.text, settled, turn.active, bool(turn.learning.any()))

    def observe(self, step: Step) -> None:
        ended = step.terminated | step.truncated
        orders = self._layout.settled(step.next_observation[ended]) if ended.any() else ended[:0]
        self.learn(step.reward, ended, orders)

    def reply(self, texts: Sequence[str], settled: Array, active: Array, learning: bool) -> Array:
        """Each active lane's action. `settled` has the place of each slot's value, or −1."""
        lanes = np.flatnonzero(active)
        heard = np.array([self._book[texts[lane]] for lane in lanes.tolist()], np.int64)
        move = self._move(lanes, heard, settled[lanes])
        if learning:
            self._explore(move)
        self.play(move, learning)
        self.turn += 1
        actions = np.zeros((len(active), 1 + len(self.menu)), np.int64)
        actions[lanes] = move.actions
        return actions

    def learn(self, reward: Array, ended: Array, orders: Array) -> None:
        """Take the last replies' rewards. `orders` has a row of `settled` for each ended lane."""
        self._reward[: len(reward)] = reward / self.learning.reward_unit
        if len(orders):
            lanes = np.flatnonzero(ended)
            self.play(self._move(lanes, np.full(len(lanes), NONE), orders))
            np.add.at(self.seen, self.model_of[lanes], 1)
            self._count(lanes, orders)

    def play(self, move: LiveTurn, learning: bool = True) -> None:
        seating = Seating(self.model_of, self.preferences)
        self._take(seating, move, self.backup, self.rates(), learning)

    def rates(self) -> Rates:
        return self.learning.rates(self.seen[0])

    def _take(
        self, seating: Seating, move: LiveTurn, backup: Backup, rates: Rates, learning: bool
    ) -> None:
        book, how = self._book, self.learning
        state = self._activations, self._counter, book.script, book.candidates, seating
        if not take_turns(*state, move, backup, rates, learning):
            raise Diverged(how.rate, how.preference_rate)

    def _move(self, lanes: Array, heard: Array, settled: Array) -> LiveTurn:
        undecided = np.full((len(lanes), 1 + len(self.menu)), NONE)
        turn, is_open = np.full(len(lanes), self.turn), np.ascontiguousarray(settled == NONE)
        return LiveTurn(lanes, turn, self._reward[lanes], heard, is_open, undecided)

    def _explore(self, move: LiveTurn) -> None:
        how, seen = self.learning, self.seen[self.model_of[move.lane]]
        least = how.curiosity * how.left(self.seen[0]) / (1 + self.turn)
        chance = np.maximum(how.exploration * np.exp(-seen / EXPLORATION_SPAN), least)
        rows = np.flatnonzero(self._dice.roll(move.lane)[:, 0] < chance)
        if len(rows):
            draws = self._dice.roll(move.lane[rows], 1 + len(self.menu))
            move.actions[rows] = random_actions(self.menu, draws)

    def _count(self, lanes: Array, orders: Array) -> None:
        rows, slots = np.nonzero(orders != NONE)
        self.choices[lanes[rows], np.take(self.menu.offsets, slots) + orders[rows, slots]] += 1
        if not self.learning.preference_rate:
            choices = self.choices[lanes]
            totals = np.add.reduceat(choices, self.menu.offsets, axis=1) + DOUBT
            shares = (choices + DOUBT * self._prior) / np.repeat(totals, self.menu.sizes, axis=1)
            self.preferences[lanes] = shares
