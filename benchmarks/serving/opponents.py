"""A leaderboard method, trained on a track's source users and ready to meet anyone."""

from typing import Any

from dialogym import checks, files
from dialogym.agents.adapters import single_agent
from dialogym.agents.seats import Seat
from dialogym.benchmarks.run.specs import Factory, parse_methods
from dialogym.benchmarks.tracks.loading import load_track
from dialogym.benchmarks.tracks.track import Track
from dialogym.errors import InputError
from dialogym.transfer.failures import catch_failure
from dialogym.transfer.orchestrator import Evaluator


def track_of(game: str, track: Track | files.PathLike) -> Track:
    """Load a track, which must be of this game."""
    loaded = load_track(track)
    if loaded.game != game:
        raise InputError(f"the track {loaded.name} is of the game {loaded.game}, not of {game}")
    return loaded


class Opponent:
    """A method, named as for `bench`, that has learned from the track's source users.

    Attributes:
        rules: The arguments that give a two-player game the track's menu and rules.
    """

    def __init__(self, method: str | Factory, track: Track | files.PathLike, seed: int = 0) -> None:
        track = load_track(track)
        spec, *others = parse_methods([method])
        if others:
            raise InputError(f"only one method can play; got {spec.name} and {others[0].name}")
        spec = spec.inspected()
        if not spec.plays(track.game):
            raise InputError(
                f"{spec.name} plays only {checks.listed(spec.games)}, not {track.game}"
            )
        if spec.entry.role == "informed":
            raise InputError(
                f"{spec.name} must be told who the user is, so it cannot meet a person"
            )
        spec = spec.with_defaults(track.methods.get(spec.base_name, {}))
        split = track.split(seed, targets=1)
        with catch_failure(f"when {spec.name} was imported"):
            factory = spec.load()
        self._evaluator = Evaluator(split, factory, spec.arguments())
        self._evaluator.pretrain()
        self.name, self.rules = spec.name, dict(split.rules)
        if track.action_modes != split.definition.action_modes:
            self.rules["action_mode"] = track.action_modes[0]

    def seat(self, env: Any, name: str, seed: int = 0) -> Seat:
        """A fresh agent in this player's place. It adapts for as long as the seat is kept."""
        with catch_failure("when its agent was made"):
            agent = single_agent(self._evaluator.method, seed)
        return Seat(env, name, agent, self._evaluator.task.action_mode)
