"""The Python examples in the last release's docs run unchanged. They are read from the history."""

import re
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest

RELEASE = "655d25f"
PAGES = """adaptation bayes-coffee bayes-negotiation chat check clusters coffee extending
hard-tracks methods minari negotiation petal play ranking real-people results sb3 serving shop
submitting text tracks vector"""


def released(path):
    show = ["git", "show", f"{RELEASE}:{path}"]
    shown = subprocess.run(show, cwd=Path(__file__).parent, capture_output=True, encoding="utf-8")
    if shown.returncode:
        pytest.skip("this copy has no history")
    return shown.stdout


@pytest.mark.slow
@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in PAGES.split())])
def test_a_released_page_runs(page, tmp_path):
    blocks = re.findall(r"^```python\n(.*?)^```$", released(page), re.MULTILINE | re.DOTALL)
    subprocess.run([sys.executable, "-c", "\n".join(blocks)], cwd=tmp_path, check=True)


def test_every_released_public_name_imports():
    top, _, others = released("docs/api.md").partition("## In modules")
    names = [f"dialogym:{name}" for name in re.findall(r"`(\w+)`", top)]
    for module, listed in re.findall(r"^\| `([\w.]+)` \|(.*)", others, re.MULTILINE):
        names += [f"{module}:{name}" for name in re.findall(r"`(\w+)`", listed)]
    assert len(names) > 60
    for name in [*names, "dialogym.transfer.sb3:Sb3Method"]:
        assert resolve_name(name) is not None
