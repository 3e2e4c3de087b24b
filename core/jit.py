"""How dialogym compiles: four decorators."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from dialogym.kernel_cache import KernelCache

F = TypeVar("F", bound=Callable[..., Any])

# Lets sums be reordered into SIMD lanes, but keeps NaN and infinity meaningful.
_REORDER = {"reassoc", "contract", "nsz", "arcp"}
_entries: dict[object, object] = {}


def rule(function: F) -> F:
    """A small step of a kernel, merged into its callers. It cannot allocate arrays.

    Leaving out numba's reference counting (`_nrt`) is what makes views of arrays free.
    """
    options = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True}
    return cast(F, numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function))


def view(function: F) -> F:
    """A rule that returns views of arrays or records, which numba can only do by pasting it in."""
    return cast(F, numba.njit(inline="always")(function))


def kernel(function: F) -> F:
    """Exact compiled code that Python calls. It releases the GIL, and cannot allocate arrays."""
    return _cached(function, _nrt=False)


def numeric(function: F) -> F:
    """Compiled arithmetic for learners: it may allocate arrays and reorder its sums."""
    return _cached(function, _nrt=True, fastmath=_REORDER)


def direct(function: F, *example: object) -> F:
    """A kernel without numba's check of argument types, for callers that always pass the same."""
    if function not in _entries:
        dispatcher: Any = function
        _entries[function] = dispatcher.compile(tuple(map(numba.typeof, example)))
    return cast(F, _entries[function])


def _cached(function: F, **options: Any) -> F:
    compiled = numba.njit(error_model="numpy", nogil=True, no_cfunc_wrapper=True, **options)(
        function
    )
    compiled._cache = KernelCache(function)
    return cast(F, compiled)
