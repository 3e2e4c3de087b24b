"""A method's file, with the modules beside it that it imports, in a form that any worker can load.

Python's own import loads them. Pickling by value would lose the imports inside functions and any
module that holds a lock, and Dask's upload would let two methods' `utils.py` replace each other.
"""

import ast
import atexit
import re
import secrets
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256
from importlib import import_module, invalidate_caches
from importlib.machinery import PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from tempfile import TemporaryDirectory
from types import ModuleType
from weakref import WeakKeyDictionary

from dialogym import files
from dialogym.errors import InputError
from dialogym.fingerprint import digest, file_digest, imports, origin_of

_COPY_PREFIX = "dialogym-code-"
_USES_ITS_PACKAGE = re.compile(rb"^\s*from\s+\.|\b__package__\b", re.MULTILINE)
_loaded: dict["Bundle", ModuleType] = {}  # At most one.
_first_digests: WeakKeyDictionary[ModuleType, tuple[object, str]] = WeakKeyDictionary()
_undo = ExitStack()
atexit.register(_undo.close)  # Later, Python 3.13 has already taken `sys.path` away.


@dataclass(frozen=True)
class Bundle:
    """A user's source files, as they were when a command read them.

    Attributes:
        file: The main one.
        root: The folder above the outermost package that holds it.
        texts: The content of each file.
        names: The top-level modules that the files provide.
        imported: The top-level modules that they import from elsewhere.
        token: New at each reading, so that each command imports the files again.
    """

    file: Path
    root: Path
    texts: dict[Path, bytes] = field(repr=False, compare=False)
    names: frozenset[str]
    imported: frozenset[str]
    token: str = field(default_factory=lambda: secrets.token_hex(8))

    def load(self) -> ModuleType:
        """Import the main file. Its modules replace any of the same names until `set_aside`."""
        if self not in _loaded:
            set_aside()
            _loaded[self] = self._import(_undo.enter_context(self._on_path()))
        return _loaded[self]

    def _import(self, root: Path) -> ModuleType:
        parts = self.file.relative_to(self.root).with_suffix("").parts
        parts = parts if _USES_ITS_PACKAGE.search(self.texts[self.file]) else parts[-1:]
        if parts[0] in self.names:  # Its plain name lets other programs unpickle its classes.
            return import_module(".".join(parts).removesuffix(".__init__"))
        if (name := f"dialogym_method_{digest(str(self.file))}") not in sys.modules:
            spec = spec_from_file_location(name, root / self.file.relative_to(self.root))
            assert spec and spec.loader  # noqa: PT018
            sys.modules[name] = module = module_from_spec(spec)
            try:
                spec.loader.exec_module(module)
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]

    @contextmanager
    def _on_path(self) -> Iterator[Path]:
        modules, copy = _state(self)
        root = Path(copy.name) if copy else self.root
        folders = [str(root / self.file.parent.relative_to(self.root)), str(root)]
        before, bytecode = sys.path.copy(), sys.dont_write_bytecode
        displaced = {name: sys.modules.pop(name) for name in self._provided()}
        present = set(sys.modules)
        sys.modules.update(modules)
        # Installed modules win over the user's, but a copy wins over the files that were edited.
        sys.path[:] = [*folders, *before] if copy else [*before, *folders]
        sys.dont_write_bytecode = True  # Python misses an edit in the second of the last one.
        invalidate_caches()
        _end_joblib_workers()
        try:
            yield root
        finally:
            _end_joblib_workers()
            new = {name: _users_file(sys.modules[name]) for name in sys.modules.keys() - present}
            added = (name for name, file in new.items() if root in Path(file).parents)
            modules.update({name: sys.modules.pop(name) for name in {*self._provided(), *added}})
            sys.modules.update(displaced)
            sys.path[:] = [entry for entry in sys.path if entry in before or entry not in folders]
            sys.dont_write_bytecode = bytecode

    @property
    def digests(self) -> dict[str, str]:
        """Each file's `file_digest`, by its path."""
        return {str(path): sha256(text).hexdigest() for path, text in self.texts.items()}

    def _provided(self) -> list[str]:
        return [name for name in sys.modules.copy() if name.partition(".")[0] in self.names]


def read_bundle(file: Path) -> Bundle:
    """Read a file, and every module or package in its folder or its `root` that it imports."""
    set_aside()
    root = next(folder for folder in file.parents if not (folder / "__init__.py").is_file())
    folders, texts = [file.parent, root], {file: files.read_bytes(file)}
    try:
        ast.parse(texts[file], file.name)
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{file} is not valid Python: {error}") from error
    elsewhere = [entry for entry in sys.path if Path(entry).resolve() not in folders]
    pending = [file.stem, file.relative_to(root).parts[0].removesuffix(".py"), *_names(texts[file])]
    names, imported = set[str](), set[str]()
    while pending:
        name = pending.pop()
        if name in names or name in imported or not name.isidentifier():
            continue
        installed = getattr(PathFinder.find_spec(name, elsewhere), "origin", None)
        reserved = installed or name == "dialogym" or name in sys.stdlib_module_names
        found = [] if reserved else [path for folder in folders for path in _files(folder / name)]
        (names if found else imported).add(name)
        texts |= {path: files.read_bytes(path) for path in found}
        pending += [name for path in found for name in _names(texts[path])]
    return Bundle(file, root, texts, frozenset(names), frozenset(imported))


def set_aside() -> None:
    """Take away the bundle that is loaded, and bring back any modules that it replaced."""
    _loaded.clear()
    _undo.close()


def loaded_sources() -> dict[str, str]:
    """The user's files that this process has imported, each with its digest when first asked."""
    sources = {}
    for module in sys.modules.copy().values():
        if (file := _users_file(module)) and _COPY_PREFIX not in file:
            spec = vars(module).get("__spec__")  # A reload replaces it.
            if module not in _first_digests or _first_digests[module][0] is not spec:
                _first_digests[module] = spec, file_digest(Path(file))
            sources[str(Path(file).resolve())] = _first_digests[module][1]
    return sources


@lru_cache(16)
def _state(bundle: Bundle) -> tuple[dict[str, ModuleType], TemporaryDirectory[str] | None]:
    """Its imported modules, and a copy of its files if this machine lacks them or has others."""
    if all(path.is_file() and path.read_bytes() == text for path, text in bundle.texts.items()):
        return {}, None
    copy = TemporaryDirectory(prefix=_COPY_PREFIX, ignore_cleanup_errors=True)
    for path, text in bundle.texts.items():
        files.write_whole(copy.name / path.relative_to(bundle.root), text)
    for folder in {bundle.root, *(path.parent for path in bundle.texts)}:
        for path in folder.glob("*"):  # Code may look for data beside its `__file__`.
            if path.suffix != ".py" and path.name != "__pycache__":
                with suppress(OSError):
                    (copy.name / path.relative_to(bundle.root)).symlink_to(path)
    return {}, copy


def _files(module: Path) -> list[Path]:
    """The user's source files of a top-level module or package, given without its suffix."""
    paths = [module.with_suffix(".py"), *module.rglob("*.py")]
    return [path for path in paths if path.is_file() and origin_of(str(path)) == "user"]


def _names(source: bytes) -> list[str]:
    with suppress(SyntaxError, ValueError):  # Python will say so, if the file is ever imported.
        return [names[0].partition(".")[0] for names in imports(ast.parse(source))]
    return []


def _users_file(module: object) -> str:
    """A module's source file, or "" if it has none or is not the user's."""
    file = vars(module).get("__file__") if issubclass(type(module), ModuleType) else None
    is_source = isinstance(file, str) and file.endswith(".py")
    return str(file) if is_source and origin_of(file) == "user" else ""


def _end_joblib_workers() -> None:
    """joblib keeps them for its next call, with the modules that they have imported."""
    module = sys.modules.get("joblib.externals.loky.reusable_executor")
    if executor := getattr(module, "_executor", None):
        executor.shutdown()
