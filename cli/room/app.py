"""The room's routes, and the server that runs them."""

import socket
from collections.abc import Sequence
from pathlib import Path

import uvicorn
from fastapi import FastAPI, WebSocket
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import FileResponse

from dialogym.cli.room.tables import Room
from dialogym.cli.room.visits import MAX_BYTES, UNKNOWN_LINK, Invited, Seated, Visit
from dialogym.errors import InputError

MAX_CONNECTIONS = 5000
_FOLDER = Path(__file__).parent
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def make_app(room: Room, hosts: Sequence[str] = ("*",)) -> FastAPI:
    """One page at three kinds of address. Each has a WebSocket at the same address."""
    app = FastAPI(openapi_url=None)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts)

    def file(name: str, found: bool = True) -> FileResponse:
        return FileResponse(_FOLDER / name, 200 if found else 404, _HEADERS)

    @app.get("/")
    async def lobby_page() -> FileResponse:
        return file("page.html")

    @app.get("/join/{key}")
    async def invitation_page(key: str) -> FileResponse:
        return file("page.html", key in room.invitations)

    @app.get("/seat/{key}")
    async def seat_page(key: str) -> FileResponse:
        return file("page.html", key in room.seats)

    @app.get("/page.css")
    async def style() -> FileResponse:
        return file("page.css")

    @app.get("/page.js")
    async def script() -> FileResponse:
        return file("page.js")

    @app.websocket("/")
    async def lobby(page: WebSocket) -> None:
        if await _accept(page, True):
            await Visit(page, room).run()

    @app.websocket("/join/{key}")
    async def invitation(page: WebSocket, key: str) -> None:
        table = room.invitations.get(key)
        if await _accept(page, table is not None) and table:
            await Invited(page, room, table).run()

    @app.websocket("/seat/{key}")
    async def seat(page: WebSocket, key: str) -> None:
        place = room.seats.get(key)
        if await _accept(page, place is not None) and place:
            await Seated(page, room, *place).run()

    return app


async def _accept(page: WebSocket, known: bool) -> bool:
    # Browsers let any site open a WebSocket to any address, and only say which site it was.
    origin = page.headers.get("origin")
    if origin is not None and origin.partition("://")[2] != page.headers.get("host"):
        await page.close()
        return False
    await page.accept()
    if not known:
        await page.close(UNKNOWN_LINK)
    return known


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        advice = "choose another --host or --port"
        raise InputError(f"cannot listen on {host}:{port} ({error.strerror}): {advice}") from error


def serve(app: FastAPI, listener: socket.socket) -> None:
    config = uvicorn.Config(
        app,
        log_level="warning",  # An access log would hold the seats' links.
        ws_max_size=MAX_BYTES,
        ws_per_message_deflate=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=5,
    )
    uvicorn.Server(config).run([listener])
