"""The table of built-in tracks: the TOML files beside this module, and the public records."""

from functools import partial
from pathlib import Path

from dialogym.benchmarks.people.records import RECORDS, people_track
from dialogym.benchmarks.tangrams.tracks import DESCRIPTIONS, tangram_track
from dialogym.benchmarks.tracks.loading import TRACKS, register_track

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.toml"))}

for name, path in BUILT_IN.items():
    register_track(name, path)
for name, record in RECORDS.items():
    register_track(name, partial(people_track, name), game="coffee", description=record.description)
for name, description in DESCRIPTIONS.items():
    register_track(name, partial(tangram_track, name), game="tangrams", description=description)
TRACKS.seal()
