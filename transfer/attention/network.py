"""The network: a mixture of copied, edited, common and new orders, with an exact likelihood.

Each head attends to the customer's past visits, copies one order, and may replace any of its
values. Or it makes up a new order, slot by slot. One more head chooses among the sources' common
orders. No step lists all possible orders.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, embedding, embedding_bag, softplus

from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.rules import NONE
from dialogym.transfer.attention.features import (
    ALIKE,
    LAG,
    TALLIES,
    VisitFeatures,
    Visits,
    describe,
    feature_counts,
)
from dialogym.transfer.attention.words import SENTENCE, VALUE

HEADS = 3
# The widths of the vectors for a customer, a past visit, a value and a word.
STATE, HIDDEN, TASTE, WORD = 64, 24, 16, 24
WORD_DROPOUT = 0.2
TASTE_DROPOUT = 0.1
LAGS = 8  # A farewell has a weight for each of so many lags. Older ones share the last.
IMPOSSIBLE = -1e4
_VALUE_FEATURES = TALLIES + 3  # with its popularity, and its mentions in greetings and farewells


class OrderForecast(NamedTuple):
    """Log-probabilities, by customer. `copy`, `new` and `common` together make a distribution."""

    copy: Tensor  # by head and past visit
    new: Tensor  # by head
    common: Tensor  # by common order
    keep: Tensor  # by head and slot: the logit of keeping the copied value
    values: Tensor  # by head and value: a new or replacing value, within its slot


class OrderNetwork(nn.Module):
    """Forecasts today's order. Untrained, it counts recent orders, much as `counts` does.

    Args:
        menu: The track's menu.
        popularity: Each value's share of its slot among the sources.
        common_orders: The sources' commonest orders.
        words: The size of the vocabulary.
    """

    popularity: Tensor
    common_orders: Tensor

    def __init__(self, menu: Menu, popularity: Tensor, common_orders: Tensor, words: int) -> None:
        super().__init__()
        self.sizes, slots, values = list(menu.sizes), len(menu), len(popularity)
        self.register_buffer("popularity", popularity)
        self.register_buffer("common_orders", common_orders)
        # Only these tables know one value, or one order, from another.
        self.value_inputs = nn.Parameter(0.1 * torch.randn(values, TALLIES, TASTE))
        self.value_outputs = nn.Parameter(torch.zeros(values, HEADS + 2, TASTE))
        self.order_outputs = nn.Parameter(torch.zeros(len(common_orders), TASTE))
        self.word_vectors = nn.Parameter(0.03 * torch.randn(words, WORD))
        self.read_greeting = nn.Linear(WORD, HIDDEN)
        self.read_farewell = nn.Sequential(_layer(WORD, STATE), nn.Linear(STATE, 2 * LAGS))

        of_visit, of_today = feature_counts(slots)
        self.read_visit = nn.Linear(of_visit, HIDDEN)
        self.read_expected = nn.Linear(1, HIDDEN)
        self.read_today = nn.Linear(of_today + WORD, HIDDEN)
        inputs = of_today + WORD + TALLIES * (HIDDEN + TASTE)
        self.read_customer = nn.Sequential(_layer(inputs, STATE), _layer(STATE, STATE))
        self.taste = nn.Linear(STATE, TASTE)
        # At first, heads prefer recent, similar visits, and differ in how much they keep.
        queries = torch.zeros(HEADS, of_visit + HIDDEN)
        queries[:, LAG], queries[:, ALIKE] = -2.0, 2.0
        gates = torch.zeros(HEADS + 1, slots, _VALUE_FEATURES)
        gates[..., 0], gates[:HEADS, :, 1] = 1.0, 0.3
        self.queries, self.gates = _Output(queries), _Output(gates)
        self.keep = _Output(torch.linspace(4, 0, HEADS)[:, None].repeat(1, slots))
        self.routes = _Output(torch.tensor([[-2.0, *[-4.0] * HEADS], [-2.5] * (HEADS + 1)]))

    def forward(self, visits: Visits, sentences: Tensor) -> OrderForecast:
        """`sentences` has the words of each sentence that `visits` refers to by its number."""
        seen = describe(visits, self.popularity)
        orders = visits.orders[:, 1:].clamp(min=0)
        heard = dropout((sentences > 0).float(), WORD_DROPOUT, self.training)
        meanings = embedding_bag(sentences, self.word_vectors, mode="sum", per_sample_weights=heard)
        announced, expected = self._announcements(visits.farewells[:, 1:], meanings)
        greetings = visits.greetings[..., SENTENCE]
        today = torch.cat([seen.today, meanings[greetings[:, 0]]], 1)

        # A vector for each past visit, and from their weighted means one for the customer.
        hidden = self.read_visit(seen.visits) + self.read_today(today)[:, None]
        if len(sentences) > 1:
            hidden += embedding(greetings[:, 1:], self.read_greeting(meanings))
            hidden += self.read_expected(_sum_over_slots(expected, orders)[..., None])
        hidden = hidden.relu()
        totals = seen.weights.sum(2, keepdim=True) + 0.5
        tastes = torch.einsum("ckv,vkt->ckt", seen.tallies / totals, self.value_inputs)
        tastes = dropout(tastes, TASTE_DROPOUT, self.training)
        pooled = seen.weights / totals @ hidden
        state = self.read_customer(torch.cat([today, pooled.flatten(1), tastes.flatten(1)], 1))

        # Each head's odds of values. One more row scores common orders, and the last past visits.
        taste = self.taste(state)
        liking = torch.einsum("ct,vht->chv", taste, self.value_outputs)
        logits = liking[:, :-1] + self._copied_values(state, seen, visits, announced)
        by_slot = torch.split(logits, self.sizes, 2)
        values = torch.cat([slot.log_softmax(2) for slot in by_slot], 2)
        replace = torch.stack([slot[:, :HEADS].logsumexp(2) for slot in by_slot], 2)

        # One softmax over the three routes: copying a past order, a new order, and a common one.
        routes, queries = self.routes(state), self.queries(state)
        copy = (seen.visits @ queries[..., :-HIDDEN].mT + hidden @ queries[..., -HIDDEN:].mT).mT
        copy = copy + routes[:, 0, :HEADS, None] + _sum_over_slots(liking[:, -1], orders)[:, None]
        copy = copy.masked_fill(~seen.visited[:, None], IMPOSSIBLE)
        common = _sum_over_slots(values[:, HEADS], self.common_orders.expand(len(orders), -1, -1))
        common = common + taste @ self.order_outputs.T
        common = common.log_softmax(1) + routes[:, 1, HEADS:]
        new = routes[:, 1, :HEADS]
        total = _logsumexp(copy.flatten(1), new, common)
        keep = self.keep(state) - replace
        return OrderForecast(
            copy - total[..., None], new - total, common - total, keep, values[:, :HEADS]
        )

    def _announcements(self, farewells: Tensor, meanings: Tensor) -> tuple[Tensor, ...]:
        """Two weights for each value that past farewells mentioned, from their words and lags.

        The first favours the value itself, and the second the past visits that had it.
        """
        lags = torch.arange(farewells.shape[1]).clamp(max=LAGS - 1)
        by_lag = self.read_farewell(meanings).view(-1, 2)
        weights = embedding(farewells[..., SENTENCE] * LAGS + lags, by_lag)
        values = farewells[..., VALUE, None].expand_as(weights)
        totals = torch.zeros(len(values), len(self.popularity), 2)
        return totals.scatter_add(1, values.clamp(min=0), weights * (values != NONE)).unbind(2)

    def _copied_values(
        self, state: Tensor, seen: VisitFeatures, visits: Visits, announced: Tensor
    ) -> Tensor:
        """By head, each value's logit from its popularity, its tallies and its mentions."""
        mentioned = visits.greetings[:, 0, VALUE, None] == torch.arange(len(self.popularity))
        features = [
            self.popularity.log().expand(len(state), 1, -1),
            (seen.tallies / self.popularity / 2).log1p(),
            4.0 * mentioned[:, None],
            announced[:, None],
        ]
        gates = self.gates(state).unbind(2)
        by_slot = torch.split(torch.cat(features, 1), self.sizes, 2)
        return torch.cat([gate @ slot for gate, slot in zip(gates, by_slot, strict=True)], 2)

    def loss(self, visits: Visits, sentences: Tensor) -> Tensor:
        """The mean negative log-likelihood of today's orders."""
        forecast, order = self.forward(visits, sentences), visits.orders[:, :1]
        drawn = forecast.values.gather(2, order.expand(-1, HEADS, -1))
        all_replaced = (drawn - softplus(forecast.keep)).sum(2, keepdim=True)
        matches = (visits.orders[:, 1:] == order).float()
        copied = forecast.copy + all_replaced + softplus(forecast.keep - drawn) @ matches.mT
        common = forecast.common.masked_fill((self.common_orders != order).any(2), IMPOSSIBLE)
        return -_logsumexp(copied.flatten(1), forecast.new + drawn.sum(2), common).mean()


class _Output(nn.Module):
    """A linear function of the state, which is equal to `start` before training."""

    def __init__(self, start: Tensor) -> None:
        super().__init__()
        self.bias = nn.Parameter(start)
        self.weight = nn.Parameter(torch.zeros(STATE, start.numel()))

    def forward(self, state: Tensor) -> Tensor:
        return self.bias + (state @ self.weight).view(-1, *self.bias.shape) / math.sqrt(STATE)


def _layer(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, outputs), nn.ReLU())


def _logsumexp(*parts: Tensor) -> Tensor:
    """Tiny terms are cut off, since their gradients would be subnormal numbers, which are slow."""
    terms = torch.cat(parts, 1)
    return terms.clamp(min=terms.detach().amax(1, keepdim=True) - 25).logsumexp(1, keepdim=True)


def _sum_over_slots(by_value: Tensor, orders: Tensor) -> Tensor:
    return by_value.gather(1, orders.flatten(1)).view_as(orders).sum(2)
