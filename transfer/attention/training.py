"""Training: predict each source's orders from its earlier ones."""

from copy import deepcopy
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from dialogym.arrays import Array
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.rules import NONE
from dialogym.transfer.attention.features import Visits
from dialogym.transfer.attention.network import OrderNetwork
from dialogym.transfer.attention.words import VALUE

MAX_WINDOW = 64
MAX_COMMON = 128
BATCH = 128
LEARNING_RATE = 0.01
PRIOR_ORDERS = 1000  # Weight decay is this over the number of orders: little data, small weights.
WORD_PENALTY = 0.003  # A group lasso, so that the few words that many wordings share are used.
STRANGERS = 10  # Imagined customers, whose values are shuffled, beside the real ones.
HELD_OUT = 8  # One customer in so many decides when to stop,
MAX_HELD_OUT = 2000  # with at most so many orders.
SHORTEST_ROUND, LONGEST_ROUND = 10, 60  # steps between two looks at the held-out customers
PATIENCE, LEAST_GAIN = 3, 0.004  # Training stops when so many rounds gain fewer nats than this.


class Examples:
    """Each of the sources' visits, with the visits before it.

    Args:
        visits: All visits in one row, by customer and then in time order.
        customers: The customer of each visit.
        horizon: Longer histories are cut into pieces of this length, which start as a target does.
    """

    def __init__(self, visits: Visits, customers: Array, horizon: int) -> None:
        self.visits = visits
        _, firsts, self.customers = np.unique(customers, return_index=True, return_inverse=True)
        self._earlier = torch.tensor((np.arange(len(customers)) - firsts[self.customers]) % horizon)
        self.window = int(self._earlier.max().clamp(1, MAX_WINDOW))

    def batch(self, rows: Tensor) -> Visits:
        lags = torch.arange(1 + self.window)
        before_first = (lags > self._earlier[rows, None])[..., None]
        orders, times, *remarks = (
            part[(rows[:, None] - lags).clamp(min=0)] for part in self.visits
        )
        for remark in remarks:
            remark[..., VALUE:].masked_fill_(before_first, NONE)
        return Visits(orders.masked_fill(before_first, NONE), times, *remarks)


def new_network(menu: Menu, orders: Array, customers: Array, words: int) -> OrderNetwork:
    """Untrained. A customer's repeated order counts once, or regulars would dominate."""
    orders = np.unique(np.column_stack([customers, orders]), axis=0)[:, 1:]
    sizes = np.repeat(menu.sizes, menu.sizes)
    popularity = (np.bincount(orders.ravel(), minlength=len(sizes)) + 1) / (len(orders) + sizes)
    distinct, counts = np.unique(orders, axis=0, return_counts=True)
    common = distinct[np.argsort(-counts, kind="stable")[:MAX_COMMON]]
    return OrderNetwork(menu, torch.tensor(popularity).float(), torch.tensor(common), words)


def train(
    menu: Menu, examples: Examples, sentences: Tensor, words: int, steps: int
) -> OrderNetwork:
    """Returns the running average of the weights that best predicted the held-out customers."""
    customers = examples.customers
    held_out = customers % HELD_OUT == 1
    rows = torch.tensor(np.flatnonzero(~held_out))
    validation = torch.tensor(np.flatnonzero(held_out)) if held_out.any() else rows
    validation = validation[torch.randperm(len(validation))[:MAX_HELD_OUT]]
    validation_batches = [examples.batch(part) for part in torch.split(validation, 2 * BATCH)]
    strangers = int(BATCH * min(0.9, STRANGERS / (customers.max() + 1)))
    round_steps = int(np.clip(2 * len(rows) // BATCH, SHORTEST_ROUND, LONGEST_ROUND))

    network = new_network(menu, examples.visits.orders[rows].numpy(), customers[~held_out], words)
    optimizer = _optimizer(network, len(rows))
    moving_average = get_ema_multi_avg_fn(1 - 1.5 / round_steps)  # type: ignore[no-untyped-call]
    average = AveragedModel(network, multi_avg_fn=moving_average)
    averaged = cast(OrderNetwork, average.module).eval()
    best, losses = deepcopy(averaged), [_mean_loss(averaged, validation_batches, sentences)]
    for step in range(1, steps + 1):
        batch = examples.batch(rows[torch.randint(len(rows), [BATCH])])
        _shuffle_values(menu, batch, strangers)
        penalty = WORD_PENALTY * network.word_vectors.norm(dim=1).sum()
        optimizer.zero_grad()
        (network.loss(batch, sentences) + penalty).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
        optimizer.step()
        average.update_parameters(network)
        if step % round_steps == 0 or step == steps:
            losses.append(_mean_loss(averaged, validation_batches, sentences))
            if losses[-1] == min(losses):
                best = deepcopy(averaged)
            if min(losses) > min(losses[:-PATIENCE], default=np.inf) - LEAST_GAIN:
                break
    return best


def _optimizer(network: OrderNetwork, orders: int) -> torch.optim.Optimizer:
    """Biases do not decay: with all weights at 0, they still make a counting rule."""
    parameters = dict(network.named_parameters())
    biases = [parameters.pop(name) for name in list(parameters) if name.endswith("bias")]
    decay = min(PRIOR_ORDERS / orders, 0.1 / LEARNING_RATE)
    groups: list[dict[str, Any]] = [
        {"params": biases, "weight_decay": 0.0},
        {"params": list(parameters.values())},
    ]
    return torch.optim.AdamW(groups, LEARNING_RATE, weight_decay=decay, fused=True)


def _mean_loss(network: OrderNetwork, batches: list[Visits], sentences: Tensor) -> float:
    with torch.no_grad():
        losses = [float(network.loss(batch, sentences)) for batch in batches]
    return float(np.average(losses, weights=[len(batch.orders) for batch in batches]))


def _shuffle_values(menu: Menu, batch: Visits, count: int) -> None:
    """Give the first `count` customers the same habits with other values.

    A network that has met few customers would otherwise learn their usuals by heart.
    """
    slots = torch.arange(len(menu)).repeat_interleave(torch.tensor(menu.sizes))
    shuffled = (slots + torch.rand(count, len(slots), dtype=torch.float64)).argsort(1)
    for values in (batch.orders, batch.greetings[..., VALUE], batch.farewells[..., VALUE]):
        old = values[:count]
        new = shuffled.gather(1, old.flatten(1).clamp(min=0)).view_as(old)
        values[:count] = new.where(old != NONE, NONE)
