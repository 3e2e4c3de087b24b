"""Digests of settings and of code, by which caches and stored results notice a change."""

import ast
import hashlib
import json
import secrets
import sys
from collections.abc import Collection, Iterator
from functools import cache
from inspect import isclass, isroutine
from pathlib import Path
from typing import Any

from dialogym.aliases import home
from dialogym.moves import MODULES

CORE = Path(__file__).resolve().parent


def digest(content: object) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def code_digest(
    *files: Path, root: Path | None = None, without: Collection[Path] = (), own_only: bool = False
) -> str:
    """A hash of `files` and of all that they import from dialogym or from below `root`."""
    seen: set[Path] = set()
    pending = list(files)
    while pending:
        if (file := pending.pop()) not in seen:
            seen.add(file)
            found = (
                _locate(names, file, root)
                for names in _read(file)[1]
                if not (own_only and names[0].partition(".")[0] == "dialogym")
            )
            pending += [path for path in found if path and path not in without]
    return digest(sorted(_read(file)[0] for file in seen))


def object_digest(thing: Any) -> str:
    """A hash of a class or a function, or of an object's class and state."""
    import cloudpickle

    definition: Any = thing if isclass(thing) or isroutine(thing) else type(thing)
    if definition is thing:
        return _definition_digest(definition)
    state = hashlib.sha256(cloudpickle.dumps(getattr(thing, "__dict__", thing))).hexdigest()
    return digest([_definition_digest(definition), state])


@cache  # A process goes on running the code that it first imported.
def _definition_digest(definition: Any) -> str:
    """One that no file holds, as in a notebook, is like no other."""
    name, module = definition.__qualname__, sys.modules.get(definition.__module__)
    file = Path(getattr(module, "__file__", None) or "")
    if definition.__module__.partition(".")[0] in (*sys.stdlib_module_names, "numpy", "dialogym"):
        return digest(name)
    if "<" in name or not (file.suffix == ".py" and file.is_file()):
        return secrets.token_hex(8)
    root = file.parent
    while (root / "__init__.py").is_file():
        root = root.parent
    package = root / definition.__module__.partition(".")[0]
    own = sorted(package.rglob("*.py")) if (package / "__init__.py").is_file() else [file]
    installed = root.name in ("site-packages", "dist-packages")
    return digest([name, code_digest(*own, root=None if installed else root, own_only=True)])


def module_file(name: str, root: Path | None = None) -> Path | None:
    """The source of a module of dialogym, or of one below `root`, found without importing it."""
    first, *rest = name.split(".")
    if first == "dialogym":
        rest = MODULES[old].split(".") if (old := ".".join(rest)) in MODULES else rest
        # In a checkout the subpackages stand beside core/; once installed, inside it.
        beside = rest and CORE.name == "core" and (CORE.parent / rest[0]).is_dir()
        base = (CORE.parent if beside else CORE).joinpath(*rest)
    elif root is not None:
        base = root.joinpath(first, *rest)
    else:
        return None
    candidates = (base / "__init__.py", base.with_suffix(".py"))
    return next((path for path in candidates if path.is_file()), None)


def _locate(names: tuple[str, ...], importer: Path, root: Path | None) -> Path | None:
    for name in names:
        dots = len(name) - len(name.lstrip("."))
        module, _, member = name.rpartition(".")
        if module.partition(".")[0] == "dialogym" and not module_file(name):
            name = _module_of(module, member)
        if file := module_file(name[dots:], importer.parents[dots - 1] if dots else root):
            return file
    return None


def _module_of(module: str, name: str) -> str:
    """Where a name of dialogym is defined, if it has moved or is one of the top-level ones."""
    if module == "dialogym" and name in (package := sys.modules[module]).__all__:
        return str(getattr(package, name).__module__)
    return home(module, name)[0]


def _read(file: Path) -> tuple[str, list[tuple[str, ...]]]:
    return _parse(file.read_bytes())


@cache
def _parse(source: bytes) -> tuple[str, list[tuple[str, ...]]]:
    return hashlib.sha256(source).hexdigest(), list(_imports(ast.parse(source)))


def _imports(node: ast.AST) -> Iterator[tuple[str, ...]]:
    """For each import, the modules that it may mean, likeliest first."""
    if isinstance(node, ast.Import):
        yield from ((alias.name,) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        module = "." * node.level + (node.module or "")
        prefix = f"{module}." if node.module else module
        yield from ((prefix + alias.name, module) for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                yield from _imports(child)
