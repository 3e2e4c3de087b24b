"""The posterior of a customer's usual under each customer type: a hidden Markov model's filter.

The posterior over the usual is the population's prior, scaled by `unseen`, plus a `mass` on each
order that the customer has made. So its cost does not depend on the size of the menu.

A timed type has such a posterior for each time of day. Its usuals agree in the slots that do not
depend on the time. An order's values in those slots are called its base.
"""

from typing import NamedTuple

from dialogym.arrays import Array
from dialogym.jit import kernel, rule

NEGLIGIBLE = 1e-200  # Smaller masses are dropped, since subnormal numbers are slow.


class Usuals(NamedTuple):
    """A row is one of the different orders that a lane's customer has made."""

    types: Array
    rows: Array  # by lane: how many are in use
    bases: Array  # by lane and row: the first row with the same base
    base_chance: Array  # by lane and row: the prior chance of its base
    mass: Array  # by lane, type, time and row
    unseen: Array  # by lane, type and time
    whole: Array  # What `weigh` finds, by row: the usual is this very order,
    partial: Array  # or any order with the same base.
    support: Array  # scratch space for `weigh`


@rule
def weigh(usuals: Usuals, lane: int, kind: int, time: int) -> tuple[float, float]:
    """Fill in `whole` and `partial`. Returns the weight of the prior, and the sum of all three."""
    rows, bases = usuals.rows[lane], usuals.bases[lane]
    mass, unseen = usuals.mass[lane, kind], usuals.unseen[lane, kind]
    whole, partial, support = usuals.whole, usuals.partial, usuals.support
    anything = unseen[time]
    for row in range(rows):
        whole[row], partial[row] = mass[time, row], 0.0
    for other in range(len(unseen) * usuals.types[kind].timed):
        if other == time:
            continue
        for row in range(rows):
            support[row] = 0.0
            support[bases[row]] += mass[other, row]
        for row in range(rows):
            ratio = unseen[other] + support[bases[row]] / usuals.base_chance[lane, row]
            whole[row] *= ratio
            partial[row] = partial[row] * ratio + anything * support[row]
        anything *= unseen[other]
    total = anything
    for row in range(rows):
        total += whole[row] + partial[row]
    return anything, total


@kernel
def predict_usuals(
    usuals: Usuals, times: Array, loyal: Array, whole: Array, partial: Array, anything: Array
) -> None:
    """Add up where each lane's usual lies, with each type weighted by `loyal`."""
    for lane in range(len(times)):
        for kind in range(len(usuals.types)):
            if loyal[lane, kind] < 1e-7:
                continue
            prior, total = weigh(usuals, lane, kind, times[lane] * usuals.types[kind].timed)
            scale = loyal[lane, kind] / total
            anything[lane] += scale * prior
            for row in range(usuals.rows[lane]):
                whole[lane, row] += scale * usuals.whole[row]
                partial[lane, row] += scale * usuals.partial[row]


@kernel
def update_usuals(
    usuals: Usuals, lanes: Array, times: Array, rows: Array, chances: Array, likelihoods: Array
) -> None:
    """Learn from an order in each of these lanes, given its row and its prior chance as a usual.

    `likelihoods`, by lane and type, comes without the usual's part, which is added in place.
    """
    for at, lane in enumerate(lanes):
        row, chance = rows[at], chances[at]
        given_base = chance / usuals.base_chance[lane, row]
        for kind in range(len(usuals.types)):
            habits = usuals.types[kind]
            time, unusual = times[at] * habits.timed, likelihoods[at, kind]
            prior, total = weigh(usuals, lane, kind, time)
            from_base = usuals.partial[usuals.bases[lane, row]] * given_base
            usual = (usuals.whole[row] + from_base + prior * chance) / total
            likelihoods[at, kind] = unusual + habits.loyalty * usual
            mass, unseen = usuals.mass[lane, kind], usuals.unseen[lane, kind]
            mass[time, row] += (mass[time, row] + unseen[time] * chance) * habits.loyalty / unusual
            for chain in range(len(unseen) if habits.timed else 1):
                unseen[chain] = apply_drift(
                    mass[chain], usuals.rows[lane], unseen[chain], habits.change
                )


@rule
def apply_drift(mass: Array, rows: int, unseen: float, change: float) -> float:
    """Normalise, and allow for a new usual before the next visit. Returns the new `unseen`."""
    total = unseen
    for row in range(rows):
        total += mass[row]
    scale = (1 - change) / total
    for row in range(rows):
        mass[row] = mass[row] * scale if mass[row] > NEGLIGIBLE else 0.0
    return unseen * scale + change
