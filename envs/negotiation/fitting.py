"""From logs of played games to a human model, and the figures of the paper's Table 1."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from dialogym import checks, files
from dialogym.arrays import Array
from dialogym.envs.engine.nearest import NEIGHBOURS
from dialogym.envs.negotiation import rules
from dialogym.envs.negotiation.habits import write_state
from dialogym.envs.negotiation.log import MOVES, LoggedGame, plain_name, read_log
from dialogym.envs.negotiation.model import HumanModel
from dialogym.envs.negotiation.rules import NONE, Move, Player, hear, propose, sit_down
from dialogym.errors import InputError
from dialogym.jit import kernel

FOLDS = 10
_SAID = np.dtype(
    [("player", "i8"), ("move", "i8"), ("slot", "i8"), ("heard", "i8"), ("score", "f8")]
)


class FittedUser(NamedTuple):
    """A model, with how it came out.

    Attributes:
        shares: Of accepting, asking to repeat, ending, and proposing each rank.
        training_error: The share of its own states in which the model votes for another move.
        held_out_error: The same for dialogues that it did not see, in up to ten folds. None if too
            few states would be left.
    """

    model: HumanModel
    dialogues: int
    shares: dict[str, float]
    training_error: float
    held_out_error: float | None


def fit_user(
    logs: Sequence[files.PathLike] | files.PathLike, player: str, slots: int | None = None
) -> FittedUser:
    """A kNN model of one player. All its games must have `slots`, by default the first one's."""
    paths = logs if isinstance(logs, Sequence) and not isinstance(logs, str) else [logs]
    player = plain_name(player)
    played: list[tuple[LoggedGame, int]] = []
    names: dict[str, None] = {}
    spans: list[str] = []
    lines: list[str] = []
    for path in paths:
        line = 0
        for line, game in read_log(path):
            names |= dict.fromkeys(game.players)
            for side in (side for side in (0, 1) if game.players[side] == player):
                slots = slots or len(game.costs[0])
                if len(game.costs[0]) != slots:
                    expected = f"{lines[0]} has" if lines else "the model is to have"
                    found = f"{path}, line {line}: a game with {len(game.costs[0])} slots"
                    raise InputError(f"{found}, but {expected} {slots}")
                played.append((game, side))
                lines.append(f"{path}, line {line}")
        spans.append(f"{path}, lines 1 to {line}" if line else f"{path} (empty)")
    if not played:
        others = f"the players are {checks.listed(names)}" if names else "there are no games"
        raise InputError(f"{'; '.join(spans)}: no player {checks.shown(player)}; {others}")
    try:
        return fit_games(played, player)
    except InputError as error:
        raise InputError(f"{checks.listed(dict.fromkeys(lines))}: {error}") from error


def fit_games(played: Sequence[tuple[LoggedGame, int]], name: str) -> FittedUser:
    """A kNN model of the player on the given side of each game."""
    each = [choices(game, side) for game, side in played]
    states, moves = (np.concatenate(part) for part in zip(*each, strict=True))
    if len(moves) < NEIGHBOURS:
        raise InputError(
            f"{checks.shown(name)} has too few recorded states ({len(moves)}) "
            f"for k = {NEIGHBOURS}: play more games"
        )
    model = HumanModel(name, states, moves, any(game.synthetic[side] for game, side in played))
    dialogues = np.repeat(np.arange(len(each)), [len(own) for _, own in each])
    voted = KNeighborsClassifier(NEIGHBOURS).fit(states, moves).predict(states)
    errors = float(np.mean(voted != moves)), _held_out_error(states, moves, dialogues)
    return FittedUser(model, len(played), move_shares([moves], model.slots), *errors)


def move_shares(moves: Iterable[Array], slots: int) -> dict[str, float]:
    counts = np.bincount(np.concatenate(list(moves)), minlength=Move.PROPOSE + slots)
    names = [*MOVES[: Move.PROPOSE], *(f"propose {rank}" for rank in range(slots))]
    return dict(zip(names, (counts / counts.sum()).tolist(), strict=True))


def choices(game: LoggedGame, side: int) -> tuple[Array, Array]:
    """The states in which this side chose a move, and those moves.

    Saying an offer again on request is left out, since the rules do that for every model.
    """
    slots = np.zeros((2, len(game.costs[0])), rules.SLOT)
    slots["cost"] = game.costs
    said = [
        (player, MOVES.index(move), slot or 0, heard or 0, score or 0)
        for player, move, slot, heard, score in game.utterances
    ]
    states = np.empty((len(said), 2 + 3 * slots.shape[1]), np.float32)
    moves = np.empty(len(said), np.int64)
    seats, traits = np.zeros(2, rules.SEAT), np.zeros(1, rules.TRAITS)
    count = _replay(seats, slots, traits, np.array(said, _SAID), side, states, moves)
    return states[:count], moves[:count]


@kernel
def _replay(
    seats: Array, slots: Array, traits: Array, said: Array, side: int, states: Array, moves: Array
) -> int:
    for own in range(2):
        sit_down(Player(seats[own], slots[own], traits[0]))
    count, asked_to_repeat = 0, False
    for this in said:
        speaker = Player(seats[this.player], slots[this.player], traits[0])
        hearer = Player(seats[1 - this.player], slots[1 - this.player], traits[0])
        proposing = this.move == Move.PROPOSE
        if this.player == side and not (asked_to_repeat and speaker.seat.offered != NONE):
            write_state(speaker, states[count])
            moves[count] = this.move + proposing * speaker.slots[this.slot].rank
            count += 1
        if proposing:
            propose(speaker, this.slot)
            hear(hearer, this.heard, this.score)
        asked_to_repeat = this.move == Move.REPEAT
    return count


def _held_out_error(states: Array, moves: Array, dialogues: Array) -> float | None:
    if (count := len(np.unique(dialogues))) < 2:
        return None
    folds = list(GroupKFold(min(FOLDS, count)).split(states, moves, dialogues))
    if min(len(training) for training, _ in folds) < NEIGHBOURS:
        return None
    voted = cross_val_predict(KNeighborsClassifier(NEIGHBOURS), states, moves, cv=folds)
    return float(np.mean(voted != moves))
