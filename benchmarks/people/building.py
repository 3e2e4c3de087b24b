"""A record's track, built once and then kept in the user's cache."""

import logging
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from dialogym import checks, files
from dialogym.benchmarks.people.records import RECORDS
from dialogym.benchmarks.tracks import Track, load_track, make_track
from dialogym.errors import InputError, needs_extra
from dialogym.fingerprint import code_digest, digest

log = logging.getLogger("dialogym")


def build(name: str) -> Track:
    """The track of this name. Whoever uses it is told whose data it holds."""
    record = RECORDS[checks.choice("track", name, RECORDS)]
    log.warning("%s: data by %s. Licence: %s.", name, record.credit, record.licence)
    cache = user_cache_path("dialogym") / "people"
    key = digest([record, code_digest(Path(__file__).with_name("recipes.py"))])
    built = cache / f"{name}-{key}.json"
    with suppress(InputError):  # Not built yet, or damaged.
        return load_track(built)
    with needs_extra("people", f"the track {name}"):
        from dialogym.benchmarks.people.fetching import fetch
        from dialogym.benchmarks.people.recipes import RECIPES, track_tables
    folder = fetch(record, cache)
    log.warning("%s: building it from %s, which is done once.", name, folder)
    content = {"name": name, "description": record.description, "game": "coffee"}
    content |= track_tables(RECIPES[record.folder](folder))
    with suppress(InputError):  # Without a cache, it is built each time.
        files.save_json(built, "track", 1, content)
    return make_track(content)
