import shutil
import subprocess
import sys

from dialogym.fingerprint import CORE, code_digest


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
