"""Files that carry a format and a version, and are written whole or not at all."""

import io
import json
import os
import re
import secrets
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dialogym.checks import shown
from dialogym.errors import InputError

PathLike = str | os.PathLike[str]
MAX_BYTES = 2 << 30
MAX_DIGITS = 300
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_LONG_NUMBER = re.compile(rf"(?<![0-9])[0-9]{{{MAX_DIGITS}}}")


def write_whole(path: PathLike, content: bytes | str) -> None:
    """Replace `path` in one step, so that a crash or a full disk leaves what was there."""
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def replacing(path: PathLike, private: bool = False) -> Iterator[BinaryIO]:
    """`write_whole` for content that comes in parts. Only its owner may read a `private` file."""
    path = Path(path)
    draft = path.parent / f".{path.name}.{secrets.token_hex(4)}.draft"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.touch(0o600 if private else 0o666)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def read_bytes(path: PathLike, most: int = MAX_BYTES) -> bytes:
    try:
        if Path(path).stat().st_size > most:
            raise InputError(f"{path} is larger than the limit of {most >> 20} MiB")
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def read_text(path: PathLike, most: int = MAX_BYTES) -> str:
    try:
        return read_bytes(path, most).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text; save the file as UTF-8") from error


def loads(text: str, **options: Any) -> Any:
    """`json.loads`, but for what JSON can spell and no file, terminal or float can hold."""
    content = json.loads(text, **options)
    if _SURROGATE.search(text):
        try:
            json.dumps(content, ensure_ascii=False).encode()
        except UnicodeEncodeError as error:
            half = ascii(error.object[error.start])
            raise InputError(f"{half} is half of a character (a lone surrogate)") from None
    if _LONG_NUMBER.search(text):
        json.loads(text, parse_int=_in_range)
    return content


def _in_range(digits: str) -> None:
    if len(digits) > MAX_DIGITS:
        raise InputError(f"a number has {len(digits):,} digits; the limit is {MAX_DIGITS}")


def parse_json(text: str, path: PathLike, line: int = 1) -> Any:
    """Parse JSON that starts at `line` of the file `path`."""
    try:
        return loads(text)
    except InputError as error:
        where = path if "\n" in text.strip() else f"{path}, line {line}"
        raise InputError(f"{where}: {error}") from error
    except json.JSONDecodeError as error:
        where = f"{path}, line {line + error.lineno - 1}"
        raise InputError(f"{where}: not valid JSON, or cut off ({error.msg})") from error
    except (RecursionError, ValueError) as error:
        raise InputError(f"{path}, line {line}: JSON nested too deeply or too long") from error


def stamp(kind: str, version: int) -> dict[str, Any]:
    return {"format": f"dialogym-{kind}", "version": version}


def check_stamp(content: Any, kind: str, version: int, where: PathLike) -> None:
    if not isinstance(content, dict) or content.get("format") != f"dialogym-{kind}":
        raise InputError(f"{where}: not in the format dialogym-{kind}")
    if content.get("version") != version:
        raise InputError(
            f"{where}: format version {shown(content.get('version'))}, "
            f"but this dialogym reads version {version}"
        )


def save_json(path: PathLike, kind: str, version: int, content: Mapping[str, Any]) -> None:
    text = json.dumps({**stamp(kind, version), **content}, allow_nan=False, ensure_ascii=False)
    write_whole(path, text + "\n")


def load_json(path: PathLike, kind: str, version: int) -> dict[str, Any]:
    """What `save_json` was given."""
    content = parse_json(read_text(path), path)
    check_stamp(content, kind, version, path)
    return {key: value for key, value in content.items() if key not in ("format", "version")}


def save_arrays(
    path: PathLike, kind: str, version: int, arrays: Mapping[str, ArrayLike], **header: Any
) -> None:
    """Write a `.npz` without pickle. `header` is stored beside the arrays as JSON."""
    entries: dict[str, Any] = {"header": json.dumps({**stamp(kind, version), **header}), **arrays}
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **entries)
    write_whole(path, buffer.getvalue())


def load_arrays(
    path: PathLike, kind: str, version: int, *names: str
) -> tuple[dict[str, NDArray[Any]], dict[str, Any]]:
    """The arrays and the header of a file from `save_arrays`, which must hold `names`."""
    content = io.BytesIO(read_bytes(path))
    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(content).infolist()) > MAX_BYTES:
            raise ValueError(f"it unpacks to more than {MAX_BYTES >> 20} MiB")
        with np.lib.npyio.NpzFile(content, allow_pickle=False) as archive:
            arrays = dict(archive)
        header = json.loads(str(arrays.pop("header")))
    except Exception as error:  # One wrong bit can raise nearly anything in zipfile or NumPy.
        raise InputError(f"{path}: damaged, or not a dialogym-{kind} file ({error})") from error
    check_stamp(header, kind, version, path)
    for name in names:
        if name not in arrays:
            raise InputError(f"{path}: the array {name!r} is missing")
    return arrays, header
