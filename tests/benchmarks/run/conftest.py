import sys
from pathlib import Path

import pytest

TRACK = """
game = "coffee"
seeds = 1
references = []
budgets = {sources = 3, source_dialogues = 2, targets = 3, learning = 2, test = 1}
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes files into the working folder, which has `tiny.toml`. Their modules are forgotten."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("dialogym.benchmarks.run.store.user_cache_path", tmp_path.joinpath)
    before = set(sys.modules)

    def write(texts):
        for name, text in texts.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        sys.path_importer_cache.clear()

    write({"tiny.toml": TRACK})
    yield write
    for name in set(sys.modules) - before:
        if str(tmp_path) in str(vars(sys.modules[name]).get("__file__")):
            del sys.modules[name]
