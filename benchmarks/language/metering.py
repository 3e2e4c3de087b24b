"""Runs that call a model take turns, so that `concurrency` and `max_calls` hold for a command."""

from collections import Counter
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from dataclasses import replace
from itertools import chain

from dialogym import checks
from dialogym.benchmarks.run.plan import Job
from dialogym.benchmarks.run.results import Run

Runs = Generator[Run, None, None]


def run_metered(
    run_all: Callable[[list[list[Job]]], Runs],
    groups: list[list[Job]],
    stored: Iterable[Run | None],
) -> Runs:
    """All the groups' runs. The calls of the `stored` ones count towards `max_calls`."""
    spent: Counter[str] = Counter()
    failed: dict[str, str] = {}
    for run in filter(None, stored):
        spent[run.config.method] += int(run.reported.get("calls", 0))
    for job in filter(_is_metered, chain.from_iterable(groups)):
        name, limit = job.plan.config.method, job.plan.method.settings.get("max_calls")
        if limit is not None:
            if name in failed:  # What that run spent is not known.
                yield job.failed(f"not begun, to keep within max_calls: {failed[name]} stopped")
                continue
            job = _limited(job, max(checks.integer("max_calls", limit, 0) - spent[name], 0))
        with closing(run_all([[job]])) as finished:
            (run,) = finished
        spent[name] += int(run.reported.get("calls", 0))
        if run.error:
            failed[name] = run.config.track_label
        yield run
    others = ([job for job in group if not _is_metered(job)] for group in groups)
    yield from run_all([group for group in others if group])


def _is_metered(job: Job) -> bool:
    method = job.plan.method
    if not method.declared("calls_model", False):
        return False
    limited = method.settings.keys() & {"concurrency", "max_calls"}
    return bool(limited) or method.declared("concurrency", 1) != 1


def _limited(job: Job, calls: int) -> Job:
    method = replace(job.plan.method, settings={**job.plan.method.settings, "max_calls": calls})
    return replace(job, plan=replace(job.plan, method=method))
