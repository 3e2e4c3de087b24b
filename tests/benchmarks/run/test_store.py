"""The folder of results. The zip file holds one that version 0.1.0 wrote, with two seeds."""

import zipfile
from pathlib import Path

import pytest

from dialogym.benchmarks.run.leaderboard import bench
from dialogym.benchmarks.run.store import Store
from dialogym.errors import InputError


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with zipfile.ZipFile(Path(__file__).with_name("released-results.zip")) as archive:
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
