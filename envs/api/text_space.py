"""A space of text in any script, which Gymnasium can flatten and share between processes."""

import string
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import read_from_shared_memory

from dialogym import checks
from dialogym.arrays import Array

_PADDING = len(string.printable)
_OTHERS = _PADDING + 1


class AnyText(spaces.Text):
    """Text in any script. Samples are printable ASCII.

    Flattened, those characters are 0 to 99 and padding is 100, as for `spaces.Text`. Any other
    character is 101 plus its code point.
    """

    def __init__(self, max_length: int) -> None:
        super().__init__(max_length, min_length=0, charset=string.printable)

    def contains(self, x: Any) -> bool:
        return isinstance(x, str) and len(x) <= self.max_length


@spaces.flatten_space.register(AnyText)
def _flatten_space(space: AnyText) -> spaces.Box:
    return spaces.Box(0, _OTHERS + sys.maxunicode, (space.max_length,), np.int32)


@spaces.flatten.register(AnyText)
def _flatten(space: AnyText, text: str) -> Array:  # type: ignore[misc]
    if text not in space:
        raise checks.validation_error("text", f"at most {space.max_length:,} characters", text)
    codes = np.full(space.max_length, _PADDING, np.int32)
    codes[: len(text)] = [
        space.character_index(char) if char in space.character_set else _OTHERS + ord(char)
        for char in text
    ]
    return codes


@spaces.unflatten.register(AnyText)
def _unflatten(space: AnyText, codes: Array) -> str:  # type: ignore[misc]
    return "".join(
        space.character_list[code] if code < _PADDING else chr(code - _OTHERS)
        for code in map(int, codes[codes != _PADDING])
    )


@read_from_shared_memory.register(AnyText)
class _SharedTexts(Sequence[str]):
    """Decodes on every read, because `AsyncVectorEnv` reads shared memory once and copies it."""

    def __init__(self, space: AnyText, shared_memory: Any, n: int = 1) -> None:
        self._space = space
        self._codes = np.frombuffer(shared_memory.get_obj(), np.int32).reshape(n, -1)

    def __len__(self) -> int:
        return len(self._codes)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        return _unflatten(self._space, self._codes[index])

    def __deepcopy__(self, memo: Any) -> tuple[str, ...]:
        return tuple(self)
