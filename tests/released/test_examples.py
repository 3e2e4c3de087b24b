"""The examples in the last release's docs run unchanged. They are read from the history."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

RELEASE = "e23f16c"
PAGES = "adaptation bayes-coffee bayes-negotiation check clusters coffee methods minari negotiation"
PAGES += " people petal ranking results sb3 shop text tracks vector"


@pytest.mark.slow
@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in PAGES.split())])
def test_a_released_page_runs(page, tmp_path):
    show = ["git", "show", f"{RELEASE}:{page}"]
    shown = subprocess.run(show, cwd=Path(__file__).parent, capture_output=True, encoding="utf-8")
    if shown.returncode:
        pytest.skip("this copy has no history")
    blocks = re.findall(r"^```python\n(.*?)^```$", shown.stdout, re.MULTILINE | re.DOTALL)
    subprocess.run([sys.executable, "-c", "\n".join(blocks)], cwd=tmp_path, check=True)
