"""What a run with a language model would cost, from a rehearsal that makes no request."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dialogym import checks, files
from dialogym.agents.language.calls import rehearsal
from dialogym.benchmarks.run.bundle import set_aside
from dialogym.benchmarks.run.pairs import pairs
from dialogym.benchmarks.run.specs import Factory, MethodSpec, parse_methods
from dialogym.benchmarks.tracks import Track
from dialogym.errors import InputError
from dialogym.transfer.orchestrator import Evaluator

COSTS = ("calls", "prompt_tokens", "completion_tokens")
REHEARSED_TARGETS = 16


def estimate_calls(
    tracks: Sequence[Track | files.PathLike],
    methods: Sequence[str | Factory | MethodSpec],
    *,
    seeds: int | None = None,
    seed: int = 0,
    targets: int | None = None,
    forget: bool = False,
) -> list[dict[str, Any]]:
    """A row of `COSTS` for each track and each method that asks a model, with any voice's.

    The model is taken to be always understood and to remember nothing. The arguments are `bench`'s.
    """
    for name, count in {"seeds": seeds, "targets": targets}.items():
        checks.integer(name, 1 if count is None else count, 1)
    tracks = [tracks] if isinstance(tracks, str | Path | Track) else tracks
    methods = [methods] if isinstance(methods, str | type | MethodSpec) else methods
    rows = []
    try:
        for track, method in pairs(tracks, parse_methods(methods)):
            if not method.declared("calls_model", False):
                continue
            neutral = method.declared("neutral_settings", ())
            split = track.split(seed, 0, targets)
            chosen = list(range(min(len(split.targets), REHEARSED_TARGETS)))
            with rehearsal():
                evaluator = Evaluator(split, method.load(), method.arguments())
                played = len(evaluator.meet(chosen, forget).dialogues)
            scale = (seeds or track.seeds) * (split.learning + split.test).sum() / played
            totals = evaluator.report()
            costs = {n: round(scale * (totals[n] + totals.get(f"voice_{n}", 0))) for n in COSTS}
            rows.append({"track": track.name, "method": method.name_without(neutral), **costs})
    finally:
        set_aside()
    if not rows:
        raise InputError("there is nothing to estimate: give chat, or a `language_method`")
    return rows
