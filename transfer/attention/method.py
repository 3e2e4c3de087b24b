"""`attention`: a network forecasts today's order, and the planner acts on the forecast."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from dialogym import checks
from dialogym.agents.coffee.baristas import OfferingPlanner
from dialogym.agents.coffee.plan import Beliefs
from dialogym.agents.protocol import Step, Task, Turn
from dialogym.agents.torch_isolation import borrowed_randomness, one_thread
from dialogym.arrays import Array
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.rules import NONE
from dialogym.errors import InputError
from dialogym.transfer.attention.beliefs import as_beliefs
from dialogym.transfer.attention.features import Visits
from dialogym.transfer.attention.network import OrderNetwork
from dialogym.transfer.attention.storing import load_network
from dialogym.transfer.attention.training import MAX_WINDOW, Examples, new_network, train
from dialogym.transfer.attention.words import SILENCE, RemarkEncoder, RemarkVocabulary
from dialogym.transfer.order_histories import OrderTaker, sample_dialogues, take_orders
from dialogym.transfer.sources import Sources


class Attention:
    """Learns from the sources to forecast an order from earlier visits, and plans on the forecast.

    Args:
        task: What every method is told about the track.
        seed: Seeds the initial weights and the training.
        steps: The most gradient steps. Training stops sooner when held-out sources stop improving.
    """

    action_mode = "factored"

    def __init__(self, task: Task, seed: int, steps: int = 1200) -> None:
        if task.layout.tips:
            raise InputError(
                "attention cannot play a track with tips, since it never tries a drink"
            )
        self._task, self._seed, self._menu = task, seed, task.layout.menu
        self._steps = checks.integer("steps", steps, 0)
        self.vocabulary, self.window = RemarkVocabulary(), MAX_WINDOW
        with borrowed_randomness():
            torch.manual_seed(seed)
            nothing = np.zeros((0, len(self._menu)), np.int64)
            self.network = new_network(
                self._menu, nothing, nothing[:, 0], len(self.vocabulary.words)
            ).eval()

    def pretrain(self, sources: Sources) -> None:
        task, menu = self._task, self._menu
        texts: list[str] = []
        taker = partial(RemarkTaker, texts=texts) if task.layout.remarks else OrderTaker
        customers, notes, times = take_orders(task, sources, sample_dialogues(sources), taker)
        if not len(customers):
            return
        orders, places = np.hsplit(notes, [len(menu)])
        texts = [texts[place] for place in places.ravel()]
        self.vocabulary = RemarkVocabulary.fit(
            menu, texts, customers.repeat(places.shape[1]).tolist()
        )
        encoder = RemarkEncoder(menu, self.vocabulary)
        remarks = torch.tensor(SILENCE).expand(len(orders), 2, -1)
        if texts:
            remarks = torch.tensor([encoder.encode(text) for text in texts]).view(remarks.shape)
        visits = Visits(
            torch.tensor(orders + menu.offsets), torch.tensor(times), *remarks.unbind(1)
        )
        examples = Examples(visits, customers, task.budgets.learning + 1)
        with borrowed_randomness():
            torch.manual_seed(self._seed)
            sentences, words = torch.tensor(encoder.sentences()), len(self.vocabulary.words)
            self.network = train(menu, examples, sentences, words, self._steps)
        self.window = examples.window

    def learned(self) -> tuple[dict[str, Array], dict[str, Any]]:
        arrays = {name: tensor.numpy() for name, tensor in self.network.state_dict().items()}
        return arrays, {"window": self.window, **self.vocabulary._asdict()}

    def restore(self, arrays: Mapping[str, Array], header: Mapping[str, Any]) -> None:
        """Take what `learned` gave, on the header's menu, in place of `pretrain`."""
        self.window = checks.integer("window", header["window"], 1, MAX_WINDOW)
        self.vocabulary = RemarkVocabulary(list(header["words"]), list(header["names"]))
        words = len(self.vocabulary.words)
        with borrowed_randomness():
            self.network = load_network(arrays, Menu(header["menu"]), self._menu, words)

    def new_agents(self, seeds: Sequence[int]) -> "AttentionBarista":
        return AttentionBarista(self._task, len(seeds), self.network, self.vocabulary, self.window)


class RemarkTaker(OrderTaker):
    """Adds each greeting and farewell to `texts`, and notes their places after the order."""

    def __init__(self, task: Task, users: Array, texts: list[str]) -> None:
        super().__init__(task, users)
        self._texts = texts

    def decide(self, turn: Turn) -> tuple[Array, Array]:
        if turn.first.any():
            self._greetings = turn.text
        return super().decide(turn)

    def paid(self, step: Step) -> tuple[Array, Array]:
        lanes, orders = super().paid(step)
        places = len(self._texts) + np.arange(2 * len(lanes)).reshape(-1, 2)
        for lane in lanes:
            self._texts += [self._greetings[lane], step.next_text[lane]]
        return lanes, np.hstack([orders, places])


class AttentionBarista(OfferingPlanner):
    """Keeps each customer's last `window` visits. The network itself never changes."""

    def __init__(
        self,
        task: Task,
        lanes: int,
        network: OrderNetwork,
        vocabulary: RemarkVocabulary,
        window: int,
    ) -> None:
        super().__init__(task, lanes)
        self._network, self._encoder = network, RemarkEncoder(self.menu, vocabulary)
        self._visits = Visits(
            torch.full((lanes, 1 + window, len(self.menu)), NONE),
            torch.zeros(lanes, 1 + window, dtype=torch.int64),
            *torch.tensor(SILENCE).repeat(2, lanes, 1 + window, 1),
        )

    def expect(self, turn: Turn) -> tuple[Beliefs, Array]:
        visits, network = self._visits, self._network
        visits.times[:, 0] = torch.tensor(self.layout.time(turn.observation))
        if self.layout.remarks:
            visits.greetings[:, 0] = torch.tensor(
                [self._encoder.encode(text) for text in turn.text]
            )
        with one_thread(), torch.no_grad():
            forecast = network(visits, torch.tensor(self._encoder.sentences()))
            beliefs = as_beliefs(self.menu, forecast, visits.orders[:, 1:], network.common_orders)
        return beliefs, np.arange(len(turn.first))

    def observe(self, step: Step) -> None:
        lanes, paid_orders = self.paid(step)
        orders, _, _, farewells = parts = [part.numpy() for part in self._visits]
        orders[lanes, 0] = paid_orders + self.menu.offsets
        if self.layout.remarks:
            for lane in lanes:
                farewells[lane, 0] = self._encoder.encode(step.next_text[lane])
        for part in parts:  # Today becomes the latest of the past visits.
            part[lanes, 1:] = part[lanes, :-1]
