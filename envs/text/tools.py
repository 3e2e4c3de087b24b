"""A game's actions as tools, in the form that chat endpoints take."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from dialogym import checks
from dialogym.envs.text.phrases import Unreadable, plain

# Anthropic's rule for the names of a tool's properties, which is the strictest that we know of.
_PROPERTY_NAME = re.compile(r"[a-zA-Z0-9_.-]{1,64}")


@dataclass(frozen=True)
class Tool:
    """One kind of action that a language model can call.

    Args:
        name: A Python identifier in ASCII.
        description: One sentence for the model.
        arguments: Each argument's name and the values that it allows. All values are strings, and
            an empty list allows any. Names may hold any characters.
    """

    name: str
    description: str
    arguments: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-zA-Z]\w{0,63}", self.name, re.ASCII):
            allowed = "up to 64 ASCII letters, digits and underscores, beginning with a letter"
            raise checks.validation_error("a tool's name", allowed, self.name)

    @cached_property
    def properties(self) -> dict[str, str]:
        """The argument behind each property of the schema. Providers refuse some names."""
        properties: dict[str, str] = {}
        for argument in self.arguments:
            key = argument
            if not _PROPERTY_NAME.fullmatch(argument):
                stem = "_".join(re.findall(r"[a-z0-9]+", plain(argument)))[:56] or "argument"
                key, number = stem, 1
                while key in properties or key in self.arguments:
                    number += 1
                    key = f"{stem}_{number}"
            properties[key] = argument
        return properties

    def schema(self) -> dict[str, Any]:
        """The tool as an entry of a chat request's `tools`."""
        properties: dict[str, Any] = {}
        for key, argument in self.properties.items():
            properties[key] = {"type": "string"}
            if choices := self.arguments[argument]:
                properties[key]["enum"] = list(choices)
            if key != argument:
                properties[key]["description"] = argument
        parameters = {"type": "object", "properties": properties, "required": list(properties)}
        function = {"name": self.name, "description": self.description, "parameters": parameters}
        return {"type": "function", "function": function}

    def choice(self, argument: str, arguments: Mapping[str, Any]) -> int:
        """The index of a call's value among those that `argument` allows.

        Raises:
            Unreadable: If the value is missing or not allowed.
        """
        return chosen(argument, arguments.get(argument), self.arguments[argument])


def chosen(name: str, given: Any, choices: Sequence[str]) -> int:
    """The index of a value among its choices. Case matters only where choices differ by it."""
    choices = list(choices)
    if given in choices:
        return choices.index(given)
    folded = str(given).casefold()
    matches = [index for index, choice in enumerate(choices) if choice.casefold() == folded]
    if given is None or len(matches) != 1:
        raise Unreadable(f"the {name} must be one of {checks.listed(choices)[:500]}")
    return matches[0]
