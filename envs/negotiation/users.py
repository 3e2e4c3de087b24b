"""Negotiation users: their parameters, the presets, and every way to give one."""

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from dialogym import checks
from dialogym.envs.negotiation.model import HumanModel
from dialogym.envs.negotiation.observation import View
from dialogym.errors import InputError

HANDCRAFTED = ("deterministic", "random", "always-best", "always-accept", "one-turn")
STAND_INS = ("alex-like", "nico-like", "merwan-like", "will-like")
STAND_IN_FOLDER = Path(__file__).parent / "stand_ins"


class PythonUser(Protocol):
    """A user in plain Python. Attributes named like `User`'s parameters replace the defaults."""

    def act(self, view: View, rng: np.random.Generator) -> int:
        """A `Move`, or `Move.PROPOSE + rank`."""


@dataclass(frozen=True)
class User:
    """The parameters of section 5.1.

    Attributes:
        kind: One of `HANDCRAFTED`, "knn" (with `model`) or "python" (with `script`).
        acceptance: x: the share of its slots that a deterministic user accepts, or the
            probability that a random one does.
        error_rate: ser: the probability that its proposal is heard as another slot.
        score_right: The centre of the recognition score's logit when it is heard rightly.
        score_wrong: The same when it is misheard.
        patience: γ_u: what each further turn leaves of the reward.
        cooperation: α: the weight of the other's gain in its own return.
        dearest_first: A deterministic user proposes from its dearest slot down.
        hangs_up_early: A deterministic user that has made a proposal hangs up on any that it
            cannot accept.
        usual_costs: One for each slot, from 0 to 1. Without them, all costs are fresh every time.
        loyalty: The probability that a slot has its usual cost in a dialogue.
    """

    kind: str = "deterministic"
    acceptance: float = 0.1
    error_rate: float = 0.3
    score_right: float = 1.0
    score_wrong: float = -1.0
    patience: float = 0.9
    cooperation: float = 1.0
    dearest_first: bool = False
    hangs_up_early: bool = False
    model: HumanModel | None = None
    script: PythonUser | None = None
    usual_costs: Sequence[float] | None = None
    loyalty: float = 0.8

    def __post_init__(self) -> None:
        if self.script is None:
            checks.choice("kind", self.kind, (*HANDCRAFTED, "knn"))
        for name in ("acceptance", "error_rate", "patience", "cooperation", "loyalty"):
            checks.probability(name, getattr(self, name))
        for name in ("score_right", "score_wrong"):
            checks.number(name, getattr(self, name), -100, 100)
        for name in ("dearest_first", "hangs_up_early"):
            if checks.flag(name, getattr(self, name)) and self.kind != "deterministic":
                raise InputError(f"{name} is only for kind deterministic; got kind {self.kind}")
        if (self.kind == "knn") != isinstance(self.model, HumanModel):
            raise InputError("kind knn needs a model, and no other kind takes one")
        if self.usual_costs is not None:
            object.__setattr__(self, "usual_costs", _checked_costs(self.usual_costs))

    @property
    def label(self) -> str:
        """The kind of user, as reports group them."""
        if self.model is None:
            return self.kind
        return self.model.name + " (synthetic)" * self.model.synthetic

    @property
    def synthetic(self) -> bool:
        return self.model is None or self.model.synthetic


def _checked_costs(given: Any) -> tuple[float, ...]:
    costs = given.tolist() if isinstance(given, np.ndarray) else given
    if not (isinstance(costs, list | tuple) and costs):
        raise checks.validation_error("usual_costs", "a list with a cost for each slot", given)
    return tuple(checks.probability(f"usual_costs[{at}]", cost) for at, cost in enumerate(costs))


# How the system of section 5.4 is heard: never wrongly.
SYSTEM_RECOGNITION = {"error_rate": 0, "score_right": 5, "score_wrong": -5}

# The rows of the paper's Table 2.
PRESETS = {
    "pu1": User("deterministic"),
    "pu2": User("deterministic", score_right=5, score_wrong=-5),
    "pu3": User("deterministic", acceptance=0.2, score_right=5, score_wrong=-5),
    "pu4": User("random", score_right=5, score_wrong=-5),
    "pu5": User("always-best"),
    "pu6": User("always-accept"),
    "pu7": User("one-turn"),
}
SUMMARIES = {
    name: f"{user.kind}, recognition scores ±{user.score_right:g}"
    + f", acceptance {user.acceptance:g}" * (user.kind in ("deterministic", "random"))
    for name, user in PRESETS.items()
} | dict.fromkeys(STAND_INS, "kNN model of synthetic logs")

_KEYS = [field.name for field in dataclasses.fields(User) if field.name != "script"]
_SPEECH_AND_SCORING = ("error_rate", "score_right", "score_wrong", "patience", "cooperation")
_COSTS = ("usual_costs", "loyalty")


def parse_user(user: Any) -> User:
    """A user from a preset's name, a dict of parameters, a model or its file, or a `PythonUser`."""
    if isinstance(user, User):
        return user
    if isinstance(user, str) and user in PRESETS:
        return PRESETS[user]
    if isinstance(user, Mapping):
        checks.known_keys("user", user, _KEYS)
        if "loyalty" in user and user.get("usual_costs") is None:
            raise InputError("loyalty is only for a user with usual_costs")
        if "model" in user:
            return User(**{"kind": "knn", **user, "model": parse_model(user["model"])})
        return User(**user)
    if callable(getattr(user, "act", None)) and not isinstance(user, type):
        names = _SPEECH_AND_SCORING + _COSTS * hasattr(user, "usual_costs")
        given = {name: getattr(user, name) for name in names if hasattr(user, name)}
        return User("python", script=user, **given)
    if _names_a_model(user):
        return User("knn", model=parse_model(user))
    allowed = (
        f"one of {checks.listed(PRESETS)}, the synthetic {checks.listed(STAND_INS)}, "
        "a dict of parameters, a model file, or an object with act(view, rng)"
    )
    raise checks.validation_error("user", allowed, user)


def parse_model(model: Any) -> HumanModel:
    """A human model from itself, a stand-in's name or a file."""
    if not _names_a_model(model):
        allowed = f"a file from fit-user, or one of the synthetic {checks.listed(STAND_INS)}"
        raise checks.validation_error("model", allowed, model)
    if isinstance(model, HumanModel):
        return model
    return _stand_in(model) if model in STAND_INS else HumanModel.load(model)


def locate_model(name: Any, find: Callable[[str], Any]) -> Any:
    """A stand-in's name as it is, and a file where `find` sees it."""
    return find(name) if isinstance(name, str) and name not in STAND_INS else name


def _names_a_model(model: Any) -> bool:
    if isinstance(model, str):
        return model in STAND_INS or model.endswith(".json") or os.path.isfile(model)  # noqa: PTH113
    return isinstance(model, HumanModel | os.PathLike)


@cache
def _stand_in(name: str) -> HumanModel:
    return HumanModel.load(STAND_IN_FOLDER / f"{name}.json")
