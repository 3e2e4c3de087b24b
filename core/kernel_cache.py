"""Machine code on disk that cannot go stale, and that processes can fill side by side.

numba's own cache misses a change to a callee in another file, falls back to `__pycache__`, and
numbers a function's files in the order of their making. Here a folder is named after a module's
source with all that it imports, and a file after the function and its argument types.
"""

import pickle
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, compiler, serialize
from platformdirs import user_cache_path

from dialogym.errors import InputError
from dialogym.files import write_whole
from dialogym.fingerprint import CORE, code_digest, digest

# Compiled code reads nothing of these, so an edit to a message need not compile everything again.
_PLUMBING = {
    CORE / f"{name}.py" for name in ("checks", "errors", "files", "fingerprint", "registry")
}


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """A function's compiled versions. Where none can be written, every process compiles."""

    def __init__(self, function: Any) -> None:
        root = Path(numba.config.CACHE_DIR or user_cache_path("dialogym"))
        self._folder = root / _source_key(function.__code__.co_filename)
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            stored = pickle.loads(self._file(signature, context.codegen()).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        return compiler.CompileResult._rebuild(context, *stored)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not compiled.library.has_dynamic_globals:  # Those are addresses in this process.
            with suppress(InputError):
                file = self._file(signature, compiled.codegen)
                write_whole(file, serialize.dumps(compiled._reduce()))

    def _file(self, signature: Any, codegen: Any) -> Path:
        arguments = [str(argument) for argument in getattr(signature, "args", signature)]
        versions = numba.__version__, sys.implementation.cache_tag
        key = digest([self._function.__module__, arguments, codegen.magic_tuple(), versions])
        return self._folder / f"{self._function.__name__}-{key}.nbc"


@cache
def _source_key(filename: str) -> str:
    return code_digest(Path(filename), without=_PLUMBING)
