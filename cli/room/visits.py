"""One open page: the messages that it may send, and the views that it is sent."""

import asyncio
import json
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketDisconnected

from dialogym import checks
from dialogym.cli.room.tables import Room, RoomTable
from dialogym.errors import DialogymError, InputError

MAX_BYTES = 4096
MAX_PAGES = 4  # for one seat
MESSAGES_A_SECOND, BURST = 20, 100
# The page does not come back by itself after these.
UNKNOWN_LINK, REPLACED, TOO_FAST = 4404, 4409, 4429
_GONE = WebSocketDisconnect, WebSocketDisconnected
# Each table is only ever touched by one of these, and a slow agent holds up no pair of people.
_WORKERS = {with_agent: ThreadPoolExecutor(1) for with_agent in (False, True)}


class Visit:
    """A page in the lobby, which can open a table."""

    def __init__(self, socket: WebSocket, room: Room) -> None:
        self.socket, self.room = socket, room
        self.changed = asyncio.Event()
        self._allowance, self._counted = float(BURST), time.monotonic()

    def view(self) -> dict[str, Any]:
        return {"page": "lobby", "agent": self.room.opponent and self.room.opponent.name}

    async def obey(self, message: dict[str, Any]) -> None:
        checks.choice("do", message.get("do"), ["open"])
        with_agent = checks.flag("agent", message.get("agent", False))
        table = self.room.open_table(message.get("name"), with_agent)
        if with_agent:
            await _at(table, table.seat_agent)
        await self.socket.send_json({"seat": table.keys[0]})

    async def run(self) -> None:
        showing = asyncio.create_task(self._show())
        try:
            with suppress(*_GONE):
                await self._listen()
        finally:
            showing.cancel()

    async def _show(self) -> None:
        """Send only the newest view, so that nothing piles up behind a slow page."""
        with suppress(*_GONE):
            while True:
                self.changed.clear()
                await self.socket.send_json(self.view())
                await self.changed.wait()

    async def _listen(self) -> None:
        while (event := await self.socket.receive())["type"] == "websocket.receive":
            now = time.monotonic()
            earned, self._counted = (now - self._counted) * MESSAGES_A_SECOND, now
            self._allowance = min(self._allowance + earned, BURST) - 1
            if self._allowance < 0:
                await self.socket.close(TOO_FAST)
                return
            try:
                await self.obey(_parse(event.get("text")))
            except DialogymError as error:
                # As ASCII, since a message may quote half of a surrogate pair.
                await self.socket.send_text(json.dumps({"error": str(error)}))


class Invited(Visit):
    """A page that was opened from an invitation, which can take the second seat."""

    def __init__(self, socket: WebSocket, room: Room, table: RoomTable) -> None:
        super().__init__(socket, room)
        self.table = table

    def view(self) -> dict[str, Any]:
        names = self.table.names
        return {"page": "invited", "other": names[0]} if len(names) == 1 else {"page": "full"}

    async def obey(self, message: dict[str, Any]) -> None:
        checks.choice("do", message.get("do"), ["join"])
        key = await _at(self.table, self.table.join, message.get("name"))
        await self.socket.send_json({"seat": key})


class Seated(Visit):
    """A player's page."""

    def __init__(self, socket: WebSocket, room: Room, table: RoomTable, side: int) -> None:
        super().__init__(socket, room)
        self.table, self.side = table, side

    def view(self) -> dict[str, Any]:
        table = self.table
        present = table.with_agent or bool(table.pages[1 - self.side])
        return {**table.views[self.side], "present": present}

    async def obey(self, message: dict[str, Any]) -> None:
        table, side = self.table, self.side
        if checks.choice("do", message.get("do"), ["move", "next"]) == "next":
            await _at(table, table.next, side)
        else:
            await _at(table, table.move, side, *map(message.get, ["step", "move", "slot"]))

    async def run(self) -> None:
        pages = self.table.pages[self.side]
        pages.append(self)
        _announce(self.table)
        try:
            if len(pages) > MAX_PAGES:  # The oldest is likeliest to be a connection that died.
                with suppress(*_GONE):
                    await pages.pop(0).socket.close(REPLACED)
            await super().run()
        finally:
            with suppress(ValueError):
                pages.remove(self)
            self.table.last_seen = self.room.clock()
            _announce(self.table)


async def _at(table: RoomTable, work: Callable[..., Any], *arguments: Any) -> Any:
    """Change a table off the event loop, which must not wait for the disk or for an agent."""
    result = await asyncio.wrap_future(_WORKERS[table.with_agent].submit(work, *arguments))
    _announce(table)
    return result


def _announce(table: RoomTable) -> None:
    for page in (*table.pages[0], *table.pages[1]):
        page.changed.set()


def _parse(text: str | None) -> dict[str, Any]:
    try:
        message = json.loads(text or "")
    except (ValueError, RecursionError):
        message = None
    if not isinstance(message, dict):
        raise InputError("a message must be a JSON object")
    return message
