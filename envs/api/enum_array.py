"""Members of an `IntEnum` in an array that other libraries can convert."""

from enum import IntEnum
from typing import Any

import numpy as np

from dialogym.arrays import Array


def enum_dtype(enum: type[IntEnum]) -> np.dtype[np.int64]:
    return np.dtype(np.int64, metadata={"members": {member.value: member for member in enum}})


class EnumArray(np.ndarray[Any, Any]):
    """Integers to NumPy and torch. With an `enum_dtype`, one that is taken out is a member."""

    def __getitem__(self, index: Any) -> Any:
        return self._named(super().__getitem__(index))

    def __array_wrap__(self, array: Array, context: Any = None, scalar: bool = False, /) -> Any:
        """What is computed from members is plain."""
        return np.asarray(array)[()] if scalar else np.asarray(array)

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def tolist(self) -> Any:
        return self._named(super().tolist())

    def _named(self, taken: Any) -> Any:
        if isinstance(taken, np.ndarray) or not self.dtype.metadata:
            return taken
        members = self.dtype.metadata["members"]
        if isinstance(taken, list):
            return [
                members.get(one, one) if type(one) is int else self._named(one) for one in taken
            ]
        return members.get(taken, taken)
