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
from dialogym.envs.negotiation.knn import write_state
from dialogym.envs.negotiation.log import MOVES, LoggedGame, plain_name, read_log
from dialogym.envs.negotiation.model import HumanModel
from dialogym.envs.negotiation.rules import Move, Player, hear, propose, sit_down
from dialogym.errors import InputError
from dialogym.jit import kernel

FOLDS = 10
_UTTERANCE = np.dtype(
    [("player", "i8"), ("move", "i8"), ("slot", "i8"), ("heard", "i8"), ("score", "f8")]
)


class FittedUser(NamedTuple):
    """A fitted model, with its errors and the shares of its moves.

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


class _Appearance(NamedTuple):
    """A logged game of the chosen player, with its side and its line in the log."""

    game: LoggedGame
    side: int
    line: str


def fit_user(
    logs: Sequence[files.PathLike] | files.PathLike,
    player: str,
    slots: int | None = None,
    participants: Sequence[str] | str = (),
) -> FittedUser:
    """A kNN model of one player. All its games must have `slots`, by default the first one's.

    Args:
        participants: The ids that are this one person, needed if the name has several. "all" is
            every one of them, and "none" stands for the games that were logged without an id.
    """
    paths = logs if isinstance(logs, Sequence) and not isinstance(logs, str) else [logs]
    player = plain_name(player)
    ids = [participants] if isinstance(participants, str) else participants
    played = _of_one_person(_appearances(paths, player), player, ids)
    expected = "the model is to have" if slots else f"{played[0].line} has"
    slots = slots or len(played[0].game.costs[0])
    for game, _, line in played:
        if (found := len(game.costs[0])) != slots:
            raise InputError(f"{line}: a game with {found} slots, but {expected} {slots}")
    try:
        return fit_games([(game, side) for game, side, _ in played], player)
    except InputError as error:
        lines = dict.fromkeys(appearance.line for appearance in played)
        raise InputError(f"{checks.listed(lines)}: {error}") from error


def _appearances(paths: Iterable[files.PathLike], player: str) -> list[_Appearance]:
    found: dict[object, _Appearance] = {}
    names: dict[str, None] = {}
    spans: list[str] = []
    for path in paths:
        line = 0
        for line, game in read_log(path):
            names |= dict.fromkeys(game.players)
            for side in (side for side in (0, 1) if game.players[side] == player):
                # A log may come with its copy. Only games with a time can be known again.
                key = (repr(game), side) if game.time else len(found)
                found.setdefault(key, _Appearance(game, side, f"{path}, line {line}"))
        spans.append(f"{path}, lines 1 to {line}" if line else f"{path} (empty)")
    if not found:
        others = f"the players are {_printable(names)}" if names else "there are no games"
        raise InputError(f"{'; '.join(spans)}: no player {checks.shown(player)}; {others}")
    return list(found.values())


def _of_one_person(played: list[_Appearance], player: str, ids: Sequence[str]) -> list[_Appearance]:
    by_id: dict[str, list[_Appearance]] = {}
    for appearance in played:
        by_id.setdefault(_participant(appearance), []).append(appearance)
    unknown = [given for given in ids if given not in by_id and given != "all"]
    if unknown or (len(by_id) > 1 and not ids):
        fault = (
            f"has no participant {checks.shown(unknown[0])}"
            if unknown
            else f"is the name of {len(by_id)} participants, who may be different people"
        )
        advice = "Choose with --participant ID; if they are one person, repeat it or give all:"
        listing = "\n".join(map(_describe, by_id.values()))
        raise InputError(f"{checks.shown(player)} {fault}. {advice}\n{listing}")
    if not ids or "all" in ids:
        return played
    return [appearance for appearance in played if _participant(appearance) in ids]


def _participant(appearance: _Appearance) -> str:
    return appearance.game.participants[appearance.side] or "none"


def _describe(played: list[_Appearance]) -> str:
    first, count = played[0], len(played)
    others = _printable({game.players[1 - side]: None for game, side, _ in played})
    games = f"{count} games" if count > 1 else "1 game"
    words = f"  {_participant(first):<8}  {games} with {others}"
    words += f", table {first.game.table}" if first.game.table else ""
    words += f", from {first.game.time}" if first.game.time else ""
    return checks.printable(f"{words} ({first.line})", keep="")


def _printable(names: Iterable[str]) -> str:
    return checks.printable(checks.listed(names), keep="")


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
    dialogues = np.repeat(np.arange(len(each)), [len(chosen) for _, chosen in each])
    voted = KNeighborsClassifier(NEIGHBOURS).fit(states, moves).predict(states)
    errors = float(np.mean(voted != moves)), _held_out_error(states, moves, dialogues)
    return FittedUser(model, len(played), move_shares([moves], model.slots), *errors)


def move_shares(moves: Iterable[Array], slots: int) -> dict[str, float]:
    counts = np.bincount(np.concatenate(list(moves)), minlength=Move.PROPOSE + slots)
    names = [*MOVES[: Move.PROPOSE], *(f"propose {rank}" for rank in range(slots))]
    return dict(zip(names, (counts / counts.sum()).tolist(), strict=True))


def choices(game: LoggedGame, side: int) -> tuple[Array, Array]:
    """The states in which this side chose a move, and those moves.

    Saying an offer again on request is left out, since the rules do that for every model. Any
    other answer to that request was a choice.
    """
    slots = np.zeros((2, len(game.costs[0])), rules.SLOT)
    slots["cost"] = game.costs
    utterances = [
        (player, MOVES.index(move), slot or 0, heard or 0, score or 0)
        for player, move, slot, heard, score in game.utterances
    ]
    states = np.empty((len(utterances), 2 + 3 * slots.shape[1]), np.float32)
    moves = np.empty(len(utterances), np.int64)
    seats, traits = np.zeros(2, rules.SEAT), np.zeros(1, rules.TRAITS)
    count = _replay(seats, slots, traits, np.array(utterances, _UTTERANCE), side, states, moves)
    return states[:count], moves[:count]


@kernel
def _replay(
    seats: Array,
    slots: Array,
    traits: Array,
    utterances: Array,
    side: int,
    states: Array,
    moves: Array,
) -> int:
    for seat in range(2):
        sit_down(Player(seats[seat], slots[seat], traits[0]), slots.shape[1])
    count, asked_to_repeat = 0, False
    for utterance in utterances:
        speaker = Player(seats[utterance.player], slots[utterance.player], traits[0])
        hearer = Player(seats[1 - utterance.player], slots[1 - utterance.player], traits[0])
        proposing = utterance.move == Move.PROPOSE
        repeating = asked_to_repeat and proposing and utterance.slot == speaker.seat.offered
        if utterance.player == side and not repeating:
            write_state(speaker, states[count])
            moves[count] = utterance.move + proposing * speaker.slots[utterance.slot].rank
            count += 1
        if proposing:
            propose(speaker, utterance.slot)
            hear(hearer, utterance.heard)
            hearer.seat.score = utterance.score
        asked_to_repeat = utterance.move == Move.REPEAT
    return count


def _held_out_error(states: Array, moves: Array, dialogues: Array) -> float | None:
    if (count := len(np.unique(dialogues))) < 2:
        return None
    folds = list(GroupKFold(min(FOLDS, count)).split(states, moves, dialogues))
    if min(len(training) for training, _ in folds) < NEIGHBOURS:
        return None
    voted = cross_val_predict(KNeighborsClassifier(NEIGHBOURS), states, moves, cv=folds)
    return float(np.mean(voted != moves))
