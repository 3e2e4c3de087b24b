"""Digests of settings and of code, by which caches and stored results notice a change."""

import ast
import hashlib
import json
import secrets
import sys
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from importlib.util import find_spec
from inspect import isclass, isroutine
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

CORE = Path(__file__).resolve().parent
RootOf = Callable[[str], Path | None]  # The folder of a top-level module, if it is to be followed.
_THIS_PROCESS = secrets.token_hex(8)
_imported_at: dict[str, float] = {}


class Code(NamedTuple):
    """Code as this process runs it.

    Attributes:
        files: The hash of each source file.
        imports: The top-level modules that those import.
        stale: The files that were edited after their import. The digest is then this process's own.
    """

    digest: str
    files: dict[Path, str]
    imports: frozenset[str]
    stale: tuple[Path, ...]

    def replaced(self) -> list[Path]:
        """The files of which this process has by now imported another text."""
        changed = []
        for file, before in self.files.items():
            with suppress(OSError):  # A worker on another machine has its own.
                changed += [file] * (hashlib.sha256(file.read_bytes()).hexdigest() != before)
        return [file for file, (_, since) in _loaded(changed).items() if not _edited(file, since)]


def digest(content: object) -> str:
    """A short hash of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def code_digest(*files: Path, root: Path | None = None, without: Collection[Path] = ()) -> str:
    """A hash of `files` and of all that they import from dialogym or from below `root`."""
    return digest(sorted(_read(file)[0] for file in reachable(files, lambda _: root, without)))


def running_code(files: Iterable[Path], fresh: Collection[Path] = ()) -> Code:
    """The code of these files. Those in `fresh` will run from the text that they now have."""
    read = {file: _read(file) for file in files}
    hashes = {file: own for file, (own, _) in read.items() if file not in fresh}
    recent = _loaded(file for file in hashes if _edited(file, _process_start()))
    stale = {file: spec for file, (spec, since) in recent.items() if _edited(file, since)}
    content = sorted(own for own, _ in read.values())
    content += sorted(f"{_THIS_PROCESS} {id(spec)}" for spec in stale.values())
    imports = {names[-1].partition(".")[0] for _, found in read.values() for names in found}
    return Code(digest(content), hashes, frozenset(imports - {""}), tuple(stale))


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
    name, module = definition.__qualname__, definition.__module__
    if module.partition(".")[0] in (*sys.stdlib_module_names, "numpy", "dialogym"):
        return digest(name)
    if "<locals>" in name or not (file := source_file(definition)):
        return secrets.token_hex(8)
    if "<lambda>" in name:
        name += hashlib.sha256(definition.__code__.co_code).hexdigest()
        name += str(definition.__code__.co_firstlineno)
    own = reachable([file], own_code(file), outside_only=True)
    return digest([name, running_code(own).digest])


def source_file(definition: Any) -> Path | None:
    module = sys.modules.get(getattr(definition, "__module__", ""))
    file = Path(getattr(module, "__file__", None) or "")
    return file.absolute() if file.suffix == ".py" and file.is_file() else None


def reachable(
    files: Iterable[Path],
    root_of: RootOf = lambda _: None,
    without: Collection[Path] = (),
    outside_only: bool = False,
) -> set[Path]:
    """These files, and all that they import from dialogym or from where `root_of` says."""
    seen: set[Path] = set()
    pending, root_of = list(files), cache(root_of)
    while pending:
        if (file := pending.pop()) not in seen:
            seen.add(file)
            for names in _read(file)[1]:
                if (top := names[0].partition(".")[0]) != "dialogym":
                    found = _outside(names[0], file, root_of(top) if top else None)
                else:
                    found = [] if outside_only else _inside(names)
                pending += [path for path in found if path not in without]
    return seen


def own_code(file: Path) -> RootOf:
    """Follows the package that `file` is in, and all else that is not an installed library."""
    root = package_root(file)
    package = file.relative_to(root).parts[0].removesuffix(".py")

    def root_of(name: str) -> Path | None:
        if name == package:
            return root
        found = None if name in sys.stdlib_module_names else installed_root(name) or root
        return None if found is None or holds_libraries(found) else found

    return root_of


def package_root(file: Path) -> Path:
    """The folder above the outermost package that holds this file."""
    return next(folder for folder in file.parents if not (folder / "__init__.py").is_file())


def installed_root(name: str) -> Path | None:
    """The folder from which Python would import this top-level module, without importing it."""
    try:
        spec = find_spec(name)
    except ValueError:  # It was made by hand, as `__main__` is.
        return None
    places = [*(spec.submodule_search_locations or [spec.origin or ""])] if spec else []
    return Path(places[0]).absolute().parent if places and places[0] else None


def holds_libraries(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages")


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


def module_files(name: str, root: Path | None) -> list[Path]:
    """Those of a module and of the packages above it, which an import of it runs too."""
    names = accumulate(name.split("."), "{}.{}".format)
    return list(filter(None, map(partial(module_file, root=root), names)))


def _outside(name: str, importer: Path, root: Path | None) -> list[Path]:
    if not (dots := len(name) - len(name.lstrip("."))):
        return module_files(name, root)
    root = importer.parents[min(dots, len(importer.parents)) - 1]
    return (
        module_files(name[dots:], root) + [root / "__init__.py"] * (root / "__init__.py").is_file()
    )


@cache
def _inside(names: tuple[str, ...]) -> list[Path]:
    """The module that defines a name of dialogym, which may have moved or be a top-level one."""
    for name in names:
        module, _, member = name.rpartition(".")
        if module == "dialogym" and not module_file(name):
            name = _top_level().get(member, name)
        if file := module_file(name):
            return [file]
    return []


@cache
def _top_level() -> dict[str, str]:
    imports = _read(CORE / "__init__.pyi")[1]
    return {names[0].rpartition(".")[2]: f"dialogym{names[-1]}" for names in imports}


def _read(file: Path) -> tuple[str, list[tuple[str, ...]]]:
    return _parse(file.read_bytes())


@cache
def _parse(source: bytes) -> tuple[str, list[tuple[str, ...]]]:
    imports = list(_imports(tree := ast.parse(source)))
    if ("dialogym",) in imports or ("dialogym.*", "dialogym") in imports:
        words = {getattr(node, "attr", getattr(node, "id", "")) for node in ast.walk(tree)}
        imports += [(f"dialogym.{name}",) for name in words & _top_level().keys()]
    return hashlib.sha256(source).hexdigest(), imports


def _imports(node: ast.AST) -> Iterator[tuple[str, ...]]:
    """For each import, the modules that it may mean, likeliest first."""
    if isinstance(node, ast.Import):
        yield from ((alias.name,) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        module = "." * node.level + (node.module or "")
        prefix = f"{module}." if node.module else module
        yield from ((prefix + alias.name, module) for alias in node.names)
    else:
        for_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
        for child in node.orelse if for_types else ast.iter_child_nodes(node):  # type: ignore[attr-defined]
            if not isinstance(child, ast.expr):
                yield from _imports(child)


def _loaded(files: Iterable[Path]) -> dict[Path, tuple[object, float]]:
    """For those that are imported: what a reload replaces, and a time no later than the import."""
    real, found = {file.resolve(): file for file in files}, {}
    names = {file.name for file in real.values()}
    for name, module in list(sys.modules.items()) if real else ():
        own = getattr(module, "__dict__", {})
        path = Path(str(own.get("__file__")))
        if path.name in names and path.resolve() in real:
            since = _imported_at.get(name, _process_start())
            found[real[path.resolve()]] = own.get("__spec__"), since
    return found


def _edited(file: Path, since: float) -> bool:
    status = file.stat()  # A copy can keep its old time, and a file server's clock can be ahead.
    return any(since < when <= time.time() for when in (status.st_mtime, status.st_ctime))


@cache
def _process_start() -> float:
    import psutil

    start: float = psutil.Process().create_time()
    if sys.platform == "linux":  # There it is counted from a boot time in whole seconds.
        start += time.time() - time.clock_gettime(time.CLOCK_BOOTTIME) - psutil.boot_time()
    return start + 0.02  # The clock's tick, in which Python has imported nothing yet.


class _ImportClock:
    """Finds nothing, and notes when each module is first looked for."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name not in sys.modules:
            _imported_at[name] = time.time()


sys.meta_path.insert(0, _ImportClock())
