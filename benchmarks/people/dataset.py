"""Public data that is downloaded on first use, checked, read once, and cached."""

import hashlib
import logging
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from inspect import getsourcefile
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from platformdirs import user_cache_path

from dialogym import files
from dialogym.errors import InputError, needs_extra
from dialogym.fingerprint import digest

log = logging.getLogger("dialogym")


@dataclass(frozen=True)
class Dataset:
    """Files that a track needs, and that its package does not ship.

    With the environment variable `DIALOGYM_DATA` set, they are read from `DIALOGYM_DATA/folder`
    and never downloaded.

    Attributes:
        folder: The name of their folder, in the user's cache or in `DIALOGYM_DATA`.
        url: The address of the folder that they are downloaded from.
        checksums: The SHA-256 of each file, by its path in that folder.
        credit: Who made the data, for the track's key `credit`.
        licence: Its terms, for the track's key `licence`.
    """

    folder: str
    url: str
    checksums: Mapping[str, str]
    credit: str
    licence: str

    def read(self, reader: str | Callable[[Path], Any]) -> Any:
        """What `reader` makes of the files. It is cached until they or the reader's module change.

        Args:
            reader: A function that takes the files' folder and returns anything that JSON can
                hold. Given as "package.module:name", it is imported only when it must run.
        """
        if isinstance(reader, str):
            spec = find_spec(reader.partition(":")[0])
            name, source = reader, spec.origin if spec else None
        else:
            name, source = reader.__qualname__, getsourcefile(reader)
        if not (source and Path(source).is_file()):
            raise InputError(f"the reader {name} must be a function in a module's file")
        key = digest([dict(self.checksums), name, _sha256(Path(source))])
        cached = _cache() / f"{self.folder}-{key}.json"
        with suppress(InputError):  # It is not there yet, or it is damaged.
            return files.load_json(cached, "records", 1)["content"]
        with needs_extra("people", f"the data set {self.folder}"):
            read = resolve_name(reader) if isinstance(reader, str) else reader
            folder = self.fetch()
        log.warning("%s: reading the files in %s, which is done once.", self.folder, folder)
        content = read(folder)
        with suppress(InputError):  # Without a cache, the files are read each time.
            files.save_json(cached, "records", 1, {"content": content})
        return content

    def fetch(self) -> Path:
        """Download any missing file, check them all, and return their folder."""
        local = os.environ.get("DIALOGYM_DATA")
        folder = Path(local or _cache()).expanduser() / self.folder
        for name, checksum in self.checksums.items():
            path = folder / name
            try:
                if not local:
                    import pooch

                    pooch.retrieve(f"{self.url}/{name}", checksum, path.name, path.parent)
                elif _sha256(path) != checksum:
                    raise ValueError
            except ValueError as error:
                which = path if local else f"the download of {name}"
                cause = f"{which} is not the published file: its SHA-256 is not {checksum}"
                raise self._error(cause, folder) from error
            except OSError as error:  # This includes the errors of requests.
                cause = f"read {path} ({error.strerror})" if local else f"fetch {name} ({error})"
                raise self._error(f"cannot {cause}", folder) from error
        return folder

    def _error(self, cause: str, folder: Path) -> InputError:
        urls = "".join(f"\n  {self.url}/{name}" for name in self.checksums)
        return InputError(
            f"{cause}.\nPut these files, unchanged, into {folder}:{urls}\n"
            f"With DIALOGYM_DATA set, they are read from DIALOGYM_DATA/{self.folder} and never "
            "downloaded."
        )


def _cache() -> Path:
    return user_cache_path("dialogym") / "people"


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
