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
    from dialogym.envs.text.interface import TextInterface

# A method may ask any game for these action modes. A game without the mode gives its default.
GENERAL_MODES = ("flat", "factored")
COMMON_METRICS = ("score", "success", "length")
_BUDGETS = {"sources": 100, "source_dialogues": 40, "targets": 100, "learning": 40}


@dataclass(frozen=True)
class Game:
    """A game, as tracks, the orchestrator and the report know it.

    A plain Gymnasium env needs only the first three attributes. It gets its user through
    `reset(seed=..., options={user_argument: user})`, and gives `info["is_success"]` at the end.

    Attributes:
        name: What tracks call the game.
        env_id: The env's id, as `gym.make` takes it.
        user_argument: The key of the user in the options of `reset`.
        description: One line for `dialogym list`.
        rules: The env's arguments that a track's `rules` may set. None allows any.
        hidden_rules: The rules that methods and prompts are not shown.
        has_menu: Whether a track may give the env a `menu`.
        action_modes: The names of its action spaces, the default first. All rules must allow the
            last, which text agents use.
        budgets: A track's default numbers of users and dialogues.
        population: The default type of a track's population.
        track: The track on which `check` and `play` try a method. By default, the game's first.
        metrics: Each is a registered metric, or else a key of a dialogue's last `info`.
        headings: The game's own names for any of its metrics.
        curves: The metrics that the report plots over time.
        phase: If set, the report also summarises phases of this many dialogues.
        speakers: The names of the agent and the user, in transcripts and prompts.
        simulator: The game's compiled `Lanes`. By default, each lane holds a Gymnasium env. This
            and the next six are given as "module:name", and imported only when they are needed.
        env: A Gymnasium env to register under `env_id`.
        vector_env: Its native vector env.
        two_player_env: A PettingZoo env to register under `env_id`.
        seat: The `SeatSide` through which an agent plays the two-player game.
        presets: A mapping from the names of ready-made users to a line about each.
        summary: The summary of earlier dialogues that a policy is shown. It is built as
            `Class(layout, lanes)`.
        dialogue_argument: If set, the options of `reset` also hold the dialogue's number with this
            user, from 0, under this key. An env that replays recorded people needs it.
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
    seat: str = ""
    presets: str = ""
    summary: str = ""
    dialogue_argument: str = ""

    def __post_init__(self) -> None:
        for name in ("name", "env_id", "user_argument"):
            if not (isinstance(value := getattr(self, name), str) and value):
                raise checks.validation_error(f"a game's {name}", "text", value)
        if isinstance(self.metrics, str):
            raise checks.validation_error("a game's metrics", "a list of names", self.metrics)
        object.__setattr__(self, "budgets", _BUDGETS | dict(self.budgets))
        object.__setattr__(self, "metrics", (*dict.fromkeys([*COMMON_METRICS, *self.metrics]),))

    def action_mode(self, wanted: str) -> str:
        """The env's action mode for a method that asks for `wanted`."""
        known = [*GENERAL_MODES, *self.action_modes, "text"]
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

            lanes = GymLanes(
                count,
                self.env_id,
                rules,
                user_argument=self.user_argument,
                dialogue_argument=self.dialogue_argument,
                metrics=[name for name in self.metrics if name not in COMMON_METRICS],
                speakers=self.speakers,
            )
        return lanes

    def text_interface(
        self, rules: Mapping[str, Any], action_mode: str = "text"
    ) -> "TextInterface":
        """How the game is played in words under these rules."""
        lanes = self.lanes(1, rules, action_mode)
        interface: TextInterface | None = getattr(lanes, "text_interface", None)
        if interface:
            return interface
        raise InputError(
            f"the game {self.name} cannot be played in words: its env needs a `text_interface`, "
            "or `Text` spaces for both its observations and its actions"
        )

    def implementation(self, rules: Mapping[str, Any]) -> Any:
        """The class that holds the game."""
        if self.simulator:
            return self.load("simulator")
        with gymnasium.make(self.env_id, disable_env_checker=True, **rules) as env:
            return type(env.unwrapped)

    def load(self, part: str) -> Any:
        """Import the object that an attribute such as `seat` names."""
        if not (place := getattr(self, part)):
            raise InputError(f"the game {self.name} has no {part.replace('_', ' ')}")
        return resolve_name(place)
