"""The games: their rules, their users, and their Gymnasium and PettingZoo APIs."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dialogym.envs.text.wrapper import TextDialogue

__all__ = ["TextDialogue"]


def __getattr__(name: str) -> Any:
    # On demand, since it brings both games and numba with it.
    if name == "TextDialogue":
        from dialogym.envs.text.wrapper import TextDialogue

        return TextDialogue
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
