"""Digests of settings and of code, by which caches and stored results notice a change."""

import ast
import hashlib
import json
from collections.abc import Collection, Iterator
from functools import cache
from pathlib import Path

CORE = Path(__file__).resolve().parent


def digest(content: object) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def code_digest(*files: Path, root: Path | None = None, without: Collection[Path] = ()) -> str:
    """A hash of `files` and of all that they import from dialogym or from below `root`."""
    seen: set[Path] = set()
    pending = list(files)
    while pending:
        if (file := pending.pop()) not in seen:
            seen.add(file)
            found = (_locate(names, file, root) for names in _read(file)[1])
            pending += [path for path in found if path and path not in without]
    return digest(sorted(_read(file)[0] for file in seen))


def module_file(name: str, root: Path | None = None) -> Path | None:
    """The source of a module of dialogym, or of one below `root`, found without importing it."""
    first, *rest = name.split(".")
    if first == "dialogym":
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
        if file := module_file(name[dots:], importer.parents[dots - 1] if dots else root):
            return file
    return None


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
    else:
        for child in ast.iter_child_nodes(node):
            if not isinstance(child, ast.expr):
                yield from _imports(child)
