"""A method's file with the modules beside it that it imports, carried as text to any worker.

So a worker needs no shared disk, never runs an older copy, and can hold two methods that each have
their own `utils.py`. Pickling by value would lose the imports inside functions, the files of
packages, and any module that holds a lock or a connection.
"""

import atexit
import hashlib
import re
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from importlib.machinery import ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType

from dialogym import files
from dialogym.fingerprint import (
    digest,
    holds_libraries,
    installed_root,
    module_file,
    module_files,
    package_root,
    reachable,
)

_KNOWS_ITS_PACKAGE = re.compile(rb"^\s*from\s+\.|\b__package__\b", re.MULTILINE)
_imported: dict[str, dict[str, ModuleType]] = {}  # By a bundle's key, while it is set aside.
_in_place = ExitStack()
atexit.register(_in_place.close)  # Later, Python 3.13 has already taken `sys.path` away.


@dataclass(frozen=True)
class Bundle:
    """An importer for `modules`: by name, the path and the text of each.

    Attributes:
        reached: Every source file that its code imports, those that it does not carry too.
    """

    main: str
    modules: dict[str, tuple[str, bytes]] = field(repr=False)
    reached: frozenset[Path] = field(default=frozenset(), repr=False)

    def load(self) -> ModuleType:
        """Put this bundle's modules in the place of any other's, and import its file."""
        if self not in sys.meta_path:
            set_aside()
            _in_place.enter_context(self._installed())
        return import_module(self.main)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.modules:
            return None
        file, source = self.modules[name]
        return spec_from_file_location(name, file, loader=_TextLoader(name, file, source))

    @cached_property
    def _key(self) -> str:
        texts = [hashlib.sha256(source).hexdigest() for _, source in self.modules.values()]
        return digest([self.modules[self.main][0], texts])

    @contextmanager
    def _installed(self) -> Iterator[None]:
        # The path serves modules that are imported by a computed name, and child processes.
        roots = map(str, _roots(Path(self.modules[self.main][0])))
        added = [root for root in roots if root not in sys.path]
        displaced = self._take_modules()
        sys.modules.update(_imported.pop(self._key, {}))
        sys.meta_path.insert(0, self)
        sys.path += added
        _end_joblibs_workers()
        try:
            yield
        finally:
            _end_joblibs_workers()
            sys.path[:] = [entry for entry in sys.path if entry not in added]
            sys.meta_path.remove(self)
            _imported[self._key] = self._take_modules()
            sys.modules.update(displaced)

    def _take_modules(self) -> dict[str, ModuleType]:
        return {name: sys.modules.pop(name) for name in self.modules if name in sys.modules}


class _TextLoader(SourceFileLoader):
    """As the usual loader, with its resources and sources, but for the text that it runs."""

    def __init__(self, name: str, path: str, source: bytes) -> None:
        super().__init__(name, path)
        self._source = source

    def get_code(self, fullname: str) -> CodeType:
        return compile(self._source, self.path, "exec", dont_inherit=True)


def set_aside() -> None:
    """Take away the bundle that is loaded, and bring back any modules that it displaced."""
    _in_place.close()


def bundle(file: Path) -> Bundle:
    set_aside()
    source, roots = files.read_bytes(file), _roots(file)
    carried: dict[str, Path] = {}

    def root_of(name: str) -> Path | None:
        """A module that Python finds anyway wins over a file of its name."""
        if name == "dialogym" or name in sys.stdlib_module_names:
            return None
        places = [*filter(None, [installed_root(name)]), *roots]
        if holds_libraries(places[0]):
            return None
        # As in Python, a folder without `__init__.py` comes after any module.
        found = [place for place in places if module_file(name, place)]
        found += [place for place in places if (place / name).is_dir()]
        if found and found[0].resolve() in roots:
            return carried.setdefault(name, found[0].resolve())
        return found[0] if found else None

    root = roots[-1] if _KNOWS_ITS_PACKAGE.search(source) else file.parent
    main = _module_name(file, root)
    # Its plain name lets child processes and later programs unpickle what it defines.
    plain = file.stem.isidentifier() and root_of(main.partition(".")[0]) == root
    reached = reachable([file, *module_files(main, root)] if plain else [file], root_of)
    modules: dict[str, tuple[str, bytes]] = {}
    for top, root in carried.items():
        for path in sorted(
            p for p in reached if p == root / f"{top}.py" or root / top in p.parents
        ):
            for folder in path.relative_to(root).parents[:-1]:  # It may have no `__init__.py`.
                empty = str(root / folder / "__init__.py"), b""
                modules.setdefault(".".join(folder.parts), empty)
            modules[_module_name(path, root)] = str(path), files.read_bytes(path)
    main = main if plain else f"dialogym_method_{digest(str(file))}"
    return Bundle(main, {**modules, main: (str(file), source)}, frozenset(reached))


def _roots(file: Path) -> list[Path]:
    return [*dict.fromkeys([file.parent, package_root(file)])]


def _module_name(file: Path, root: Path) -> str:
    return ".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__")


def _end_joblibs_workers() -> None:
    """joblib keeps them for its next call, with the modules that they have imported."""
    module = sys.modules.get("joblib.externals.loky.reusable_executor")
    if executor := getattr(module, "_executor", None):
        executor.shutdown()
