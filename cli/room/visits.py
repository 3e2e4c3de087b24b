"""One open page: the messages that it may send, and the views that it is sent."""

import asyncio
import json
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketDisconnected

from dialogym import checks
from dialogym.cli.match import checked_name
from dialogym.cli.room.tables import Room, RoomTable
from dialogym.errors import DialogymError, InputError

MAX_BYTES = 4096
MAX_PAGES = 4  # for one seat
MESSAGES_A_SECOND, BURST = 20, 100
# The page does not come back by itself after these.
UNKNOWN_LINK, REPLACED, TOO_FAST = 4404, 4409, 4429
_GONE = WebSocketDisconnect, WebSocketDisconnected


class Visit:
    """A page in the lobby, which can open a table."""

    def __init__(self, socket: WebSocket, room: Room) -> None:
        self.socket, self.room = socket, room
        self.changed = asyncio.Event()
        self._allowance, self._counted = float(BURST), time.monotonic()
        self._unanswered = 0

    def view(self) -> dict[str, Any]:
        return {"page": "lobby", "agent": self.room.program}

    async def obey(self, message: dict[str, Any]) -> None:
        checks.choice("do", message.get("do"), ["open"])
        with_agent = checks.flag("agent", message.get("agent", False))
        table = self.room.open_table(message.get("name"), with_agent)
        if with_agent:
            await _at(table, table.seat_agent)
        await self.socket.send_json({"seat": table.keys[0]})

    async def run(self) -> None:
        # Each message gets a task, so that pings are answered while a table is busy.
        async with asyncio.TaskGroup() as tasks:
            showing = tasks.create_task(self._show())
            with suppress(*_GONE):
                while (event := await self.socket.receive())["type"] == "websocket.receive":
                    if self._too_fast():
                        await self.socket.close(TOO_FAST)
                        break
                    self._unanswered += 1
                    tasks.create_task(self._answer(event.get("text")))
            showing.cancel()

    async def _show(self) -> None:
        """Send only the newest view, so that nothing piles up behind a slow page."""
        with suppress(*_GONE):
            while True:
                self.changed.clear()
                await self.socket.send_json(self.view())
                await self.changed.wait()

    def _too_fast(self) -> bool:
        now = time.monotonic()
        earned, self._counted = (now - self._counted) * MESSAGES_A_SECOND, now
        self._allowance = min(self._allowance + earned, BURST) - 1
        return self._allowance < 0 or self._unanswered >= BURST

    async def _answer(self, text: str | None) -> None:
        with suppress(*_GONE):
            try:
                if (message := _parse(text)).get("do") == "ping":
                    await self.socket.send_json({"pong": self.room.heartbeat})
                else:
                    await self.obey(message)
            except DialogymError as error:
                # As ASCII, since a message may quote half of a surrogate pair.
                await self.socket.send_text(json.dumps({"error": str(error)}))
        self._unanswered -= 1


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
        name = checked_name(message.get("name"), self.room.program)
        key = await _at(self.table, self.table.join, name, message.get("ticket"))
        await self.socket.send_json({"seat": key})


class Seated(Visit):
    """A player's page."""

    def __init__(self, socket: WebSocket, room: Room, table: RoomTable, side: int) -> None:
        super().__init__(socket, room)
        self.table, self.side = table, side
        self._loop = asyncio.get_running_loop()

    def view(self) -> dict[str, Any]:
        table, other = self.table, 1 - self.side
        view = table.views[self.side]
        if self.side in table.left:
            return {"page": "left", "participant": view["participant"], "unsaved": table.unsaved}
        present = table.with_agent or bool(table.pages[other])
        return {**view, "present": present, "alone": other in table.left}

    async def obey(self, message: dict[str, Any]) -> None:
        table, side = self.table, self.side
        match checks.choice("do", message.get("do"), ["move", "next", "leave"]):
            case "move":
                await _at(table, table.move, side, *map(message.get, ["step", "move", "slot"]))
            case "next":
                await _at(table, table.next, side, message.get("game"))
            case "leave":  # At once, even if an agent never answers.
                self.room.leave(table, side)

    def refresh(self) -> None:
        """Have the view sent again. Any thread may call it."""
        with suppress(RuntimeError):  # The server has stopped while an agent was thinking.
            self._loop.call_soon_threadsafe(self.changed.set)

    async def run(self) -> None:
        pages = self.table.pages[self.side]
        pages.append(self)
        self.table.announce()
        try:
            if len(pages) > MAX_PAGES:  # The oldest is likeliest to be a connection that died.
                with suppress(*_GONE):
                    await pages.pop(0).socket.close(REPLACED)
            await super().run()
        finally:
            with suppress(ValueError):
                pages.remove(self)
            self.table.last_seen = self.room.clock()
            self.table.announce()


async def _at(table: RoomTable, work: Callable[..., Any], *arguments: Any) -> Any:
    """Change a table off the event loop, which must not wait for the disk or for an agent."""
    return await asyncio.wrap_future(table.worker.submit(work, *arguments))


def _parse(text: str | None) -> dict[str, Any]:
    try:
        message = json.loads(text or "")
    except (ValueError, RecursionError):
        message = None
    if not isinstance(message, dict):
        raise InputError("a message must be a JSON object")
    return message
