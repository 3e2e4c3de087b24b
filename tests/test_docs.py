"""The docs' examples run, their commands exist, and their links lead somewhere."""

import ast
import re
import shlex
import subprocess
import sys
from collections import defaultdict
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib import import_module
from pathlib import Path
from threading import Thread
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
PAGES = [ROOT / f"{name}.md" for name in ("README", "CONTRIBUTING", "CHANGELOG")]
PAGES += sorted((ROOT / "docs").glob("*.md"))


def blocks(page, *kinds):
    """A block after the comment `<!-- slow -->` has the kind "slow python"."""
    pattern = r"^(?:<!-- (slow) -->\n)?```(\w*)\n(.*?)^```$"
    found = re.findall(pattern, page.read_text(), re.MULTILINE | re.DOTALL)
    return [code for slow, kind, code in found if f"{slow} {kind}".strip() in kinds]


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
@pytest.mark.parametrize("page", pages_with("slow python"))
def test_long_python_examples_run(page, run):
    run(page, "python", "slow python")


@pytest.mark.parametrize("page", pages_with("sh"))
def test_commands_parse(page):
    for line in "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines():
        if line.startswith("dialogym "):
            _, name, *arguments = shlex.split(re.split(r" [>|&]", line)[0], comments=True)
            app = typer.Typer()
            app.command()(import_module(f"dialogym.cli.{COMMANDS[name]}").command)
            typer.main.get_command(app).make_context(name, spread(arguments))


@pytest.mark.parametrize("page", PAGES[:3], ids=lambda page: page.name)
def test_links_outside_the_manual_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A broken link or anchor, or a page outside the navigation, fails the strict build."""
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", folder]
    built = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_the_site_can_be_searched_and_has_the_docstrings(site, browser):
    page = browser.new_page(viewport={"width": 1300, "height": 800})
    page.route(lambda url: not url.startswith(site), lambda route: route.abort())
    page.goto(f"{site}/api.html")
    assert "Run methods on tracks" in page.inner_text("article")
    page.get_by_placeholder("Search").click()
    page.get_by_text("Type to start searching").wait_for()
    page.keyboard.type("tangrams")
    page.locator(".md-search-result__link[href*='tangrams.html']").first.wait_for()


def public_names():
    """By module, as the API page lists them."""
    names = defaultdict(set)
    for path in re.findall(r"^::: (\S+)", (ROOT / "docs" / "api.md").read_text(), re.MULTILINE):
        module, _, name = path.rpartition(".")
        names[module].add(name)
    return names


def test_the_api_page_lists_the_top_level_and_only_what_exists():
    public = public_names()
    assert public["dialogym"] == set(import_module("dialogym").__all__)
    for module, names in public.items():
        assert names <= set(dir(import_module(module)))


def test_docs_and_examples_import_only_public_names():
    codes = [code for page in PAGES for code in blocks(page, "python", "slow python")]
    codes += [path.read_text() for path in (ROOT / "examples").rglob("*.py")]
    imports = (node for code in codes for node in ast.walk(ast.parse(code)))
    public = public_names()
    for node in (node for node in imports if isinstance(node, ast.ImportFrom)):
        if node.module.partition(".")[0] == "dialogym":
            assert {alias.name for alias in node.names} <= public.get(node.module, set())
