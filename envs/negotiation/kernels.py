"""The compiled ways into the negotiation rules: a system against users, and two free players."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from dialogym.arrays import Array
from dialogym.envs.engine.commands import BATCH, Command, ThreadBuffers, select
from dialogym.envs.negotiation.habits import decide
from dialogym.envs.negotiation.knn import RecordedMoves
from dialogym.envs.negotiation.model import MAX_SLOTS
from dialogym.envs.negotiation.observation import observe
from dialogym.envs.negotiation.rules import (
    SYSTEM,
    USER,
    Kind,
    Move,
    NegotiationDraw,
    NegotiationOutcome,
    Player,
    begin,
    deal,
    draw_clarity,
    next_rank,
    offered_rank,
    score_recognition,
    speak,
    to_move,
)
from dialogym.jit import kernel, rule, view
from dialogym.streams import uniform

USUAL_SLOTS = 4
# Ranges of actions that take similar paths through the rules.
_SIMILAR_MOVES = (
    (Move.ACCEPT.value, Move.ACCEPT.value),
    (Move.REPEAT.value, Move.END.value),
    (Move.PROPOSE.value, Move.PROPOSE.value + MAX_SLOTS),
)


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
def begin_dialogues(
    state: NegotiationState, lanes: Array, answering: Array, slots: int
) -> np.uint64:
    """Lists in `answering` the lanes in which the user opens, and returns how many they are."""
    count = np.uint64(0)
    for index in lanes:
        begin(state.lanes[index])
    for index in lanes:
        lane, answering[count] = state.lanes[index], index
        deal(
            lane, player(state, index, SYSTEM), player(state, index, USER), state.usual_costs, slots
        )
        count += np.uint64(lane.opener == USER)
    return count


@rule
def let_systems_act(
    state: NegotiationState, lanes: Array, actions: Array, answering: Array
) -> np.uint64:
    """Lists in `answering` the lanes whose dialogue goes on, and returns how many they are."""
    count = np.uint64(0)
    for index in lanes:
        lane, action, answering[count] = state.lanes[index], actions[index], index
        system, user = player(state, index, SYSTEM), player(state, index, USER)
        speak(lane, system, user, action if state.free else system_move(system, action))
        count += np.uint64(lane.outcome == NegotiationOutcome.ONGOING)
        if action >= Move.PROPOSE and user.traits.kind >= Kind.KNN:  # Others ignore scores.
            draw_clarity(lane, system, user)
            score_recognition(user)
    return count


@rule
def let_users_answer(
    state: NegotiationState, lanes: Array, commands: Array, replies: Array, scratch: ThreadBuffers
) -> None:
    proposing, count = scratch.queues[0], np.uint64(0)
    for index in lanes:
        lane, proposing[count] = state.lanes[index], index
        system, user = player(state, index, SYSTEM), player(state, index, USER)
        if user.traits.kind != Kind.FREE:
            move = decide(lane, user, system, state.memory, scratch)
        elif commands[index] == Command.REPLY:
            move = replies[index]
        else:
            lane.waiting = True
            continue
        # `reset` cannot return a dialogue that is over, so an opening is always an offer.
        move = move if lane.utterances else max(move, Move.PROPOSE.value)
        speak(lane, user, system, move)
        count += np.uint64(move >= Move.PROPOSE)
    # The processor overlaps the iterations of two short loops better than those of one long one.
    for index in proposing[:count]:
        draw_clarity(state.lanes[index], player(state, index, USER), player(state, index, SYSTEM))
    for index in proposing[:count]:
        score_recognition(player(state, index, SYSTEM))


@rule
def exchange(
    state: NegotiationState,
    commands: Array,
    actions: Array,
    observations: Array,
    scratch: ThreadBuffers,
    start: int,
    stop: int,
    slots: int,
) -> None:
    """In each lane the system acts or a dialogue begins, and then the user has its turn.

    Each stage visits together the lanes that do the same thing. In lane order, random play would
    make the processor mispredict most branches.
    """
    moves, queues = actions[:, 0], scratch.queues
    commanded, alike, answering = queues[0], queues[1], queues[2]
    for first in range(start, stop, BATCH):
        # An unsigned index spares numba its test for a negative one.
        batch, count = range(np.uint64(first), np.uint64(min(first + BATCH, stop))), np.uint64(0)
        for index in batch:
            state.lanes[index].waiting, answering[count] = False, index
            count += np.uint64(commands[index] == Command.REPLY)
        beginning = select(batch, commands, Command.BEGIN.value, Command.BEGIN.value, commanded)
        count += begin_dialogues(state, beginning, answering[count:], slots)
        acting = select(batch, commands, Command.ACT.value, Command.ACT.value, commanded)
        for low, high in _SIMILAR_MOVES:
            group = select(acting, moves, low, high, alike)
            count += let_systems_act(state, group, moves, answering[count:])
        let_users_answer(state, answering[:count], commands, moves, scratch)
        for index in batch:
            lane = state.lanes[index]
            system, user = player(state, index, SYSTEM), player(state, index, USER)
            lane.reward = 0 if commands[index] == Command.WAIT else system.seat.reward
            lane.turns = system.seat.turns
            observe(system, user, lane.opener == USER, observations[index])


@kernel
def advance(
    state: NegotiationState,
    commands: Array,
    actions: Array,
    observations: Array,
    scratch: ThreadBuffers,
    start: int,
    stop: int,
) -> None:
    exchange(state, commands, actions, observations, scratch, start, stop, state.slots.shape[2])


@kernel
def advance_usual_game(
    state: NegotiationState,
    commands: Array,
    actions: Array,
    observations: Array,
    scratch: ThreadBuffers,
    start: int,
    stop: int,
) -> None:
    """The same, but a compiler that knows the number of slots unrolls every loop over them."""
    if state.slots.shape[2] == USUAL_SLOTS:
        exchange(state, commands, actions, observations, scratch, start, stop, USUAL_SLOTS)


# All that Python needs after a move of two free players, since a second call would cost more than
# the move: who is next, both rewards, both players' turns, and the slots that they last heard.
Report = tuple[int, float, float, int, int, int, int]


@rule
def report(state: NegotiationState, observations: Array) -> Report:
    lane, first, second = state.lanes[0], player(state, 0, SYSTEM), player(state, 0, USER)
    observe(first, second, lane.opener != SYSTEM, observations[SYSTEM])
    observe(second, first, lane.opener != USER, observations[USER])
    a, b = first.seat, second.seat
    return to_move(lane), a.reward, b.reward, a.turns, b.turns, a.heard, b.heard


@kernel
def deal_freely(state: NegotiationState, observations: Array) -> Report:
    lane, first, second = state.lanes[0], player(state, 0, SYSTEM), player(state, 0, USER)
    begin(lane)
    deal(lane, first, second, state.usual_costs, len(first.slots))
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
    if move >= Move.PROPOSE:
        draw_clarity(lane, speaker, hearer)
        score_recognition(hearer)
    lane.turns = lane.utterances
    return report(state, observations), (speaker.seat.offered, hearer.seat.heard, hearer.seat.score)


@kernel
def move_for_action(state: NegotiationState, side: int, action: int) -> int:
    """The move with which a free player does what the system does with this action."""
    return system_move(player(state, 0, side), action)


@kernel
def habitual_move(state: NegotiationState, scratch: ThreadBuffers) -> int:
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
