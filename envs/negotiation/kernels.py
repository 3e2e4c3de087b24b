"""The compiled ways into the negotiation rules: a system against users, and two free players."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from dialogym.arrays import Array
from dialogym.envs.engine.commands import Command, SearchBuffer
from dialogym.envs.negotiation.habits import RecordedMoves, decide
from dialogym.envs.negotiation.observation import observe
from dialogym.envs.negotiation.rules import (
    SYSTEM,
    USER,
    Kind,
    Move,
    NegotiationDraw,
    NegotiationOutcome,
    Player,
    deal,
    next_rank,
    offered_rank,
    speak,
    to_move,
)
from dialogym.jit import kernel, rule, view
from dialogym.streams import uniform

USUAL_SLOTS = 4


class Action(IntEnum):
    """What the paper's system can do."""

    ACCEPT = 0
    REPEAT = 1
    END = 2
    NEXT_BEST = 3
    INSIST = 4


class NegotiationState(NamedTuple):
    lanes: Array  # LANE
    seats: Array  # SEAT, by lane and side
    slots: Array  # SLOT, by lane, side and slot
    traits: Array  # TRAITS, by member of the pool and side
    usual_costs: Array  # by member of the pool, side and slot
    memory: RecordedMoves
    free: bool  # The system's actions are `Move`s, and not `Action`s.


@view
def player(state: NegotiationState, index: int, side: int) -> Player:
    traits = state.traits[state.lanes[index].user, side]
    return Player(state.seats[index, side], state.slots[index, side], traits)


@rule
def system_move(system: Player, action: int) -> int:
    if action == Action.NEXT_BEST:
        return Move.PROPOSE + next_rank(system)
    if action == Action.INSIST:
        return Move.PROPOSE + max(offered_rank(system), 0)
    return action


@rule
def exchange(
    state: NegotiationState,
    commands: Array,
    actions: Array,
    observations: Array,
    scratch: SearchBuffer,
    start: int,
    stop: int,
) -> None:
    """In each lane the system acts or a dialogue begins, and then the user has its turn."""
    # An unsigned index spares numba its test for a negative one.
    for index in range(np.uint64(start), np.uint64(stop)):
        lane, command = state.lanes[index], commands[index]
        system, user = player(state, index, SYSTEM), player(state, index, USER)
        if command == Command.BEGIN:
            deal(lane, system, user, state.usual_costs)
        elif command == Command.ACT:
            action = actions[index, 0]
            speak(lane, system, user, action if state.free else system_move(system, action))
        users_turn = lane.outcome == NegotiationOutcome.ONGOING and to_move(lane) == USER
        users_turn &= command != Command.WAIT
        lane.waiting = users_turn and user.traits.kind == Kind.FREE and command != Command.REPLY
        if users_turn and not lane.waiting:
            if command == Command.REPLY:
                move = actions[index, 0]
            else:
                move = decide(lane, user, system, state.memory, scratch)
            # `reset` cannot return a dialogue that is over, so an opening is always an offer.
            speak(lane, user, system, move if lane.utterances else max(move, Move.PROPOSE.value))
        lane.reward = 0 if command == Command.WAIT else system.seat.reward
        lane.turns = system.seat.turns
    # A pass of its own has no branch to mispredict, and no wait for a recognition score.
    for index in range(np.uint64(start), np.uint64(stop)):
        system, user = player(state, index, SYSTEM), player(state, index, USER)
        observe(system, user, state.lanes[index].opener == USER, observations[index])


@kernel
def advance(
    state: NegotiationState,
    commands: Array,
    actions: Array,
    observations: Array,
    scratch: SearchBuffer,
    start: int,
    stop: int,
) -> None:
    exchange(state, commands, actions, observations, scratch, start, stop)


@kernel
def advance_usual_game(
    state: NegotiationState,
    commands: Array,
    actions: Array,
    observations: Array,
    scratch: SearchBuffer,
    start: int,
    stop: int,
) -> None:
    """The same, but a compiler that knows the number of slots unrolls every loop over them."""
    if state.slots.shape[2] == USUAL_SLOTS:
        exchange(state, commands, actions, observations, scratch, start, stop)


# All that Python needs after a move of two free players, since a second call would cost more than
# the move: who is next, both rewards, both players' turns, and the slots that they last heard.
Report = tuple[int, float, float, int, int, int, int]


@rule
def report(state: NegotiationState, observations: Array) -> Report:
    lane, first, second = state.lanes[0], player(state, 0, SYSTEM), player(state, 0, USER)
    observe(first, second, lane.opener != SYSTEM, observations[SYSTEM])
    observe(second, first, lane.opener != USER, observations[USER])
    one, other = first.seat, second.seat
    return to_move(lane), one.reward, other.reward, one.turns, other.turns, one.heard, other.heard


@kernel
def deal_freely(state: NegotiationState, observations: Array) -> Report:
    deal(state.lanes[0], player(state, 0, SYSTEM), player(state, 0, USER), state.usual_costs)
    return report(state, observations)


@kernel
def speak_freely(
    state: NegotiationState, move: int, observations: Array
) -> tuple[Report, tuple[int, int, float]]:
    """Also returns the speaker's last proposal, the slot heard, and its score."""
    lane = state.lanes[0]
    side = to_move(lane)
    speaker, hearer = player(state, 0, side), player(state, 0, 1 - side)
    speak(lane, speaker, hearer, move)
    lane.turns = lane.utterances
    return report(state, observations), (speaker.seat.offered, hearer.seat.heard, hearer.seat.score)


@kernel
def move_for_action(state: NegotiationState, side: int, action: int) -> int:
    """The move with which a free player does what the system does with this action."""
    return system_move(player(state, 0, side), action)


@kernel
def habitual_move(state: NegotiationState, scratch: SearchBuffer) -> int:
    """What the compiled user in the seat to move would do."""
    lane = state.lanes[0]
    side = to_move(lane)
    return decide(lane, player(state, 0, side), player(state, 0, 1 - side), state.memory, scratch)


@kernel
def observe_side(state: NegotiationState, index: int, side: int, observation: Array) -> None:
    other_opened = state.lanes[index].opener != side
    observe(player(state, index, side), player(state, index, 1 - side), other_opened, observation)


@kernel
def wording(state: NegotiationState, index: int, utterance: int) -> float:
    return uniform(state.lanes[index].key, NegotiationDraw.WORDING, utterance)
