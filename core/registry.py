"""Tables of what can be named. Installed packages add to them through an entry point."""

import logging
from collections.abc import Iterator, Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from inspect import isfunction
from typing import TypeVar

from dialogym import checks
from dialogym.errors import InputError

T = TypeVar("T")
PLUGINS = "dialogym.plugins"
log = logging.getLogger("dialogym")


class Registry(Mapping[str, T]):
    """Entries by name. The plugins are imported when a name is missing, or when all are listed.

    Args:
        kind: What the entries are, for error messages.
        replaceable: A user's entry may take a built-in name. `built_in` keeps the original.
    """

    def __init__(self, kind: str, replaceable: bool = False) -> None:
        self.kind, self._replaceable = kind, replaceable
        self.built_in: dict[str, T] = {}
        self._entries: dict[str, T] = {}

    def add(self, name: str, entry: T) -> None:
        """A name that is taken gets the new entry, as when a notebook's cell is run again."""
        plain = isinstance(name, str) and name.isprintable() and not set(name) & set(",:=")
        if not (plain and name.strip()):
            raise checks.validation_error(f"the name of a {self.kind}", "text without , : =", name)
        if name in self.built_in and not self._replaceable:
            raise InputError(f"{name} is the name of a built-in {self.kind}: choose another")
        self._entries[name] = entry

    def seal(self) -> None:
        """What has been added so far is built in."""
        self.built_in = dict(self._entries)

    def find(self, name: str) -> T:
        """As `[name]`, but its error lists the choices."""
        if isinstance(name, str) and name in self:
            return self[name]
        raise checks.validation_error(self.kind, f"one of {checks.listed(self)}", name)

    def __getitem__(self, name: str) -> T:
        if name not in self._entries:
            load_plugins()
        return self._entries[name]

    def __iter__(self) -> Iterator[str]:
        load_plugins()
        return iter(list(self._entries))

    def __len__(self) -> int:
        load_plugins()
        return len(self._entries)


def load_plugins() -> None:
    waiting = _waiting()
    while waiting:  # Each leaves the list first, since a plugin may look names up as it loads.
        plugin = waiting.pop()
        try:
            if isfunction(loaded := plugin.load()):
                loaded()
        except Exception as error:
            name = type(error).__name__
            log.warning("the plugin %s is left out: %s: %s", plugin.value, name, error)


@cache
def _waiting() -> list[EntryPoint]:
    return sorted(entry_points(group=PLUGINS), key=lambda plugin: plugin.name, reverse=True)
