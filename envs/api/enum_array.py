"""Members of an `IntEnum` in an array that other libraries can convert."""

from enum import IntEnum
from typing import Any

import numpy as np

from dialogym.arrays import Array


def enum_dtype(enum: type[IntEnum]) -> np.dtype[np.int64]:
    return np.dtype(np.int64, metadata={"members": {member.value: member for member in enum}})


class EnumArray(np.ndarray[Any, Any]):
    """An integer array to NumPy and torch. With an `enum_dtype`, its items are enum members."""

    def __getitem__(self, index: Any) -> Any:
        return self._named(super().__getitem__(index))

    def __array_wrap__(self, array: Array, context: Any = None, scalar: bool = False, /) -> Any:
        """Arithmetic on members gives a plain array."""
        return np.asarray(array)[()] if scalar else np.asarray(array)

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def tolist(self) -> Any:
        return self._named(super().tolist())

    def _named(self, items: Any) -> Any:
        if isinstance(items, np.ndarray) or not self.dtype.metadata:
            return items
        members = self.dtype.metadata["members"]
        if isinstance(items, list):
            return [members.get(x, x) if type(x) is int else self._named(x) for x in items]
        return members.get(items, items)
