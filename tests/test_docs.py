"""The docs' examples run, their commands exist, and their links lead somewhere."""

import ast
import re
import shlex
import sys
from importlib import import_module
from pathlib import Path
from types import ModuleType

import pytest
import typer

from dialogym.benchmarks.methods import METHODS
from dialogym.benchmarks.metrics import METRICS
from dialogym.benchmarks.suites import SUITES
from dialogym.benchmarks.tracks.loading import TRACKS
from dialogym.benchmarks.tracks.track import POPULATIONS
from dialogym.cli.main import COMMANDS, spread
from dialogym.envs.games import GAMES

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, *kinds):
    found = re.findall(r"^```([\w ]*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)
    return [code for kind, code in found if kind in kinds]


def pages_with(kind):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, kind)]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for table in (GAMES, METHODS, METRICS, POPULATIONS, SUITES, TRACKS):  # A page may add to them.
        monkeypatch.setattr(table, "_entries", dict(table._entries))
    monkeypatch.setitem(sys.modules, "page", module := ModuleType("page"))

    def run_blocks(page, *kinds):
        for number, code in enumerate(blocks(page, *kinds), 1):
            exec(compile(code, f"{page.name}, block {number}", "exec"), vars(module))

    return run_blocks


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_examples_run(page, run):
    run(page, "python")


@pytest.mark.slow
@pytest.mark.parametrize("page", pages_with("python slow"))
def test_long_python_examples_run(page, run):
    run(page, "python", "python slow")


@pytest.mark.parametrize("page", pages_with("sh"))
def test_commands_parse(page):
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        if line.startswith("dialogym "):
            _, name, *arguments = shlex.split(re.split(r" [>|&]", line)[0], comments=True)
            app = typer.Typer()
            app.command()(import_module(f"dialogym.cli.{COMMANDS[name]}").command)
            typer.main.get_command(app).make_context(name, spread(arguments))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]


def test_the_readme_leads_to_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[2:] if f"docs/{page.name}" not in readme] == []


def public_names():
    """By module, as the API page lists them."""
    top, _, others = (ROOT / "docs" / "api.md").read_text().partition("## In modules")
    names = {"dialogym": set(re.findall(r"`(\w+)`", top))}
    for module, listed in re.findall(r"^\| `([\w.]+)` \|(.*)", others, re.MULTILINE):
        names[module] = set(re.findall(r"`(\w+)`", listed))
    return names


def test_the_api_page_lists_the_top_level_and_only_what_exists():
    public = public_names()
    assert public["dialogym"] == set(import_module("dialogym").__all__)
    for module, names in public.items():
        assert names <= set(dir(import_module(module)))


def test_docs_and_examples_import_only_public_names():
    codes = [code for page in PAGES for code in blocks(page, "python", "python slow")]
    codes += [path.read_text() for path in (ROOT / "examples").rglob("*.py")]
    imports = (node for code in codes for node in ast.walk(ast.parse(code)))
    public = public_names()
    for node in (node for node in imports if isinstance(node, ast.ImportFrom)):
        if node.module.partition(".")[0] == "dialogym":
            assert {alias.name for alias in node.names} <= public.get(node.module, set())
