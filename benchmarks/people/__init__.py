"""The suite `people`: real people's repeated choices, as tracks that are built on first use."""

from dialogym.benchmarks.people.building import build
from dialogym.benchmarks.people.records import RECORDS, Record

__all__ = ["RECORDS", "Record", "build"]
