import shutil
import subprocess
import sys
from argparse import Namespace

import pytest

from dialogym import fingerprint
from dialogym.fingerprint import CORE, code_digest, package_digest, source_digest


def test_a_digest_follows_imports_from_dialogym(tmp_path):
    (tmp_path / "top.py").write_text("import json\ndef f():\n    from dialogym.seeds import Seeds")
    whole = code_digest(tmp_path / "top.py")
    assert code_digest(tmp_path / "top.py", without=[CORE / "seeds.py"]) != whole
    assert code_digest(tmp_path / "top.py", without=[CORE / "jit.py"]) == whole


@pytest.mark.parametrize(
    ("name", "counts"),
    [("remarks/targets.toml", True), ("a.py", True), ("__pycache__/a.pyc", False)],
)
def test_the_packages_digest_covers_its_data(tmp_path, monkeypatch, name, counts):
    assert all(folder.is_dir() for folder in fingerprint._FOLDERS)
    monkeypatch.setattr(fingerprint, "_FOLDERS", [tmp_path])
    (tmp_path / name).parent.mkdir(exist_ok=True)
    digests = set()
    for text in "12":
        (tmp_path / name).write_text(text)
        digests.add(package_digest.__wrapped__())
    assert len(digests) == 1 + counts


def test_versions_of_a_users_code_are_told_apart():
    def scaled(factor):
        return lambda score: factor * score

    assert source_digest(scaled(1)) != source_digest(scaled(2))
    assert source_digest(Namespace(a=1)) == source_digest(Namespace(a=1))
    assert source_digest(Namespace(a=1)) != source_digest(Namespace(a=2))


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
