"""The log of played games: JSON Lines, a finished game on each line."""

import json
import os
import unicodedata
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from dialogym import checks, files
from dialogym.envs.negotiation.model import MAX_SLOTS
from dialogym.envs.negotiation.rules import MAX_UTTERANCES, Move, NegotiationOutcome
from dialogym.errors import InputError

FORMAT = ("negotiation-log", 1)
MAX_BYTES = 512 << 20
MOVES = [move.name.lower() for move in Move]
_OUTCOMES = [
    outcome.name.lower() for outcome in NegotiationOutcome if outcome != NegotiationOutcome.ONGOING
]


class LoggedMove(NamedTuple):
    """One utterance. A proposal also has its slot, the slot that was heard, and the score."""

    player: int
    move: str
    slot: int | None = None
    heard: int | None = None
    score: float | None = None


class LoggedGame(NamedTuple):
    """One finished game. Every list but `utterances` has an entry for each player.

    Attributes:
        participants: The ids that tell people of one name apart. None for a player without one.
        table: The id that the games of one sitting share.
        time: When the game was saved, in ISO 8601.
    """

    players: list[str]
    synthetic: list[bool]
    costs: list[list[float]]
    utterances: list[LoggedMove]
    outcome: str
    returns: list[float]
    participants: tuple[str | None, str | None] = (None, None)
    table: str | None = None
    time: str | None = None


def write_log(path: files.PathLike, games: Iterable[LoggedGame]) -> None:
    files.write_whole(path, b"".join(map(log_line, games)))


def append_game(path: files.PathLike, game: LoggedGame) -> None:
    """Add a game, which is on disk when this returns. A failed write leaves the log as it was.

    Args:
        path: The log, which is made if it does not exist.
        game: What the two-player game's `record` returns.
    """
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with Path(path).open("a+b", buffering=0) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(size - 1, 0))
            # A line that a crash cut off must not swallow this one.
            pending = log_line(game) if file.read(1) in (b"", b"\n") else b"\n" + log_line(game)
            try:
                while pending:
                    pending = pending[file.write(pending) :]
                os.fsync(file.fileno())
            except OSError:
                file.truncate(size)
                raise
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error


def read_log(path: files.PathLike) -> Iterator[tuple[int, LoggedGame]]:
    """Each game, checked, with the number of its line."""
    for number, line in enumerate(files.read_text(path, MAX_BYTES).split("\n"), 1):
        if line.strip():
            where = f"{path}, line {number}"
            content = files.parse_json(line, path, number)
            files.check_stamp(content, *FORMAT, where)
            try:
                game = _game(content)
            except InputError as error:
                raise InputError(f"{where}: {error}") from error
            yield number, game


def plain_name(name: str) -> str:
    """One spelling of each accent, since keyboards differ in theirs."""
    return unicodedata.normalize("NFC", name)


def log_line(game: LoggedGame) -> bytes:
    """A game as its line in the log."""
    utterances = [
        {key: value for key, value in utterance._asdict().items() if value is not None}
        for utterance in game.utterances
    ]
    content = {**files.stamp(*FORMAT), **game._asdict(), "utterances": utterances}
    return json.dumps(content).encode() + b"\n"


def _game(content: dict[str, Any]) -> LoggedGame:
    players = _list("players", content.get("players"), 2, 2)
    if not all(isinstance(name, str) for name in players):
        raise checks.validation_error("players", "two names", players)
    both = _list("costs", content.get("costs"), 2, 2)
    slots = len(_list("each player's costs", both[0], 2, MAX_SLOTS))
    _list("the second player's costs", both[1], slots, slots)
    spoken = _list("utterances", content.get("utterances"), 1, MAX_UTTERANCES)
    utterances = [_utterance(utterance, slots) for utterance in spoken]
    for before, after in pairwise(utterances):
        if before.player == after.player or before.move in ("accept", "end"):
            raise InputError("the players must take turns, and stop after accept or end")
    first, second = _list("participants", content.get("participants", [None, None]), 2, 2)
    return LoggedGame(
        [plain_name(name) for name in players],
        [
            checks.flag("synthetic", flag)
            for flag in _list("synthetic", content.get("synthetic"), 2, 2)
        ],
        [[checks.probability("a cost", cost) for cost in costs] for costs in both],
        utterances,
        checks.choice("outcome", content.get("outcome"), _OUTCOMES),
        [
            checks.number("returns", value)
            for value in _list("returns", content.get("returns"), 2, 2)
        ],
        (_id("a participant", first), _id("a participant", second)),
        _id("table", content.get("table")),
        _time(content.get("time")),
    )


def _utterance(utterance: Any, slots: int) -> LoggedMove:
    if not isinstance(utterance, dict):
        raise checks.validation_error("an utterance", "an object with player and move", utterance)
    player = checks.integer("an utterance's player", utterance.get("player"), 0, 1)
    move = checks.choice("an utterance's move", utterance.get("move"), MOVES)
    if move != "propose":
        return LoggedMove(player, move)
    slot, heard = (
        checks.integer(key, utterance.get(key), 0, slots - 1) for key in ("slot", "heard")
    )
    return LoggedMove(
        player, move, slot, heard, checks.probability("score", utterance.get("score"))
    )


def _id(name: str, value: Any) -> str | None:
    if value is not None and not (isinstance(value, str) and value):
        raise checks.validation_error(name, "an id in quotes, or null", value)
    return value


def _time(value: Any) -> str | None:
    try:
        return None if value is None else datetime.fromisoformat(value).isoformat()
    except (TypeError, ValueError):
        allowed = "as in 2030-01-31T14:05:00+00:00, or null"
        raise checks.validation_error("time", allowed, value) from None


def _list(name: str, value: Any, fewest: int, most: int) -> list[Any]:
    if not (isinstance(value, list) and fewest <= len(value) <= most):
        length = fewest if fewest == most else f"{fewest} to {most}"
        raise checks.validation_error(name, f"a list of {length}", value)
    return value
