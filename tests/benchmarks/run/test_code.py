"""Loading a method's files, and reading its settings."""

import pickle
import sys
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


def test_files_that_are_edited_during_a_command_run_as_they_were(project):
    top = "from pathlib import Path\ndef late():\n    import helper\n    return helper.VALUE"
    weight = "int(Path(__file__).with_name('weights').read_text())"
    project({"mine.py": method(f"late() * {weight}", top), "helper.py": "VALUE = 1"})
    project({"weights": "5"})
    sys.path.append(str(Path.cwd()))
    specs = parse_methods(["mine.py:Mine"])
    project({"helper.py": "VALUE = 2"})
    assert values(*specs) == [5]
    assert values("mine.py:Mine") == [10]


def test_a_file_that_is_edited_before_a_run_imports_it_gives_no_figure(project):
    top = "def late():\n    import helper\n    return helper.VALUE"
    project({"mine.py": method("late()", top), "helper.py": "VALUE = 1"})

    def edit(done, total):
        if not done:
            project({"helper.py": "VALUE = 2"})

    (run,) = bench("tiny.toml", "mine.py:Mine", progress=edit).runs
    assert "helper.py was edited while bench ran" in run.error


@pytest.mark.parametrize("name", ["random.py", "my-agent.py", "numpy.py"])
def test_a_file_may_have_any_name(project, name):
    for value in (1, 2):
        project({name: method(f"{value} * int(numpy.pi)", "import numpy")})
        assert values(f"{name}:Mine") == [3 * value]


def test_a_module_that_was_edited_after_its_import_is_named(project, caplog):
    project({"mine.py": method(1)})
    assert values("mine:Mine") == [1]
    project({"mine.py": method(2)})
    assert values("mine:Mine") == [1]
    assert caplog.text.count("mine.py was edited after its import") == 1
    reload(sys.modules["mine"])
    assert values("mine:Mine") == [2]
    assert caplog.text.count("mine.py was edited after its import") == 1


def test_a_methods_code_is_the_same_on_every_track_and_its_libraries_are_recorded(project):
    top = "def never():\n    import yaml, not_installed\n    from PIL import Image"
    project({"mine.py": method(1, top), "other.toml": Path("tiny.toml").read_text()})
    Path("other.toml").write_text(Path("other.toml").read_text().replace("coffee", "negotiation"))
    one, other = (run.config for run in bench(["tiny.toml", "other.toml"], "./mine.py:Mine").runs)
    assert (one.method, one.method_code) == ("mine.py:Mine", other.method_code)
    assert {"pillow", "pyyaml"} <= {name.lower() for name in one.versions}


def test_settings_may_name_code_or_count_for_nothing(project):
    declared = "code_settings, neutral_settings = ['part'], ['threads']"
    project({"mine.py": method("self.settings['part'].VALUE", declared=declared)})
    for value in (1, 2):
        project({"parts/a.py": f"class Part:\n    VALUE = {value}"})
        (run,) = runs("mine.py:Mine,threads=1,part=parts/a.py:Part")
        assert run.reported == {"value": value}
    assert run.config.method == "mine.py:Mine,part=parts/a.py:Part"
    assert runs("mine.py:Mine,threads=8,part=parts/a.py:Part", reuse=True)[0].config == run.config


@pytest.mark.parametrize("setting", ['part = "evil.py:Part"', 'load = "evil.pickle"'])
def test_a_track_cannot_name_code_or_a_file_to_load(project, setting):
    declared = "code_settings, file_settings = ['part'], ['load']"
    table = f'[methods."mine.py:Mine"]\n{setting}'
    project({"mine.py": method(1, declared=declared)})
    project({"tiny.toml": Path("tiny.toml").read_text() + table})
    with pytest.raises(InputError, match="give it in the command, not in a track"):
        runs("mine.py:Mine")


def test_a_tracks_settings_are_noted_and_text_stays_text(project):
    project({"mine.py": method(1, declared="text_settings = ['model']")})
    table = '[methods."mine.py:Mine"]\na = 1\nb = 2'
    project({"tiny.toml": Path("tiny.toml").read_text() + table})
    (run,) = runs("mine.py:Mine,model=3.10,b=3.10")
    assert run.config.settings == {"model": "3.10", "a": 1, "b": 3.1}
    assert run.config.track_settings == {"a": 1}


def test_each_of_several_models_is_one_seed(project):
    declared = "count_trainings = staticmethod(lambda settings: len(settings['models']))"
    project({"mine.py": method(1, declared=declared)})
    assert [run.config.trainings for run in runs("mine.py:Mine,models=[7,8,9]")] == [3] * 3
    with pytest.raises(InputError, match="has 3 models"):
        runs("mine.py:Mine,models=[7,8,9]", seeds=4)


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
        ('a,x={"on":False}', [("a", {"x": {"on": False}})]),
        ("a,y={'a':None,'b':[1,2]},z=1", [("a", {"y": {"a": None, "b": [1, 2]}, "z": 1})]),
        ("a,x={name},y=[sic", [("a", {"x": "{name}", "y": "[sic"})]),
        ("./v1//a.py:M,url=a=b", [("v1/a.py:M", {"url": "a=b"})]),
    ],
)
def test_settings_are_read(text, expected):
    assert [(one.name, one.settings) for one in named_methods(text)] == expected


@pytest.mark.parametrize("value", ["{arch:[64,64]}", "{thinking:false}"])
def test_a_value_that_the_shell_has_stripped_of_its_quotes_is_named(value):
    with pytest.raises(InputError, match="the setting kwargs must be JSON"):
        parse_methods([f"random,kwargs={value}"])
