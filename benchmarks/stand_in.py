"""A scripted barista behind a chat endpoint on loopback. It is no model, and has no published row.

`python -m dialogym.benchmarks.stand_in` measures how well `chat` keeps its requests in flight.
"""

import json
import re
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from tempfile import TemporaryDirectory
from typing import Any, Self

import typer

from dialogym.benchmarks.run.leaderboard import bench

Body = dict[str, Any]


class StandIn(ThreadingHTTPServer):
    """It offers the usual if the last `agreeing` orders in its prompt were alike, and else asks."""

    request_queue_size = 256

    def __init__(self, latency: float = 0.0, agreeing: int = 1) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.latency, self._agreeing, self.model = latency, agreeing, "stand-in"
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def respond(self, request: Body, handler: "_Handler") -> None:
        time.sleep(self.latency)
        handler.send(200, self.completion(request))

    def list_models(self, handler: "_Handler") -> None:
        handler.send(200, {"object": "list", "data": [{"id": self.model, "object": "model"}]})

    def completion(self, request: Body) -> Body:
        """Its tokens are words."""
        name, arguments, words = self._move(request["messages"])
        function = {"name": name, "arguments": json.dumps(arguments)}
        calls = [{"id": "call", "type": "function", "function": function}]
        message = (
            {"content": None, "tool_calls": calls} if "tools" in request else {"content": words}
        )
        sizes = len(json.dumps(request["messages"]).split()), len(words.split())
        return {
            "model": self.model,
            "choices": [{"message": {"role": "assistant", **message}, "finish_reason": "stop"}],
            "usage": {"prompt_tokens": sizes[0], "completion_tokens": sizes[1]},
        }

    def _move(self, messages: list[Body]) -> tuple[str, Body, str]:
        briefing, *turns = (message["content"] for message in messages)
        menu = re.findall(r"^- (\w+): (.*)$", briefing, re.M)
        if not menu:  # Asked for a note or a rewording, it hands back the end of what it got.
            return "", {}, messages[-1]["content"].rpartition("\n\n")[2]
        latest = [part for part in briefing.split("\n\n") if "[score" in part][-self._agreeing :]
        orders = [{slot: _last(values, past) for slot, values in menu} for past in latest]
        step = sum("[not understood" not in words for words in turns[::2]) - 1
        known = orders == orders[:1] * self._agreeing != []
        if known and step == 0:
            return "offer", orders[0], f"The usual, {' '.join(orders[0].values())}?"
        if not known and step < len(menu):
            return "ask", {"slot": menu[step][0]}, f"And which {menu[step][0]}?"
        return "pay", {}, "Cash or card?"


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: StandIn

    def do_GET(self) -> None:
        self.server.list_models(self)

    def do_POST(self) -> None:
        self.server.respond(json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self)

    def send(self, status: int, body: Body | str, **headers: str) -> None:
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        headers |= {"Content-Type": "application/json", "Content-Length": str(len(content))}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_: Any) -> None: ...


def _last(values: str, transcript: str) -> str:
    found = re.findall(rf"\b(?:{values.replace(', ', '|')})\b", transcript, re.I)
    return str(found[-1]) if found else ""


def measure(latency: float = 2.0, concurrency: int = 16) -> None:
    """Print the wall time of `bench`, and its ratio to calls × latency ÷ concurrency."""
    tracks = ["language-mixed"]
    with StandIn(latency, agreeing=2) as server, TemporaryDirectory() as out:
        bench(tracks, ["last-order"], out=out)  # The references are stored, and all is compiled.
        method = f"chat,model=stand-in,url={server.url},concurrency={concurrency}"
        start, cpu = time.perf_counter(), time.process_time()
        rows = bench(tracks, [method], out=out).rows()
        seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    calls = sum(row.get("calls") or 0 for row in rows)
    ratio = seconds / (calls * latency / concurrency)
    figures = {"calls": calls, "seconds": seconds, "cpu_seconds": cpu, "ratio": ratio}
    print(json.dumps({name: round(figure, 2) for name, figure in figures.items()}))


if __name__ == "__main__":
    typer.run(measure)
