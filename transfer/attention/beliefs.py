"""The network's forecast in the form that the planner takes."""

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid, pad

from dialogym.agents.coffee.doubt import SURPRISE
from dialogym.agents.coffee.plan import Beliefs
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.rules import NONE
from dialogym.transfer.attention.features import same_orders
from dialogym.transfer.attention.network import OrderForecast

MAX_PATTERNS = 32
LEAST_WEIGHT = 0.002  # Lighter patterns reach the planner only as the odds of their values.


def as_beliefs(menu: Menu, forecast: OrderForecast, past: Tensor, common: Tensor) -> Beliefs:
    """The likeliest orders, whole or with one slot free, and independent odds for the rest.

    Every value keeps the probability that the forecast gives it.
    """
    forecast = OrderForecast(*(part.double() for part in forecast))
    customers, window, slots = past.shape
    past, common = past.clamp(min=0), common.expand(customers, -1, -1)
    unchanged = logsigmoid(forecast.keep).sum(2, keepdim=True)
    edits = (unchanged + pad(-forecast.keep, (0, 1))).exp()  # The last one frees no slot.
    copies = forecast.copy.exp().mT @ edits
    # Visits with the same order share the pattern of the latest.
    latest = same_orders(past).byte().argmax(2, keepdim=True).expand_as(copies)
    copies = torch.zeros_like(copies).scatter_add(1, latest, copies)
    weights = torch.cat([copies.flatten(1), forecast.common.exp()], 1)
    weights, chosen = weights.topk(min(MAX_PATTERNS, weights.shape[1]))
    weights *= weights >= LEAST_WEIGHT

    copied = chosen < window * (slots + 1)
    rows = torch.where(copied, chosen // (slots + 1), chosen - window * slots)
    patterns = torch.cat([past, common], 1).take_along_dim(rows[..., None], 1)
    free = copied[..., None] & (chosen[..., None] % (slots + 1) == torch.arange(slots))
    odds = _marginals(menu, forecast, past, common)
    odds.scatter_add_(1, patterns.flatten(1), -(weights[..., None] * ~free).flatten(1))
    by_slot = torch.split(odds.clamp(min=SURPRISE**2), list(menu.sizes), 1)
    odds = torch.cat([slot / slot.sum(1, keepdim=True) for slot in by_slot], 1)
    patterns = (patterns - torch.tensor(menu.offsets)).masked_fill(free, NONE)

    rest = (1 - weights.sum(1, keepdim=True)).clamp(min=SURPRISE)
    weights, order = torch.cat([weights, rest], 1).sort(descending=True, stable=True)
    patterns = pad(patterns, (0, 0, 0, 1), value=NONE).take_along_dim(order[..., None], 1)
    return Beliefs(patterns.short().numpy(), weights.numpy(), odds.numpy())


def _marginals(menu: Menu, forecast: OrderForecast, past: Tensor, common: Tensor) -> Tensor:
    copy, keep = forecast.copy.exp(), forecast.keep.sigmoid()
    drawn = forecast.new.exp()[..., None] + copy.sum(2, keepdim=True) * (1 - keep)
    drawn = drawn.repeat_interleave(torch.tensor(menu.sizes), 2)
    marginals = (drawn * forecast.values.exp()).sum(1)
    marginals.scatter_add_(1, past.flatten(1), (copy.mT @ keep).flatten(1))
    of_common = forecast.common.exp().repeat_interleave(len(menu), 1)
    return marginals.scatter_add_(1, common.flatten(1), of_common)
