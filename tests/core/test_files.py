import os

import numpy as np
import pytest

from dialogym import files
from dialogym.errors import InputError


def test_a_failed_write_leaves_what_was_there(tmp_path, monkeypatch):
    path = tmp_path / "kept.json"
    files.save_json(path, "thing", 1, {"a": "é"})

    def full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match=r"kept\.json: No space left"):
        files.save_json(path, "thing", 1, {"a": 2})
    assert files.load_json(path, "thing", 1) == {"a": "é"}
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"format": "dialogym-thing", "version": 2}', "format version 2"),
        (b"[]", "not in the format dialogym-thing"),
        (b'{\n"a": ', "line 2: not valid JSON"),
        (b'{\n"caf\xe9": 1}', "line 2: not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
    ],
    ids=range(5),
)
def test_a_wrong_json_file_is_named(tmp_path, content, message):
    (tmp_path / "x.json").write_bytes(content)
    with pytest.raises(InputError, match=f"x.json.*{message}"):
        files.load_json(tmp_path / "x.json", "thing", 1)


def test_arrays_come_back_with_their_header(tmp_path):
    files.save_arrays(tmp_path / "x.npz", "thing", 1, {"a": [1, 2]}, name="n")
    arrays, header = files.load_arrays(tmp_path / "x.npz", "thing", 1, "a")
    assert (arrays["a"].tolist(), header["name"]) == ([1, 2], "n")
    with pytest.raises(InputError, match="the array 'b' is missing"):
        files.load_arrays(tmp_path / "x.npz", "thing", 1, "b")


def test_loading_arrays_never_runs_code(tmp_path):
    class Trap:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    np.savez(tmp_path / "x.npz", header=np.array([Trap()]))
    with pytest.raises(InputError, match="damaged, or not a dialogym-thing"):
        files.load_arrays(tmp_path / "x.npz", "thing", 1)
    assert not (tmp_path / "ran").exists()
