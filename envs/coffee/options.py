"""The coffee game's options, which all its APIs take. `CoffeeOrderEnv` says what each means."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any

from dialogym import checks
from dialogym.errors import InputError


@dataclass(frozen=True)
class CoffeeOptions:
    menu: Mapping[str, Sequence[str]] | None = None
    action_mode: str = "flat"
    history: bool = False
    drift: float = 0.0
    context: bool = False
    error_rate: float = 0.0
    terse: bool = False
    _: KW_ONLY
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


_POSITIONAL = sum(not option.kw_only for option in fields(CoffeeOptions))
# What a track may set. A method chooses its own view of the game, and the menu is a key of its own.
RULES = tuple(
    option.name
    for option in fields(CoffeeOptions)
    if option.name not in ("menu", "action_mode", "history")
)


def split_last(arguments: tuple[Any, ...], last: Any) -> tuple[tuple[Any, ...], Any]:
    """The options that were given by position, and the one argument that may follow them."""
    if len(arguments) == _POSITIONAL + 1:
        return arguments[:-1], arguments[-1]
    return arguments, last
