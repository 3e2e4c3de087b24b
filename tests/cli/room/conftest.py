import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from threading import Event, Lock, Thread
from typing import NamedTuple

import pytest

from dialogym.benchmarks.serving.opponents import Opponent
from dialogym.benchmarks.tracks.loading import make_track
from dialogym.cli.room.app import listen, make_app, make_server
from dialogym.cli.room.tables import Room

NEVER = 600  # A heartbeat that no busy machine misses. Tests move a page's clock instead.


class Server(NamedTuple):
    process: subprocess.Popen
    url: str
    log: Path
    errors: Path


@pytest.fixture(scope="module")
def start_room(tmp_path_factory):
    """Start the command on a free port of loopback."""
    processes = []

    def start(*arguments):
        folder = tmp_path_factory.mktemp("room")
        program = [sys.executable, "-c", "from dialogym.cli.main import main; main()"]
        with (folder / "errors.txt").open("w") as errors:
            command = [*program, "room", "--port", "0", *arguments]
            process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=errors)
        processes.append(process)
        url = process.stdout.readline().decode().split()[-1]
        return Server(process, url, folder / "games.jsonl", folder / "errors.txt")

    yield start
    for process in processes:
        process.kill()
        process.communicate()


class Proxy:
    """A way to a room that can go silent as a phone's network does: nothing is closed."""

    def __init__(self, port):
        self._port, self._listener = port, listen("127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}/"
        self._lost, self._sockets, self._websockets, self._deaf = set(), {}, set(), set()
        self._switch = Lock()
        Thread(target=self._accept, daemon=True).start()

    def go_silent(self, directions=("requests", "replies")):
        with self._switch:
            self._lost = set(directions)
            self._deaf |= {end for end, carries in self._sockets.items() if carries in directions}

    def mend(self):
        """New connections work. Old WebSockets stay silent, and other old ones are reset."""
        with self._switch:
            self._lost = set()
            self._end(self._deaf - self._websockets)

    def close(self):
        self._end([self._listener, *self._sockets])
        for end in [self._listener, *self._sockets]:
            end.close()

    def _end(self, ends):
        for end in ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while True:
                page, _ = self._listener.accept()
                room = socket.create_connection(("127.0.0.1", self._port))
                for source, sink, carries in [(page, room, "requests"), (room, page, "replies")]:
                    with self._switch:
                        self._sockets[sink] = carries
                        if carries in self._lost:
                            self._deaf.add(sink)
                    Thread(target=self._pass_on, args=(source, sink), daemon=True).start()

    def _pass_on(self, source, sink):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if data.startswith(b"HTTP/1.1 101"):
                    self._websockets |= {source, sink}
                if sink not in self._deaf:
                    sink.sendall(data)
        if sink not in self._deaf:
            self._end([sink])


class LocalRoom:
    """A room in a thread of this process, with a proxy as a second way to it."""

    def __init__(self, log, opponent, heartbeat, slots, port):
        self.log, self.room = log, Room(log, opponent, slots, heartbeat=heartbeat)
        listener = listen("127.0.0.1", port)
        self.port = port = listener.getsockname()[1]
        self.url, self.proxy = f"http://127.0.0.1:{port}/", Proxy(port)
        self._server = make_server(make_app(self.room))
        self._thread = Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()

    def stop(self):
        self.proxy.close()
        self._server.should_exit = True
        self._thread.join()


@pytest.fixture
def local_room(tmp_path):
    rooms = []

    def start(opponent=None, heartbeat=NEVER, slots=4, port=0):
        rooms.append(LocalRoom(tmp_path / "games.jsonl", opponent, heartbeat, slots, port))
        return rooms[-1]

    yield start
    for room in rooms:
        room.stop()


@pytest.fixture
def ponderer():
    """A method that always proposes. Agents that begin to think while `free` is unset wait."""

    class Ponderer:
        free = Event()

        def __init__(self, task, seed):
            pass

        def new_agent(self, seed):
            return self

        def act(self, turn):
            self.free.wait()
            return 3

    track = make_track({"name": "small", "game": "negotiation", "budgets": {"sources": 1}})
    opponent = Opponent(Ponderer, track)
    opponent.name, opponent.free = "/srv/private/mine.py:Ponderer,key=secret", Ponderer.free
    Ponderer.free.set()
    yield opponent
    Ponderer.free.set()
