"""A file of published runs for each track, with what paired differences and curves need."""

import gzip
import json
from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from dialogym import files
from dialogym.benchmarks.run.results import Run, RunConfig
from dialogym.benchmarks.run.scoring import PUBLISHED, drawn_over, pooled

FOLDER = Path(__file__).parent
FORMAT = ("published", 1)
_USER_DIGITS, _CURVE_DIGITS = 5, 3
_KEPT = ("replicate", "command", "reported", "totals", "machine")


def runs_for(configs: Iterable[RunConfig]) -> list[Run]:
    """The published runs that met the same users in the same game as any of these."""
    wanted = {config.track_key: config.track["name"] for config in configs}
    stored = (run for name in dict.fromkeys(wanted.values()) for run in of_track(name))
    return [run for run in stored if run.config.track_key in wanted]


def tracks() -> list[str]:
    return sorted(path.name.removesuffix(".json.gz") for path in FOLDER.glob("*.json.gz"))


def of_track(name: str) -> tuple[Run, ...]:
    return _load(FOLDER / f"{name}.json.gz") if name in tracks() else ()


def save(name: str, runs: Iterable[Run]) -> None:
    """Publish these runs of one track, in place of all that it had."""
    methods: dict[str, dict[str, Any]] = {}
    for run in runs:
        config = asdict(replace(run.config, code=PUBLISHED, method_code=PUBLISHED, attempt=""))
        method = methods.setdefault(run.config.method_label, {"config": config, "runs": []})
        method["runs"].append(_condensed(run))
    text = json.dumps(
        {**files.stamp(*FORMAT), "methods": [*methods.values()]}, separators=(",", ":")
    )
    files.write_whole(FOLDER / f"{name}.json.gz", gzip.compress(text.encode(), mtime=0))
    _load.cache_clear()


@cache
def _load(path: Path) -> tuple[Run, ...]:
    content = json.loads(gzip.decompress(files.read_bytes(path)))
    files.check_stamp(content, *FORMAT, path)
    configs = [(RunConfig.from_stored(row["config"]), row["runs"]) for row in content["methods"]]
    return tuple(Run(config, **run) for config, runs in configs for run in runs)


def _condensed(run: Run) -> dict[str, Any]:
    if drawn_over(run.config) == "seeds":  # Then all users of a kind can stand as one.
        users = pooled([run.users], "kind")
    else:
        users = _rounded(run.users, run.metrics, _USER_DIGITS)
    # A transcript of a real person would be a row of the data.
    transcripts = run.transcripts if run.config.synthetic and run.replicate == 0 else []
    return {name: getattr(run, name) for name in _KEPT} | {
        "users": users,
        "curves": _rounded(run.curves, run.metrics, _CURVE_DIGITS),
        "breakdowns": run.breakdowns,
        "transcripts": transcripts,
    }


def _rounded(table: dict[str, list[Any]], names: list[str], digits: int) -> dict[str, list[Any]]:
    return table | {name: np.round(table[name], digits).tolist() for name in names}
