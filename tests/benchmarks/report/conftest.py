import csv

import numpy as np
import pytest

from dialogym import write_report
from dialogym.benchmarks.run.results import Run, RunConfig

ROLES = {"popular": "generic", "frozen": "generic", "oracle": "informed", "specialist": "informed"}


@pytest.fixture(scope="session")
def invented():
    """Runs with a given score for each seed: two users of two kinds, 0.1 below and above it."""

    def make(method, scores, track="coffee-a", learning=4, test=0, **changes):
        game = "negotiation" if track.startswith("negotiation") else "coffee"
        budgets = {"sources": 3, "source_dialogues": 5, "targets": 2}
        budgets |= {"learning": learning, "test": test, "scored": "learning"}
        settings = {"name": track, "game": game, "budgets": budgets, "population": {"type": "x"}}
        fields = {"track": settings, "seed": 0, "targets": None, "synthetic": True}
        fields |= {"method": method, "settings": {}, "forget": False, "code": "c0de"}
        fields |= {"versions": {"numpy": "9.9"}, "role": ROLES.get(method, "")}
        fields |= {"built_in": method in (*ROLES, "random")}
        config = RunConfig(**fields | changes)
        others = {"success": 1.0, "length": 3.0}
        others |= (
            {"effort": 2.0, "first_guess": 0.5, "effortless": 0.25} if game == "coffee" else {}
        )
        runs = []
        for seed, score in enumerate(scores):
            users = {"dialogues": [learning or test] * 2, "kind": ["shy", "bold"]}
            users |= {"score": [score - 0.1, score + 0.1]}
            rise = np.arange(learning + test) - (learning - 1) / 2
            curves = {"users": [2] * len(rise), "score": (score + rise / 1000).tolist()}
            for name, value in others.items():
                users[name], curves[name] = [value] * 2, [value] * len(rise)
            sample = {"target": 0, "number": 0, "score": score, "lines": ["User: Hello: there"]}
            runs.append(Run(config, seed, "dialogym bench x", 0.5, users, curves, [sample]))
        return runs

    return make


@pytest.fixture(scope="session")
def sheet():
    def read(folder, name):
        with (folder / "tables" / f"{name}.csv").open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file, quoting=csv.QUOTE_MINIMAL))

    return read


@pytest.fixture
def drawn(monkeypatch):
    """The plots that get drawn, without the time that drawing takes."""
    from dialogym.benchmarks.report import drawing

    plots = {}

    def draw(plot, formats):
        plots[plot.name] = plot
        return dict.fromkeys(formats, b"dialogym-plot")

    monkeypatch.setattr(drawing, "draw", draw)
    return plots


@pytest.fixture
def report(tmp_path, drawn):
    """Writes a report, and gives its Markdown."""

    def write(runs, **options):
        write_report(runs, tmp_path, **options)
        return (tmp_path / "report.md").read_text(encoding="utf-8")

    return write
