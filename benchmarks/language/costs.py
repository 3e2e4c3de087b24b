"""What a run with a language model would cost, from a rehearsal that makes no request."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from dialogym import checks, files
from dialogym.agents.language.calls import rehearsal
from dialogym.benchmarks.run.bundle import set_aside
from dialogym.benchmarks.run.pairs import pairs
from dialogym.benchmarks.run.specs import Factory, MethodSpec, parse_methods
from dialogym.benchmarks.tracks.track import Track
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
    """Estimate the calls and tokens that `bench` would use, without calling a model.

    The estimate is for a model that is always understood and remembers nothing.

    Args:
        tracks: Names, files or `Track`s.
        methods: As for `bench`. Those that call no model are skipped.
        seeds: How many replicates. By default, each track's own number.
        seed: The seed from which the users are drawn.
        targets: Keep only the first so many targets of each track.
        forget: Give every dialogue a fresh agent.

    Returns:
        A dict for each track and method, with `calls`, `prompt_tokens` and `completion_tokens`.
        They include those of a voice.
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
