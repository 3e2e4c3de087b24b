"""From what a user names as a method to something that any worker can build."""

import hashlib
import inspect
import json
import os
import secrets
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from dialogym import checks, files
from dialogym.benchmarks.methods import METHODS, MethodEntry
from dialogym.benchmarks.run.bundle import Bundle, bundle
from dialogym.benchmarks.run.naming import named_methods
from dialogym.errors import DialogymError, InputError, needs_extra
from dialogym.fingerprint import (
    Code,
    digest,
    holds_libraries,
    installed_root,
    module_file,
    module_files,
    own_code,
    reachable,
    running_code,
    source_file,
)

Factory = Callable[..., Any]
_OUTSIDE = MethodEntry("", (), "")
_chosen_folders: dict[str, Path] = {}  # Where a module went with `os.chdir` as it was imported.


@dataclass(frozen=True)
class MethodSpec:
    """A method with its settings.

    Attributes:
        name: As its rows show it, with any settings that were given.
        target: "module:Class", "file.py:Class", or the class itself.
        code: A digest of its source and of what that imports.
        source: A local file's text, which so reaches workers on other machines.
        origin: The files behind `code`. Without any, results are never reused.
        parts: The code that its settings name.
        attributes: What `inspected` found, so that this process need not import it.
    """

    name: str
    target: str | Factory
    code: str
    entry: MethodEntry = _OUTSIDE
    settings: Mapping[str, Any] = field(default_factory=dict)
    source: Bundle | None = field(default=None, repr=False)
    origin: Code | None = field(default=None, repr=False, compare=False)
    parts: Mapping[str, "MethodSpec"] = field(default_factory=dict, repr=False)
    attributes: Mapping[str, Any] | None = field(default=None, repr=False, compare=False)

    @property
    def base_name(self) -> str:
        return self.name.split(",")[0]

    @property
    def built_in(self) -> bool:
        return METHODS.built_in.get(self.base_name) == self.entry

    @property
    def informed(self) -> bool:
        return self.entry.role == "informed"

    @property
    def games(self) -> tuple[str, ...]:
        """Those that it plays, by its entry or else by its class. With none, it plays any."""
        if self.entry.games or self.built_in:
            return self.entry.games
        return tuple(self.declared("games", ()))

    @property
    def origins(self) -> list[Code]:
        return [spec.origin for spec in (self, *self.parts.values()) if spec.origin]

    def plays(self, game: str) -> bool:
        return game in (self.games or [game])

    def name_without(self, settings: Collection[str]) -> str:
        return named_methods(self.name)[0].label(settings) if settings else self.name

    def declared(self, attribute: str, default: Any) -> Any:
        """An attribute of its class, if that is text, a number or a list of texts."""
        found = (self.inspected().attributes or {}).get(attribute, default)
        return (found,) if isinstance(found, str) and isinstance(default, tuple) else found

    def inspected(self) -> "MethodSpec":
        """With its `attributes`. If it fails on import it has none, and its own row will say so."""
        if self.attributes is not None:
            return self
        return replace(self, attributes=read_attributes(self))

    def with_defaults(self, settings: Mapping[str, Any]) -> "MethodSpec":
        settings = {**settings, **self.settings}
        named = {key: settings.get(key) for key in self.declared("code_settings", ())}
        parts = {k: _from_text(v) for k, v in named.items() if isinstance(v, str) and ":" in v}
        return replace(self, settings=settings, parts=parts)

    def arguments(self) -> dict[str, Any]:
        """Its settings, with the class in place of the name of each of its `parts`."""
        classes = {key: part.load() for key, part in self.parts.items()}
        self.load()  # Its own modules come back, if a part's have taken their place.
        return {**self.settings, **classes}

    def load(self) -> Factory:
        if not isinstance(self.target, str):
            return self.target
        place, _, attribute = self.target.rpartition(":")
        before = Path.cwd()
        module = self._import(place)
        if Path.cwd() != before:
            _chosen_folders[place] = Path.cwd()
        elif place in _chosen_folders:
            os.chdir(_chosen_folders[place])
        if not callable(factory := getattr(module, attribute, None)):
            own = [
                name
                for name, value in vars(module).items()
                if isinstance(value, type) and value.__module__ == module.__name__
            ]
            raise InputError(f"{place} has no class {attribute!r}; it has {checks.listed(own)}")
        return factory  # type: ignore[no-any-return]

    def _import(self, place: str) -> ModuleType:
        if self.source is not None:
            return self.source.load()
        if not self.entry.extra:
            return import_module(place)
        with needs_extra(self.entry.extra, f"the method {self.base_name}"):
            return import_module(place)


def read_attributes(spec: MethodSpec) -> dict[str, Any]:
    try:
        with chdir(Path.cwd()):
            factory = spec.load()
        found = {name: getattr(factory, name, None) for name in dir(factory) if name[0] != "_"}
        found["__doc__"] = factory.__doc__
    except (DialogymError, KeyboardInterrupt):
        raise
    except BaseException:
        return {}
    return {name: value for name, value in found.items() if _is_plain(value)}


def parse_methods(methods: Iterable[str | Factory | MethodSpec]) -> list[MethodSpec]:
    """Each is a class, or text such as "kmedoids", "kmedoids,clusters=3" or "file.py:Class"."""
    specs: list[MethodSpec] = []
    for method in methods:
        if isinstance(method, str):
            for one in named_methods(method):
                specs.append(replace(_from_text(one.name), name=one.label(), settings=one.settings))
        else:
            specs.append(method if isinstance(method, MethodSpec) else from_class(method))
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
    name = str(name or getattr(factory, "__name__", type(factory).__name__))
    module = sys.modules.get(getattr(factory, "__module__", ""))
    at_top_level = getattr(module, getattr(factory, "__qualname__", ""), None) is factory
    file = source_file(factory) if inspect.isclass(factory) and at_top_level else None
    if file and _is_json(settings):
        with suppress(SyntaxError):  # Its file is being edited.
            origin = running_code(reachable([file], own_code(file)))
            code = digest([origin.digest, factory.__qualname__])
            return MethodSpec(name, factory, code, settings=settings, origin=origin)
    try:
        code = hashlib.sha256(cloudpickle.dumps([factory, settings])).hexdigest()[:16]
    except Exception:
        code = secrets.token_hex(8)
    return MethodSpec(name, factory, code, settings=settings)


def storable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings as JSON can hold them, with the name of its type for any other object."""
    text = json.dumps(dict(settings), default=lambda value: f"<{type(value).__name__}>")
    return dict(json.loads(text, parse_constant=str))


def _is_json(settings: Mapping[str, Any]) -> bool:
    try:
        return bool(json.dumps(settings))
    except TypeError:
        return False


def _is_plain(value: object) -> bool:
    if type(value) in (list, tuple, set, frozenset):
        return all(type(one) is str for one in value)  # type: ignore[attr-defined]
    return type(value) in (str, int, float, bool)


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
    source = None
    with _valid_python(place):
        if place.endswith(".py"):
            files.read_bytes(place)  # A missing file is named as it was typed.
            source = bundle(file := Path(place).resolve())
            carried = [Path(path) for path, _ in source.modules.values()]
            origin, target = running_code(source.reached, carried), f"{file}:{attribute}"
        else:
            origin, target = running_code(_module_sources(place)), text
    code = digest([origin.digest, attribute])
    return MethodSpec(text, target, code, source=source, origin=origin)


@cache  # A process goes on running the code that it first imported.
def _built_in(name: str, entry: MethodEntry) -> MethodSpec:
    target = str(entry.target)
    origin = running_code(_module_sources(target.partition(":")[0]))
    return MethodSpec(name, target, digest([origin.digest, target]), entry, origin=origin)


def _module_sources(name: str) -> set[Path]:
    top = name.partition(".")[0]
    if top == "dialogym" and (file := module_file(name)):
        return reachable([file])
    if "" not in sys.path:
        sys.path.append("")  # As under `python -m`, the working folder's packages can be named.
    root = installed_root(top) if top.isidentifier() else None
    if not (root and (file := module_file(name, root))):
        raise InputError(f"no Python module {name} was found; for a file, write path/file.py:Class")
    # An installed package may import its modules lazily, and an upgrade may keep its version.
    package = list((root / top).rglob("*.py")) if holds_libraries(root) else []
    own = own_code(file)
    return reachable(
        [*module_files(name, root), *package], lambda other: root if other == top else own(other)
    )


@contextmanager
def _valid_python(place: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (SyntaxError, ValueError) as error:
        raise InputError(
            f"{place}, or a file that it imports, is not valid Python: {error}"
        ) from error
