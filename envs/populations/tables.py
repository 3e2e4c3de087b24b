"""The base of a track file's tables: unknown keys are refused, and errors name the key."""

from collections.abc import Callable
from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from dialogym import checks
from dialogym.errors import InputError

# A validator does not know where in the file it is. The loader puts the key in place of this.
KEY = "<key>"
MAX_COUNT = 1_000_000
MAX_TARGET_DIALOGUES = 50_000_000


def checked(check: Callable[..., Any], *limits: Any) -> BeforeValidator:
    return BeforeValidator(lambda value: check(KEY, value, *limits))


def whole(name: str, value: Any, low: int, high: int) -> int:
    """As `checks.integer`, but a file may write 1e3 or 1000.0."""
    exact = isinstance(value, float) and value.is_integer()
    return checks.integer(name, int(value) if exact else value, low, high)


Count = Annotated[int, checked(whole, 1, MAX_COUNT)]
CountOrZero = Annotated[int, checked(whole, 0, MAX_COUNT)]


class TrackTable(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        if isinstance(table, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in (key for key in table if key not in known):
                close = get_close_matches(str(key).lower(), known, 1, 0.75)
                hint = f" (did you mean {close[0]}?)" if close else ""
                raise InputError(
                    f"{KEY} has no key {checks.shown(key)}{hint}; it takes {checks.listed(known)}"
                )
        return table


class BudgetTable(TrackTable):
    sources: Count
    source_dialogues: Count
    targets: Count
    learning: CountOrZero
    test: CountOrZero = 0
    scored: Literal["learning", "test"] = "learning"

    @model_validator(mode="after")
    def _can_be_scored(self) -> "BudgetTable":
        if not getattr(self, self.scored):
            raise checks.validation_error(
                f"budgets.{self.scored}", "at least 1, since it is scored", 0
            )
        if (total := self.targets * (self.learning + self.test)) > MAX_TARGET_DIALOGUES:
            name = "budgets.targets × (budgets.learning + budgets.test)"
            raise checks.validation_error(
                name, f"at most {MAX_TARGET_DIALOGUES:,} dialogues", total
            )
        return self
