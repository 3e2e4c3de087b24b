"""From what a user names as a method to something that any worker can build."""

import inspect
import json
import secrets
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from dialogym import checks, files
from dialogym.benchmarks.methods import METHODS, MethodEntry, game_names
from dialogym.benchmarks.run.bundle import Bundle, bundle
from dialogym.errors import InputError, needs_extra
from dialogym.fingerprint import code_digest, digest, module_file

Factory = Callable[..., Any]
_OUTSIDE = MethodEntry("", (), "")


@dataclass(frozen=True)
class MethodSpec:
    """A method with its settings.

    Attributes:
        name: As its rows show it, with any settings that were given.
        target: "module:Class", "file.py:Class", or the class itself.
        code: A digest of its source and of what that imports.
        source: A local file's text, which so reaches workers on other machines.
    """

    name: str
    target: str | Factory
    code: str
    entry: MethodEntry = _OUTSIDE
    settings: Mapping[str, Any] = field(default_factory=dict)
    source: Bundle | None = field(default=None, repr=False)

    @property
    def base_name(self) -> str:
        return self.name.split(",")[0]

    @property
    def games(self) -> tuple[str, ...]:
        """Those that it plays, by its entry or else by its class. With none, it plays any."""
        if self.entry.games or self.base_name in METHODS.built_in:
            return self.entry.games
        return game_names(self.declared("games", ()))

    @property
    def informed(self) -> bool:
        return self.entry.role == "informed"

    def declared(self, attribute: str, default: Any) -> Any:
        """An attribute of its class."""
        try:
            return getattr(self.load(), attribute, default)
        except (Exception, SystemExit):  # Its own row will say so.
            return default

    def name_without(self, settings: Collection[str]) -> str:
        first, *given = self.name.split(",")
        kept = [one for one in given if one.partition("=")[0].replace("-", "_") not in settings]
        return ",".join([first, *kept])

    def plays(self, game: str) -> bool:
        return game in (self.games or [game])

    def with_defaults(self, settings: Mapping[str, Any]) -> "MethodSpec":
        return replace(self, settings={**settings, **self.settings})

    def load(self) -> Factory:
        if not isinstance(self.target, str):
            return self.target
        place, _, attribute = self.target.rpartition(":")
        if self.source is not None:
            module = self.source.load()
        elif self.entry.extra:
            with needs_extra(self.entry.extra, f"the method {self.base_name}"):
                module = import_module(place)
        else:
            module = import_module(place)
        if not callable(factory := getattr(module, attribute, None)):
            own = [
                name
                for name, value in vars(module).items()
                if isinstance(value, type) and value.__module__ == module.__name__
            ]
            raise InputError(f"{place} has no class {attribute!r}; it has {checks.listed(own)}")
        return factory  # type: ignore[no-any-return]


def parse_methods(methods: Iterable[str | Factory | MethodSpec]) -> list[MethodSpec]:
    """Each is a class, or text such as "kmedoids", "kmedoids,clusters=3" or "file.py:Class"."""
    specs: list[MethodSpec] = []
    for method in methods:
        if isinstance(method, MethodSpec):
            specs.append(method)
        elif not isinstance(method, str):
            specs.append(from_class(method))
        else:
            first, *parts = [part.strip() for part in method.split(",")]
            specs.append(_from_text(first))
            for part in parts:
                specs.append(_with_setting(specs.pop(), part) if "=" in part else _from_text(part))
    named: dict[str, MethodSpec] = {}
    for spec in specs:
        if named.setdefault(spec.name, spec) != spec:
            raise InputError(f"two different methods are both named {spec.name}: rename one")
    return list(named.values())


def from_class(factory: Factory, name: str | None = None, **settings: Any) -> MethodSpec:
    """A method from a class in hand. Results are reused only if a file holds all its code, and
    JSON can hold its settings.
    """
    if not callable(factory):
        raise checks.validation_error("method", "a name, a class or a MethodSpec", factory)
    module = sys.modules.get(getattr(factory, "__module__", ""))
    file = Path(getattr(module, "__file__", None) or "")
    code = secrets.token_hex(8)
    at_top_level = getattr(module, getattr(factory, "__qualname__", ""), None) is factory
    in_file = inspect.isclass(factory) and at_top_level and file.suffix == ".py" and file.is_file()
    if in_file and _is_json(settings):
        code = digest([code_digest(file, root=_root(file)), factory.__qualname__])
    name = name or getattr(factory, "__name__", type(factory).__name__)
    return MethodSpec(_not_built_in(str(name)), factory, code, settings=settings)


def storable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings as JSON can hold them, with the name of its type for any other object."""
    text = json.dumps(dict(settings), default=lambda value: f"<{type(value).__name__}>")
    return dict(json.loads(text, parse_constant=str))


def _is_json(settings: Mapping[str, Any]) -> bool:
    try:
        return bool(json.dumps(settings))
    except TypeError:
        return False


def _from_text(text: str) -> MethodSpec:
    if text in METHODS.built_in:
        return _built_in(text, METHODS[text])
    if ":" not in text and text in METHODS:
        target = (entry := METHODS[text]).target
        found = _from_text(target) if isinstance(target, str) else from_class(target, text)
        return replace(found, name=text, entry=entry)
    place, _, attribute = text.rpartition(":")
    if not (place and attribute.isidentifier()):
        allowed = f"one of {checks.listed(METHODS)}; or package.module:Class or file.py:Class"
        raise checks.validation_error("method", allowed, text)
    in_file = place.endswith(".py")
    if in_file:
        text = f"{Path(place).as_posix()}:{attribute}"
        files.read_bytes(place)  # A missing file is named as it was typed.
    file = Path(place).resolve() if in_file else _find_module(place)
    try:
        source = bundle(file) if in_file else None
        own = [Path(path) for path, text in source.modules.values() if text] if source else []
        code = code_digest(file, *own, root=None if in_file else _root(file))
    except InputError:
        raise
    except (SyntaxError, ValueError) as error:
        raise InputError(
            f"{place}, or a file that it imports, is not valid Python: {error}"
        ) from error
    return MethodSpec(text, f"{file}:{attribute}" if in_file else text, code, source=source)


@cache  # A process goes on running the code that it first imported.
def _built_in(name: str, entry: MethodEntry) -> MethodSpec:
    target = str(entry.target)
    file = module_file(target.partition(":")[0])
    assert file is not None, target
    return MethodSpec(name, target, digest([code_digest(file), target]), entry)


def _with_setting(spec: MethodSpec, assignment: str) -> MethodSpec:
    key, _, text = assignment.partition("=")
    try:
        value = json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
    except ValueError:
        value = text
    settings = {**spec.settings, key.strip().replace("-", "_"): value}
    return replace(spec, name=f"{spec.name},{assignment}", settings=settings)


def _not_built_in(name: str) -> str:
    if name in METHODS.built_in:
        raise InputError(f"{name} is the name of a built-in method: choose another")
    return name


def _find_module(name: str) -> Path:
    if "" not in sys.path:
        sys.path.append("")  # As under `python -m`, the working folder's packages can be named.
    try:
        found = find_spec(name)
    except (ImportError, ValueError):
        found = None
    if found is None or not str(found.origin).endswith(".py"):
        raise InputError(f"no Python module {name} was found; for a file, write path/file.py:Class")
    return Path(str(found.origin))


def _root(file: Path) -> Path | None:
    """The folder whose modules count as the method's own. Installed libraries do not."""
    folder = file.parent
    while (folder / "__init__.py").is_file():
        folder = folder.parent
    return None if folder.name in ("site-packages", "dist-packages") else folder
