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


def test_any_flipped_bit_in_an_archive_gives_its_content_or_a_message(tmp_path):
    path = tmp_path / "a.npz"
    files.save_arrays(path, "thing", 1, {"a": np.arange(3)})
    whole, refused = path.read_bytes(), 0
    for bit in range(8 * whole.index(b"PK\x01\x02"), 8 * len(whole)):
        damaged = bytearray(whole)
        damaged[bit // 8] ^= 1 << bit % 8
        path.write_bytes(damaged)
        try:
            assert files.load_arrays(path, "thing", 1, "a")[0]["a"].tolist() == [0, 1, 2]
        except InputError:
            refused += 1
    assert refused > 100


@pytest.mark.parametrize(
    ("text", "cause"), [('{"\\ud83d": 1}', "lone surrogate"), ("[" + "9" * 400 + "]", "400 digits")]
)
def test_json_that_nothing_can_hold_is_refused(text, cause):
    with pytest.raises(InputError, match=f"log, line 7: .*{cause}"):
        files.parse_json(text, "log", 7)


def test_a_surrogate_pair_and_digits_in_text_are_read():
    assert files.parse_json(f'["\\ud83d\\ude00", "{"9" * 400}"]', "log") == ["😀", "9" * 400]
