"""How a command names methods: "kmedoids", "kmedoids,clusters=3" or "petal,all"."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from dialogym import checks

_KEY = re.compile(r"[^,=]*=\s*")
_PYTHON_WORDS = {"True": "true", "False": "false", "None": "null"}


class NamedMethod(NamedTuple):
    """A method's name, and its settings as they were typed."""

    name: str
    assignments: list[str]

    @property
    def settings(self) -> dict[str, Any]:
        return dict(map(_setting, self.assignments))

    def label(self, without: Collection[str] = ()) -> str:
        kept = [one for one in self.assignments if _setting(one)[0] not in without]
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
    """Split at the commas that are not inside a JSON value."""
    start = 0
    while start <= len(text):
        after = start
        if key := _KEY.match(text, start):
            with suppress(ValueError, RecursionError):
                after = json.JSONDecoder().raw_decode(text, key.end())[1]
        end = f"{text},".index(",", after)
        part = text[start:end]
        unclosed = sum(map(part.count, "[{(")) > sum(map(part.count, "]})"))
        if key and after == start and unclosed and end < len(text):
            allowed = "JSON if it holds a comma, in quotes for the shell: 'mine,sizes=[64,64]'"
            raise checks.validation_error(f"the setting {part.partition('=')[0]}", allowed, part)
        yield part
        start = end + 1


def _setting(assignment: str) -> tuple[str, Any]:
    key, _, text = assignment.partition("=")
    try:
        value = json.loads(_PYTHON_WORDS.get(text, text))
    except (ValueError, RecursionError):
        value = text
    return key.strip().replace("-", "_"), value
