"""`dialogym bench` in this process: its rows, outside methods, failures and stored results."""

import errno
import os
import sys
from pathlib import Path

import pytest

from dialogym.agents.coffee.simple_rules import LastOrder
from dialogym.benchmarks.run.leaderboard import bench as bench_from_python
from dialogym.benchmarks.run.specs import from_class
from dialogym.benchmarks.run.store import Store

TRACK = """
game = "coffee"
seeds = 2
budgets = {sources = 6, source_dialogues = 4, targets = 4, learning = 3}
"""
METHOD = """
{top}
class Mine:
    def __init__(self, task, seed, action=0):
        self.action, self.met = action, -1
    def new_agent(self, seed):
        self.met, self.number = self.met + 1, -1
        return self
    def act(self, turn):
        self.number += turn.first
        {act}
        return self.action
"""


def write_method(path="mine.py", top="", act="pass"):
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text(METHOD.format(top=top, act=act))
    return f"{path}:Mine"


def stored():
    """Each run's file, with a number that changes when it is written again."""
    return {path: path.stat().st_ino for path in Path("results").glob("*/*/*.json")}


def by_method(run):
    return {row["method"]: row for row in run.rows}


@pytest.fixture
def bench(cli, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    Path("tiny.toml").write_text(TRACK)

    def run(*methods, options=()):
        quick = ["--jobs", 1, "--no-report", "--json"]
        return cli("bench", "tiny.toml", "--method", *methods, *quick, *options)

    return run


def test_a_line_for_each_method_and_reference(bench):
    run = bench("last-order")
    rows = by_method(run)
    assert (run.status, set(rows)) == (0, {"last-order", "ask-all", "popular", "oracle"})
    expected = {"track": "tiny", "method": "ask-all", "seeds": 2, "synthetic": True}
    expected |= {"score": 1.15, "low": 1.15, "high": 1.15, "success": 1, "length": 5, "effort": 4}
    assert {key: rows["ask-all"][key] for key in expected} == pytest.approx(expected)
    assert rows["oracle"]["normalized"] == 1
    assert run.rows == bench_from_python("tiny.toml", "last-order").rows()


def test_only_the_test_dialogues_count_where_the_track_says_so(bench):
    Path("tiny.toml").write_text(TRACK.replace("}", ', test = 2, scored = "test"}'))
    run = bench_from_python("tiny.toml", "last-order").runs[0]
    assert run.users["dialogues"] == [2] * 4
    assert run.mean() == pytest.approx(sum(run.curves["score"][3:]) / 2)


def test_the_table_and_the_report_hold_all_that_the_folder_has(bench, cli):
    bench("most-frequent")
    run = cli("bench", "--method", "last-order", "tiny.toml", "--jobs", 1, "--against", "ask-all")
    assert "tiny (synthetic users)" in run.out
    assert "minus ask-all" in run.out
    assert "Report: results/report.html" in run.err
    assert "most-frequent" in Path("results/report.html").read_text(encoding="utf-8")
    assert cli("report", "results", "--json").rows == bench("last-order", "most-frequent").rows


def test_figures_depend_on_the_seed_and_not_on_other_methods(bench):
    def row(*methods, options=()):
        folder = f"results-{len(list(Path().iterdir()))}"
        return by_method(bench(*methods, options=["--out", folder, *options]))["random"]

    assert row("random") == row("most-frequent", write_method(), "random")
    assert row("random")["score"] != row("random", options=["--seed", 1])["score"]


def test_shrunk_and_forgetting_results_are_marked_and_kept_apart(bench):
    full = by_method(bench("last-order"))
    assert all(row["targets"] == 2 for row in bench("last-order", options=["--targets", 2]).rows)
    assert by_method(bench("last-order", options=["--targets", 99])) == full
    rows = by_method(bench("last-order", options=["--forget", "--against", "last-order"]))
    assert rows["last-order"]["forget"]
    assert rows["last-order"]["score"] == pytest.approx(1.15)  # It can only ask.
    assert rows["oracle"]["score"] == full["oracle"]["score"]


def test_a_method_comes_from_a_file_a_module_or_a_class(bench, monkeypatch):
    source = "from dialogym.agents.coffee.simple_rules import LastOrder\nprint('hello')\n"
    source += "class Mine(LastOrder): pass\n"
    Path("own_package").mkdir()
    for name, text in {"a.py": source, "own_package/b.py": source}.items():
        Path(name).write_text(text)
    monkeypatch.syspath_prepend(Path.cwd())
    run = bench("last-order", "a.py:Mine", "own_package.b:Mine")
    rows = by_method(run)
    rows["class"] = bench_from_python("tiny.toml", LastOrder).rows("LastOrder")[0]
    assert rows["a.py:Mine"]["score"] == rows["last-order"]["score"]
    assert rows["own_package.b:Mine"]["score"] == rows["last-order"]["score"]
    assert rows["class"]["score"] - rows["class"]["difference"] == pytest.approx(
        rows["last-order"]["score"]
    )
    assert "hello" in run.err


def test_two_methods_may_each_have_a_helper_of_the_same_name(bench):
    methods = []
    for folder in ("one", "two"):
        act = f"from kit.parts import NAME; assert NAME == {folder!r}"
        methods.append(write_method(f"{folder}/mine.py", "import json", act))
        Path(folder, "json.py").write_text("raise RuntimeError('not the real one')")
        Path(folder, "kit").mkdir()
        Path(folder, "kit", "parts.py").write_text("from .name import NAME")
        Path(folder, "kit", "name.py").write_text(f"NAME = {folder!r}")
    run = bench(*methods)
    assert run.status == 0, run.err


def test_a_setting_that_json_cannot_hold_is_passed_on(bench):
    seen = []

    def run(note):
        method = from_class(Calling, call=lambda: seen.append(note))
        bench_from_python("tiny.toml", [method], seeds=1, out="results")

    run("first")
    run("second")
    assert seen == ["first", "second"]


class Calling(LastOrder):
    def __init__(self, task, seed, call):
        super().__init__(task, seed)
        call()


@pytest.mark.parametrize(
    ("act", "cause"),
    [
        ("raise KeyError('oops')", "KeyError: 'oops' ("),
        ("raise SystemExit(0)", "SystemExit"),
        ("return 10**6", "1000000"),
        ("return None", "None"),
    ],
)
def test_a_failure_names_the_user_and_the_dialogue_and_spares_the_others(bench, act, cause):
    method = write_method(act=f"if (self.met, self.number) == (2, 1): {act}")
    run = bench(method, "last-order")
    rows = by_method(run)
    assert run.status == 1
    assert "score" not in rows[method]
    assert rows[method]["error"].startswith(
        "replicate 0 of --seed 0, with target user 2, in dialogue 2: "
    )
    assert cause in rows[method]["error"]
    assert rows["last-order"]["seeds"] == 2
    assert "Traceback" not in run.err


def test_a_file_that_fails_on_import_gets_a_row_too(bench):
    method = write_method(top="import no_such_package")
    run = bench(method)
    assert run.status == 1
    assert "no_such_package" in by_method(run)[method]["error"]


def test_a_failed_seed_stays_in_the_report_until_it_has_been_run_again(bench, cli):
    method = write_method(top="import os", act="assert not os.path.exists('broken')")
    bench(method, options=["--seeds", 1])
    Path("broken").touch()
    assert bench(method).status == 1
    assert "score" not in by_method(cli("report", "results", "--json"))[method]
    Path("broken").unlink()
    assert by_method(bench(method))[method]["seeds"] == 2


def test_ctrl_c_inside_compiled_code_is_no_failure_of_the_method(bench):
    run = bench(write_method(act="raise SystemError from KeyboardInterrupt()"))
    assert run.status == 130


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["kmedods"], "kmedoids"),
        (["kmedoids"], "plays only negotiation"),
        (["absent.py:Mine"], "cannot read absent.py"),
        (["absent.module:Mine"], "no Python module absent.module"),
        (["mine.py:Yours"], "it has Mine"),
        (["bad.py:Mine"], "not valid Python"),
        (["last-order,colour=3"], "colour"),
        (["random", "--against", "nobody"], "ask-all, oracle, popular, random"),
        (["random", "--seeds", 10**9], "from 1 to 1000"),
        (["random", "--timeout", "nan"], "timeout must be"),
        (["random", "--timeout", 9, "--pdb"], "pdb needs this process"),
        (["random", "--out", "mine.py/results"], "cannot write mine.py/results"),
    ],
)
def test_a_mistake_is_named_before_any_work(bench, arguments, named):
    write_method()
    write_method("bad.py", top="def")
    run = bench(*arguments)
    assert (run.status, run.out) == (2, "")
    assert named in run.err
    assert not stored()


def test_only_what_is_missing_is_run(bench):
    first = bench("last-order")
    before = stored()
    assert bench("last-order").rows == first.rows
    assert stored() == before
    bench("last-order", "random", options=["--seeds", 3])
    assert before.items() < stored().items()
    assert len(stored()) == 5 * 3


@pytest.mark.parametrize(
    ("file", "old", "new", "redone"),
    [
        ("mine.py", "action=0", "action=1", 2),
        ("helper.py", "0", "1", 2),
        ("tiny.toml", "learning = 3", "learning = 4", 8),
        ("tiny.toml", "seeds = 2", 'description = "Nothing hangs on this"\nseeds = 2', 2),
    ],
)
def test_results_of_other_code_or_settings_are_never_mixed_in(bench, file, old, new, redone):
    Path("helper.py").write_text("OFFSET = 0")
    method = write_method(top="import helper", act="return self.action + helper.OFFSET")
    bench(method)
    before = stored()
    Path(file).write_text(Path(file).read_text().replace(old, new))
    rows = bench(method).rows
    assert len(stored()) - len(before) == redone
    assert rows == bench(method, options=["--out", "fresh"]).rows


def test_an_edited_helper_is_imported_afresh(bench):
    method = write_method(top="import helper", act="assert helper.MENDED")
    for mended in (False, True):
        Path("helper.py").write_text(f"MENDED = {mended}")
        assert bench(method).status == (0 if mended else 1)


def test_a_run_with_another_seed_hides_nothing(bench):
    bench("last-order")
    bench("random", options=["--seed", 1000])
    bench("most-frequent")
    found = {(run.config.seed, run.config.method) for run in Store("results").latest()}
    assert found > {(0, "last-order"), (0, "most-frequent"), (1000, "random"), (1000, "oracle")}
    assert len(found) == 3 + 2 * 3


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: b"",
        lambda path: path.read_bytes()[:-40],
        lambda path: path.read_bytes().replace(b'"length": [', b'"length": [1'),
        lambda path: b"\xff\x00" * 99,
        lambda path: b"[]",
        lambda path: path.with_name("1.json").read_bytes(),
    ],
)
def test_a_damaged_unit_is_named_and_redone(bench, caplog, damage):
    first = bench("last-order")
    (path,) = Path("results").glob("*/last-order-*/0.json")
    path.write_bytes(damage(path))
    before = stored()
    assert bench("last-order").rows == first.rows
    assert str(path) in caplog.text
    assert [one for one, number in stored().items() if number != before[one]] == [path]


def test_damage_to_another_method_only_leaves_that_out_of_the_report(bench):
    bench("last-order")
    (path,) = Path("results").glob("*/last-order-*/0.json")
    path.write_text("")
    run = bench("random", options=["--report"])
    assert run.status == 0
    assert str(path) in run.err
    assert "last-order" not in Path("results/tables/scores.csv").read_text(encoding="utf-8")


def test_a_full_disk_is_a_clear_error_that_loses_nothing(bench, monkeypatch):
    expected = bench("last-order", options=["--out", "elsewhere"]).rows
    bench("last-order", options=["--seeds", 1])
    before = stored()

    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        run = bench("last-order")
        assert run.status == 2
        assert "1.json: No space left on device" in run.err
        assert stored() == before
        assert not list(Path("results").rglob("*.draft"))
        run = bench("last-order", options=["--seeds", 1, "--report"])
        assert (run.status, len(run.rows)) == (2, 4)  # Only the report could not be written.
    assert bench("last-order").rows == expected
