"""Digests of settings and of source files, by which caches and stored results notice a change."""

import ast
import hashlib
import json
import os
import secrets
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from inspect import isclass, isroutine
from pathlib import Path
from typing import Any

CORE = Path(__file__).resolve().parent
# In a checkout the subpackages stand beside core/; once installed, inside it.
_SUBPACKAGES = ("envs", "agents", "transfer", "benchmarks", "cli")
_ROOT = CORE if (CORE / "envs").is_dir() else CORE.parent
_FOLDERS = (CORE, *(_ROOT / name for name in _SUBPACKAGES))
_STANDARD_LIBRARY = Path(os.__file__).resolve().parent


def digest(content: object) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def file_digest(file: Path) -> str:
    """A hash of a file's content, or "" if it cannot be read."""
    with suppress(OSError):
        return hashlib.sha256(file.read_bytes()).hexdigest()
    return ""


@cache  # A process keeps running the code that it first imported.
def package_digest() -> str:
    """A hash of all of dialogym's files, data included, except for the published results."""
    files = {file for folder in _FOLDERS for file in folder.rglob("[!.]*") if file.is_file()}
    inputs = (file for file in files if not file.name.endswith(".json.gz"))
    return digest(sorted(file_digest(file) for file in inputs if file.parent.name != "__pycache__"))


def code_digest(*files: Path, without: Collection[Path] = ()) -> str:
    """A hash of `files` and of all that they import from dialogym, directly or not."""
    seen, pending = set(), list(files)
    while pending:
        if (file := pending.pop()) not in seen:
            seen.add(file)
            pending += [path for path in _dialogym_imports(file) if path not in without]
    return digest(sorted(map(file_digest, seen)))


def source_digest(thing: Any) -> str:
    """A hash of a class or function by the file that defines it, or of an object and its state.

    It tells versions of a user's code apart in a report. It does not see what that code imports or
    reads, so an equal digest is no reason to reuse a result.
    """
    definition: Any = thing if isclass(thing) or isroutine(thing) else type(thing)
    if definition is thing:
        return _definition_digest(definition)
    return digest([_definition_digest(definition), _pickled(getattr(thing, "__dict__", thing))])


def source_file(definition: Any) -> Path | None:
    """The file of the module that defines a class or function. A notebook has none."""
    module = sys.modules.get(getattr(definition, "__module__", ""))
    file = Path(getattr(module, "__file__", None) or "")
    return file.resolve() if file.suffix == ".py" and file.is_file() else None


@cache
def origin_of(file: str) -> str:
    """Whose a source file is: "dialogym", "python", "library" or "user"."""
    folders = Path(file).resolve().parents
    if any(folder in _FOLDERS for folder in folders):
        return "dialogym"
    if any(folder.name in ("site-packages", "dist-packages") for folder in folders):
        return "library"
    built_in = file.startswith(("<frozen", "<string>"))
    return "python" if built_in or _STANDARD_LIBRARY in folders else "user"


def imports(node: ast.AST) -> Iterator[tuple[str, ...]]:
    """For each import that can run, the modules that it may mean, likeliest first."""
    if isinstance(node, ast.Import):
        yield from ((alias.name,) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        module = "." * node.level + (node.module or "")
        yield from ((f"{module}.{alias.name}", module) for alias in node.names)
    elif isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        yield from (names for child in node.orelse for names in imports(child))
    elif not isinstance(node, ast.expr):
        yield from (names for child in ast.iter_child_nodes(node) for names in imports(child))


@cache  # A process keeps running the code that it first imported.
def _definition_digest(definition: Any) -> str:
    name, file = definition.__qualname__, source_file(definition)
    if "<" in name:  # A lambda or a local definition also depends on what it closes over.
        return _pickled(definition)
    if definition.__module__.partition(".")[0] in (*sys.stdlib_module_names, "numpy", "dialogym"):
        return digest(name)
    return digest([name, file_digest(file)]) if file else _pickled(definition)


def _pickled(thing: object) -> str:
    import cloudpickle

    with suppress(Exception):  # What cannot be pickled is taken to be like nothing else.
        return hashlib.sha256(cloudpickle.dumps(thing)).hexdigest()[:16]
    return secrets.token_hex(8)


@cache
def _dialogym_imports(file: Path) -> list[Path]:
    tree = ast.parse(file.read_bytes())
    choices = (filter(None, map(_module_file, names)) for names in imports(tree))
    return [path for found in choices if (path := next(found, None))]


def _module_file(name: str) -> Path | None:
    package, *rest = name.split(".")
    if package != "dialogym":
        return None
    base = (_ROOT if rest and rest[0] in _SUBPACKAGES else CORE).joinpath(*rest)
    return next(filter(Path.is_file, (base / "__init__.py", base.with_suffix(".py"))), None)
