"""A record's files, checked: from `DIALOGYM_DATA` where that is set, and else downloaded once."""

import os
from pathlib import Path

import pooch

from dialogym.benchmarks.people.records import Record
from dialogym.errors import InputError


def fetch(record: Record, cache: Path) -> Path:
    """The folder that holds the record's files, each with the right checksum."""
    own = os.environ.get("DIALOGYM_DATA")
    folder = Path(own or cache).expanduser() / record.folder
    for name, checksum in record.checksums.items():
        try:
            if not own:
                pooch.retrieve(f"{record.url}/{name}", checksum, name, folder)
            elif pooch.file_hash(folder / name) != checksum:
                raise ValueError
        except ValueError as error:
            which = folder / name if own else f"the download of {name}"
            cause = f"{which} is not the published file: its SHA-256 is not {checksum}"
            raise InputError(_advice(cause, record, folder)) from error
        except OSError as error:  # The errors of requests are among them.
            cause = f"read {folder / name} ({error.strerror})" if own else f"fetch {name} ({error})"
            raise InputError(_advice(f"cannot {cause}", record, folder)) from error
    return folder


def _advice(cause: str, record: Record, folder: Path) -> str:
    urls = "".join(f"\n  {record.url}/{name}" for name in record.checksums)
    return (
        f"{cause}.\nPut these files, unchanged, into {folder}:{urls}\n"
        f"With DIALOGYM_DATA set, they are read from DIALOGYM_DATA/{record.folder} and never "
        "downloaded."
    )
