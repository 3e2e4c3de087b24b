"""Pydantic's validation errors, reworded in terms of the track file."""

import json
import re

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from dialogym import checks
from dialogym.envs.games import GAMES
from dialogym.envs.populations.tables import KEY

MAX_PROBLEMS = 5
_ALLOWED = {
    "bool_type": "true or false",
    "dict_type": "a table",
    "model_type": "a table",
    "int_type": "a whole number",
    "int_parsing": "a whole number",
    "int_from_float": "a whole number",
    "list_type": "a list in [brackets]",
    "string_type": "text in quotes",
    "string_unicode": "valid Unicode text",
    "string_pattern_mismatch": "a time such as 2025-01-31T14:30:00",
    "string_too_short": "text that is not empty",
    "string_too_long": "text of at most {max_length} characters",
    "too_short": "a list that is not empty",
    "too_long": "a list of at most {max_length:,} entries",
    "invalid-json-value": "a number, text, true, false, or a list or table of those",
    "recursion_loop": "nested less deeply",
}


def explain(error: ValidationError) -> str:
    return ". ".join(map(_sentence, error.errors()[:MAX_PROBLEMS]))


def _sentence(problem: ErrorDetails) -> str:
    # Below a method's setting, pydantic's path holds names of its own.
    path = problem["loc"][:3] if problem["loc"][:1] == ("methods",) else problem["loc"]
    key = "".join(map(_step, path)).removeprefix(".") or "a track"
    kind, context = problem["type"], problem.get("ctx", {})
    if kind == "value_error":
        message = str(context["error"]).replace(KEY, key, 1)
        return message.replace("True or False", _ALLOWED["bool_type"])
    if kind == "missing":
        choices = f": it must be {' or '.join(GAMES)}" if key == "game" else ""
        return f"{key} is missing{choices}"
    plain = problem["msg"].removeprefix("Input should be ")
    allowed = _ALLOWED[kind].format(**context) if kind in _ALLOWED else plain
    return str(checks.validation_error(key, allowed, problem["input"]))


def _step(part: str | int) -> str:
    if isinstance(part, int):
        return f"[{part}]"
    return "." + (part if re.fullmatch(r"[\w-]+", part) else json.dumps(part, ensure_ascii=False))
