"""What `bayes` has learned as plain arrays, and back: also for a menu that has changed since."""

from collections.abc import Mapping

import numpy as np

from dialogym.arrays import Array
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.rules import NONE
from dialogym.transfer.bayes.coffee.posterior import CustomerPrior
from dialogym.transfer.bayes.coffee.prior import CUSTOMER_TYPE
from dialogym.transfer.bayes.coffee.tastes import Tastes

_STORED_AS = {"usuals": "usuals", "random_orders": "whims"}  # the prefixes in a file
_OF_TASTES = ("shares", "odds", "seen")


def pack_prior(prior: CustomerPrior) -> dict[str, Array]:
    arrays = prior._asdict()
    for name, prefix in _STORED_AS.items():
        tastes = arrays.pop(name)
        arrays |= {f"{prefix}_{part}": getattr(tastes, part) for part in _OF_TASTES}
    return arrays


def unpack_prior(arrays: Mapping[str, Array], learned_on: Menu, menu: Menu) -> CustomerPrior:
    """Damaged arrays raise a `KeyError`, a `TypeError` or a `ValueError`."""
    types = arrays["temperaments"].astype(CUSTOMER_TYPE, casting="equiv").ravel()
    tastes = {
        name: _tastes(learned_on, menu, *(arrays[f"{prefix}_{part}"] for part in _OF_TASTES))
        for name, prefix in _STORED_AS.items()
    }
    return CustomerPrior(
        temperaments=types,
        shares=_positive(arrays["shares"], len(types)),
        by_time=arrays["by_time"].astype(bool).reshape(len(menu)),
        novelty=_positive(arrays["novelty"], len(menu)),
        **tastes,
    )


def _tastes(old: Menu, new: Menu, shares: Array, odds: Array, seen: Array) -> Tastes:
    """A new value is as likely as its slot's rarest. Orders with a withdrawn value are dropped."""
    shares = _positive(shares, -1)
    odds = _positive(odds, sum(old.sizes), len(shares))
    seen = seen.astype(np.int64, casting="same_kind").reshape(-1, len(old))
    if ((seen < 0) | (seen >= old.sizes)).any():
        raise ValueError("an order is not on its menu")
    blocks, columns = [], []
    for slot, rows, places in zip(old, np.split(odds, old.offsets[1:]), seen.T, strict=True):
        known = dict(zip(old[slot], rows, strict=True))
        rarest = rows.min(axis=0)
        block = np.array([known.get(value, rarest) for value in new[slot]])
        blocks.append(block / block.sum(axis=0))
        now = {value: place for place, value in enumerate(new[slot])}
        columns.append(np.array([now.get(value, NONE) for value in old[slot]])[places])
    orders = np.column_stack(columns)
    return Tastes(new, shares, np.vstack(blocks), orders[(orders != NONE).all(axis=1)])


def _positive(numbers: Array, *shape: int) -> Array:
    if not (numbers.size and (np.isfinite(numbers) & (numbers > 0)).all()):
        raise ValueError("odds must be positive numbers")
    return numbers.astype(np.float64).reshape(shape)
