"""The record of all that differs between games."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

import gymnasium

from dialogym import checks
from dialogym.errors import InputError

if TYPE_CHECKING:
    from dialogym.envs.engine.lanes import Lanes

# A method may ask for either with any game. One that has no such mode gives its default.
GENERAL_MODES = ("flat", "factored")
COMMON_METRICS = ("score", "success", "length")
_BUDGETS = {"sources": 100, "source_dialogues": 40, "targets": 100, "learning": 40}


@dataclass(frozen=True)
class Game:
    """A game, as tracks, the orchestrator and the report know it.

    A plain Gymnasium env needs only the first three. It gets its user through
    `reset(seed=..., options={user_argument: user})`, and says `info["is_success"]` at the end.

    Attributes:
        env_id: As `gym.make` takes it.
        rules: The env's arguments that a track's `rules` may set. None allows any.
        hidden_rules: Those of them that a method is not told.
        has_menu: A track may give the env a `menu`.
        action_modes: The default first. The last is one that any rules allow.
        budgets: A track's defaults.
        population: The default type of a track's population.
        track: The one on which `check` and `play` try a method. By default, the game's first.
        metrics: Each is in the table of metrics, or else a key of a dialogue's last `info`.
        headings: The game's own words for any of its metrics.
        curves: The metrics that the report plots over time.
        phase: The report also sums up phases of so many dialogues.
        speakers: The agent and the user, as a prompt calls them.

    The others are places in the code, as "module:name", which are imported only when needed:
        simulator: The game's `Lanes`. By default, a lane holds one Gymnasium env.
        env, vector_env, two_player_env: Registered under `env_id`, if given.
        reader: The module that reads free text.
        seat: The `SeatSide` through which an agent plays the two-player game.
        presets: A mapping from the names of ready-made users to a line about each.
        summary: The `Memory` that `ppo-history` is shown, made as `(layout, lanes)`.
    """

    name: str
    env_id: str
    user_argument: str = "user"
    description: str = ""
    rules: tuple[str, ...] | None = None
    hidden_rules: tuple[str, ...] = ()
    has_menu: bool = False
    action_modes: tuple[str, ...] = ("flat",)
    budgets: Mapping[str, int] = field(default_factory=dict)
    population: str = "listed"
    track: str = ""
    metrics: tuple[str, ...] = COMMON_METRICS
    headings: Mapping[str, str] = field(default_factory=dict)
    curves: tuple[str, ...] = COMMON_METRICS
    phase: int | None = None
    speakers: tuple[str, str] = ("You", "User")
    simulator: str = ""
    env: str = ""
    vector_env: str = ""
    two_player_env: str = ""
    reader: str = ""
    seat: str = ""
    presets: str = ""
    summary: str = ""

    def __post_init__(self) -> None:
        for name in ("name", "env_id", "user_argument"):
            if not (isinstance(value := getattr(self, name), str) and value):
                raise checks.validation_error(f"a game's {name}", "text", value)
        if isinstance(self.metrics, str):
            raise checks.validation_error("a game's metrics", "a list of names", self.metrics)
        object.__setattr__(self, "budgets", _BUDGETS | dict(self.budgets))
        object.__setattr__(self, "metrics", (*dict.fromkeys([*COMMON_METRICS, *self.metrics]),))

    def action_mode(self, wanted: str) -> str:
        """The env's own mode for a method that wants this one."""
        known = [*GENERAL_MODES, *self.action_modes, *["text"] * bool(self.reader)]
        if checks.choice("action_mode", wanted, dict.fromkeys(known)) == "text":
            return self.action_modes[-1]
        return wanted if wanted in self.action_modes else self.action_modes[0]

    def lanes(self, count: int, rules: Mapping[str, Any], action_mode: str = "flat") -> "Lanes":
        """Lanes on one thread. `rules` are the env's arguments."""
        lanes: Lanes
        if self.simulator:
            mode = self.action_mode(action_mode)
            lanes = self.load("simulator")(count, action_mode=mode, threads=1, **rules)
        else:
            from dialogym.envs.api.gym_lanes import GymLanes

            lanes = GymLanes(self, count, rules)
        return lanes

    def implementation(self, rules: Mapping[str, Any]) -> Any:
        """The class that holds the game."""
        if self.simulator:
            return self.load("simulator")
        with gymnasium.make(self.env_id, disable_env_checker=True, **rules) as env:
            return type(env.unwrapped)

    def load(self, part: str) -> Any:
        """What one of the places in the code holds."""
        if not (place := getattr(self, part)):
            raise InputError(f"the game {self.name} has no {part.replace('_', ' ')}")
        return resolve_name(place)
