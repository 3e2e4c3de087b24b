"""What a method's author gets back: numbers, a folder, dialogues and tracebacks."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dialogym import bench
from dialogym.benchmarks.run.store import Store, load_dialogues
from dialogym.errors import InputError
from dialogym.transfer import failures

pytestmark = pytest.mark.usefixtures("project")
QUICK = ("--jobs", 1, "--no-report", "--json")
FAILING = """
import json, os
class Mine:
    def __init__(self, task, seed):
        os.chdir("..")
    def new_agent(self, seed):
        return self
    def act(self, turn):
        return self.parse("{")
    def parse(self, suspect):
        return json.loads(suspect)
"""


class Single:
    """Counts its dialogues."""

    pretraining = "a million invented orders"

    def __init__(self, task, seed):
        self.task, self.agents = task, 0

    def new_agent(self, seed):
        self.agents += 1
        return Counter(self.agents)

    def report(self):
        if self.task.folder:
            with (self.task.folder / "log").open("a") as log:
                print(self.task.track, self.task.replicate, file=log)
        return {"agents": self.agents}


class Batched:
    def __init__(self, task, seed):
        pass

    def new_agents(self, seeds):
        return Counter(np.arange(len(seeds)) + 1)


class Counter:
    def __init__(self, place):
        self.place, self.dialogues = place, 0

    def act(self, turn):
        self.dialogues += turn.first
        return 0 * self.place

    def report(self):
        return {"dialogues": self.dialogues, "place": self.place, "loss": float("nan")}


def test_agents_numbers_are_means_and_the_methods_are_totals():
    single, batched = bench("tiny.toml", [Single, Batched]).runs
    assert batched.reported == {"dialogues": 3, "place": 2}
    assert (single.reported, single.totals) == (batched.reported | {"agents": 3}, ["agents"])
    assert (single.config.pretraining, batched.config.pretraining) == (Single.pretraining, "")
    assert single.config.summary == "Counts its dialogues."
    for run in bench("tiny.toml", [Single, Batched], forget=True).runs:
        assert run.reported["dialogues"] == 1


def test_a_report_that_is_no_table_of_numbers_is_named(monkeypatch):
    monkeypatch.setattr(Counter, "report", lambda self: {"mood": "fine"})
    assert "must be a dict of numbers" in bench("tiny.toml", Single).runs[0].error


def test_a_runs_folder_is_its_own_and_stays_over_reruns():
    for record in (False, True):
        bench("tiny.toml", [Single, Batched], seeds=2, out="results", record=record)
    logs = [(folder / "log").read_text() for folder in sorted(Path("results/logs").iterdir())]
    assert logs == ["tiny 0\n" * 2, "tiny 1\n" * 2]


def test_every_dialogue_is_recorded_and_no_figure_changes():
    methods = ["most-frequent", Single]
    plain = bench("tiny.toml", methods, out="results")
    with pytest.raises(InputError, match="--record"):
        load_dialogues("results")
    recorded = bench("tiny.toml", methods, out="results", record=True)
    for before, after in zip(plain.runs, recorded.runs, strict=True):
        assert (before.users, before.transcripts) == (after.users, after.transcripts)
    table = load_dialogues("results")
    own = table[table.method == "most-frequent"]
    assert own[["user", "dialogue"]].to_numpy().tolist() == [
        [user, number] for user in range(3) for number in (1, 2, 3)
    ]
    assert own.learning.tolist() == [True, True, False] * 3
    assert own[own.scored].score.mean() == pytest.approx(plain.runs[0].mean())
    assert own.transcript.iloc[2] == plain.runs[0].transcripts[1]["lines"]
    file = Store("results").record_path(plain.runs[0].config, 0)
    assert pd.read_json(file, lines=True).score.tolist() == pytest.approx(own.score.tolist())


def test_a_failure_points_to_the_users_line_and_keeps_its_traceback(cli, project, tmp_path):
    project({"mine.py": FAILING})
    run = cli("bench", "tiny.toml", "--method", "mine.py:Mine", *QUICK)
    assert run.rows[0]["error"].endswith("mine.py, line 11)")
    assert Path.cwd() == tmp_path
    (stored,) = Store("results").latest()
    assert 'return self.parse("{")' in stored.traceback
    assert "decoder.py" in stored.traceback
    assert Path(run.err.split("mine.py:Mine: ")[-1].strip()).read_text() == stored.traceback


@pytest.mark.parametrize(
    "command",
    [
        ["bench", "tiny.toml", "--seeds", 2, "--no-report", "--method"],
        ["check", "--track", "tiny.toml"],
    ],
)
def test_the_debugger_opens_once_in_the_users_frame(cli, project, monkeypatch, command):
    project({"mine.py": FAILING})
    monkeypatch.setattr("sys.stdin", io.StringIO("p suspect * 3\ncontinue\n"))
    run = cli(*command, "mine.py:Mine", "--pdb", "--json")
    assert (run.status, len(run.rows), run.err.count("(Pdb)")) == (1, 1, 2)
    assert "'{{{'" in run.err


def test_a_method_that_moves_as_it_is_imported_finds_its_files_and_results_stay(project):
    top = "import os\nos.chdir(os.path.dirname(__file__))\n"
    text = FAILING.replace('os.chdir("..")', 'open("weights").close()').replace('"{"', '"0"')
    project({"model/mine.py": top + text, "model/weights": ""})
    board = bench("tiny.toml", "model/mine.py:Mine", seeds=2, out="results")
    assert [run.error for run in board.runs] == [None, None]
    assert Store("results").latest() == board.runs


def test_a_stored_method_can_be_compared_with_and_removed(cli):
    def methods():
        return [(run.config.seed, run.config.method) for run in Store("results").latest()]

    old = cli("bench", "tiny.toml", "--method", "random", *QUICK).rows[0]
    cli("bench", "tiny.toml", "--method", "random", "--seed", 1000, *QUICK)
    (row,) = cli("bench", "tiny.toml", "--method", "ask-all", "--against", "random", *QUICK).rows
    assert row["difference"] == pytest.approx(row["score"] - old["score"])
    for mistake, named in [([], "say which"), (["rnadom"], "the methods random, ask-all")]:
        assert named in cli("remove", *mistake).err
    assert cli("remove", "random", "--seed", 0).out == "Removed random on tiny, --seed 0\n"
    assert methods() == [(0, "ask-all"), (1000, "random")]
    cli("bench", "tiny.toml", "--method", "random", *QUICK)
    assert len(methods()) == 3


def test_control_characters_do_not_reach_the_terminal(cli, project):
    name = json.dumps("a\x1b[2Jb\x9b")
    project({"tiny.toml": f"name = {name}\n" + Path("tiny.toml").read_text()})
    project({"mine.py": FAILING.replace("return json.loads(suspect)", f"raise OSError({name})")})
    run = cli("bench", "tiny.toml", "--method", "mine.py:Mine", "--jobs", 1, "--no-report")
    assert r"a\x1b[2Jb\x9b" in run.out
    assert r"OSError: a\x1b[2Jb\x9b" in run.err
    assert not {"\x1b", "\x9b"} & set(run.out + run.err)


@pytest.mark.parametrize(
    ("inner", "expected"),
    [
        (["/home/mine.py", "/x/site-packages/torch/nn.py"], 1),
        (["/x/site-packages/a/b.py", "/x/site-packages/a/c.py", "/x/site-packages/d.py"], 2),
        (["/x/site-packages/tenacity/__init__.py", json.__file__], None),
    ],
)
def test_the_line_shown_is_the_users_or_that_of_the_installed_method(inner, expected):
    assert failures.users_frame([failures.__file__, *inner]) == expected
