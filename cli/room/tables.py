"""Who sits where: the room's tables, their seats, and the links that lead to them."""

import logging
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dialogym.agents.seats import SYSTEM
from dialogym.benchmarks.opponents import Opponent
from dialogym.cli.match import PERSON, Match, check_log, checked_name
from dialogym.envs.negotiation.two_player import AGENTS, TwoPlayerNegotiation
from dialogym.envs.negotiation.words import slot_name
from dialogym.errors import InputError
from dialogym.transfer.orchestrator import MethodFailed

MAX_TABLES = 500
IDLE_SECONDS = 3600
log = logging.getLogger(__name__)


def new_key() -> str:
    """The unguessable part of a link: 128 random bits."""
    return secrets.token_urlsafe(16)


class RoomTable:
    """Two seats and their games. Only one thread at a time may call its methods.

    Attributes:
        keys: Of the two seats' links. The guest's is given out once, for the `invitation`.
        views: What each seat's page is to show. It is replaced whole, so any thread may read it.
        pages: For each seat, the pages that are open; the server keeps them.
    """

    def __init__(self, name: str, path: Path, slots: int, opponent: Opponent | None) -> None:
        self.keys, self.invitation = (new_key(), new_key()), new_key()
        self.names, self.with_agent = [name], opponent is not None
        self.pages: tuple[list[Any], list[Any]] = [], []
        self.last_seen = 0.0
        self._env = TwoPlayerNegotiation([PERSON, SYSTEM if opponent else PERSON], slots)
        self._path, self._opponent = path, opponent
        self._match: Match | None = None
        self._ready: set[int] = set()
        self._step, self._broken = 0, False
        self.views = [self._view(0)]

    def seat_agent(self) -> None:
        assert self._opponent is not None
        with self._changing():
            seat = self._opponent.seat(self._env, AGENTS[1], secrets.randbits(31))
            self._begin(f"{self._opponent.name} (agent)", seat)

    def join(self, name: Any) -> str:
        """Take the second seat, and return its key."""
        if self._match:
            raise InputError("both seats at this table are taken")
        with self._changing():
            self._begin(checked_name(name))
        return self.keys[1]

    def move(self, side: int, step: Any, move: Any, slot: Any) -> None:
        """`step` is that of the view which the player saw, so a double click plays only once."""
        match = self._playing()
        if step != self._step:
            raise InputError("the game has moved on")
        with self._changing():
            match.move(side, move, slot)

    def next(self, side: int) -> None:
        """Try again to save the game, or else deal as soon as every person has asked for it."""
        match = self._playing()
        if not match.over:
            raise InputError("this game is not over yet")
        with self._changing():
            if match.unsaved:
                match.save()
                return
            self._ready.add(side)
            if len(self._ready) == 2 - self.with_agent:
                self._ready.clear()
                match.deal()

    def _begin(self, name: str, machine: Any = None) -> None:
        self._match = match = Match(self._env, [self.names[0], name], self._path, machine)
        self.names = [self.names[0], name]
        match.deal()

    def _playing(self) -> Match:
        if self._match is None or self._broken:
            raise InputError("no game is being played at this table")
        return self._match

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Show what the block did. The host's own troubles are told to the host, not the page."""
        try:
            yield
        except MethodFailed as error:
            log.error("%s", error)
            self._broken = True
        except InputError as error:
            if not isinstance(error.__cause__, OSError):
                raise
            log.error("%s", error)
        self._step += 1
        self.views = [self._view(side) for side in (0, 1)]

    def _view(self, side: int) -> dict[str, Any]:
        if self._broken:
            return {"page": "broken"}
        if (match := self._match) is None:
            return {"page": "waiting", "name": self.names[0], "invitation": self.invitation}
        sight = match.sight(side)
        return {
            **sight._asdict(),
            "lines": [line._asdict() for line in sight.lines],
            "result": sight.result and sight.result._asdict(),
            "page": "game",
            "step": self._step,
            "name": self.names[side],
            "other": self.names[1 - side],
            "slots": [slot_name(slot) for slot in range(len(sight.costs))],
            "unsaved": match.unsaved,
            "ready": side in self._ready,
        }


class Room:
    """All tables. They share one log and, if there is one, the method whose agents take seats."""

    def __init__(
        self,
        path: Path,
        opponent: Opponent | None = None,
        slots: int = 4,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        check_log(path)
        self.opponent, self.clock = opponent, clock
        self._path, self._slots = path, slots
        self._tables: list[RoomTable] = []
        self.seats: dict[str, tuple[RoomTable, int]] = {}
        self.invitations: dict[str, RoomTable] = {}
        _compile(slots)

    def open_table(self, name: Any, with_agent: bool) -> RoomTable:
        name = checked_name(name)
        if with_agent and self.opponent is None:
            raise InputError("this room has no agent")
        self._clear_idle_tables()
        if len(self._tables) >= MAX_TABLES:
            raise InputError(f"all {MAX_TABLES} tables are taken: try again later")
        table = RoomTable(name, self._path, self._slots, self.opponent if with_agent else None)
        table.last_seen = self.clock()
        self._tables.append(table)
        self.seats[table.keys[0]] = table, 0
        if not with_agent:
            self.seats[table.keys[1]], self.invitations[table.invitation] = (table, 1), table
        return table

    def _clear_idle_tables(self) -> None:
        for table in list(self._tables):
            if not any(table.pages) and self.clock() - table.last_seen > IDLE_SECONDS:
                self._tables.remove(table)
                self.invitations.pop(table.invitation, None)
                for key in table.keys:
                    self.seats.pop(key, None)


def _compile(slots: int) -> None:
    """Play a move, so that the first visitors need not wait for the compiler."""
    env = TwoPlayerNegotiation(slots=slots)
    env.reset()
    env.step(env.action_space(env.agent_selection).n - 1)  # type: ignore[attr-defined]
    env.last()
    env.text(env.agent_selection)
