"""A trained PETAL, and its file."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from dialogym import checks
from dialogym.agents.petal.qfunction import SIZE, Rates, Weights
from dialogym.agents.petal.words import Vocabulary
from dialogym.arrays import Array
from dialogym.envs.coffee.menu import Menu
from dialogym.errors import InputError
from dialogym.files import PathLike, load_arrays, save_arrays

KIND, VERSION = "petal", 1
MIN_REWARD_UNIT = 1e-9


@dataclass(frozen=True)
class Learning:
    """How SARSA learns.

    Attributes:
        rate: Of M, W and w_p.
        preference_rate: Of p_u. At 0, p_u is the share of the user's past choices instead.
        exploration: The probability of a random reply at first. It falls by e in 1,000 dialogues.
        personal: Whether Q has its personal part.
        curiosity: The n-th reply of a dialogue is random with at least this probability over n.
            At 0, SARSA keeps the first way of taking an order that it finds.
        horizon: Unless 0, the rate of M, W and w_p and `curiosity` fall linearly to 0 over so
            many dialogues.
        smoothed: Whether a stranger's p_u is even, and so always a distribution. Else it is 0.
        reward_unit: Rewards are divided by it, so that the rates suit a game of any stakes.
    """

    rate: float = 1e-4
    preference_rate: float = 0.0
    exploration: float = 0.2
    discount: float = 0.9
    personal: bool = True
    curiosity: float = 0.0
    horizon: int = 0
    smoothed: bool = False
    reward_unit: float = 1.0

    def __post_init__(self) -> None:
        checks.number("rate", self.rate, 0)
        checks.number("preference_rate", self.preference_rate, 0)
        checks.probability("exploration", self.exploration)
        checks.probability("discount", self.discount)
        checks.flag("personal", self.personal)
        checks.probability("curiosity", self.curiosity)
        checks.integer("horizon", self.horizon, 0)
        checks.flag("smoothed", self.smoothed)
        checks.number("reward_unit", self.reward_unit, MIN_REWARD_UNIT)

    def left(self, seen: int) -> float:
        return max(1 - seen / self.horizon, 0) if self.horizon else 1

    def rates(self, seen: int) -> Rates:
        rate = float(self.rate * self.left(seen))
        return Rates(rate, rate, rate * self.personal, float(self.preference_rate))


@dataclass(frozen=True)
class Model:
    """All that is needed to serve a customer. Serving never changes it.

    Attributes:
        learning: How it goes on learning with each customer.
        seen: The number of dialogues that it has learned from.
        choices: Of one customer, how often it chose each value of the menu; None for a stranger.
        preferences: That customer's p_u.
    """

    menu: Menu
    vocabulary: Vocabulary
    weights: Weights
    learning: Learning
    seen: int = 0
    choices: Array | None = None
    preferences: Array | None = None

    def save(self, path: PathLike) -> None:
        """Write a `.npz` without pickle."""
        arrays, header = self.pack()
        save_arrays(path, KIND, VERSION, arrays, **header)

    @classmethod
    def load(cls, path: PathLike) -> "Model":
        arrays, header = load_arrays(path, KIND, VERSION, *Weights._fields)
        try:
            return cls.unpack(arrays, header)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: a damaged dialogym-{KIND} file ({error})") from error

    def pack(self) -> tuple[dict[str, Array], dict[str, Any]]:
        """Its arrays, and all else as plain JSON."""
        known = {"choices": self.choices, "preferences": self.preferences}
        arrays = {name: array for name, array in known.items() if array is not None}
        header = {
            "menu": dict(self.menu),
            "words": self.vocabulary.words,
            "learning": asdict(self.learning),
            "seen": self.seen,
        }
        return self.weights._asdict() | arrays, header

    @classmethod
    def unpack(cls, arrays: Mapping[str, Array], header: Mapping[str, Any]) -> "Model":
        """Raises KeyError, TypeError or ValueError for what `pack` cannot have given."""
        menu, vocabulary = Menu(header["menu"]), Vocabulary(header["words"])
        learning, seen = Learning(**header["learning"]), checks.integer("seen", header["seen"], 0)
        shapes = {
            "projection": (len(vocabulary), SIZE),
            "general": (SIZE, 4 * SIZE),
            "personal": (1,),
            "choices": (sum(menu.sizes),),
            "preferences": (sum(menu.sizes),),
        }
        # Compiled code trusts these shapes.
        for name, array in arrays.items():
            if array.shape != shapes[name] or not np.isfinite(array).all():
                raise ValueError(f"{name} must be finite numbers of shape {shapes[name]}")
        weights = Weights(*(np.ascontiguousarray(arrays[name], "f4") for name in Weights._fields))
        known = arrays.get("choices"), arrays.get("preferences")
        return cls(menu, vocabulary, weights, learning, seen, *known)
