import shutil
import subprocess
import sys
from importlib import import_module

import pytest

from dialogym.benchmarks.methods import METHODS, register_method
from dialogym.benchmarks.run.plan import _games_code
from dialogym.benchmarks.run.specs import parse_methods
from dialogym.fingerprint import CORE, code_digest, module_file, object_digest, reachable


def test_a_digest_follows_imports_and_nothing_else(tmp_path):
    texts = {"top": "def f():\n    import mid", "mid": "from low import x", "low": "", "aside": ""}
    for name, text in texts.items():
        (tmp_path / f"{name}.py").write_text(text)
    before = code_digest(tmp_path / "top.py", root=tmp_path)
    (tmp_path / "aside.py").write_text("x = 2")
    assert code_digest(tmp_path / "top.py", root=tmp_path) == before
    (tmp_path / "low.py").write_text("x = 2")
    assert code_digest(tmp_path / "top.py", root=tmp_path) != before


def test_a_cached_kernel_notices_a_change_in_another_file(tmp_path, monkeypatch):
    package = shutil.copytree(CORE, tmp_path / "dialogym")
    (package / "__init__.py").write_text("")  # The games are not copied.
    (package / "caller.py").write_text(
        "from dialogym.callee import answer\nfrom dialogym.jit import kernel\n"
        "@kernel\ndef ask():\n    return answer()\n"
    )
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    command = [sys.executable, "-B", "-c", "from dialogym.caller import ask; print(ask())"]
    for answer in "12":
        callee = f"from dialogym.jit import rule\n@rule\ndef answer():\n    return {answer}\n"
        (package / "callee.py").write_text(callee)
        assert subprocess.check_output(command, cwd=tmp_path, text=True).strip() == answer
    assert len(list((tmp_path / "cache").rglob("*.nbc"))) == 2


@pytest.mark.parametrize(
    ("text", "module"),
    [
        ("from dialogym.transfer.orchestrator import blame", "transfer.failures"),
        ("from dialogym.benchmarks.units import MEASURES", "benchmarks.metrics"),
        ("from dialogym import MetaEpisode", "envs.meta"),
        ("import dialogym as dg\nclass Mine(dg.MetaEpisode): pass", "envs.meta"),
        ("from dialogym import *\nMetaEpisode", "envs.meta"),
    ],
)
def test_old_and_top_level_names_lead_to_their_code(tmp_path, text, module):
    (tmp_path / "mine.py").write_text(text)
    assert module_file(f"dialogym.{module}") in reachable([tmp_path / "mine.py"])


def test_a_digest_notices_an_edit_behind_a_registered_name(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(METHODS, "_entries", dict(METHODS._entries))
    (tmp_path / "registered.py").write_text("import its_rules\nclass Mine: pass")
    seen = set()
    for text in ("x = 1", "x = 2", "x = 1"):
        (tmp_path / "its_rules.py").write_text(text)
        own = import_module("registered").Mine
        register_method("by-name", "registered:Mine")
        register_method("by-class", own)
        seen |= {object_digest(own), *(spec.code for spec in parse_methods(["by-name"]))}
        seen.add(("class", parse_methods(["by-class"])[0].code))
        del sys.modules["registered"], sys.modules["its_rules"]
    assert len(seen) == 2 * 3


@pytest.mark.parametrize("game", ["coffee", "negotiation"])
def test_a_built_in_games_rules_and_reader_count(game):
    parts = {module_file(f"dialogym.envs.{game}.{part}") for part in ("rules", "reader", "game")}
    assert parts <= _games_code(game).files.keys()
