import re
from pathlib import Path

import pytest

from dialogym import load_track
from dialogym.benchmarks.suites import SUITES
from dialogym.benchmarks.tracks.built_in import BUILT_IN
from dialogym.benchmarks.tracks.track import POPULATIONS, Track
from dialogym.envs.negotiation.users import STAND_INS, parse_model

PAGE = (Path(__file__).parents[3] / "docs" / "tracks.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("text", re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL), ids=len)
def test_its_files_load(text, tmp_path):
    for name, stand_in in zip(("ann", "bob", "cy"), STAND_INS, strict=False):
        parse_model(stand_in).save(tmp_path / f"{name}.json")
    (tmp_path / "mine.toml").write_text(text, encoding="utf-8")
    assert len(load_track(tmp_path / "mine.toml").split(targets=1).targets) == 1


def test_it_names_every_track_and_key():
    tables = [Track, *POPULATIONS.values()]
    keys = {field.alias or name for table in tables for name, field in table.model_fields.items()}
    assert [key for key in keys if not re.search(rf"[`.]{key}\b", PAGE)] == []
    assert [
        name for name in set(BUILT_IN) - set(SUITES["language"].tracks) if f"| {name} |" not in PAGE
    ] == []
