"""A run of negotiation games as people see it, in the terminal or in the room."""

import unicodedata
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import Any, NamedTuple

from dialogym import checks, files
from dialogym.agents.seats import Seat, UserSeat
from dialogym.envs.negotiation import log
from dialogym.envs.negotiation.rules import Move
from dialogym.envs.negotiation.two_player import AGENTS, TwoPlayerNegotiation
from dialogym.envs.negotiation.words import say, slot_name
from dialogym.errors import InputError
from dialogym.transfer.orchestrator import catch_failure

LONGEST_NAME = 40
# All four people of the paper played with the defaults of a user.
PERSON: dict[str, Any] = {}
_LONGEST_LINE = 1 << 20
_WRITING = Lock()


class Line(NamedTuple):
    """An utterance as one player knows it. Only a proposal that it heard has a score."""

    mine: bool
    words: str
    score: float | None = None


class Result(NamedTuple):
    words: str
    points: float


class Sight(NamedTuple):
    """All that one player may know of a game. `costs` and `heard` go by slot, not by rank."""

    game: int
    costs: list[float]
    heard: int | None
    lines: list[Line]
    my_turn: bool
    result: Result | None
    finished: int
    total: float


class Match:
    """Games between the same two players. A game has a result only once it is in the log.

    Args:
        names: For the log, by side.
        machine: Plays the second side, unless that is a person too.
    """

    def __init__(
        self,
        env: TwoPlayerNegotiation,
        names: Sequence[str],
        path: Path,
        machine: Seat | UserSeat | None = None,
    ) -> None:
        if names[0] == names[1]:
            raise InputError(f"the other player is called {names[0]} too: choose another name")
        self._env, self._names, self._path, self._machine = env, list(names), path, machine
        self._lines: tuple[list[Line], list[Line]] = [], []
        self._saved: log.LoggedGame | None = None
        self._number = self.finished = 0
        self.totals = [0.0, 0.0]

    @property
    def over(self) -> bool:
        return all(self._env.terminations.values())

    @property
    def unsaved(self) -> bool:
        return self.over and self._saved is None

    def deal(self, seed: int | None = None) -> None:
        """Begin the next game."""
        self._env.reset(seed)
        self._lines, self._saved = ([], []), None
        self._number += 1
        self._carry_on()

    def move(self, side: int, move: Any, slot: Any = None) -> None:
        """Play a move by its name in the log; a proposal also has a slot."""
        sight, view = self.sight(side), self._env.layout.read(self._env.observe(AGENTS[side]))
        if not sight.my_turn:
            raise InputError("it is not your turn")
        action = log.MOVES.index(checks.choice("the move", move, log.MOVES))
        if action == Move.PROPOSE:
            action += view.slots.index(checks.integer("the slot", slot, 0, len(view.slots) - 1))
        elif action == Move.ACCEPT and sight.heard is None:
            raise InputError("nothing has been proposed to you yet")
        self._step(action)
        self._carry_on()

    def save(self) -> None:
        """Put the game that has ended into the log. It may be called again after a failure."""
        game = self._env.record(self._names, [False, self._machine is not None])
        with _WRITING:
            log.append_game(self._path, game)
        self._saved = game
        self.finished += 1
        self.totals = [sum(pair) for pair in zip(self.totals, game.returns, strict=True)]

    def sight(self, side: int) -> Sight:
        view = self._env.layout.read(self._env.observe(AGENTS[side]))
        game = self._saved
        return Sight(
            game=self._number,
            costs=[cost for _, cost in sorted(zip(view.slots, view.costs, strict=True))],
            heard=None if view.heard is None else view.slots[view.heard],
            lines=list(self._lines[side]),
            my_turn=not self.over and self._env.agent_selection == AGENTS[side],
            result=Result(_ending(game, side), game.returns[side]) if game else None,
            finished=self.finished,
            total=self.totals[side],
        )

    def _carry_on(self) -> None:
        env, machine = self._env, self._machine
        if machine and not self.over and env.agent_selection == AGENTS[1]:
            with catch_failure(f"{self._names[1]} failed in game {self._number}"):
                self._step(machine.act())
        if not self.over:
            return
        try:
            self.save()
        finally:
            if machine:  # It hears how the game ended.
                if env.agent_selection != AGENTS[1]:
                    env.step(None)
                with catch_failure(f"{self._names[1]} failed after game {self._number}"):
                    machine.act()

    def _step(self, action: Any) -> None:
        env = self._env
        side = AGENTS.index(env.agent_selection)
        env.step(action)
        speaker, hearer = (env.layout.read(env.observe(AGENTS[one])) for one in (side, 1 - side))
        proposed = action >= Move.PROPOSE
        slot = speaker.slots[action - Move.PROPOSE] if proposed else 0
        self._lines[side].append(Line(True, say(action, slot)))
        score = hearer.score if proposed else None
        self._lines[1 - side].append(Line(False, env.text(AGENTS[1 - side]), score))


def _ending(game: log.LoggedGame, side: int) -> str:
    mine = game.utterances[-1].player == side
    if game.outcome in ("agreed", "misunderstood"):
        offers = (said for said in game.utterances if said.player != game.utterances[-1].player)
        offer = [said for said in offers if said.move == "propose"][-1]
        said, heard = slot_name(offer.slot or 0), slot_name(offer.heard or 0)
        if said == heard:
            return f"You agreed on {said}."
        own, other = (heard, said) if mine else (said, heard)
        return f"A misunderstanding: you meant {own}, and they meant {other}."
    if game.outcome == "too_long":
        return "Time ran out without an agreement."
    who = "You" if mine else "They"
    if game.outcome == "nothing_offered":
        return f"{who} accepted before anything was proposed."
    return f"{who} ended the talk."


def checked_name(name: Any) -> str:
    """A player's name, spelt one way however it was typed."""
    tidy = " ".join(log.plain_name(name).split()) if isinstance(name, str) else ""
    kinds = set(map(unicodedata.category, tidy))
    if len(tidy) > LONGEST_NAME or kinds <= {"Cf", "Zs"} or kinds & {"Cc", "Cs"}:
        raise checks.validation_error("a name", f"1 to {LONGEST_NAME} printable characters", name)
    return tidy


def check_log(path: Path) -> None:
    """Refuse, before anyone plays, a file that cannot be written or that is not a log."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("r+b") if path.exists() else TemporaryFile(dir=path.parent) as file:
            first = file.read(_LONGEST_LINE).decode("utf-8-sig", "replace").lstrip()
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    if first:
        try:
            content = files.parse_json(first.partition("\n")[0], path)
            files.check_stamp(content, *log.FORMAT, path)
        except InputError as error:
            raise InputError(f"{error}; games can only be added to a log of games") from error
