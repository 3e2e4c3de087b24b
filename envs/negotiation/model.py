"""A human model: recorded states and the moves made in them, and its file."""

from dataclasses import dataclass

import numpy as np

from dialogym import checks, files
from dialogym.arrays import Array
from dialogym.envs.engine.nearest import MAX_RECORDS, NEIGHBOURS
from dialogym.envs.negotiation.rules import MAX_UTTERANCES, Move
from dialogym.errors import InputError

FORMAT = ("knn-user", 1)
MAX_SLOTS = 64


@dataclass(frozen=True, eq=False)
class HumanModel:
    """A kNN user. `states` has a row of 2 + 3 × slots attributes for each of `moves`."""

    name: str
    states: Array
    moves: Array
    synthetic: bool

    def __post_init__(self) -> None:
        checks.flag("synthetic", self.synthetic)
        if not isinstance(self.name, str):
            raise checks.validation_error("name", "text", self.name)
        if self.moves.ndim != 1 or not NEIGHBOURS <= len(self.moves) <= MAX_RECORDS:
            raise InputError(f"a model needs a list of {NEIGHBOURS} to {MAX_RECORDS} moves")
        fits = self.states.ndim == 2 and self.states.shape == (len(self.moves), 2 + 3 * self.slots)
        if not (fits and 2 <= self.slots <= MAX_SLOTS):
            raise InputError("states must have a row of 2 + 3 × slots numbers for each move")
        if not ((self.states >= 0) & (self.states <= MAX_UTTERANCES // 2)).all():
            raise InputError(f"every number in states must be from 0 to {MAX_UTTERANCES // 2}")
        if not np.isin(self.moves, np.arange(Move.PROPOSE + self.slots)).all():
            raise InputError(f"moves must be whole numbers from 0 to {Move.END + self.slots}")

    @property
    def slots(self) -> int:
        return int(self.states.shape[1] - 2) // 3

    def content(self) -> dict[str, object]:
        """The model as plain JSON. A float32's shortest digits read back to the same value."""
        states = self.states.astype(np.float32).astype(str).astype(float).tolist()
        moves = self.moves.astype(int).tolist()
        return {"name": self.name, "synthetic": self.synthetic, "states": states, "moves": moves}

    def save(self, path: files.PathLike) -> None:
        files.save_json(path, *FORMAT, self.content())

    @classmethod
    def load(cls, path: files.PathLike) -> "HumanModel":
        content = files.load_json(path, *FORMAT)
        try:
            states, moves = np.array(content["states"], np.float32), np.array(content["moves"])
            return cls(content["name"], states, moves, content["synthetic"])
        except KeyError as error:
            raise InputError(f"{path}: the key {error} is missing") from error
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"{path}: {error}") from error
