"""The compiled entry point to the coffee rules for two players, who each take half a turn."""

from dialogym.arrays import Array
from dialogym.envs.coffee.kernels import CoffeeState, hear_action, table_of, take_turn
from dialogym.envs.coffee.menu import split_head
from dialogym.envs.coffee.observation import observe
from dialogym.envs.coffee.rules import NONE, Act, Manner, Reply, Table, makes_sense
from dialogym.jit import kernel, rule

# What `half_turn` takes instead of a `Manner`.
LOOK, SPEAK = -2, -1
_ACTS, _REPLIES = len(Act), len(Reply)
_BARISTA, _CUSTOMER = 0, 1


@kernel
def half_turn(
    state: CoffeeState, action: Array, manner: int, observations: Array, masks: Array, heads: Array
) -> None:
    """The barista speaks, or the customer replies in this manner, or nothing happens.

    `observations` and `masks` get a row for each player; `masks` comes as zeros. `heads` marks the
    first entries of the barista's factored actions that make sense.
    """
    table = table_of(state, 0)
    if manner == SPEAK:
        hear_action(state, 0, action)
    elif manner != LOOK:
        take_turn(state, 0, action, manner)
    for player in (_BARISTA, _CUSTOMER):
        for entry in range(observations.shape[1]):
            observations[player, entry] = 0
        observe(table, state.paid[0], observations[player])
    observe_as_customer(table, manner == SPEAK, observations[_CUSTOMER])
    for head in range(len(heads)):
        act, slot = split_head(head, len(table.slots))
        heads[head] = makes_sense(table, act, slot)
    for choice in range(masks.shape[1]):
        masks[_BARISTA, choice] = heads[choice if table.house.factored else state.flat[choice, 0]]
    sensible_manners(table, manner == SPEAK, masks[_CUSTOMER])


@rule
def observe_as_customer(table: Table, addressed: bool, observation: Array) -> None:
    """Write over the start of the barista's observation, in the order of `CustomerLayout.parts`."""
    lane, count = table.lane, len(table.slots)
    act = table.house.values
    still_open = act + _REPLIES
    about = still_open + count
    for entry in range(about + count):
        observation[entry] = 0
    wrong = 0
    for slot in range(count):
        record = table.slots[slot]
        observation[table.menu[slot].offset + record.wanted] = 1
        observation[still_open + slot] = record.settled == NONE
        asked = lane.act == Act.ASK and slot == lane.slot
        observation[about + slot] = addressed and (asked or record.named != NONE)
        wrong += record.named != NONE and record.named != record.wanted
    if addressed:
        observation[act + lane.act] = 1
        observation[act + _ACTS] = not makes_sense(table, lane.act, lane.slot)
        observation[act + _ACTS + 1] = wrong / count


@rule
def sensible_manners(table: Table, addressed: bool, mask: Array) -> None:
    """Mask out the manners that would have the same effect as answering."""
    lane = table.lane
    understood = addressed and makes_sense(table, lane.act, lane.slot)
    others_open = lane.open > (table.slots[lane.slot].settled == NONE)
    about_one = lane.act == Act.ASK or lane.act == Act.SUGGEST
    mask[Manner.ANSWER.value] = mask[Manner.LEAVE.value] = True
    mask[Manner.VOLUNTEER.value] = understood and about_one and others_open
    mask[Manner.DECLINE.value] = understood and (lane.act == Act.SUGGEST or lane.act == Act.OFFER)
