import re
from dataclasses import replace
from pathlib import Path

import pytest

from dialogym import bench, from_class, load_track, make_track, write_report
from dialogym.agents.coffee.simple_rules import LastOrder
from dialogym.benchmarks.published import archive
from dialogym.benchmarks.published.merging import beside, reproduced
from dialogym.benchmarks.published.pages import refreshed
from dialogym.benchmarks.published.plan import batches
from dialogym.benchmarks.report import drawing
from dialogym.benchmarks.run import scoring
from dialogym.benchmarks.tracks.built_in import BUILT_IN

ROOT = Path(__file__).parents[2]


def test_all_that_is_planned_is_published_in_five_megabytes():
    for track, methods, forget in batches():
        runs = archive.of_track(track)
        assert set(methods) <= {run.config.method for run in runs if run.config.forget == forget}
        assert {run.config.seed for run in runs} == {0}
        if track in BUILT_IN:
            assert runs[0].config.track == load_track(track).settings
    assert sum(path.stat().st_size for path in archive.FOLDER.glob("*.gz")) < 5_000_000


def test_no_real_persons_dialogue_is_published():
    runs = [run for track in archive.tracks() for run in archive.of_track(track)]
    real = [run for run in runs if not run.config.synthetic]
    assert real
    assert not any(run.transcripts for run in real)


def test_the_tables_of_the_docs_are_those_of_the_published_results():
    pages = [path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]]
    assert len(re.findall("<!-- published", "".join(pages))) >= 8
    assert [page for page in pages if refreshed(page) != page] == [], "run make publish"


def test_a_run_of_today_reproduces_the_published_rows():
    runs = bench(["coffee-drift"], ["counts", "bayes"], seeds=1).runs
    assert reproduced(runs) == (5, 5)


@pytest.fixture
def own(tmp_path, monkeypatch):
    """Runs of a small track, of which most-frequent's and the references' are published."""
    monkeypatch.setattr(archive, "FOLDER", tmp_path)
    monkeypatch.setattr(drawing, "draw", lambda plot, formats: {"png": b""})
    budgets = {"sources": 5, "targets": 9, "learning": 6}
    population = {"loyalty": [0.5, 1.0]}
    track = make_track(
        {"name": "t", "game": "coffee", "budgets": budgets, "population": population}
    )
    archive.save("t", bench([track], ["most-frequent"], seeds=3).runs)
    return lambda *methods, **options: bench([track], methods, **{"seeds": 3} | options).runs


def test_a_published_method_gives_the_paired_differences_of_a_run_of_it(own, tmp_path):
    rows = scoring.rows(beside(own("last-order")), "most-frequent")
    direct = scoring.rows(own("last-order", "most-frequent"), "most-frequent")
    assert [row["method"] for row in rows if row.pop("published", False)] == ["most-frequent"]
    assert rows == [pytest.approx(row, abs=1e-9) for row in direct]
    text = write_report(own("last-order"), tmp_path).with_suffix(".md").read_text("utf-8")
    assert "| most-frequent ° |" in text
    assert "° Published with dialogym, and not run here." in text


@pytest.mark.parametrize("options", [{"seed": 1}, {"targets": 4}])
def test_results_of_other_users_get_no_published_rows(own, options):
    runs = own("last-order", **options)
    assert beside(runs) == runs


def test_a_method_that_differs_from_its_published_self_is_not_blended_with_it(own):
    runs = own("most-frequent", seeds=1)
    assert reproduced(runs) == (4, 4)
    assert scoring.rows(beside(runs)) == scoring.rows(runs)
    runs[0] = replace(runs[0], users=runs[0].users | {"score": [0.0] * 9})
    assert reproduced(runs) == (3, 4)
    seeds = {row["method"]: row["seeds"] for row in scoring.rows(beside(runs))}
    assert (seeds["most-frequent"], seeds["most-frequent (published)"]) == (1, 3)


def test_a_users_method_never_stands_for_the_published_one_of_its_name(own):
    runs = own(from_class(LastOrder, "most-frequent"))
    assert reproduced(runs) == (3, 3)  # The references.
    published = [row["method"] for row in scoring.rows(beside(runs)) if "published" in row]
    assert published == ["most-frequent (published)"]


def test_a_ranking_takes_a_method_from_here_or_from_the_published_rows_but_not_both(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(drawing, "draw", lambda plot, formats: {"png": b""})
    published = [*archive.of_track("language-mixed"), *archive.of_track("language-drift")]
    here = [
        replace(run, config=replace(run.config, code="here"))
        for run in published
        if run.config.role
        or (run.config.method, run.config.track_label) == ("counts", "language-mixed")
    ]
    text = write_report(here, tmp_path).with_suffix(".md").read_text("utf-8")
    tracks, _, ranking = text.partition("\n## Ranking")
    assert re.search(r"\| \d+ \| counts ° \|", ranking)
    assert "| **counts** |" in tracks
