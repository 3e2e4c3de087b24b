import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest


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
