"""The rule book of the negotiation game, the same for both players.

A *slot* is a time that both can name. Its *rank* is its place among one player's own costs,
cheapest first.
"""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from dialogym.arrays import Array, Record
from dialogym.envs.engine.commands import LANE_FIELDS
from dialogym.jit import rule
from dialogym.streams import dialogue_key, normal, pick, uniform

MAX_UTTERANCES = 50
UTILITY = 1.0
SCORE_SPREAD = 0.2
NONE = -1
SYSTEM, USER = 0, 1


class Move(IntEnum):
    """What a free player can do. PROPOSE + i proposes its slot of rank i."""

    ACCEPT = 0
    REPEAT = 1
    END = 2
    PROPOSE = 3


class NegotiationOutcome(IntEnum):
    """How a dialogue stands. With two free players, the system is the first of them."""

    ONGOING = 0
    AGREED = 1
    MISUNDERSTOOD = 2
    SYSTEM_ENDED = 3
    USER_ENDED = 4
    NOTHING_OFFERED = 5
    TOO_LONG = 6


class Kind(IntEnum):
    """Who decides a player's moves."""

    DETERMINISTIC = 0
    RANDOM = 1
    ALWAYS_BEST = 2
    ALWAYS_ACCEPT = 3
    ONE_TURN = 4
    KNN = 5
    FREE = 6


class NegotiationDraw(IntEnum):
    COST = 0
    OPENER = 1
    MISHEARING = 2
    WRONG_SLOT = 3
    SCORE = 4
    ACCEPTANCE = 5
    ANY_SLOT = 6
    WORDING = 7
    LOYALTY = 8


LANE = np.dtype([*LANE_FIELDS, ("utterances", "i1"), ("opener", "i1")], align=True)
SEAT = np.dtype(
    [
        ("reward", "f8"),
        ("clarity", "f8"),  # of the latest hearing, as a logit
        ("score", "f4"),  # the recognition score of the latest hearing
        ("heard", "i1"),  # the slot of the latest hearing
        ("offered", "i1"),  # the slot of its own last proposal
        ("insisted", "?"),  # Its last two proposals were the same.
        ("move", "i1"),  # its last
        ("turns", "i1"),
    ],
    align=True,
)
SLOT = np.dtype(
    [
        ("cost", "f4"),
        ("rank", "i1"),
        ("ranked", "u1"),  # the inverse: the slot whose rank is this one's number
        ("times_offered", "i1"),
        ("times_heard", "i1"),
    ],
    align=True,
)
TRAITS = np.dtype(
    [
        ("acceptance", "f8"),
        ("error_rate", "f8"),
        ("score_right", "f8"),
        ("score_wrong", "f8"),
        ("patience", "f8"),
        ("cooperation", "f8"),
        ("loyalty", "f8"),  # 0 for a player without usual costs
        ("model_index", "i8"),  # of a kNN user's model in `RecordedMoves`
        ("acceptable", "i1"),  # how many of its cheapest slots a deterministic user accepts
        ("kind", "i1"),
        ("dearest_first", "?"),
        ("hangs_up_early", "?"),
    ],
    align=True,
)


class Player(NamedTuple):
    seat: Record
    slots: Array
    traits: Record


@rule
def begin(lane: Record) -> None:
    """Begin the lane's next dialogue, and toss for who opens."""
    lane.key = dialogue_key(lane.seed, lane.dialogue)
    lane.dialogue += 1
    lane.outcome = NegotiationOutcome.ONGOING
    lane.utterances = 0
    lane.opener = pick(lane.key, NegotiationDraw.OPENER, 0, 2)


@rule
def deal(lane: Record, system: Player, user: Player, usual_costs: Array, count: int) -> None:
    """Give both players the costs of `count` slots. A constant `count` compiles to faster code."""
    draw_costs(lane, system, SYSTEM, usual_costs, count)
    draw_costs(lane, user, USER, usual_costs, count)
    sit_down(system, count)
    sit_down(user, count)


@rule
def draw_costs(lane: Record, player: Player, side: int, usual_costs: Array, count: int) -> None:
    """Each slot has its usual cost with the probability `loyalty`, and else a fresh one."""
    key = lane.key
    for slot in range(count):
        player.slots[slot].cost = uniform(key, NegotiationDraw.COST, 2 * slot + side)
    if player.traits.loyalty > 0:
        for slot in range(count):
            if uniform(key, NegotiationDraw.LOYALTY, 2 * slot + side) < player.traits.loyalty:
                player.slots[slot].cost = usual_costs[lane.user, side, slot]


@rule
def sit_down(player: Player, count: int) -> None:
    """Rank the slots by their costs, and forget the last dialogue."""
    seat, slots = player.seat, player.slots
    seat.reward = seat.score = 0
    seat.heard = seat.offered = seat.move = NONE
    seat.insisted = False
    seat.turns = 0
    # Pair by pair, which the compiler does not turn into slow gathers. Ties go to the earlier slot.
    for slot in range(count):
        rank, cost = slot, slots[slot].cost
        for earlier in range(slot):
            costs_more = slots[earlier].cost > cost
            slots[earlier].rank += costs_more
            rank -= costs_more
        slots[slot].rank = rank
    for slot in range(count):
        slots[np.uint8(slots[slot].rank)].ranked = slot
        slots[slot].times_offered = slots[slot].times_heard = 0


@rule
def to_move(lane: Record) -> int:
    return int((lane.opener + lane.utterances) & 1)


@rule
def slot_ranked(player: Player, rank: int) -> int:
    return int(np.int64(player.slots[np.uint64(rank)].ranked))


@rule
def offered_rank(player: Player) -> int:
    """The rank of the player's last proposal, or NONE."""
    offered = player.seat.offered
    rank = int(player.slots[np.uint8(max(offered, 0))].rank)  # Read either way, it needs no branch.
    return NONE if offered == NONE else rank


@rule
def next_rank(player: Player) -> int:
    """The player's slots in order of cost, in a loop."""
    return int(np.int64(np.uint32(offered_rank(player) + 1) % np.uint32(len(player.slots))))


@rule
def speak(lane: Record, speaker: Player, hearer: Player, move: int) -> None:
    """One utterance of the player whose turn it is. A proposal's score is drawn afterwards."""
    speaker.seat.move = move
    speaker.seat.turns += 1
    if move >= Move.PROPOSE:
        propose(speaker, slot_ranked(speaker, move - Move.PROPOSE))
        transmit(lane, speaker, hearer)
    elif move == Move.ACCEPT:
        lane.outcome = accept(speaker, hearer)
    elif move == Move.END:
        by_user = to_move(lane) == USER
        lane.outcome = NegotiationOutcome.USER_ENDED if by_user else NegotiationOutcome.SYSTEM_ENDED
    lane.utterances += 1
    if lane.utterances == MAX_UTTERANCES and lane.outcome == NegotiationOutcome.ONGOING:
        lane.outcome = NegotiationOutcome.TOO_LONG


@rule
def propose(speaker: Player, slot: int) -> None:
    speaker.seat.insisted = slot == speaker.seat.offered
    speaker.seat.offered = slot
    speaker.slots[np.uint8(slot)].times_offered += 1


@rule
def transmit(lane: Record, speaker: Player, hearer: Player) -> None:
    """Pass a proposal through the speaker's noise."""
    slot = int(speaker.seat.offered)
    if speaker.traits.error_rate > 0:
        key, number = lane.key, lane.utterances
        misheard = uniform(key, NegotiationDraw.MISHEARING, number) < speaker.traits.error_rate
        other = pick(key, NegotiationDraw.WRONG_SLOT, number, len(speaker.slots) - 1)
        slot += misheard * (other + (other >= slot) - slot)
    hear(hearer, slot)


@rule
def hear(hearer: Player, slot: int) -> None:
    hearer.seat.heard = slot
    hearer.slots[np.uint8(slot)].times_heard += 1


@rule
def draw_clarity(lane: Record, speaker: Player, hearer: Player) -> None:
    """Draw how clearly the proposal that was just spoken came through."""
    misheard = hearer.seat.heard != speaker.seat.offered
    centre = (speaker.traits.score_right, speaker.traits.score_wrong)[int(misheard)]
    spread = SCORE_SPREAD * normal(lane.key, NegotiationDraw.SCORE, lane.utterances - 1)
    hearer.seat.clarity = centre + spread


@rule
def score_recognition(hearer: Player) -> None:
    """Turn the clarity into the recognition score (the paper's equation 7)."""
    hearer.seat.score = 1 / (1 + math.exp(-hearer.seat.clarity))


@rule
def accept(accepter: Player, proposer: Player) -> NegotiationOutcome:
    """The accepter means the slot that it heard, and the proposer the one that it said."""
    heard, said = accepter.seat.heard, proposer.seat.offered
    if heard == NONE:
        return NegotiationOutcome.NOTHING_OFFERED
    utility = UTILITY * (heard == said)
    accepter_gain = utility - accepter.slots[heard].cost
    proposer_gain = utility - proposer.slots[said].cost
    score_agreement(accepter, accepter_gain, proposer_gain)
    score_agreement(proposer, proposer_gain, accepter_gain)
    return NegotiationOutcome.AGREED if heard == said else NegotiationOutcome.MISUNDERSTOOD


@rule
def score_agreement(player: Player, own_gain: float, other_gain: float) -> None:
    reward = own_gain + player.traits.cooperation * other_gain
    for _ in range(player.seat.turns - 1):
        reward *= player.traits.patience
    player.seat.reward = reward
