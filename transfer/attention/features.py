"""What the network sees of a customer's visits. Nothing here is learned."""

from typing import NamedTuple

import torch
from torch import Tensor

from dialogym.envs.coffee.habits import TIMES
from dialogym.envs.coffee.rules import NONE
from dialogym.transfer.attention.words import NAMES, VALUE

RECENT = 4  # Each of the latest visits has a feature of its own.
TALLIES = 6  # ways to weigh the past visits
LAG, ALIKE = 0, 1  # the first features of a visit


class Visits(NamedTuple):
    """By customer and lag: today at lag 0, and then the past visits, the latest first.

    Values are numbered across the whole menu. Before a customer's first visit they are NONE.
    """

    orders: Tensor
    times: Tensor
    greetings: Tensor
    farewells: Tensor


class VisitFeatures(NamedTuple):
    visited: Tensor  # by customer and past visit: it took place
    visits: Tensor  # by customer, past visit and feature
    today: Tensor  # by customer and feature
    weights: Tensor  # by customer, tally and past visit
    tallies: Tensor  # by customer, tally and value


def feature_counts(slots: int) -> tuple[int, int]:
    """How many features a past visit has, and how many today has."""
    return 9 + RECENT + 2 * TALLIES + 3 * slots, len(TIMES) + TALLIES + 2


def describe(visits: Visits, popularity: Tensor) -> VisitFeatures:
    """Compare each past visit with today, and with the customer's other visits."""
    orders, visited = visits.orders[:, 1:].clamp(min=0), visits.orders[:, 1:, 0] != NONE
    customers, window, _ = orders.shape
    lag = torch.arange(window).expand(customers, -1).float()
    named = visits.greetings[..., NAMES.start] != NONE
    mentions = visits.greetings[..., VALUE] != NONE
    same_time = visits.times[:, 1:] == visits.times[:, :1]
    same_name = _same_name(visits.greetings[..., NAMES])
    alike = same_time & (same_name | ~(named[:, :1] | named[:, 1:]))

    recency = [0.99**lag, 0.9**lag, 0.6**lag, alike * 0.97**lag, alike * 0.7**lag, 0.0**lag]
    weights = torch.stack(recency, 1) * visited[:, None]
    totals = weights.sum(2)
    values = orders.flatten(1)[:, None].expand(-1, TALLIES, -1)
    tallies = torch.zeros(customers, TALLIES, len(popularity))
    tallies.scatter_add_(2, values, weights.repeat_interleave(orders.shape[2], 2))
    value_shares = (tallies[:, 1] / (totals[:, 1:2] + 1)).gather(1, values[:, 0])
    repeats = same_orders(orders).float() @ weights.mT

    like_last = orders == orders[:, :1]
    follows_like_last = torch.zeros_like(like_last)
    follows_like_last[:, :-1] = like_last[:, 1:] & visited[:, 1:, None]
    columns = [
        lag / 16,
        alike,
        lag.log1p() / 2,
        same_name,
        same_name & (same_name.cumsum(1) == 1),
        named[:, 1:],
        mentions[:, 1:],
        follows_like_last.all(2),
        popularity[orders].log().mean(2) / 2,
    ]
    blocks = [
        torch.stack([column.float() for column in columns]).permute(1, 2, 0),
        lag[..., None] == torch.arange(RECENT),
        repeats.log1p(),
        2 * repeats / (totals[:, None] + 1),
        value_shares.view_as(orders),
        like_last,
        follows_like_last,
    ]
    time = visits.times[:, :1] == torch.arange(len(TIMES))
    today = torch.cat([time, totals.log1p() / 2, named[:, :1], mentions[:, :1]], 1)
    return VisitFeatures(
        visited, torch.cat([block.float() for block in blocks], 2), today, weights, tallies
    )


def same_orders(orders: Tensor) -> Tensor:
    """For each two of a customer's orders, whether they are equal. It compares 64-bit hashes."""
    hashes = (orders * torch.full(orders.shape[2:], 1_000_003).cumprod(0)).sum(2)
    return hashes[:, :, None] == hashes[:, None]


def _same_name(names: Tensor) -> Tensor:
    """The past greetings that name today's person, perhaps by a name that once stood beside it."""
    has = torch.zeros(*names.shape[:2], int(names.max()) + 2).scatter_(2, names + 1, 1.0)[..., 1:]
    today, past = has[:, :1].mT, has[:, 1:]
    return (past @ (past.mT @ (past @ today)))[..., 0] > 0
