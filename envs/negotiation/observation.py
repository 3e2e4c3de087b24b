"""What a player knows: written by the kernel, and read back by name."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces

from dialogym.arrays import Array
from dialogym.envs.negotiation.rules import (
    MAX_UTTERANCES,
    NONE,
    Move,
    Player,
    next_rank,
    slot_ranked,
)
from dialogym.jit import rule

MAX_TURNS = MAX_UTTERANCES // 2


class Feature(IntEnum):
    """The first entries. COST, SRS and UP are the paper's tracker."""

    COST = 0
    SRS = 1
    UP = 2
    OTHER_OPENED = 3
    ASKED_TO_REPEAT = 4


class Block(IntEnum):
    """The blocks that follow, each with an entry for each of the player's slots, cheapest first."""

    COSTS = 0
    NAMES = 1
    HEARD = 2
    OFFERED = 3
    TIMES_HEARD = 4
    TIMES_OFFERED = 5


_HEAD = len(Feature)
_SHARES = (np.arange(MAX_TURNS + 1) / MAX_TURNS).astype(np.float32)
_PROGRESS = (1 - 1 / np.arange(1, MAX_TURNS + 2)).astype(np.float32)
_FLAGS = np.array([0, 1], np.float32)


@rule
def observe(player: Player, other: Player, other_opened: bool, observation: Array) -> None:
    seat, slots, count = player.seat, player.slots, len(player.slots)
    observation[Feature.SRS.value] = seat.score
    observation[Feature.UP.value] = _PROGRESS[np.uint8(seat.turns)]
    observation[Feature.OTHER_OPENED.value] = flag(other_opened)
    observation[Feature.ASKED_TO_REPEAT.value] = flag(other.seat.move == Move.REPEAT)
    for rank in range(count):
        slot = slots[rank].ranked
        this = slots[slot]
        put(observation, Block.COSTS, count, rank, this.cost)
        put(observation, Block.NAMES, count, rank, slot * (1 / (count - 1)))
        put(observation, Block.HEARD, count, rank, 0)
        put(observation, Block.OFFERED, count, rank, 0)
        put(observation, Block.TIMES_HEARD, count, rank, _SHARES[np.uint8(this.times_heard)])
        put(observation, Block.TIMES_OFFERED, count, rank, _SHARES[np.uint8(this.times_offered)])
    # Without branches, which random play would make the processor mispredict.
    heard, offered = slots[max(seat.heard, 0)], slots[max(seat.offered, 0)]
    put(observation, Block.HEARD, count, heard.rank, flag(seat.heard != NONE))
    put(observation, Block.OFFERED, count, offered.rank, flag(seat.offered != NONE))
    gap = slots[slot_ranked(player, next_rank(player))].cost - heard.cost
    observation[Feature.COST.value] = gap * flag(seat.heard != NONE) + flag(seat.heard == NONE)


@rule
def flag(condition: bool) -> Any:
    """0 or 1 from a table, since the compiler turns `float(condition)` into a branch."""
    return _FLAGS[np.uint8(condition)]


@rule
def put(observation: Array, block: Block, count: int, rank: int, value: Any) -> None:
    # An unsigned index spares numba its test for a negative one.
    observation[np.uint64(_HEAD + block.value * count + rank)] = value


class View(NamedTuple):
    """An observation by name. Lists go cheapest first; `heard` and `offered` are ranks."""

    costs: list[float]
    slots: list[int]  # the numbers by which both players know them
    heard: int | None
    score: float
    offered: int | None
    times_heard: list[int]
    times_offered: list[int]
    turn: int  # the player's coming one, from 1
    other_opened: bool
    asked_to_repeat: bool


@dataclass(frozen=True)
class NegotiationLayout:
    """Where things stand in an observation of a game with this many slots.

    Attributes:
        action_mode: In "free", the actions are the two-player game's moves.
    """

    game: ClassVar[str] = "negotiation"
    slots: int
    action_mode: str = "flat"

    def block(self, block: Block) -> slice:
        return slice(_HEAD + block * self.slots, _HEAD + (block + 1) * self.slots)

    def space(self) -> spaces.Box:
        low = np.zeros(_HEAD + len(Block) * self.slots, np.float32)
        low[Feature.COST] = -1
        return spaces.Box(low, np.ones_like(low))

    def read(self, observation: Array) -> View:
        costs, names, heard, offered, times_heard, times_offered = observation[_HEAD:].reshape(
            len(Block), self.slots
        )
        return View(
            costs=costs.tolist(),
            slots=_whole(names * (self.slots - 1)),
            heard=int(heard.argmax()) if heard.any() else None,
            score=float(observation[Feature.SRS]),
            offered=int(offered.argmax()) if offered.any() else None,
            times_heard=_whole(times_heard * MAX_TURNS),
            times_offered=_whole(times_offered * MAX_TURNS),
            turn=round(1 / (1 - float(observation[Feature.UP]))),
            other_opened=bool(observation[Feature.OTHER_OPENED]),
            asked_to_repeat=bool(observation[Feature.ASKED_TO_REPEAT]),
        )


def _whole(values: Array) -> list[int]:
    return [round(value) for value in values.tolist()]
