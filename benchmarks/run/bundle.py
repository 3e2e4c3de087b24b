"""A method's file with the modules beside it that it imports, carried as text to any worker.

So a worker needs no shared disk, never runs an older copy, and can hold two methods that each have
their own `utils.py`.
"""

import ast
import hashlib
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from itertools import accumulate
from pathlib import Path
from types import ModuleType

from dialogym import files
from dialogym.fingerprint import digest, module_file

_imported: dict[str, dict[str, ModuleType]] = {}  # By the bundle's `main`, while it is set aside.


@dataclass(frozen=True)
class Bundle:
    """An importer for `modules`: by name, the path and the text of each."""

    main: str
    modules: dict[str, tuple[str, bytes]] = field(repr=False)

    def load(self) -> ModuleType:
        """Put this bundle's modules in the place of any other's, and import its file."""
        if self not in sys.meta_path:
            for other in [finder for finder in sys.meta_path if isinstance(finder, Bundle)]:
                sys.meta_path.remove(other)
                _imported[other.main] = other._take_modules()
            self._take_modules()
            sys.modules.update(_imported.pop(self.main, {}))
            sys.meta_path.insert(0, self)
        if (folder := str(Path(self.modules[self.main][0]).parent)) not in sys.path:
            sys.path.append(folder)  # For modules that are imported by a computed name.
        return import_module(self.main)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.modules:
            return None
        file = Path(self.modules[name][0])
        spec = ModuleSpec(name, self, origin=str(file))  # type: ignore[arg-type]
        spec.has_location = True
        if file.name == "__init__.py":
            spec.submodule_search_locations = [str(file.parent)]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        path, source = self.modules[module.__name__]
        exec(compile(source, path, "exec"), vars(module))

    def _take_modules(self) -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in self.modules if name in sys.modules}


def bundle(file: Path) -> Bundle:
    own = str(file), files.read_bytes(file)
    modules: dict[str, tuple[str, bytes]] = {}
    pending = list(_imports(own[1], ""))
    while pending:
        name = pending.pop()
        if name in modules or not _is_beside(name.partition(".")[0], file.parent):
            continue
        if found := module_file(name, file.parent):
            modules[name] = str(found), files.read_bytes(found)
            package = name if found.name == "__init__.py" else name.rpartition(".")[0]
            pending += _imports(modules[name][1], package)
        elif (folder := file.parent.joinpath(*name.split("."))).is_dir():
            modules[name] = str(folder / "__init__.py"), b""
    texts = [hashlib.sha256(source).hexdigest() for _, source in [own, *modules.values()]]
    main = f"dialogym_method_{digest([str(file), texts])}"
    return Bundle(main, {main: own, **modules})


def _imports(source: bytes, package: str) -> Iterator[str]:
    """Every module that this source may import, and the packages above each."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            above: list[str] = []
            if isinstance(node, ast.ImportFrom):
                parts = package.split(".")
                above = parts[: len(parts) + 1 - node.level] if node.level else []
                above += node.module.split(".") if node.module else []
            for alias in node.names:
                yield from accumulate([*above, *alias.name.split(".")], "{}.{}".format)


def _is_beside(name: str, folder: Path) -> bool:
    """An installed module wins over a file of its name."""
    if not name.isidentifier() or name == "dialogym" or name in sys.stdlib_module_names:
        return False
    return PathFinder.find_spec(name, [e for e in sys.path if Path(e).resolve() != folder]) is None
