"""A game's actions as tools, in the form that chat endpoints take."""

from collections.abc import Sequence
from typing import Any

from dialogym import checks
from dialogym.envs.text.phrases import Unreadable

Tool = dict[str, Any]


def tool(name: str, description: str, arguments: dict[str, Sequence[str]] | None = None) -> Tool:
    """Each argument is text: one of its choices, if it has any."""
    properties = {
        key: {"type": "string"} | ({"enum": list(choices)} if choices else {})
        for key, choices in (arguments or {}).items()
    }
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    function = {"name": name, "description": description, "parameters": schema}
    return {"type": "function", "function": function}


def chosen(name: str, given: Any, choices: Sequence[str]) -> int:
    """The place of an argument among its choices. Case counts only where it must."""
    if given in choices:
        return choices.index(given)
    alike = [at for at, one in enumerate(choices) if one.casefold() == str(given).casefold()]
    if given is None or len(alike) != 1:
        raise Unreadable(f"the {name} must be one of {checks.listed(choices)[:500]}")
    return alike[0]
