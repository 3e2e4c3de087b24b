"""The options that all APIs of the coffee game take. `CoffeeOrderEnv` documents them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

from dialogym import checks
from dialogym.errors import InputError


@dataclass(frozen=True, kw_only=True)
class CoffeeOptions:
    menu: Mapping[str, Sequence[str]] | None = None
    action_mode: str = "flat"
    history: bool = False
    drift: float = 0.0
    context: bool = False
    error_rate: float = 0.0
    terse: bool = False
    rewards: Mapping[str, float] | None = None
    tips: bool = False
    remarks: bool = False

    def __post_init__(self) -> None:
        for option in fields(self):
            if option.type in (float, bool):
                check = checks.flag if option.type is bool else checks.probability
                check(option.name, getattr(self, option.name))
        on = [name for name in ("tips", "remarks", "drift", "context") if getattr(self, name)]
        if (self.tips or self.remarks) and len(on) > 1:
            raise InputError(
                f"{on[0]} cannot go with {on[1]}, since each has its own way to change the usual"
            )


# A track's `rules`. The method chooses `action_mode` and `history`, and `menu` is a separate key.
RULES = tuple(
    option.name
    for option in fields(CoffeeOptions)
    if option.name not in ("menu", "action_mode", "history")
)
