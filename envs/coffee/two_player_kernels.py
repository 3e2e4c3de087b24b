"""The compiled way into the coffee rules for two players, who each take half a turn."""

from dialogym.envs.coffee.kernels import State, table_of, take_turn
from dialogym.envs.coffee.menu import split_head, take_action
from dialogym.envs.coffee.observation import observe
from dialogym.envs.coffee.rules import NONE, Act, Manner, Table, makes_sense
from dialogym.jit import Array, kernel, rule

# What `half_turn` takes instead of a `Manner`.
LOOK, SPEAK = -2, -1
_ACTS, _MANNERS = len(Act), len(Manner)


@kernel
def half_turn(state: State, action: Array, manner: int, observation: Array, sense: Array) -> None:
    """The barista speaks, or the customer replies in this manner, or nothing happens.

    Then `observation` is the customer's, which begins with the barista's, and `sense` marks the
    manners and the first entries of a factored action that make sense, end to end.
    """
    table = table_of(state, 0)
    if manner == SPEAK:
        take_action(table, action if table.house.factored else state.flat[action[0]])
    elif manner != LOOK:
        take_turn(state, 0, action, manner)
    for entry in range(len(observation)):
        observation[entry] = 0
    observe(table, state.paid[0], observation)
    observe_as_customer(table, manner == SPEAK, observation)
    sensible_manners(table, manner == SPEAK, sense)
    for head in range(len(sense) - _MANNERS):
        act, slot = split_head(head, len(table.slots))
        sense[_MANNERS + head] = makes_sense(table, act, slot)


@rule
def observe_as_customer(table: Table, addressed: bool, observation: Array) -> None:
    """Fill in the end of an observation, in the order of `CustomerLayout.parts`."""
    lane, values, count = table.lane, table.house.values, len(table.slots)
    named = len(observation) - values
    about = named - count
    act = about - _ACTS
    wanted = act - values
    for slot in range(count):
        this, offset = table.slots[slot], table.menu[slot].offset
        observation[wanted + offset + this.wanted] = 1
        if addressed and this.named != NONE:
            observation[named + offset + this.named] = observation[about + slot] = 1
    if addressed:
        observation[act + lane.act] = 1
        if lane.act == Act.ASK:
            observation[about + lane.slot] = 1


@rule
def sensible_manners(table: Table, addressed: bool, sense: Array) -> None:
    """Rule out the manners that would come to the same as answering."""
    lane = table.lane
    understood = addressed and makes_sense(table, lane.act, lane.slot)
    others_open = lane.open > (table.slots[lane.slot].settled == NONE)
    about_one = lane.act == Act.ASK or lane.act == Act.SUGGEST
    sense[Manner.ANSWER.value] = sense[Manner.LEAVE.value] = True
    sense[Manner.VOLUNTEER.value] = understood and about_one and others_open
    sense[Manner.DECLINE.value] = understood and lane.act >= Act.SUGGEST
