"""From runs to the leaderboard's rows. Methods are compared only on the seeds that they share."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from dialogym import checks
from dialogym.arrays import Array
from dialogym.benchmarks.estimates import Estimate, Quotient, mean_of, turning_point
from dialogym.benchmarks.metrics import OVERALL, metrics_named
from dialogym.benchmarks.run.results import Run, RunConfig

LEAST_SPAN = 0.03  # References closer than this would only magnify noise.
LEAST_REACHED = 0.1  # Dialogue numbers that a smaller share of the targets reach say too little.
LEAST_PEOPLE = 10  # Fewer recorded people can agree by chance, and give an interval of no width.
TOLERANCE = 1e-5  # Published figures are rounded, so a smaller difference is none.
PUBLISHED = "published"  # In place of a digest of code, to which published results are not tied.
Row = dict[str, Any]
Results = dict[str, list[Run]]  # One track's runs, by the method's label.


class Comparison(NamedTuple):
    """A paired difference and its verdict. `doubt` says why there can be no verdict, if so."""

    gap: Estimate
    doubt: str

    @property
    def clear(self) -> bool:
        """Whether one method is clearly better than the other."""
        return self.gap.clear and abs(self.gap.mean) > TOLERANCE and not self.doubt


def replays_orders(config: RunConfig) -> bool:
    """Whether the track's users are customers with recorded orders."""
    return bool(config.track.get("population", {}).get("type") == "history")


def drawn_over(config: RunConfig) -> str:
    """What a row's intervals are over: "seeds", "targets" or "customers"."""
    if config.recorded:  # Every seed meets the same people.
        return "customers" if replays_orders(config) else "targets"
    # An interval over the targets would leave out the variance between trained models.
    return "seeds" if config.trainings > 1 else config.track.get("intervals", "seeds")


def is_published(runs: Sequence[Run]) -> bool:
    return runs[0].config.code == PUBLISHED


def trained_once(runs: Sequence[Run]) -> bool:
    """Whether one saved model stands behind the row, so that its interval leaves training out."""
    return min(runs[0].config.trainings, len(runs)) == 1


def shared(*groups: Sequence[Run]) -> list[list[Run]]:
    """Each group's runs on the seeds that all groups have. If any run failed, there are none."""
    seeds = set.intersection(*({run.replicate for run in runs} for runs in groups))
    failed = any(run.error for runs in groups for run in runs)
    return [[run for run in runs if run.replicate in seeds and not failed] for runs in groups]


def measured(runs: Sequence[Run], measure: str = "score") -> Estimate:
    """The mean of a metric over the scored dialogues."""
    (mean,) = _quotients([runs], measure)
    return mean_of([mean])


def difference(
    runs: Sequence[Run], other: Sequence[Run], measure: str = "score"
) -> Quotient | None:
    """The mean of `runs` minus that of `other`, draw by draw."""
    groups = shared(runs, other)
    if not groups[0]:
        return None
    first, second = _quotients(groups, measure)
    return first._replace(above=first.above - second.above)


def compare(runs: Sequence[Run], other: Sequence[Run], measure: str = "score") -> Comparison | None:
    """`runs` minus `other`. Every verdict on a pair of methods on a track comes from here."""
    gap = difference(runs, other, measure)
    return gap and Comparison(mean_of([gap]), doubt(runs, other))


def doubt(runs: Sequence[Run], other: Sequence[Run]) -> str:
    """Why neither of two methods can be called clearly better, whatever their difference."""
    groups = shared(runs, other)
    draws = len(_quotients(groups, "score")[0].draws)
    if runs[0].config.recorded and draws < LEAST_PEOPLE:
        return f"there are fewer than {LEAST_PEOPLE} people"
    if draws < 2:
        return "they share only one seed"
    if any(map(trained_once, groups)):
        return "one trained model does not show how much trainings vary"
    return ""


def by_track(runs: Iterable[Run]) -> dict[str, Results]:
    """Runs by track label and method label, in the order of their replicates.

    Results that cannot be compared never share a label. Earlier versions of a track come last.
    """
    tracks = _by_track_key(runs := list(runs))
    configs = {key: config_of(results) for key, results in tracks.items()}
    earlier, labels = superseded(runs), {}
    for key in [*(key for key in tracks if key not in earlier), *earlier]:
        config, label = configs[key], _name(configs[key])
        if config.seed and any(
            _name(c) == label and c.seed != config.seed for c in configs.values()
        ):
            label += f" (--seed {config.seed})"
        if key in earlier:
            label += f" (earlier, {earlier[key]})"
        labels[key] = label
    counts = Counter(labels.values())
    return {
        label if counts[label] == 1 else f"{label} (settings {key[:6]})": tracks[key]
        for key, label in labels.items()
    }


def superseded(runs: Iterable[Run]) -> dict[str, str]:
    """The date of each track that has a later version, by `track_key`, the newest first."""
    seen, dates = set(), {}
    # Of versions with equal dates, the last in the list is the latest.
    for results in sorted(_by_track_key(runs).values(), key=date_of)[::-1]:
        config, date = config_of(results), date_of(results)
        if (version := (_name(config), config.seed)) in seen:
            dates[config.track_key] = f"{date[:10]} {date[11:16]} UTC" if date else "undated"
        seen.add(version)
    return dates


def date_of(results: Results) -> str:
    """When the track was imported, or else last run, as ISO text. Empty if that is unknown."""
    runs = [run for replicates in results.values() for run in replicates]
    return max(run.config.track_made for run in runs) or max(run.finished for run in runs)


def config_of(results: Results) -> RunConfig:
    """The first method's config, for what it says about the track."""
    return next(iter(results.values()))[0].config


def method_label(name: str | None, configs: Iterable[RunConfig]) -> str | None:
    """The label that `--against name` means. A method that only ran with `forget` has another."""
    configs = list(configs)
    labels = {config.method: config.method_label for config in configs}
    labels |= {config.method_label: config.method_label for config in configs}
    if name is not None and name not in labels:
        name = name.removeprefix("./")
    return None if name is None else labels[checks.choice("against", name, sorted(labels))]


def reference(results: Results, role: str) -> list[Run]:
    """The runs of the best method in this role, on the seeds that all in the role have."""
    groups = [runs for runs in results.values() if runs[0].config.role == role and _finished(runs)]
    candidates = [runs for runs in shared(*groups) if runs] if groups else []
    return max(candidates, key=lambda runs: np.mean([run.mean() for run in runs]), default=[])


def with_references(runs: Sequence[Run], results: Results) -> list[list[Run]]:
    """These runs and the generic and informed references', on the seeds that all three have."""
    return shared(runs, reference(results, "generic"), reference(results, "informed"))


def scaled(runs: Sequence[Run], results: Results) -> Quotient | None:
    """A method's lead over the generic reference, as a share of the informed one's lead."""
    groups = with_references(runs, results)
    if not groups[0]:
        return None
    method, generic, informed = _quotients(groups, "score")
    if informed.value - generic.value < LEAST_SPAN:
        return None
    return Quotient(method.above - generic.above, informed.above - generic.above, method.draws)


def normalized(runs: Sequence[Run], results: Results) -> float | None:
    """The score on a scale with 0 at the generic reference and 1 at the informed one."""
    quotient = scaled(runs, results)
    return None if quotient is None else quotient.value


def halfway(runs: Sequence[Run], results: Results) -> int | None:
    """After how many dialogues with a user the return is halfway from generic to informed."""
    if scaled(runs, results) is None or "score" not in runs[0].curves:
        return None
    method, generic, informed = (mean_curve(group) for group in with_references(runs, results))
    point = crossing(method - (generic + informed) / 2, runs[0])
    learning = (runs[0].config.track.get("budgets") or {}).get("learning", len(method))
    return None if point is None else min(point, int(learning))


def mean_curve(runs: Sequence[Run], measure: str = "score") -> Array:
    return np.asarray(np.mean([run.curves[measure] for run in runs], axis=0))


def crossing(gaps: Array, run: Run) -> int | None:
    """After how many of a run's dialogues with a user the gaps stop being negative."""
    users = np.array(run.curves["users"])
    reached = users >= LEAST_REACHED * users[0]
    return turning_point(gaps[reached], users[reached])


def pooled(tables: Sequence[dict[str, list[Any]]], key: str) -> dict[str, list[Any]]:
    """Tables of `dialogues` and their means as one table, with a row for each value of `key`."""
    columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    values, groups = np.unique(columns.pop(key), return_inverse=True)
    weights = columns.pop("dialogues")
    counts = np.bincount(groups, weights)
    means = {name: np.bincount(groups, weights * part) / counts for name, part in columns.items()}
    table = {"dialogues": counts.astype(int), **means, key: values}
    return {name: column.tolist() for name, column in table.items()}


def ranks(names: Iterable[str], lead: Callable[[str, str], float | None]) -> dict[str, int]:
    """Competition ranks: tied methods share a rank. `lead(a, b)` is how far a is ahead of b."""
    names = list(names)
    return {name: 1 + sum((lead(other, name) or 0) > 1e-12 for other in names) for name in names}


def in_order(results: Results) -> list[str]:
    """The methods that finished, best first. Of equals, the one with more seeds is first."""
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
    """The numbers that a method reports: its totals summed over seeds, and its agents' averaged."""
    summed = {name for run in runs for name in run.totals}
    numbers = {}
    for name in dict.fromkeys(name for run in runs for name in run.reported):
        values = [run.reported[name] for run in runs if name in run.reported]
        numbers[name] = sum(values) if name in summed else sum(values) / len(values)
    return numbers


def rows(runs: Iterable[Run], against: str | None = None, beside: Iterable[Run] = ()) -> list[Row]:
    """A row for each track and method, best first.

    Args:
        runs: The runs to show.
        against: Adds paired differences from this method.
        beside: Further runs in which to look for that method. The first config found counts.
    """
    baselines: dict[str, dict[int, Run]] = {}
    for run in (run for run in beside if run.config.method_label == against):
        found = baselines.setdefault(run.config.track_key, {})
        if all(earlier.config == run.config for earlier in found.values()):
            found[run.replicate] = run
    tracks = by_track(runs).values()
    versions = Counter((config.track_label, config.seed) for config in map(config_of, tracks))
    table: list[Row] = []
    for results in tracks:
        config = config_of(results)
        other = results.get(against or "") or [
            run for _, run in sorted(baselines.get(config.track_key, {}).items())
        ]
        ambiguous = versions[config.track_label, config.seed] > 1
        version = {"settings": config.track_key[:6]} if ambiguous else {}
        for name in dict.fromkeys([*in_order(results), *sorted(results)]):
            table.append(_row(results[name], results, other) | version)
    return table


def _row(runs: list[Run], results: Results, other: list[Run]) -> Row:
    config = runs[0].config
    row: Row = {"track": config.track["name"], "method": config.method, "seeds": len(runs)}
    if errors := [run.error for run in runs if run.error]:
        row["error"] = errors[0]
    else:
        row["score"], row["low"], row["high"] = measured(runs)
        row["normalized"], row["halfway"] = normalized(runs, results), halfway(runs, results)
        if 0 < (count := len(with_references(runs, results)[0])) < len(runs):
            row["normalized_seeds"] = count
        shown = [metric.name for metric in metrics_named(runs[0].metrics) if metric.in_rows]
        for measure in dict.fromkeys([*OVERALL, *shown]):
            means = [run.mean(measure) for run in runs if measure in run.users]
            row.setdefault(measure, float(np.mean(means)) if means else None)
        if other and (comparison := compare(runs, other)):
            row["against"] = other[0].config.method_label
            row["difference"], row["difference_low"], row["difference_high"] = comparison.gap
            row["difference_clear"] = comparison.clear
            if (count := len(shared(runs, other)[0])) < len(runs):
                row["difference_seeds"] = count
    row["synthetic"] = config.synthetic
    marks = {
        "forget": config.forget,
        "targets": config.targets,
        "seed": config.seed,
        "tuning": config.tuning,
        "changed_track": config.changed_track,
        "track_settings": config.track_settings,
        "note": config.note,
        "pretraining": config.pretraining,
        "trained_once": trained_once(runs),
        "endpoint": config.endpoint,
        "voice": config.track.get("voice", {}).get("model"),
        "interval": drawn_over(config).replace("seeds", ""),
        "published": is_published(runs),
    }
    taken = {*row, *marks, "error", "against", "settings"}
    for name, value in reported(runs).items():
        row[f"own_{name}" if name in taken else name] = value
    return row | {key: value for key, value in marks.items() if value}


def _by_track_key(runs: Iterable[Run]) -> dict[str, Results]:
    tracks: dict[str, Results] = {}
    for run in runs:
        results = tracks.setdefault(run.config.track_key, {})
        results.setdefault(run.config.method_label, []).append(run)
    for results in tracks.values():
        for replicates in results.values():
            replicates.sort(key=lambda run: run.replicate)
    return tracks


def _name(config: RunConfig) -> str:
    return f"{config.track_label} (changed)" if config.changed_track else config.track_label


def _finished(runs: Sequence[Run]) -> bool:
    return not any(run.error for run in runs)


def _quotients(groups: Sequence[Sequence[Run]], measure: str) -> list[Quotient]:
    """The mean of each group of runs, all split into the same independent draws."""
    if any(drawn_over(runs[0].config) == "seeds" for runs in groups):
        seeds = np.array([run.replicate for run in groups[0]])
        means = [np.array([[run.mean(measure) for run in runs]]) for runs in groups]
        return [Quotient(row, np.ones_like(row), seeds) for row in means]
    return [_by_user(runs, measure) for runs in groups]


def _by_user(runs: Sequence[Run], measure: str) -> Quotient:
    config = runs[0].config
    counts = np.array([run.users["dialogues"] for run in runs])
    sums = counts * np.array([run.users[measure] for run in runs])
    if not config.recorded:  # Each seed has drawn new users.
        return Quotient(sums.reshape(1, -1), counts.reshape(1, -1), np.arange(counts.size))
    # A short list of people is repeated to fill a track's targets, but each counts once.
    person = np.arange(counts.shape[1]) % (config.people[1] if config.people else counts.shape[1])
    sums, counts = (np.array([np.bincount(person, row) for row in part]) for part in (sums, counts))
    return Quotient(sums, counts, np.arange(counts.shape[1]))
