"""Where a customer's usual lies, under each temperament: the forward pass of a hidden Markov model.

The posterior over the usual is the population's prior, scaled by `unseen`, plus a `mass` on each
order that the customer has made. So its cost does not depend on the size of the menu.

A temperament that goes by the clock has such a posterior for each time of day. Their usuals agree
in the slots that do not depend on the time, and orders that agree in those slots are called kin.
"""

from typing import NamedTuple

from dialogym.arrays import Array
from dialogym.jit import kernel, rule

NEGLIGIBLE = 1e-200  # Smaller masses are dropped, since subnormal numbers are slow.


class Usuals(NamedTuple):
    """A row is one of the different orders that a lane's customer has made."""

    temperaments: Array
    rows: Array  # by lane: how many are in use
    kin: Array  # by lane and row: the first row of its kin
    kin_chance: Array  # by lane and row: the prior chance of its kin
    mass: Array  # by lane, temperament, time and row
    unseen: Array  # by lane, temperament and time
    whole: Array  # What `weigh` finds, by row: the usual is this very order,
    partial: Array  # or any of its kin.
    support: Array  # room for `weigh`


@rule
def weigh(usuals: Usuals, lane: int, kind: int, time: int) -> tuple[float, float]:
    """Fill in `whole` and `partial`. Returns the weight of the prior, and the sum of all three."""
    rows, kin = usuals.rows[lane], usuals.kin[lane]
    mass, unseen = usuals.mass[lane, kind], usuals.unseen[lane, kind]
    whole, partial, support = usuals.whole, usuals.partial, usuals.support
    anything = unseen[time]
    for row in range(rows):
        whole[row], partial[row] = mass[time, row], 0.0
    for other in range(len(unseen) * usuals.temperaments[kind].timed):
        if other == time:
            continue
        for row in range(rows):
            support[row] = 0.0
            support[kin[row]] += mass[other, row]
        for row in range(rows):
            ratio = unseen[other] + support[kin[row]] / usuals.kin_chance[lane, row]
            whole[row] *= ratio
            partial[row] = partial[row] * ratio + anything * support[row]
        anything *= unseen[other]
    total = anything
    for row in range(rows):
        total += whole[row] + partial[row]
    return anything, total


@kernel
def foresee(
    usuals: Usuals, times: Array, loyal: Array, whole: Array, partial: Array, anything: Array
) -> None:
    """Add up where each lane's usual lies, with each temperament weighted by `loyal`."""
    for lane in range(len(times)):
        for kind in range(len(usuals.temperaments)):
            if loyal[lane, kind] < 1e-7:
                continue
            prior, total = weigh(usuals, lane, kind, times[lane] * usuals.temperaments[kind].timed)
            scale = loyal[lane, kind] / total
            anything[lane] += scale * prior
            for row in range(usuals.rows[lane]):
                whole[lane, row] += scale * usuals.whole[row]
                partial[lane, row] += scale * usuals.partial[row]


@kernel
def take_in(
    usuals: Usuals, lanes: Array, times: Array, rows: Array, chances: Array, likelihoods: Array
) -> None:
    """Learn from an order in each of these lanes, given its row and its prior chance as a usual.

    `likelihoods`, by lane and temperament, comes as that of a whim, and leaves as that of either.
    """
    for at, lane in enumerate(lanes):
        row, chance = rows[at], chances[at]
        among_kin = chance / usuals.kin_chance[lane, row]
        for kind in range(len(usuals.temperaments)):
            temperament = usuals.temperaments[kind]
            time, whim = times[at] * temperament.timed, likelihoods[at, kind]
            prior, total = weigh(usuals, lane, kind, time)
            as_kin = usuals.partial[usuals.kin[lane, row]] * among_kin
            usual = (usuals.whole[row] + as_kin + prior * chance) / total
            likelihoods[at, kind] = whim + temperament.loyalty * usual
            mass, unseen = usuals.mass[lane, kind], usuals.unseen[lane, kind]
            mass[time, row] += (
                (mass[time, row] + unseen[time] * chance) * temperament.loyalty / whim
            )
            for own in range(len(unseen) if temperament.timed else 1):
                unseen[own] = let_drift(
                    mass[own], usuals.rows[lane], unseen[own], temperament.change
                )


@rule
def let_drift(mass: Array, rows: int, unseen: float, change: float) -> float:
    """Normalise, and allow for a new usual before the next visit. Returns the new `unseen`."""
    total = unseen
    for row in range(rows):
        total += mass[row]
    scale = (1 - change) / total
    for row in range(rows):
        mass[row] = mass[row] * scale if mass[row] > NEGLIGIBLE else 0.0
    return unseen * scale + change
