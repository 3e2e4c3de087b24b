"""The result of a run, which is one method on one replicate of one track."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from dialogym.fingerprint import digest

DIALOGUES = ("dialogues", 1)
# Results of formats 3 and 4 do not say whether their method is built in. These were.
_BUILT_IN_BEFORE_FORMAT_5 = re.compile(
    "random|frozen|specialist|ask-all|popular|oracle|bestseller|top-order|last-order|counts|chat|"
    "most-frequent|keywords|threshold|even-costs|usual-costs|kmedoids|kmedoids-greedy|kmeans|agglo|"
    "scratch|all-sources|petal|petal-sgd|none-tl|sim|bandit|prior-sim|prior-all|all|bayes|ppo|"
    "maskable-ppo|dqn|ppo-history|rl2|ppo-tasting"
)
_ERROR = re.compile(r"(.*?: (?:\w+(?:Error|Exception): )?).*?( \([^()]+, line \d+\))?", re.DOTALL)
WITHHELD = "[message withheld, as it may quote private records]"


@dataclass(frozen=True)
class RunConfig:
    """What a method's results on a track depend on, and what their rows must say.

    The digests of the user's code and the fields from `description` on only describe a result.
    They do not count in comparisons, or in `key`.

    Attributes:
        track: `Track.settings`.
        seed: The command's `--seed`.
        targets: How many targets a shrunk track kept; None for the full track.
        synthetic: The users do not come from real people's records.
        method: The method's name, with the settings that were typed after it.
        settings: All of the method's settings, those from the track included.
        forget: Every dialogue had a fresh agent.
        code: A digest of `package` and `method_code`.
        versions: Of Python and the libraries.
        role: "generic", "informed" or "comparison" for a method that the track always runs.
        method_code: A digest of the method's source, which is the same on every track.
        game_version: The N of the game's `-vN`.
        package: A digest of all of dialogym's files.
        built_in: The method is dialogym's, and not a user's that may have the same name.
        attempt: Empty if the run uses only built-in code. Otherwise a random token of the command
            that began these runs, so that runs of two commands are never averaged together.
        description: The track's.
        summary: A line about the method.
        note: What the method's rows must say.
        pretraining: What the method says that it learned from, beyond the track's sources.
        endpoint: The address and the model that answered a method that calls a model.
        trainings: How many separately trained models stand behind a saved policy's row, or 0.
        track_settings: Those of `settings` that came from the track's `[methods]` table.
        recorded: The users are a fixed set of recorded people. Their values and words are private;
            see `Run.shareable`.
        disclosure: What the track says is real in it, and what is simulated.
        people: How many different people the sources and the targets are; empty if unknown.
        tuning: The run met the tuning split of recorded people, and none of the targets.
        credit: Who made the records.
        licence: The terms on which they are published.
        changed_track: The track has the name of a built-in one, but other settings.
        track_made: When the track was imported, as ISO 8601 text in UTC; empty if unknown.
        full_track_key: The `track_key` from before `track` lost its menu's values.
    """

    track: dict[str, Any]
    seed: int
    targets: int | None
    synthetic: bool
    method: str
    settings: dict[str, Any]
    forget: bool
    code: str = field(compare=False)
    versions: dict[str, str]
    role: str = ""
    method_code: str = field(default="", compare=False)
    game_version: int = 0
    package: str = ""
    built_in: bool = False
    attempt: str = ""
    description: str = field(default="", compare=False)
    summary: str = field(default="", compare=False)
    note: str = field(default="", compare=False)
    pretraining: str = field(default="", compare=False)
    endpoint: str = field(default="", compare=False)
    trainings: int = field(default=0, compare=False)
    track_settings: dict[str, Any] = field(default_factory=dict, compare=False)
    recorded: bool = field(default=False, compare=False)
    disclosure: str = field(default="", compare=False)
    people: list[int] = field(default_factory=list, compare=False)
    tuning: bool = field(default=False, compare=False)
    credit: str = field(default="", compare=False)
    licence: str = field(default="", compare=False)
    changed_track: bool = field(default=False, compare=False)
    track_made: str = field(default="", compare=False)
    full_track_key: str = field(default="", compare=False)

    @classmethod
    def from_stored(cls, content: Mapping[str, Any]) -> Self:
        """Read a config that any release stored, and infer the fields that it lacks."""
        name = content["method"].partition(",")[0]
        inferred = {
            "method_code": content["code"],
            "built_in": bool(_BUILT_IN_BEFORE_FORMAT_5.fullmatch(name)),
            "recorded": content["track"].get("budgets", {}) is None,
        }
        return cls(**{**inferred, **content})

    @cached_property
    def track_key(self) -> str:
        """Equal for results that can be compared, since they met the same users and dialogues."""
        parts = [self.track, self.game_version, self.seed, self.targets]
        return self.full_track_key or digest(parts)

    @cached_property
    def key(self) -> str:
        """Equal for the replicates of one row."""
        compared = (part.name for part in fields(self) if part.compare and part.name != "track")
        return digest([self.track_key, *(getattr(self, name) for name in compared)])

    @property
    def track_label(self) -> str:
        name: str = self.track["name"]
        return name if self.targets is None else f"{name} ({self.targets} targets only)"

    @property
    def method_label(self) -> str:
        return f"{self.method} (forget)" if self.forget else self.method

    def shareable(self) -> "RunConfig":
        """This config without the recorded people's values, which earlier releases stored."""
        menu = self.track.get("menu")
        if not (self.recorded and menu and isinstance(menu[0][1], list)):
            return self
        menu = [[slot, len(values)] for slot, values in menu]
        return replace(self, track={**self.track, "menu": menu}, full_track_key=self.track_key)


@dataclass(frozen=True)
class Run:
    """The result of one replicate: figures, or an `error`.

    Attributes:
        config: The method, the track and their settings.
        replicate: Which of the track's seeds this is, from 0.
        command: The command line that made it.
        seconds: Its wall time.
        users: For each target: its `kind`, its number of scored `dialogues`, and their mean of each
            of the game's metrics.
        curves: For each dialogue number, scored or not: how many `users` had it, and their means.
        breakdowns: For each metric that is an axis, and each of its values: the number of scored
            `dialogues`, and their means.
        transcripts: Samples, each with `target`, `number`, `score` and `lines`.
        error: If the run failed, one line that says with whom, when and why.
        reported: The numbers of the agents' `report()`, as means over the targets, and those of the
            method's, as given.
        totals: Which of `reported` are the method's.
        machine: The `system`, `processor` and `blas` kernel on which it ran.
        traceback: The whole traceback of `error`.
        finished: When it ended, as ISO 8601 text in UTC; empty in results of earlier releases.
        keep_dialogues: It was made with `--record`, so even private dialogues are kept.
        record: With `--record`, every dialogue as JSON Lines, until the store has written them.
        paused: Its `error` is a `RunPaused`, so the next command resumes. It is not stored.
        sources: The digest of each of the user's files that it had imported. It is not stored.
    """

    config: RunConfig
    replicate: int
    command: str = ""
    seconds: float = 0.0
    users: dict[str, list[Any]] = field(default_factory=dict, repr=False)
    curves: dict[str, list[Any]] = field(default_factory=dict, repr=False)
    transcripts: list[dict[str, Any]] = field(default_factory=list, repr=False)
    error: str | None = None
    reported: dict[str, float] = field(default_factory=dict)
    totals: list[str] = field(default_factory=list)
    machine: dict[str, str] = field(default_factory=dict, compare=False)
    traceback: str = field(default="", repr=False)
    breakdowns: dict[str, dict[str, list[Any]]] = field(default_factory=dict, repr=False)
    finished: str = field(default="", compare=False)
    keep_dialogues: bool = field(default=False, compare=False)
    record: str = field(default="", repr=False, compare=False)
    paused: bool = field(default=False, repr=False, compare=False)
    sources: dict[str, str] = field(default_factory=dict, repr=False, compare=False)

    @property
    def metrics(self) -> list[str]:
        return [name for name in self.users if name not in ("dialogues", "kind")]

    def mean(self, measure: str = "score") -> float:
        """The mean of a metric over all scored dialogues."""
        return self._means[measure]

    def shareable(self) -> "Run":
        """This run without recorded people's values: no menu, transcripts or error message.

        A run that was made with `--record` loses only its menu.
        """
        run = replace(self, config=self.config.shareable())
        if self.keep_dialogues or not self.config.recorded:
            return run
        error = self.error
        if error and (parts := _ERROR.fullmatch(error)):
            error = f"{parts[1]}{WITHHELD}{parts[2] or ''}"
        return replace(run, transcripts=[], error=error, traceback="")

    @cached_property
    def _means(self) -> dict[str, float]:
        users, weights = self.users, self.users["dialogues"]
        return {name: float(np.average(users[name], weights=weights)) for name in self.metrics}
