"""A run of negotiation games as people see it, in the terminal or in the room."""

import json
import logging
import re
import secrets
import unicodedata
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import Any, NamedTuple

from dialogym import checks, files
from dialogym.agents.seats import Seat, UserSeat
from dialogym.benchmarks.tracks.track import Track
from dialogym.envs.negotiation import log
from dialogym.envs.negotiation.rules import UTILITY, Move
from dialogym.envs.negotiation.two_player import AGENTS, TwoPlayerNegotiation
from dialogym.envs.negotiation.words import say, slot_name
from dialogym.errors import InputError
from dialogym.transfer.failures import catch_failure

LONGEST_NAME = 40
# All four people of the paper played with the defaults of a user.
PERSON: dict[str, Any] = {}
_LONGEST_LINE = 1 << 20
_PROGRAM = re.compile(r"\( ?(agent|synthetic|(a )?program) ?\)")
_WRITING = Lock()
_logger = logging.getLogger(__name__)


class Line(NamedTuple):
    """An utterance as one player knows it. Only a proposal that it heard has a score."""

    mine: bool
    words: str
    score: float | None = None


class Result(NamedTuple):
    words: str
    points: float


class PlayerView(NamedTuple):
    """All that one player may know of a game. Times go by slot, not by rank.

    Attributes:
        again: The player's last proposal, while it is asked to repeat that.
        parts: What the score of a finished game is the sum of, to two decimals.
    """

    game: int
    costs: list[float]
    heard: int | None
    lines: list[Line]
    my_turn: bool
    result: Result | None
    finished: int
    total: float
    again: int | None = None
    parts: Sequence[tuple[str, float]] = ()


class Match:
    """Games between the same two players. A game has a result only once it is in the log.

    Args:
        names: For the log, by side.
        machine: Plays the second side, unless that is a person too.
        participants: For the log, by side. Without an id, a player is known by name alone.
        before_wait: Called before each wait for the machine, to show what has happened so far.
    """

    def __init__(
        self,
        env: TwoPlayerNegotiation,
        names: Sequence[str],
        path: Path,
        machine: Seat | UserSeat | None = None,
        participants: tuple[str | None, str | None] = (None, None),
        before_wait: Callable[[], None] = lambda: None,
    ) -> None:
        if names[0] == names[1]:
            raise InputError(f"the other player is called {names[0]} too: choose another name")
        self._env, self._names, self._path, self._machine = env, list(names), path, machine
        self._participants, self._table, self._before_wait = participants, new_id(), before_wait
        self._lines: tuple[list[Line], list[Line]] = [], []
        self._ended: log.LoggedGame | None = None
        self._saved: log.LoggedGame | None = None
        self._number = self.finished = 0
        self.totals = [0.0, 0.0]

    @property
    def over(self) -> bool:
        return all(self._env.terminations.values())

    @property
    def unsaved(self) -> bool:
        return self._ended is not self._saved

    def deal(self, seed: int | None = None) -> None:
        """Begin the next game."""
        self._env.reset(seed)
        self._lines, self._ended, self._saved = ([], []), None, None
        self._number += 1
        self._continue()

    def move(self, side: int, move: Any, slot: Any = None) -> None:
        """Play a move by its name in the log; a proposal also has a slot."""
        view, observed = self.view(side), self._observed(side)
        if not view.my_turn:
            raise InputError("it is not your turn")
        action = log.MOVES.index(checks.choice("the move", move, log.MOVES))
        if action == Move.PROPOSE:
            action += observed.slots.index(checks.integer("the slot", slot, 0, len(view.costs) - 1))
        elif action == Move.ACCEPT and view.heard is None:
            raise InputError("nothing has been proposed to you yet")
        self._step(action)
        self._continue()

    def save(self) -> None:
        """Put a game that has ended into the log. Any thread may try again after a failure."""
        with _WRITING:
            if (game := self._ended) and self.unsaved:
                log.append_game(self._path, game)
                self._saved = game
                self.finished += 1
                self.totals = [sum(pair) for pair in zip(self.totals, game.returns, strict=True)]

    def view(self, side: int) -> PlayerView:
        observed = self._observed(side)
        game, my_turn = self._saved, not self.over and self._env.agent_selection == AGENTS[side]
        again = observed.offered if my_turn and observed.asked_to_repeat else None
        return PlayerView(
            game=self._number,
            costs=[cost for _, cost in sorted(zip(observed.slots, observed.costs, strict=True))],
            heard=None if observed.heard is None else observed.slots[observed.heard],
            lines=list(self._lines[side]),
            my_turn=my_turn,
            result=Result(_ending(game, side), game.returns[side]) if game else None,
            finished=self.finished,
            total=self.totals[side],
            again=None if again is None else observed.slots[again],
            parts=_parts(game, side) if game else (),
        )

    def _observed(self, side: int) -> Any:
        return self._env.layout.read(self._env.observe(AGENTS[side]))

    def _continue(self) -> None:
        env, machine = self._env, self._machine
        if machine and not self.over and env.agent_selection == AGENTS[1]:
            self._before_wait()
            with catch_failure(f"{self._names[1]} failed in game {self._number}"):
                self._step(machine.act())
        if not self.over:
            return
        game = env.record(self._names, [False, machine is not None])
        now = datetime.now(UTC).isoformat(timespec="seconds")
        self._ended = game._replace(participants=self._participants, table=self._table, time=now)
        try:
            self.save()
        except InputError:  # Whatever happens next, the terminal has the game.
            advice = "Unless a later try succeeds, add this line to the log"
            line = log.log_line(self._ended).decode().strip()
            _logger.error("A finished game could not be saved. %s:\n%s", advice, line)
            raise
        finally:
            if machine:  # It hears how the game ended.
                self._before_wait()
                if env.agent_selection != AGENTS[1]:
                    env.step(None)
                with catch_failure(f"{self._names[1]} failed after game {self._number}"):
                    machine.act()

    def _step(self, action: Any) -> None:
        env = self._env
        side = AGENTS.index(env.agent_selection)
        env.step(action)
        speaker, hearer = self._observed(side), self._observed(1 - side)
        proposed = action >= Move.PROPOSE
        slot = speaker.slots[action - Move.PROPOSE] if proposed else 0
        self._lines[side].append(Line(True, say(action, slot)))
        score = hearer.score if proposed else None
        self._lines[1 - side].append(Line(False, env.text(AGENTS[1 - side]), score))


def people_on(track: Track, seed: int = 0) -> list[dict[str, Any]]:
    """Parameters for people. Where a track's users have usual costs, each gets those of one."""
    return [
        {**PERSON, "usual_costs": user.usual_costs, "loyalty": user.loyalty}
        for user in track.split(seed).targets
        if user.usual_costs
    ] or [PERSON]


def new_id() -> str:
    """For a participant or a table: short enough to type, and no secret."""
    return secrets.token_hex(4)


def _meant(game: log.LoggedGame, side: int) -> tuple[int, int] | None:
    """The slots that this player and the other meant, if a proposal was accepted."""
    if game.outcome not in ("agreed", "misunderstood"):
        return None
    accepter = game.utterances[-1].player
    offers = [
        move for move in game.utterances if move.player != accepter and move.move == "propose"
    ]
    proposed, heard = offers[-1].slot or 0, offers[-1].heard or 0
    return (heard, proposed) if side == accepter else (proposed, heard)


def _parts(game: log.LoggedGame, side: int) -> list[tuple[str, float]]:
    """Each part is rounded by itself. A last one makes up the cent that this can cost."""
    if not (meant := _meant(game, side)):
        return [("No agreement, and so no costs", 0.0)]
    mine, theirs = meant
    parts = [
        ("The same time", 2 * UTILITY) if mine == theirs else ("Not the same time", 0.0),
        (f"Your cost of {slot_name(mine)}", -game.costs[side][mine]),
        (f"Their cost of {slot_name(theirs)}", -game.costs[1 - side][theirs]),
    ]
    if (turns := sum(move.player == side for move in game.utterances)) > 1:
        shrinkage = game.returns[side] - sum(amount for _, amount in parts)
        parts.append((f"Shrunk by your {turns} turns", shrinkage))
    parts = [(words, round(amount, 2)) for words, amount in parts]
    rest = round(round(game.returns[side], 2) - sum(amount for _, amount in parts), 2)
    return [*parts, ("Rounding", rest)] if rest else parts


def _ending(game: log.LoggedGame, side: int) -> str:
    if meant := _meant(game, side):
        mine, theirs = map(slot_name, meant)
        if mine == theirs:
            return f"You agreed on {mine}."
        return f"A misunderstanding: you meant {mine}, and they meant {theirs}."
    if game.outcome == "too_long":
        return "Time ran out without an agreement."
    who = "You" if game.utterances[-1].player == side else "They"
    if game.outcome == "nothing_offered":
        return f"{who} accepted before anything was proposed."
    return f"{who} ended the talk."


def checked_name(name: Any, program: str | None = None) -> str:
    """A person's name, spelt one way however it was typed. It must not pass for a program's."""
    tidy = " ".join(log.plain_name(name).split()) if isinstance(name, str) else ""
    kinds = set(map(unicodedata.category, tidy))
    if len(tidy) > LONGEST_NAME or kinds <= {"Cf", "Zs"} or checks.printable(tidy) != tidy:
        raise checks.validation_error("a name", f"1 to {LONGEST_NAME} printable characters", name)
    if _PROGRAM.search(_look(tidy)) or (program and _look(tidy) == _look(program)):
        raise InputError(f"the name {tidy} would pass for a program's: choose another name")
    return tidy


def _look(name: str) -> str:
    """What a name looks like: without case, wide letters or invisible characters."""
    plain = unicodedata.normalize("NFKC", name).casefold()
    return "".join(sign for sign in plain if unicodedata.category(sign) != "Cf")


def check_log(path: Path) -> None:
    """Refuse, before anyone plays, a file that cannot be written or that is not a log.

    A log with a damaged line is only reported, since new games are safe in it.
    """
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("r+b") if path.exists() else TemporaryFile(dir=path.parent) as file:
            lines = file.read(_LONGEST_LINE).decode("utf-8-sig", "replace").strip().splitlines()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    if not lines:
        return
    # Any line may be cut off, even the first, so a log is known by how its lines begin.
    start = json.dumps(files.stamp(*log.FORMAT)).replace("}", ",")
    if not (any(line.startswith(start) for line in lines) or all(map(start.startswith, lines))):
        try:
            files.check_stamp(files.parse_json(lines[0], path), *log.FORMAT, path)
        except InputError as error:
            raise InputError(f"{error}; games can only be added to a log of games") from error
    try:
        for _ in log.read_log(path):
            pass
    except InputError as error:
        advice = "New games are still added, but fit-user will stop there until it is fixed"
        _logger.warning("Warning: %s. %s: delete a cut-off line.", error, advice)
