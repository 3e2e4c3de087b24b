"""How a command names methods: "kmedoids", "kmedoids,clusters=3" or "petal,all"."""

import ast
import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from dialogym import checks

_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}
_LOOKS_LIKE_AN_OBJECT = re.compile(r"\s*\{.*:.*\}\s*", re.DOTALL)


class NamedMethod(NamedTuple):
    """A method's name, and its settings as they were typed."""

    name: str
    assignments: list[str]

    @property
    def settings(self) -> dict[str, Any]:
        return self.parsed()

    def parsed(self, text_settings: Collection[str] = ()) -> dict[str, Any]:
        """Its settings. Those in `text_settings` are never numbers, so "3.10" stays as it is."""
        settings = {}
        for assignment in self.assignments:
            key, text = _split(assignment)
            settings[key] = text
            with suppress(ValueError):
                value = _parse(text)
                if not (key in text_settings and type(value) in (int, float)):
                    settings[key] = value
        return settings

    def label(self, without: Collection[str] = ()) -> str:
        kept = [text for text in self.assignments if _split(text)[0] not in without]
        return ",".join([self.name, *kept])


def named_methods(text: str) -> list[NamedMethod]:
    methods: list[NamedMethod] = []
    for part in map(str.strip, _parts(text)):
        if methods and "=" in part:
            methods[-1].assignments.append(part)
        else:
            file, found, attribute = part.rpartition(".py:")
            name = f"{Path(f'{file}.py').as_posix()}:{attribute}" if found else part
            methods.append(NamedMethod(name, []))
    return methods


def _parts(text: str) -> Iterator[str]:
    """Split at the commas that are not inside a value."""
    pieces = text.split(",")
    while pieces:
        key, value = _split(pieces[0])
        longer = (",".join([value, *pieces[1:stop]]) for stop in range(1, len(pieces) + 1))
        count = next((count for count, whole in enumerate(longer, 1) if _can_parse(whole)), 0)
        unclosed = sum(map(value.count, "[{(")) > sum(map(value.count, "]})"))
        if not count and ((unclosed and len(pieces) > 1) or _LOOKS_LIKE_AN_OBJECT.fullmatch(value)):
            allowed = """JSON, in quotes for the shell: 'mine,sizes=[64,64],options={"a":true}'"""
            raise checks.validation_error(f"the setting {key}", allowed, pieces[0])
        yield ",".join(pieces[: count or 1])
        del pieces[: count or 1]


def _split(assignment: str) -> tuple[str, str]:
    key, _, text = assignment.partition("=")
    return key.strip().replace("-", "_"), text


def _can_parse(text: str) -> bool:
    with suppress(ValueError):
        _parse(text)
        return True
    return False


def _parse(text: str) -> Any:
    """Read JSON, or a dict or a list as Python spells it. Anything else is a ValueError."""
    with suppress(ValueError, RecursionError):
        return json.loads(_PYTHON_WORDS.get(text, text))
    if text.lstrip().startswith(("{", "[")):
        with suppress(SyntaxError, TypeError, RecursionError, MemoryError):
            if isinstance(literal := ast.literal_eval(text.strip()), dict | list):
                return json.loads(json.dumps(literal))
    raise ValueError(text)
