import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

PLUGIN = Path(__file__).parents[2] / "examples" / "plugin"


def test_an_installed_plugin_is_listed_benched_checked_and_reported(tmp_path):
    source, site = shutil.copytree(PLUGIN, tmp_path / "plugin"), tmp_path / "site"
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--target", site, source]
    subprocess.run([*install, "--no-deps", "--no-build-isolation", "--no-index"], check=True)
    paths = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))

    def dialogym(*arguments):
        command = [sys.executable, "-m", "dialogym.cli", *arguments, "--json"]
        out = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": paths})
        return [json.loads(line) for line in out.splitlines()]

    listed = {(row["type"], row["name"]) for row in dialogym("list") if row["game"] == "guess"}
    assert {("game", "guess"), ("track", "guess-cold"), ("method", "favourite")} < listed

    rows = dialogym("bench", "guess-cold", "--method", "favourite", "random", "--jobs", "2")
    assert [row["method"] for row in rows] == ["favourite", "bisect", "random"]
    assert rows[0]["low"] > rows[1]["high"]
    assert rows[0]["normalized"] is None
    report = (tmp_path / "results" / "report.md").read_text(encoding="utf-8")
    assert "## guess-cold (synthetic users)" in report
    assert "| favourite | Begins with the number" in report
    assert {row["verdict"] for row in dialogym("check", "favourite")} == {"kept"}
