"""When a stored run is used again, and when the user's code runs again."""

import os
from pathlib import Path

import pytest

from dialogym import Metric, Population, bench, from_class, load_results, load_track
from dialogym.benchmarks.metrics import METRICS
from dialogym.benchmarks.run import plan

METHOD = """
import os
from pathlib import Path
from dialogym.errors import RunPaused
WEIGHT = int(Path("weights").read_text())

class Mine:
    neutral_settings = ["limit"]
    def __init__(self, task, seed, limit=99):
        self.task = task
        if task.replicate >= limit:
            raise RunPaused("the limit is reached")
        if os.environ.get("STOP_AT") == str(task.replicate):
            raise KeyboardInterrupt
        assert os.environ.get("FAIL_AT") != str(task.replicate)
    def new_agent(self, seed):
        return self
    def act(self, turn):
        return 0
    def report(self):
        extra = __import__("ex" + "tra").EXTRA
        return {"value": WEIGHT + extra + int(os.environ.get("BONUS", 0))}
"""


@pytest.fixture(autouse=True)
def method_files(project):
    project({"mine.py": METHOD, "weights": "1", "extra.py": "EXTRA = 0"})


def run(method="mine.py:Mine", **options):
    """The values of the runs, and how many of them came from the store."""
    board = bench("tiny.toml", [method], **{"seeds": 3, "out": "results", **options})
    return [run.reported.get("value") for run in board.runs], board.reused


def interrupt(monkeypatch, method="mine.py:Mine"):
    with monkeypatch.context() as patch:
        patch.setenv("STOP_AT", "2")
        with pytest.raises(KeyboardInterrupt):
            run(method)


def test_the_users_code_runs_again_unless_reuse_is_given(project, monkeypatch):
    assert run() == ([1, 1, 1], 0)
    project({"weights": "2"})
    assert run(reuse=True) == ([1, 1, 1], 3)
    assert run() == ([2, 2, 2], 0)
    monkeypatch.setenv("BONUS", "5")
    assert run() == ([7, 7, 7], 0)
    assert run(reuse=True, seeds=4) == ([7, 7, 7, 7], 3)


def test_reuse_warns_of_an_edit(project, caplog):
    run()
    project({"mine.py": METHOD.replace("WEIGHT +", "9 +")})
    assert run(reuse=True) == ([1, 1, 1], 3)
    assert "mine.py:Mine has been edited" in caplog.text


def test_seeds_of_two_commands_are_never_averaged_together(project):
    run()
    project({"weights": "2"})
    run(seeds=1)
    assert [run.reported for run in load_results("results")] == [{"value": 2}]
    assert len(list(Path("results").glob("*/*/*.json"))) == 4


def test_an_interrupted_command_resumes_once(monkeypatch):
    interrupt(monkeypatch)
    assert run() == ([1, 1, 1], 2)
    assert run() == ([1, 1, 1], 0)


@pytest.mark.parametrize(
    ("file", "text"), [("mine.py", METHOD.replace("WEIGHT +", "4 +")), ("extra.py", "EXTRA = 3")]
)
def test_it_starts_again_if_a_file_that_it_loaded_has_changed(project, monkeypatch, file, text):
    interrupt(monkeypatch)
    project({file: text})
    assert run() == ([4, 4, 4], 0)


def test_it_starts_again_if_another_command_has_run_the_method_since(project, monkeypatch):
    interrupt(monkeypatch)
    project({"weights": "2"})
    assert run(seeds=1) == ([2], 0)
    assert run() == ([2, 2, 2], 0)


def test_a_class_without_a_file_is_not_resumed(monkeypatch):
    exec(METHOD, cell := {"__name__": "cell"})
    monkeypatch.syspath_prepend(Path.cwd())
    interrupt(monkeypatch, cell["Mine"])
    cell["WEIGHT"] = 2
    assert run(cell["Mine"]) == ([2, 2, 2], 0)


def test_a_pause_resumes_and_a_failure_does_not(monkeypatch):
    assert run("mine.py:Mine,limit=2") == ([1, 1, None], 0)
    assert run("mine.py:Mine,limit=3") == ([1, 1, 1], 2)
    monkeypatch.setenv("FAIL_AT", "2")
    assert run() == run() == ([1, 1, None], 0)


def test_built_in_runs_are_reused_until_the_package_changes(monkeypatch):
    assert [run("random")[1] for _ in range(2)] == [0, 3]
    monkeypatch.setattr(plan, "package_digest", lambda: "another")
    assert run("random")[1] == 0


def test_a_stored_run_takes_the_date_of_the_latest_import():
    for made, reused in [("2025-01-01T00:00:00+00:00", 0), ("2025-02-01T00:00:00+00:00", 1)]:
        track = load_track("tiny.toml").model_copy(update={"made": made})
        assert bench(track, "random", out="results").reused == reused
        assert [run.config.track_made for run in load_results("results")] == [made]


class Regulars(Population):
    def user(self, rng):
        return os.environ["CUSTOMER"]


def test_a_users_population_makes_built_in_methods_run_again(monkeypatch):
    track = load_track("tiny.toml").model_copy(update={"population": Regulars()})
    scores = []
    for customer in ("undecided", "regular"):
        monkeypatch.setenv("CUSTOMER", customer)
        scores.append(bench(track, "last-order", out="results").rows()[0]["score"])
    assert scores[0] < scores[1]


def test_a_users_metric_does_too(monkeypatch):
    for factor in (1, 2):
        metric = Metric("scaled", lambda played, by=factor: by * played["length"], ("coffee",))
        monkeypatch.setitem(METRICS._entries, "scaled", metric)
        assert bench("tiny.toml", "ask-all", out="results").rows()[0]["scaled"] == 5 * factor


def test_shared_work_does_not_outlive_its_command(monkeypatch):
    for bonus in (1, 2):
        monkeypatch.setenv("BONUS", str(bonus))
        assert run(from_class(Sharing), seeds=1) == ([bonus], 0)


class Sharing:
    def __init__(self, task, seed):
        self.new_agent, self.act = lambda seed: self, lambda turn: 0

    def pretrain(self, sources):
        self.value = sources.shared(read_bonus)

    def report(self):
        return {"value": self.value}


def read_bonus(sources, seed):
    return int(os.environ["BONUS"])


def test_the_command_says_how_many_runs_it_took(cli):
    words = ["bench", "tiny.toml", "--method", "mine.py:Mine", "random", "--jobs", 1, "--no-report"]
    for options, taken in [([], 0), ([], 1), (["--reuse"], 2)]:
        assert f"Took {taken} of 2 runs from results." in cli(*words, *options).err
