"""Steps a second, from interleaved and repeated runs."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dialogym import checks
from dialogym.benchmarks.speed.cases import LANES, cases
from dialogym.benchmarks.speed.runners import Runner

Row = dict[str, Any]
MAX_LANES = 1 << 20
WARM_UP_RUNS = 2  # to compile, and to fill the caches


def throughput(
    lanes: Sequence[int] = LANES,
    repeats: int = 9,
    seconds: float = 0.05,
    progress: Callable[[int, int], None] | None = None,
) -> list[Row]:
    """A row for each case. Every case runs for `seconds` in turn, and all that `repeats` times.

    `steps_per_second` is the median of the repeats, and `low` and `high` are their quartiles.
    `ratio` is the median of the ratios to `peer` within a repeat, which a busy machine bends less.
    """
    checks.integer("repeats", repeats, 1)
    checks.number("seconds", seconds, 0, 60)
    counts = [checks.integer("lanes", count, 1, MAX_LANES) for count in lanes]
    chosen = list(cases(sorted(set(counts))))
    runners: dict[str, Runner] = {}
    rates = {case.name: np.empty((2, repeats)) for case in chosen}
    for repeat in range(repeats):
        for done, case in enumerate(chosen, repeat * len(chosen) + 1):
            if repeat == 0:
                runners[case.name] = case.build()
                for _ in range(WARM_UP_RUNS):
                    runners[case.name]()
            rates[case.name][:, repeat] = _rates(runners[case.name], seconds)
            if progress:
                progress(done, repeats * len(chosen))
    rows = []
    for case in chosen:
        steps, resets = rates[case.name]
        low, median, high = np.quantile(steps, [0.25, 0.5, 0.75]).tolist()
        row = {"name": case.name, "steps_per_second": median, "low": low, "high": high}
        row |= {"resets_per_second": float(np.median(resets))}
        row |= {"series": case.series, "lanes": case.lanes}
        if case.peer:
            row |= {"ratio": float(np.median(steps / rates[case.peer][0])), "peer": case.peer}
        rows.append(row)
    return rows


def _rates(run: Runner, seconds: float) -> tuple[float, float]:
    steps = resets = 0
    start = time.perf_counter()
    while not steps or time.perf_counter() - start < seconds:
        tally = run()
        steps, resets = steps + tally.steps, resets + tally.resets
    elapsed = time.perf_counter() - start
    return steps / elapsed, resets / elapsed
