"""The folder of results. The zip files hold results of formats 3 and 4, from their releases."""

import zipfile
from pathlib import Path

import pytest

from dialogym.benchmarks.run.leaderboard import bench
from dialogym.benchmarks.run.store import Store
from dialogym.errors import InputError


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("released-results.zip", "results-4.zip"):
        with zipfile.ZipFile(Path(__file__).with_name(name)) as archive:
            archive.extractall()


def latest():
    return {(run.config.seed, run.config.method): run for run in Store("results").latest()}


def test_released_results_open_whole_and_stand_beside_new_ones():
    old = latest()
    assert len(old) == 2 * 4
    assert old[0, "oracle"].mean() == pytest.approx(1.475)
    assert old[0, "oracle"].transcripts
    new = bench("tiny.toml", "random", seeds=1, out="results").runs[0]
    assert new.config.track_key == old[0, "last-order"].config.track_key
    assert new.config.track_key != old[1000, "last-order"].config.track_key
    assert latest().keys() == {*old, (0, "random")}
    assert latest()[0, "last-order"] == old[0, "last-order"]
    assert latest()[0, "random"].machine.keys() == {"system", "processor", "blas"}


@pytest.mark.parametrize("text", ["{", '{"name": "my site"}', "[]"])
def test_an_index_that_cannot_be_read_is_left_alone_and_one_that_is_gone_is_made_again(text):
    before, index = latest(), Path("results/index.json")
    index.write_text(text)
    with pytest.raises(InputError, match=r"index.json.*move that file away"):
        bench("tiny.toml", "random", seeds=1, out="results")
    assert index.read_text() == text
    index.unlink()
    assert latest() == before


def test_results_of_format_4_open_whole_and_gain_the_new_fields():
    runs = {run.config.method: run for run in Store("results-4").latest()}
    assert runs["last-order"].mean() == pytest.approx(1.1916667)
    assert "Secret Lane" in str(runs["oracle"].transcripts)
    assert runs["Failing"].error.count("KeyError: '7 Secret Lane'") == 1
    assert all(run.config.recorded for run in runs.values())
    assert {name for name, run in runs.items() if not run.config.built_in} == {"gru", "Failing"}
    assert all(run.config.built_in and not run.config.recorded for run in latest().values())


def test_old_results_can_be_shared_without_their_customers_values():
    for run in Store("results-4").latest():
        shared = run.shareable()
        assert "Secret" in str(vars(run))
        assert "Secret" not in str([vars(shared), vars(shared.config)])
        assert (shared.config.key, shared.users) == (run.config.key, run.users)
        assert shared.shareable() == shared
        assert bool(shared.error) == (run.config.method == "Failing")
