"""From what a user names as a method to something that any worker can build."""

import json
import os
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import chdir
from dataclasses import dataclass, field, replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

from dialogym import checks, files
from dialogym.benchmarks.methods import METHODS, MethodEntry
from dialogym.benchmarks.run.bundle import Bundle, read_bundle
from dialogym.benchmarks.run.naming import named_methods
from dialogym.errors import DialogymError, InputError, needs_extra
from dialogym.fingerprint import digest, file_digest, package_digest, source_digest
from dialogym.registry import load_plugins

Factory = Callable[..., Any]
_UNREGISTERED = MethodEntry("", (), "")
_chosen_folders: dict[str, Path] = {}  # Where a module went with `os.chdir` as it was imported.


@dataclass(frozen=True)
class MethodSpec:
    """A method with its settings. `from_class` makes one.

    Attributes:
        name: As its rows show it, with any settings that were typed.
        target: "module:Class", "file.py:Class", or the class itself.
        code: A digest of its source, which tells versions apart in a report.
        entry: What it was registered with.
        settings: Keyword arguments of its class.
        built_in: It is dialogym's, and not a user's that may have the same name.
        bundle: The files of a "file.py:Class", which so reach workers on other machines.
        sources: The digest of each source file that it is known to need, by its path.
        track_settings: Those of `settings` that came from a track.
        parts: The classes that its settings name.
        attributes: What `inspected` found, so that this process need not import it.
    """

    name: str
    target: str | Factory
    code: str
    entry: MethodEntry = _UNREGISTERED
    settings: Mapping[str, Any] = field(default_factory=dict)
    built_in: bool = False
    bundle: Bundle | None = field(default=None, repr=False, compare=False)
    sources: Mapping[str, str] = field(default_factory=dict, repr=False, compare=False)
    track_settings: Mapping[str, Any] = field(default_factory=dict, repr=False)
    parts: Mapping[str, "MethodSpec"] = field(default_factory=dict, repr=False)
    attributes: Mapping[str, Any] | None = field(default=None, repr=False, compare=False)

    @property
    def base_name(self) -> str:
        return self.name.split(",")[0]

    @property
    def informed(self) -> bool:
        return self.entry.role == "informed"

    @property
    def games(self) -> tuple[str, ...]:
        """The games that it plays, by its entry or else by its class. With none, it plays any."""
        if self.entry.games or self.built_in:
            return self.entry.games
        return tuple(self.declared("games", ()))

    @property
    def with_parts(self) -> list["MethodSpec"]:
        return [self, *self.parts.values()]

    @property
    def purely_built_in(self) -> bool:
        """It uses no code, file or server of the user's."""
        reads_files = self.settings.keys() & set(self.declared("file_settings", ()))
        return self.built_in and self.entry.set_by_tracks and not (self.parts or reads_files)

    def plays(self, game: str) -> bool:
        return game in (self.games or [game])

    def name_without(self, settings: Collection[str]) -> str:
        return named_methods(self.name)[0].label(settings) if settings else self.name

    def declared(self, attribute: str, default: Any) -> Any:
        """An attribute of its class, if that is text, a number or a list of texts."""
        found = (self.inspected().attributes or {}).get(attribute, default)
        return (found,) if isinstance(found, str) and isinstance(default, tuple) else found

    def inspected(self) -> "MethodSpec":
        """With its `attributes`. If it fails on import it has none, and its row will say so."""
        if self.attributes is not None:
            return self
        return replace(self, attributes=read_attributes(self))

    def with_defaults(self, track_settings: Mapping[str, Any]) -> "MethodSpec":
        """With its final settings: those that were given, and else those of a track's table."""
        code_settings = self.declared("code_settings", ())
        from_track = {k: v for k, v in track_settings.items() if k not in self.settings}
        for key, value in from_track.items():
            names_code = key in code_settings and isinstance(value, str) and ":" in value
            if names_code or key in self.declared("file_settings", ()):
                raise InputError(
                    f"methods.{self.base_name}.{key} names code or a file to load: give it in the "
                    "command, not in a track"
                )
        as_text = self.declared("text_settings", ())
        typed = named_methods(self.name)[0].parsed(as_text) if as_text else {}
        settings = {**from_track, **self.settings, **{k: typed[k] for k in as_text if k in typed}}
        named = {key: settings.get(key) for key in code_settings}
        parts = {k: _from_text(v) for k, v in named.items() if isinstance(v, str) and ":" in v}
        return replace(self, settings=settings, track_settings=from_track, parts=parts)

    def arguments(self) -> dict[str, Any]:
        """Its settings, with the class in place of the name of each of its `parts`."""
        classes = {key: part.load() for key, part in self.parts.items()}
        self.load()  # Its modules come back, if a part's have taken their place.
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
            classes = [
                name
                for name, value in vars(module).items()
                if isinstance(value, type) and value.__module__ == module.__name__
            ]
            raise InputError(f"{place} has no class {attribute!r}; it has {checks.listed(classes)}")
        return factory  # type: ignore[no-any-return]

    def _import(self, place: str) -> ModuleType:
        if self.bundle is not None:
            return self.bundle.load()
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
        if count_trainings := found.get("count_trainings"):
            found["trainings"] = count_trainings(spec.settings)
    except (DialogymError, KeyboardInterrupt):
        raise
    except BaseException:
        return {}
    return {name: value for name, value in found.items() if _is_plain(value)}


def parse_methods(methods: Iterable[str | Factory | MethodSpec]) -> list[MethodSpec]:
    """Each is a class, or text such as "kmedoids", "kmedoids,clusters=3" or "file.py:Class"."""
    load_plugins()  # One may take a built-in name.
    specs: list[MethodSpec] = []
    for method in methods:
        if isinstance(method, str):
            for named in named_methods(method):
                spec = _from_text(named.name)
                specs.append(replace(spec, name=named.label(), settings=named.settings))
        else:
            specs.append(method if isinstance(method, MethodSpec) else from_class(method))
    distinct: dict[tuple[str, bool], MethodSpec] = {}
    for spec in specs:
        if distinct.setdefault((spec.name, spec.built_in), spec) != spec:
            raise InputError(f"two different methods are both named {spec.name}: rename one")
    return list(distinct.values())


def from_class(factory: Factory, name: str | None = None, **settings: Any) -> MethodSpec:
    """Give a method's class a name and settings, for `bench` or `check`.

    Args:
        factory: The class, or any callable that takes `(task, seed, **settings)`.
        name: The name of its rows. By default, that of the class.
        **settings: Keyword arguments of `factory`.
    """
    if not callable(factory):
        raise checks.validation_error("method", "a name, a class or a MethodSpec", factory)
    name = str(name or getattr(factory, "__name__", type(factory).__name__))
    return MethodSpec(name, factory, source_digest(factory), settings=settings)


def built_in_method(name: str) -> MethodSpec:
    """dialogym's method of this name, even if a user has registered another under it."""
    entry = METHODS.built_in[name]
    return MethodSpec(name, entry.target, package_digest(), entry, built_in=True)


def storable(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings as JSON can hold them, with the name of its type for any other object."""
    text = json.dumps(dict(settings), default=lambda value: f"<{type(value).__name__}>")
    return dict(json.loads(text, parse_constant=str))


def _is_plain(value: object) -> bool:
    if type(value) in (list, tuple, set, frozenset):
        return all(type(item) is str for item in value)  # type: ignore[attr-defined]
    return type(value) in (str, int, float, bool)


def _from_text(text: str) -> MethodSpec:
    if ":" not in text and text in METHODS:
        if (entry := METHODS[text]) is METHODS.built_in.get(text):
            return built_in_method(text)
        target = entry.target
        found = _from_text(target) if isinstance(target, str) else from_class(target, text)
        return replace(found, name=text, entry=entry)
    place, _, attribute = text.rpartition(":")
    if not (place and attribute.isidentifier()):
        allowed = f"one of {checks.listed(METHODS)}; or package.module:Class or file.py:Class"
        raise checks.validation_error("method", allowed, text)
    if place.endswith(".py"):
        files.read_bytes(place)  # A missing file is named as it was typed.
        bundle = read_bundle(Path(place).resolve())
        target, sources = f"{bundle.file}:{attribute}", bundle.digests
    else:
        bundle, target, sources = None, text, _package_sources(place)
    code = digest([sorted(sources.values()), attribute])
    return MethodSpec(text, target, code, bundle=bundle, sources=sources)


def _package_sources(module: str) -> dict[str, str]:
    """The digests of all source files in a module's top-level package, which is not imported."""
    if "" not in sys.path:
        sys.path.append("")  # As under `python -m`, the working folder's packages can be named.
    top, *rest = module.split(".")
    if top in ("__main__", "dialogym"):
        return {}
    if found := top.isidentifier() and find_spec(top):
        folders = [*map(Path, found.submodule_search_locations or [])]
        paths = [path for folder in folders for path in folder.rglob("*.py")]
        if not rest or any(any(folder.glob(f"{rest[0]}*")) for folder in folders):
            return {str(p.resolve()): file_digest(p) for p in paths or [Path(found.origin or "")]}
    raise InputError(f"no Python module {module} was found; for a file, write path/file.py:Class")
