"""Who sits where: the room's tables, their seats, and the links that lead to them."""

import logging
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from dialogym.benchmarks.serving.opponents import Opponent
from dialogym.cli.match import PERSON, Match, check_log, checked_name, new_id
from dialogym.envs.negotiation.seat import SYSTEM
from dialogym.envs.negotiation.two_player import AGENTS, TwoPlayerNegotiation
from dialogym.envs.negotiation.words import slot_name
from dialogym.errors import InputError
from dialogym.transfer.failures import MethodFailed

MAX_TABLES = 500
IDLE_SECONDS = 3600
HEARTBEAT_SECONDS = 4
log = logging.getLogger(__name__)


def new_key() -> str:
    """The unguessable part of a link: 128 random bits."""
    return secrets.token_urlsafe(16)


def public_name(opponent: Opponent) -> str:
    """A method's name without its file and its settings, which are the server's business."""
    return opponent.name.partition(",")[0].rpartition(":")[2]


class RoomTable:
    """Two seats and their games. Only one thread at a time may call its methods.

    Attributes:
        worker: That thread. Each table has its own, so that a slow agent holds up no other.
        keys: Of the two seats' links. The guest's is given out once, for the `invitation`.
        views: What each seat's page is to show. It is replaced whole, so any thread may read it.
        pages: For each seat, the pages that are open; the server keeps them.
        left: The sides that have left for good.
    """

    def __init__(
        self,
        name: str,
        path: Path,
        slots: int,
        opponent: Opponent | None,
        people: Sequence[Any] = (PERSON,),
    ) -> None:
        self.worker = ThreadPoolExecutor(1)
        self.keys, self.invitation = (new_key(), new_key()), new_key()
        self.names, self.with_agent = [name], opponent is not None
        self.pages: tuple[list[Any], list[Any]] = [], []
        self.left: set[int] = set()
        self.last_seen = 0.0
        players = [secrets.choice(people), SYSTEM if opponent else secrets.choice(people)]
        self._env = TwoPlayerNegotiation(players, slots)
        self._path, self._opponent = path, opponent
        self._participants = new_id(), None if opponent else new_id()
        self._ticket: Any = None
        self._match: Match | None = None
        self._ready: set[int] = set()
        self._step, self._broken = 0, False
        self.views = [self._view(0)]

    @property
    def unsaved(self) -> bool:
        """Whether a finished game is not yet in the log."""
        return bool(self._match and self._match.unsaved)

    def save(self) -> None:
        """Try again to save a finished game. Any thread may do so."""
        if self._match and self.unsaved:
            try:
                self._match.save()
                log.warning("The game of %s is saved now.", " and ".join(self.names))
            except InputError as error:
                log.error("%s", error)

    def retry(self) -> None:
        """Try again to save a finished game, and show how that went."""
        if self.unsaved:
            with self._changing():
                self.save()

    def seat_agent(self) -> None:
        assert self._opponent is not None
        with self._changing():
            seat = self._opponent.seat(self._env, AGENTS[1], secrets.randbits(31))
            self._begin(f"{self._opponent.name} (agent)", seat)

    def join(self, name: Any, ticket: Any = None) -> str:
        """Take the second seat, and return its key.

        Args:
            ticket: A secret of the guest's own making, with which it can ask again for a key that
                was lost on the way.
        """
        if self._match:
            if ticket and ticket == self._ticket:
                return self.keys[1]
            raise InputError("both seats at this table are taken")
        if self.left:
            raise InputError("whoever invited you has left")
        with self._changing():
            self._begin(checked_name(name))
            self._ticket = ticket
        return self.keys[1]

    def move(self, side: int, step: Any, move: Any, slot: Any) -> None:
        """`step` is that of the view which the player saw, so a double click plays only once."""
        match = self._playing()
        if step != self._step:
            raise InputError("the game has moved on")
        with self._changing():
            match.move(side, move, slot)

    def next(self, side: int, game: Any = None) -> None:
        """Try again to save the game, or else deal as soon as every person has asked for it.

        Args:
            game: The one whose result the player saw. A request that comes late does nothing.
        """
        match = self._playing()
        if game not in (None, self.views[side]["game"]):
            return
        if not match.over:
            raise InputError("this game is not over yet")
        if self.unsaved:
            self.retry()
            return
        with self._changing():
            self._ready.add(side)
            if len(self._ready) == 2 - self.with_agent:
                self._ready.clear()
                match.deal()

    def announce(self) -> None:
        """Tell the open pages that they have something new to show. Any thread may do so."""
        for page in self.pages[0] + self.pages[1]:
            page.refresh()

    def _begin(self, name: str, machine: Any = None) -> None:
        names = [self.names[0], name]
        self._match = Match(self._env, names, self._path, machine, self._participants, self._show)
        self.names = names
        self._match.deal()

    def _playing(self) -> Match:
        if self._match is None or self._broken or (self.left and not self._match.unsaved):
            raise InputError("no game is being played at this table")
        return self._match

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Show what the block did. The host's own troubles go to the terminal, not the page."""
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
        self._show()

    def _show(self) -> None:
        self.views = [self._view(side) for side in (0, 1)]
        self.announce()

    def _view(self, side: int) -> dict[str, Any]:
        player = {"name": self.names[side], "participant": self._participants[side]}
        if self._broken:
            return {"page": "broken", **player, "unsaved": self.unsaved}
        if (match := self._match) is None:
            return {"page": "waiting", **player, "invitation": self.invitation}
        view, program = match.view(side), self._opponent and public_name(self._opponent)
        return {
            **view._asdict(),
            "lines": [line._asdict() for line in view.lines],
            "result": view.result and view.result._asdict(),
            "page": "game",
            "step": self._step,
            **player,
            "other": f"{program} (agent)" if program else self.names[1 - side],
            "program": program,
            "slots": [slot_name(slot) for slot in range(len(view.costs))],
            "unsaved": match.unsaved,
            "ready": side in self._ready,
            "awaited": 1 - side in self._ready,
        }


class Room:
    """All tables. They share one log and, if there is one, the method whose agents take seats.

    Args:
        heartbeat: The seconds between two signs of life, from each page and to it. A connection
            counts as lost when one has had no answer for twice as long.
        people: Each person plays with the parameters of one of these, drawn at random.
    """

    def __init__(
        self,
        path: Path,
        opponent: Opponent | None = None,
        slots: int = 4,
        clock: Callable[[], float] = time.monotonic,
        heartbeat: float = HEARTBEAT_SECONDS,
        people: Sequence[Any] = (PERSON,),
    ) -> None:
        check_log(path)
        self.clock, self.heartbeat = clock, heartbeat
        self._path, self._slots, self._people = path, slots, people
        self._tables: list[RoomTable] = []
        self._abandoned: list[RoomTable] = []  # closed with a game that is not saved
        self.seats: dict[str, tuple[RoomTable, int]] = {}
        self.invitations: dict[str, RoomTable] = {}
        self.offer(opponent)

    def offer(self, opponent: Opponent | None) -> None:
        """Offer games against this method. A practice game spares players the wait for numba."""
        self.opponent, self.program = opponent, public_name(opponent) if opponent else None
        with TemporaryDirectory() as folder:
            _practise(RoomTable("practice", Path(folder, "games.jsonl"), self._slots, opponent))

    def open_table(self, name: Any, with_agent: bool) -> RoomTable:
        name = checked_name(name, self.program)
        if with_agent and self.opponent is None:
            raise InputError("this room has no agent")
        if len(self._tables) >= MAX_TABLES:
            self._make_way()
        opponent = self.opponent if with_agent else None
        table = RoomTable(name, self._path, self._slots, opponent, self._people)
        table.last_seen = self.clock()
        self._tables.append(table)
        self.seats[table.keys[0]] = table, 0
        if not with_agent:
            self.seats[table.keys[1]], self.invitations[table.invitation] = (table, 1), table
        return table

    def leave(self, table: RoomTable, side: int) -> None:
        """Give a seat up for good. The table stays for as long as another person sits there."""
        table.left.add(side)
        self.seats.pop(table.keys[side], None)
        if table in self._tables and len(table.left) >= len(table.names) - table.with_agent:
            self._remove(table)
        table.worker.submit(table.retry)
        table.announce()

    def close(self) -> None:
        """Try for the last time to save what could not be saved."""
        for table in [*self._tables, *self._abandoned]:
            table.save()

    def _make_way(self) -> None:
        unwatched = [table for table in self._tables if not any(table.pages)]
        oldest = min(unwatched, key=lambda table: table.last_seen, default=None)
        if oldest is None or self.clock() - oldest.last_seen <= IDLE_SECONDS:
            raise InputError(f"all {MAX_TABLES} tables are taken: try again later")
        self._remove(oldest)

    def _remove(self, table: RoomTable) -> None:
        self._tables.remove(table)
        if table.unsaved:
            self._abandoned.append(table)
        self.invitations.pop(table.invitation, None)
        for key in table.keys:
            self.seats.pop(key, None)


def _practise(table: RoomTable) -> None:
    """A short game, in which an agent makes a move and hears the end."""
    if table.with_agent:
        table.seat_agent()
    else:
        table.join("partner")
    for move in ("propose", "end"):
        for side, view in enumerate(table.views):  # the views before this move
            if view.get("my_turn"):
                table.move(side, view["step"], move, 0)
