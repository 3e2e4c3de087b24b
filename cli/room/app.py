"""The room's routes, and the server that runs them."""

import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, WebSocket
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import FileResponse

from dialogym.cli.room.tables import Room
from dialogym.cli.room.visits import MAX_BYTES, UNKNOWN_LINK, Invited, Seated, Visit
from dialogym.errors import InputError

MAX_CONNECTIONS = 5000
_FOLDER = Path(__file__).parent
_ASSETS = ("page.css", "page.js", "line.js")
# Not guessed: on Windows the registry may call a script plain text, which no browser then runs.
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def make_app(room: Room, hosts: Sequence[str] = ("*",)) -> FastAPI:
    """One page at every address, which learns what to show from a WebSocket at that address."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        room.close()

    app = FastAPI(openapi_url=None, lifespan=lifespan)
    app.state.heartbeat = room.heartbeat
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts)

    def file(name: str, found: bool = True) -> FileResponse:
        path = _FOLDER / name
        return FileResponse(path, 200 if found else 404, _HEADERS, _MEDIA_TYPES[path.suffix])

    @app.get("/")
    async def lobby_page() -> FileResponse:
        return file("page.html")

    @app.get("/join/{key}")
    async def invitation_page(key: str) -> FileResponse:
        return file("page.html", key in room.invitations)

    @app.get("/seat/{key}")
    async def seat_page(key: str) -> FileResponse:
        return file("page.html", key in room.seats)

    @app.get("/{name}")
    async def asset(name: str) -> FileResponse:
        return file(name) if name in _ASSETS else file("page.html", found=False)

    @app.exception_handler(404)
    async def unknown_page(request: Request, error: Exception) -> FileResponse:
        return file("page.html", found=False)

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

    @app.websocket("/{path:path}")
    async def unknown(page: WebSocket) -> None:
        await _accept(page, False)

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


def make_server(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_level="warning",  # An access log would hold the seats' links.
        ws_max_size=MAX_BYTES,
        ws_ping_interval=app.state.heartbeat,
        ws_ping_timeout=2 * app.state.heartbeat,
        ws_per_message_deflate=False,
        limit_concurrency=MAX_CONNECTIONS,
        timeout_graceful_shutdown=5,
    )
    return uvicorn.Server(config)


def serve(app: FastAPI, listener: socket.socket) -> None:
    make_server(app).run([listener])
