"""A network from its saved arrays, also for a menu that has changed since it was trained."""

from collections.abc import Mapping

import numpy as np
import torch

from dialogym.arrays import Array
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.rules import NONE
from dialogym.transfer.attention.network import OrderNetwork


def load_network(arrays: Mapping[str, Array], old: Menu, new: Menu, words: int) -> OrderNetwork:
    """A new value is as popular as its slot's rarest. Orders with a withdrawn value are dropped.

    Damaged arrays raise a `KeyError`, a `TypeError` or a `ValueError`.
    """
    arrays = dict(arrays)
    popularity = arrays["popularity"].reshape(sum(old.sizes))
    orders = arrays["common_orders"].astype(np.int64, casting="same_kind").reshape(-1, len(old))
    if not all(np.isfinite(array).all() for array in arrays.values()) or popularity.min() <= 0:
        raise ValueError("weights must be finite, and shares positive")
    if ((orders < old.offsets) | (orders >= np.cumsum(old.sizes))).any():
        raise ValueError("an order is not on its menu")

    before, now = _numbers(old, new), _numbers(new, old)
    rarest = np.minimum.reduceat(popularity, old.offsets).repeat(new.sizes)
    arrays["popularity"] = np.where(before == NONE, rarest, popularity[before])
    arrays["common_orders"] = now[orders][(on_menu := (now[orders] != NONE).all(axis=1))]
    try:
        arrays["order_outputs"] = arrays["order_outputs"][on_menu]
        for table in ("value_inputs", "value_outputs"):
            arrays[table] = np.where((before == NONE)[:, None, None], 0, arrays[table][before])
        tensors = {name: torch.tensor(array) for name, array in arrays.items()}
        network = OrderNetwork(new, tensors["popularity"].float(), tensors["common_orders"], words)
        network.load_state_dict(tensors)
    except (IndexError, RuntimeError) as error:
        raise ValueError("the weights do not fit the network") from error
    return network.eval()


def _numbers(menu: Menu, asked: Menu) -> Array:
    """For each value of `asked`, its number on `menu`, or NONE."""
    values = [(slot, value) for slot in menu for value in menu[slot]]
    numbers = {value: number for number, value in enumerate(values)}
    return np.array([numbers.get((slot, value), NONE) for slot in asked for value in asked[slot]])
