"""The types of arrays, for modules that should not load the compiler."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any  # One element of a structured array, whose fields compiled code reads as attributes.
