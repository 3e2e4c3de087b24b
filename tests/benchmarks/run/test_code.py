"""A stored figure belongs to the code that ran."""

import pickle
import sys
import time
from importlib import import_module, reload
from pathlib import Path

import pytest

from dialogym import bench
from dialogym.benchmarks.run.naming import named_methods
from dialogym.benchmarks.run.specs import parse_methods
from dialogym.errors import InputError

METHOD = """
{top}
class Mine:
    {declared}
    def __init__(self, task, seed, **settings):
        self.task, self.settings = task, settings
    def new_agent(self, seed):
        return self
    def act(self, turn):
        return 0
    def report(self):
        return {{"value": {value}}}
"""


def method(value, top="", declared=""):
    return METHOD.format(value=value, top=top, declared=declared)


def runs(*methods, **options):
    found = bench("tiny.toml", methods, out="results", **options).runs
    assert [run.error for run in found if run.error] == []
    return found


def values(*methods, **options):
    return [run.reported["value"] for run in runs(*methods, **options)]


def forget_modules(package):
    """As a new process would."""
    for name in [name for name in sys.modules if name.partition(".")[0] == package]:
        del sys.modules[name]


def a_tick_later():
    time.sleep(0.02)  # A file's time is coarser than the clock.


def test_an_installed_package_that_is_upgraded_runs_again(project):
    sys.path.append(str(Path("site-packages").absolute()))
    project({"site-packages/theirs/__init__.py": "from .inner import Mine"})
    for value in (1, 2):
        project({"site-packages/theirs/inner.py": method(value)})
        assert values("theirs:Mine") == [value]
        forget_modules("theirs")


@pytest.mark.parametrize("as_text", [False, True])
def test_old_code_is_not_stored_as_the_edited_file(project, caplog, as_text):
    def named():
        return "mine:Mine" if as_text else import_module("mine").Mine

    sys.path.append(str(Path.cwd()))
    project({"mine.py": method("VALUE", "from helper import VALUE"), "helper.py": "VALUE = 1"})
    import_module("mine")
    unedited = runs(named())[0]
    assert "edited" not in caplog.text
    a_tick_later()
    project({"helper.py": "VALUE = 2"})
    assert values(named()) == [1]
    assert "helper.py was edited after" in caplog.text
    reload(sys.modules["helper"]), reload(sys.modules["mine"])
    assert values(named()) == [2]
    for text, value in [("VALUE = 2", 2), ("VALUE = 1", 1)]:
        forget_modules("mine"), forget_modules("helper")
        project({"helper.py": text})
        assert values(named()) == [value]
    assert runs(named())[0].config == unedited.config


def test_a_file_that_is_edited_before_a_run_imports_it_gives_no_figure(project):
    sys.path.append(str(Path.cwd()))
    top = "def late():\n    import helper\n    return helper.VALUE"
    project({"mine.py": method("late()", top), "helper.py": "VALUE = 1"})

    def edit(done, total):
        if not done:
            project({"helper.py": "VALUE = 2"})

    (run,) = bench("tiny.toml", "mine:Mine", progress=edit).runs
    assert "helper.py was edited since bench read it" in run.error


def test_a_methods_code_is_the_same_on_every_track_and_its_libraries_are_recorded(project):
    top = "def never():\n    import yaml, not_installed\n    from PIL import Image"
    project({"mine.py": method(1, top), "other.toml": Path("tiny.toml").read_text()})
    Path("other.toml").write_text(Path("other.toml").read_text().replace("coffee", "negotiation"))
    one, other = (run.config for run in bench(["tiny.toml", "other.toml"], "./mine.py:Mine").runs)
    assert (one.method, one.method_code) == ("mine.py:Mine", other.method_code)
    assert {"pillow", "pyyaml"} <= {name.lower() for name in one.versions}


def test_a_class_that_no_file_holds_keeps_its_code_and_is_never_reused(project):
    exec(method(1), cell := {"__name__": "cell"})
    one, other = (runs(cell["Mine"])[0].config for _ in range(2))
    assert (one.method_code == other.method_code, one.code == other.code) == (True, False)


def test_settings_may_name_code_or_count_for_nothing(project):
    declared = "code_settings, neutral_settings = ['part'], ['threads']"
    project({"mine.py": method("self.settings['part'].VALUE", declared=declared)})
    for value in (1, 2):
        project({"parts/a.py": f"class Part:\n    VALUE = {value}"})
        (run,) = runs("mine.py:Mine,threads=1,part=parts/a.py:Part")
        assert run.reported == {"value": value}
    assert run.config.method == "mine.py:Mine,part=parts/a.py:Part"
    assert runs("mine.py:Mine,threads=8,part=parts/a.py:Part")[0].config == run.config


def test_a_file_reads_its_resources_and_its_package_as_after_a_plain_import(project):
    top = "from importlib.resources import files\nimport kit"
    read = "int(files({}).joinpath('n.txt').read_text())"
    project({"a/mine.py": method(read.format("kit"), top), "a/kit/__init__.py": ""})
    top = "from importlib.resources import files\nfrom .sums import ONE"
    project({"own/mine.py": method(read.format("__package__") + " + ONE", top)})
    project({"own/__init__.py": "", "own/sums.py": "ONE = 1", "own/n.txt": "5", "a/kit/n.txt": "3"})
    assert values("a/mine.py:Mine", "own/mine.py:Mine") == [3, 6]


def test_a_folder_of_its_helpers_name_does_not_hide_an_edit(project):
    sys.path.append("")
    for value in (1, 2):
        project({"model/mine.py": method("model.VALUE", "import model")})
        project({"model/model.py": f"VALUE = {value}"})
        assert values("model/mine.py:Mine") == [value]


def test_a_checkpoint_opens_after_a_plain_import_and_the_callers_modules_come_back(project):
    sys.path.append(str(Path.cwd()))
    saving = "(self.task.folder / 'own.pickle').write_bytes(pickle.dumps(Mine))"
    project({"mine.py": method(saving, "import pickle")})
    imported = import_module("mine")
    runs("mine.py:Mine")
    (checkpoint,) = Path("results/logs").glob("*/own.pickle")
    assert pickle.loads(checkpoint.read_bytes()) is imported.Mine


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [1, 2])
def test_joblib_runs_each_files_own_functions(project, jobs):
    for value in (1, 2):
        top = "import threading\nfrom joblib import Parallel, delayed\nLOCK = threading.Lock()\n"
        top += f"def work():\n    with LOCK:\n        return {value}"
        project({f"v{value}/policy.py": method("sum(Parallel(2)([delayed(work)()] * 3))", top)})
    assert values("v1/policy.py:Mine", "v2/policy.py:Mine", jobs=jobs) == [3, 6]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('ppo,kwargs={"arch":[64,64]},n=2', [("ppo", {"kwargs": {"arch": [64, 64]}, "n": 2})]),
        ('a,say="yes, please", b', [("a", {"say": "yes, please"}), ("b", {})]),
        ("a,x-y=True,z=1st,face=:(", [("a", {"x_y": True, "z": "1st", "face": ":("})]),
        ("./v1//a.py:M,url=a=b", [("v1/a.py:M", {"url": "a=b"})]),
    ],
)
def test_settings_are_read(text, expected):
    assert [(one.name, one.settings) for one in named_methods(text)] == expected


def test_a_value_that_the_shell_has_stripped_of_its_quotes_is_named():
    with pytest.raises(InputError, match="the setting kwargs must be JSON"):
        parse_methods(["random,kwargs={arch:[64,64]}"])
