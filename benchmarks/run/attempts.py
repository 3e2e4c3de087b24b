"""When stored runs of the user's code are used again: after an interruption, or on request.

No digest sees all that such code depends on: weights, data, environment variables, a server. So
each command gives those runs a new `RunConfig.attempt`, under which nothing is stored yet. To
resume or reuse is to take an earlier command's token instead.
"""

import logging
import secrets
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from dialogym import files
from dialogym.benchmarks.run.bundle import loaded_sources
from dialogym.benchmarks.run.executing import failure
from dialogym.benchmarks.run.plan import Plan
from dialogym.benchmarks.run.results import Run, RunConfig
from dialogym.benchmarks.run.store import Store
from dialogym.errors import InputError
from dialogym.fingerprint import digest, file_digest, source_file

log = logging.getLogger("dialogym")
FORMAT = ("unfinished", 1)


class Attempt:
    """One command's runs of the user's code. Until `finish`, a file lets the next one resume.

    Args:
        plans: All of the command's plans. The attribute `plans` has them with their tokens.
        store: Where results are kept, if anywhere.
        reuse: Take the latest stored runs, whether or not their command was interrupted.
    """

    def __init__(self, plans: Sequence[Plan], store: Store | None, reuse: bool) -> None:
        custom = [plan for plan in plans if plan.config.attempt]
        self._rows = sorted({_row(plan.config) for plan in custom})
        self._token, self._paused = secrets.token_hex(8), False
        self._sources = loaded_sources() if custom else {}
        if stale := _edited(self._sources):
            log.warning("%s was edited after its import; restart Python to run the new code", stale)
        self._expected: dict[str, dict[str, str]] = {}  # By method, the files that it must run.
        for plan in custom:
            for spec in plan.method.with_parts:
                expected = self._expected.setdefault(plan.config.method, {})
                expected |= spec.sources if spec.bundle else {}
                self._sources = {**spec.sources, **self._sources, **expected}
        self._file: Path | None = None
        latest: list[RunConfig] = []
        if store and custom:
            command = sorted([_row(plan.config), plan.replicates] for plan in custom)
            self._file = store.folder / f".unfinished-{digest(command)}.json"
            latest = store.latest_configs() if reuse else []
            self._begin(self._file, reuse, all(map(_files_hold_its_code, custom)))
        self.plans = [self._with_token(plan, latest) for plan in plans]

    def checked(self, run: Run) -> Run:
        """Note the files that a run loaded. It fails if other runs had another text of one."""
        self._paused |= run.paused
        expected = self._expected.get(run.config.method, {})
        edited = [p for p, found in run.sources.items() if expected.setdefault(p, found) != found]
        if not run.sources.keys() <= self._sources.keys():
            self._sources = run.sources | self._sources
            self._save()
        if edited:
            cause = f"{edited[0]} was edited while bench ran; run it again"
            return failure(run.config, run.replicate, run.command, cause)
        return run

    def finish(self) -> None:
        """The command has come to its end, so the next one starts anew, unless a run paused."""
        if self._file and not self._paused:
            self._file.unlink(missing_ok=True)

    def _begin(self, file: Path, reuse: bool, resumable: bool) -> None:
        for path in file.parent.glob(".unfinished-*.json"):
            with suppress(InputError, KeyError, TypeError):  # A damaged one is not resumed.
                earlier = files.load_json(path, *FORMAT)
                if path == file and (reuse or (resumable and not _edited(earlier["sources"]))):
                    self._token = earlier["token"]
                    self._sources |= earlier["sources"]
                elif path != file and set(earlier["rows"]) & set(self._rows):
                    path.unlink(missing_ok=True)  # Resuming it would bring older runs back.
        self._save()

    def _save(self) -> None:
        content: dict[str, Any] = {"token": self._token, "rows": self._rows}
        if self._file:
            files.save_json(self._file, *FORMAT, content | {"sources": self._sources})

    def _with_token(self, plan: Plan, latest: list[RunConfig]) -> Plan:
        config = plan.config
        if not config.attempt or plan.method.declared("replays_answers", False):
            return plan
        # A new row takes the token of its method's other rows, under which answers are stored.
        namesakes = [c for c in latest if c.attempt and c.method_label == config.method_label]
        namesakes.sort(key=lambda c: (_row(c) == _row(config), c.track == config.track))
        if plan.method.sources and namesakes and namesakes[-1].method_code != config.method_code:
            log.warning("%s has been edited; reusing its earlier runs all the same", config.method)
        token = namesakes[-1].attempt if namesakes else self._token
        return replace(plan, config=replace(config, attempt=token))


def _row(config: RunConfig) -> str:
    return replace(config, attempt="").key


def _edited(sources: dict[str, str]) -> str | None:
    """The first of these files that now has another digest."""
    return next((path for path, was in sources.items() if file_digest(Path(path)) != was), None)


def _files_hold_its_code(plan: Plan) -> bool:
    """False where a class or function may have been redefined unseen, as in a notebook."""
    classes = [spec.target for spec in plan.method.with_parts if not isinstance(spec.target, str)]
    if Path(getattr(sys.modules["__main__"], "__file__", "")).is_file():
        return all(map(source_file, classes))
    return not (classes or plan.custom_track)
