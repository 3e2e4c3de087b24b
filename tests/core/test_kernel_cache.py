import os
import subprocess
import sys

import pytest

KERNEL = """
import sys
import numpy as np
from dialogym.jit import kernel
from .step import step

@kernel
def read(records):
    return step(records[0].value)

for place in map(int, sys.argv[1:]):
    records = np.zeros(1, [("before", "f8", (place,)), ("value", "f8")])
    records["value"] = place
    print(read(records))
print(sum(read.stats.cache_hits.values()))
"""
STEP = "from dialogym.jit import rule\n@rule\ndef step(x):\n    return x + {}\n"


@pytest.fixture
def start(tmp_path):
    (package := tmp_path / "own").mkdir()
    (package / "read.py").write_text(KERNEL)
    (package / "step.py").write_text(STEP.format(10))

    def process(*places, cache="cache"):
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / cache)}
        command = [sys.executable, "-B", "-m", "own.read", *map(str, places)]
        return subprocess.Popen(command, cwd=tmp_path, env=env, stdout=subprocess.PIPE)

    return process


def printed(process):
    return [float(word) for word in process.communicate()[0].split()]


def test_two_processes_can_compile_one_kernel_for_two_kinds_of_record(start):
    assert [printed(process) for process in [start(1), start(2)]] == [[11, 0], [12, 0]]
    assert printed(start(1, 2)) == [11, 12, 2]


def test_without_a_writable_folder_nothing_is_kept_elsewhere(start, tmp_path):
    (tmp_path / "file").touch()  # Not even root can make a folder below it.
    assert printed(start(1, cache="file/cache")) == [11, 0]
    (tmp_path / "own/step.py").write_text(STEP.format(20))
    assert printed(start(1, cache="file/cache")) == [21, 0]
    assert not list(tmp_path.rglob("*.nb?"))
