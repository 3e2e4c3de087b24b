"""Lets programs import what has moved, by the tables in `moves`."""

import inspect
import sys
from collections.abc import Callable, Sequence
from functools import partial, wraps
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from operator import attrgetter
from types import FunctionType, ModuleType
from typing import Any

from dialogym.moves import MEMBERS, MODULES, NAMES

_PREFIX = "dialogym."


def home(module: str, name: str) -> tuple[str, str]:
    """The module and the name of today, for those of a release."""
    old = module.removeprefix(_PREFIX)
    place, _, new = NAMES.get(old, {}).get(name, name).rpartition(":")
    return _PREFIX + (place or MODULES.get(old, old)), new.replace("MOST_", "MAX_")


def install() -> None:
    sys.meta_path.insert(0, _Finder())


class _Finder:
    """Gives each module of dialogym its old names, and makes up the modules that are gone."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        if not name.startswith(_PREFIX):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.loader.path)
        elif name.removeprefix(_PREFIX) in MODULES:
            spec = ModuleSpec(name, _Loader(name, ""))
        return spec


class _Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(_moved, self.name)
        if self.path:
            super().exec_module(module)
        for name, renamed in MEMBERS.get(self.name.removeprefix(_PREFIX), {}).items():
            setattr(module, name, _with_old_members(getattr(module, name), renamed))


def _with_old_members(owner: Any, renamed: dict[str, str]) -> Any:
    if not isinstance(owner, type):
        return _with_old_keywords(owner, renamed)
    for old, new in renamed.items():
        setattr(owner, old, property(attrgetter(new)))
    for name, method in list(vars(owner).items()):
        if isinstance(method, FunctionType) and set(renamed.values()) & _parameters(method):
            setattr(owner, name, _with_old_keywords(method, renamed))
    return owner


def _parameters(function: FunctionType) -> set[str]:
    return set(inspect.signature(function).parameters)


def _with_old_keywords(function: Callable[..., Any], renamed: dict[str, str]) -> Any:
    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        return function(*arguments, **{renamed.get(k, k): value for k, value in keywords.items()})

    return call


def _moved(module: str, name: str) -> Any:
    place, new = home(module, name)
    if name == "__all__" and place != module:  # for `from module import *`
        old = NAMES.get(module.removeprefix(_PREFIX), {})
        return [*old, *(key for key in vars(import_module(place)) if not key.startswith("_"))]
    if (place, new) != (module, name) and not name.startswith("__"):
        found = import_module(place)
        if hasattr(found, new):
            return getattr(found, new)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")
