"""By default, nothing in a folder of results holds a recorded customer's values."""

import shutil
import zlib
from contextlib import suppress
from pathlib import Path

import pytest

from dialogym import bench, load_dialogues, load_results

METHODS = """
class Logging:
    def __init__(self, task, seed):
        self.folder = task.folder
    def new_agent(self, seed):
        return self
    def act(self, turn):
        with (self.folder / "log.txt").open("a") as log:
            print(turn.text, file=log)
        return int(not turn.first)

class Failing(Logging):
    def __init__(self, task, seed):
        raise KeyError(task.menu["address"])
"""


@pytest.fixture(autouse=True)
def shop(project):
    """shop.json has the addresses 7 Secret Lane and 9 Hidden Row."""
    shutil.unpack_archive(Path(__file__).with_name("results-4.zip"))
    project({"mine.py": METHODS})


def leaks(folder):
    found = set()
    for path in filter(Path.is_file, Path(folder).rglob("*")):
        content = path.read_bytes()
        with suppress(zlib.error):
            content = zlib.decompress(content, wbits=47)
        if any(word in content.lower() for word in (b"secret lane", b"hidden row", b"quince")):
            found.add(path.name)
    return found


def test_no_result_log_or_error_holds_a_value(cli):
    methods = ["last-order", "mine.py:Logging", "mine.py:Failing"]
    run = cli("bench", "shop.json", "--method", *methods, "--jobs", 1, "--no-report")
    assert run.status == 1
    assert "Secret" in run.err  # The terminal shows the error whole.
    assert leaks("results") == set()
    assert "log.txt" in leaks("dialogym/private")
    assert "Secret" in Path(run.err.split("of mine.py:Failing: ")[1].split()[0]).read_text()
    (error,) = [run.error for run in load_results("results") if run.error]
    assert "when it was built: KeyError: [message withheld" in error
    assert error.endswith("mine.py, line 14)")


def test_record_keeps_the_dialogues():
    bench("shop.json", "last-order", out="results")
    bench("shop.json", "last-order", out="results", record=True)
    assert "Secret Lane" in str(load_dialogues("results").transcript.tolist())


@pytest.mark.slow
def test_a_new_report_leaves_out_what_old_results_hold(cli):
    before = leaks("results-4")
    run = cli("bench", "shop.json", "--method", "random", "--jobs", 1, "--out", "results-4")
    assert run.status == 0
    assert cli("report", "results-4").status == 0
    assert leaks("results-4") == before


def test_a_methods_old_files_move_out_of_the_folder():
    from dialogym.benchmarks.run.store import _folder_name

    (old,) = [run.config for run in load_results("results-4") if run.config.method == "last-order"]
    (folder := Path("results-4/logs", _folder_name(old, 0))).mkdir(parents=True)
    (folder / "paid.json").write_text("7 Secret Lane")
    bench("shop.json", "last-order", out="results-4")
    assert "paid.json" in leaks("dialogym/private") - leaks("results-4")
