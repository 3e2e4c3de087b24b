"""From runs to the leaderboard's rows. Methods are compared only on the seeds that they share."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from dialogym import checks
from dialogym.arrays import Array
from dialogym.benchmarks.estimates import Estimate, Quotient, estimate, ratio, turning_point
from dialogym.benchmarks.metrics import OVERALL, metrics_named
from dialogym.benchmarks.run.results import Run, RunConfig

LEAST_SPAN = 0.03  # References closer than this would only magnify noise.
LEAST_REACHED = 0.1  # Dialogue numbers that a smaller share of the targets reach say too little.
PUBLISHED = "published"  # In place of a digest of code, to which published results are not tied.
Row = dict[str, Any]
Results = dict[str, list[Run]]  # One track's, by method.


def replayed(config: RunConfig) -> bool:
    """Every seed meets the same recorded orders, so intervals must be over customers instead."""
    return config.track.get("budgets", {}) is None


def drawn_over(config: RunConfig) -> str:
    """What a track's intervals are over: "seeds", "targets" or "customers"."""
    return "customers" if replayed(config) else config.track.get("intervals", "seeds")


def totals(runs: Sequence[Run], measure: str) -> Array:
    """Each independent draw's part in the measure: a seed's mean, or a user's sum."""
    if drawn_over(runs[0].config) == "seeds":
        return np.array([run.mean(measure) for run in runs])
    sums = np.array([np.multiply(run.users[measure], run.users["dialogues"]) for run in runs])
    return sums.mean(axis=0) if replayed(runs[0].config) else sums.ravel()


def measured(runs: Sequence[Run], measure: str = "score") -> Estimate:
    return _mean(runs, totals(runs, measure))


def shared(*groups: Sequence[Run]) -> list[list[Run]]:
    """Of each method's runs, those on the seeds that all have. Where one failed, there are none."""
    seeds = set.intersection(*({run.replicate for run in runs} for runs in groups))
    failed = any(run.error for runs in groups for run in runs)
    return [[run for run in runs if run.replicate in seeds and not failed] for runs in groups]


def paired(one: Sequence[Run], other: Sequence[Run], measure: str = "score") -> Estimate | None:
    """`one` minus `other`."""
    one, other = shared(one, other)
    return _mean(one, totals(one, measure) - totals(other, measure)) if one else None


def by_track(runs: Iterable[Run]) -> dict[str, Results]:
    """Runs by track label and method label, in the order of their replicates.

    Results that cannot be compared never share a label: it then names the seed or the settings.
    """
    tracks: dict[str, Results] = {}
    for run in runs:
        results = tracks.setdefault(run.config.track_key, {})
        results.setdefault(run.config.method_label, []).append(run)
    for results in tracks.values():
        for own in results.values():
            own.sort(key=lambda run: run.replicate)
    configs = list(map(config_of, tracks.values()))
    names = Counter(config.track_label for config in configs)
    seeded = Counter((config.track_label, config.seed) for config in configs)
    labels = [
        one.track_label
        + f" (--seed {one.seed})" * bool(one.seed and names[one.track_label] > 1)
        + f" (settings {one.track_key[:6]})" * (seeded[one.track_label, one.seed] > 1)
        for one in configs
    ]
    return dict(zip(labels, tracks.values(), strict=True))


def config_of(results: Results) -> RunConfig:
    """Any method's, for what it says of the track."""
    return next(iter(results.values()))[0].config


def method_label(name: str | None, configs: Iterable[RunConfig]) -> str | None:
    """The label that `--against name` means: a method that only ran with `forget` has another."""
    configs = list(configs)
    labels = {s.method: s.method_label for s in configs}
    labels |= {s.method_label: s.method_label for s in configs}
    if name is not None and name not in labels:
        name = name.removeprefix("./")
    return None if name is None else labels[checks.choice("against", name, sorted(labels))]


def reference(results: Results, role: str) -> list[Run]:
    """The runs of the best method in this role, on the seeds that all of them have; or none."""
    own = [runs for runs in results.values() if runs[0].config.role == role and _finished(runs)]
    candidates = [runs for runs in shared(*own) if runs] if own else []
    return max(candidates, key=lambda runs: np.mean([run.mean() for run in runs]), default=[])


def scaled(runs: Sequence[Run], results: Results, minus: Sequence[Run] = ()) -> Quotient | None:
    """A method's lead over the generic reference, or over `minus`, as a share of the scale."""
    generic, informed = reference(results, "generic"), reference(results, "informed")
    runs, minus, generic, informed = shared(runs, minus or generic, generic, informed)
    if not runs:
        return None
    own, other, low, high = (totals(one, "score") for one in (runs, minus, generic, informed))
    if _mean(runs, high - low).mean < LEAST_SPAN:
        return None
    by_seed = drawn_over(runs[0].config) == "seeds"
    draws = [run.replicate for run in runs] if by_seed else range(len(own))
    return Quotient(own - other, high - low, np.array(draws))


def normalized(runs: Sequence[Run], results: Results) -> float | None:
    """0 at the generic reference and 1 at the informed one."""
    quotient = scaled(runs, results)
    return None if quotient is None else quotient.value


def halfway(runs: Sequence[Run], results: Results) -> int | None:
    """After how many dialogues with a user its return is halfway from generic to informed."""
    if scaled(runs, results) is None:
        return None
    groups = shared(runs, reference(results, "generic"), reference(results, "informed"))
    if "score" not in groups[0][0].curves:
        return None
    own, low, high = (np.mean([run.curves["score"] for run in one], axis=0) for one in groups)
    users = np.array(runs[0].curves["users"])
    reached = users >= LEAST_REACHED * users[0]
    point = turning_point((own - (low + high) / 2)[reached], users[reached])
    learning = (runs[0].config.track.get("budgets") or {}).get("learning", len(users))
    return None if point is None else min(point, int(learning))


def ranks(names: Iterable[str], lead: Callable[[str, str], float | None]) -> dict[str, int]:
    """For each, 1 and the number of others that lead it on the seeds that the two share."""
    names = list(names)
    return {one: 1 + sum((lead(other, one) or 0) > 1e-12 for other in names) for one in names}


def in_order(results: Results) -> list[str]:
    """The methods that finished, best first; of equals, the one with more seeds."""
    means = {
        name: {run.replicate: run.mean() for run in runs}
        for name, runs in results.items()
        if _finished(runs)
    }
    places = ranks(
        means, lambda a, b: sum(means[a][s] - means[b][s] for s in means[a] if s in means[b])
    )
    return sorted(means, key=lambda name: (places[name], -len(means[name]), name))


def reported(runs: Sequence[Run]) -> dict[str, float]:
    """A method's own numbers: its totals summed over the seeds, and its agents' averaged."""
    summed = {name for run in runs for name in run.totals}
    names = dict.fromkeys(name for run in runs for name in run.reported)
    values = {name: [run.reported[name] for run in runs if name in run.reported] for name in names}
    return {
        name: sum(own) if name in summed else sum(own) / len(own) for name, own in values.items()
    }


def rows(runs: Iterable[Run], against: str | None = None, beside: Iterable[Run] = ()) -> list[Row]:
    """A row for each track and method, best first.

    Args:
        against: Adds paired differences from this method.
        beside: Further runs in which to look for that method. The first to have it count.
    """
    others: dict[str, dict[int, Run]] = {}
    for run in (run for run in beside if run.config.method_label == against):
        own = others.setdefault(run.config.track_key, {})
        if all(earlier.config == run.config for earlier in own.values()):
            own[run.replicate] = run
    table: list[Row] = []
    for label, results in by_track(runs).items():
        config = config_of(results)
        other = results.get(against or "") or [
            run for _, run in sorted(others.get(config.track_key, {}).items())
        ]
        variant = {"settings": config.track_key[:6]} if " (settings " in label else {}
        for name in dict.fromkeys([*in_order(results), *sorted(results)]):
            table.append(_row(results[name], results, other) | variant)
    return table


def _row(runs: list[Run], results: Results, other: list[Run]) -> Row:
    config = runs[0].config
    row: Row = {"track": config.track["name"], "method": config.method, "seeds": len(runs)}
    if errors := [run.error for run in runs if run.error]:
        row["error"] = errors[0]
    else:
        row["score"], row["low"], row["high"] = measured(runs)
        row["normalized"], row["halfway"] = normalized(runs, results), halfway(runs, results)
        scale = shared(runs, reference(results, "generic"), reference(results, "informed"))[0]
        if 0 < len(scale) < len(runs):
            row["normalized_seeds"] = len(scale)
        shown = [one.name for one in metrics_named(runs[0].metrics) if one.in_rows]
        for measure in dict.fromkeys([*OVERALL, *shown]):
            has = measure in runs[0].users
            row.setdefault(
                measure, float(np.mean([r.mean(measure) for r in runs])) if has else None
            )
        if other and (gap := paired(runs, other)):
            row["against"] = other[0].config.method_label
            row["difference"], row["difference_low"], row["difference_high"] = gap
            if (count := len(shared(runs, other)[0])) < len(runs):
                row["difference_seeds"] = count
    row["synthetic"] = config.synthetic
    marks = {
        "forget": config.forget,
        "targets": config.targets,
        "seed": config.seed,
        "note": config.note,
        "pretraining": config.pretraining,
        "voice": config.track.get("voice", {}).get("model"),
        "interval": drawn_over(config).replace("seeds", ""),
        "published": all(run.config.code == PUBLISHED for run in runs),
    }
    taken = {*row, *marks, "error", "against", "settings"}
    for name, value in reported(runs).items():
        row[f"own_{name}" if name in taken else name] = value
    return row | {key: on for key, on in marks.items() if on}


def _finished(runs: Sequence[Run]) -> bool:
    return not any(run.error for run in runs)


def _mean(runs: Sequence[Run], parts: Array) -> Estimate:
    """The mean for a dialogue, from parts like these runs' `totals`."""
    if drawn_over(runs[0].config) == "seeds":
        return estimate(parts)
    once = runs[:1] if replayed(runs[0].config) else runs
    return ratio(parts, np.concatenate([run.users["dialogues"] for run in once]))
