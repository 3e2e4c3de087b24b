"""The package as users install it."""

import json
import os
import shutil
import site
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def test_the_links_for_editors_match_the_tree():
    parts = [*(ROOT / "core").glob("*.py*"), *map(ROOT.joinpath, SETUP["package-dir"].values())]
    linked = {
        link.resolve() for link in (ROOT / ".links" / "dialogym").glob("*") if link.is_symlink()
    }
    assert linked == {part.resolve() for part in parts if part.name != "core"}, "run make links"


@pytest.mark.parametrize(
    "code", ["import dialogym", "from dialogym.cli.main import main; main(['--help'])"]
)
def test_importing_and_asking_for_help_load_nothing_heavy(code):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); "
    loaded = subprocess.check_output([sys.executable, "-c", report + code], text=True).split()
    assert "dialogym" in loaded
    assert not {"numba", "torch", "matplotlib", "pandas", "scipy"} & set(loaded)


@pytest.fixture(scope="module")
def installs(tmp_path_factory):
    """Folders that hold an install from a wheel, and one from a git URL."""
    work = tmp_path_factory.mktemp("installs")
    source = work / "source"
    for folder in SETUP["package-dir"].values():
        shutil.copytree(
            ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in "pyproject.toml", "README.md", "LICENSE", ".gitignore":
        shutil.copy(ROOT / name, source)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in ["init"], ["add", "."], ["commit", "--no-verify", "--no-gpg-sign", "-m", "All"]:
        subprocess.run([*git, *step], cwd=source, check=True, capture_output=True)
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", work, source], check=True)
    for name, what in {"wheel": next(work.glob("*.whl")), "git": f"git+{source.as_uri()}"}.items():
        install = [*PIP, "install", *OFFLINE, "--no-compile", "--target", work / name, what]
        subprocess.run(install, check=True)
    return work / "wheel", work / "git"


def contents(folder):
    return {file.relative_to(folder) for file in (folder / "dialogym").rglob("*") if file.is_file()}


def test_both_installs_hold_every_file_under_one_name(installs):
    expected = {
        Path(*package.split("."), file.relative_to(ROOT / folder))
        for package, folder in SETUP["package-dir"].items()
        for file in (ROOT / folder).rglob("*")
        if file.is_file() and "__pycache__" not in file.parts
    }
    for folder in installs:
        assert contents(folder) == expected
        assert {path.name.split("-")[0] for path in folder.iterdir()} == {"bin", "dialogym"}


def test_bench_runs_from_a_read_only_install(installs, tmp_path):
    folder = installs[0]
    before = contents(folder)
    # With -S the checkout's editable install is out of sight, and only the libraries are shared.
    paths = {"PYTHONPATH": os.pathsep.join([str(folder), *site.getsitepackages()])}
    command = [sys.executable, "-S", "-B", folder / "bin" / "dialogym", "bench", "negotiation-knn"]
    command += ["--method", "scratch", "--seeds", "1", "--targets", "2", "--json"]
    subprocess.run(["chmod", "-R", "a-w", folder], check=True)
    try:
        printed = subprocess.check_output(command, cwd=tmp_path, env=os.environ | paths, text=True)
    finally:
        subprocess.run(["chmod", "-R", "u+w", folder], check=True)
    scores = {row["method"]: row["score"] for row in map(json.loads, printed.splitlines())}
    assert scores["specialist"] > scores["scratch"] > 0.5
    assert contents(folder) == before  # Root could have written there, and nothing did.
