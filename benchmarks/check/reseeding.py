"""Holding an agent's randomness still, so that chance is not mistaken for learning."""

import gc
import random
import sys
import sysconfig
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from types import FrameType, FunctionType, ModuleType
from typing import Any

import numpy as np

from dialogym.streams import Dice

Reseed = Callable[[int], object]
_LIBRARIES = tuple(map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))
_PLAIN = {str, int, float, bool, bytes, type(None)}


def reseeders(*owners: object, module: str) -> list[Reseed]:
    """A way to reseed each global generator, and each that the owners or the named module hold."""
    found: list[Reseed] = [random.seed, np.random.seed]
    torch = sys.modules.get("torch")
    if torch:
        found.append(torch.default_generator.manual_seed)
    for thing in _reachable([*owners, *_attributes(sys.modules.get(module))], module):
        kind = type(thing)  # isinstance would wake lazy proxies.
        if issubclass(kind, np.random.Generator):
            found.append(partial(_reseed_bits, thing.bit_generator))
        elif issubclass(kind, np.random.RandomState | random.Random):
            found.append(thing.seed)
        elif issubclass(kind, Dice):
            found.append(thing._rolled.fill)
        elif torch and kind is torch.Generator:
            found.append(thing.manual_seed)
    return found


def _reachable(things: list[Any], module: str) -> Iterator[Any]:
    """All that these hold, except through modules, classes and libraries' globals.

    `gc.get_objects` would not do: it misses PyTorch's generators, and finds the game's.
    """
    seen = {}
    while things:
        thing = things.pop()
        if type(thing) in _PLAIN or id(thing) in seen:
            continue
        seen[id(thing)] = thing
        yield thing
        if issubclass(type(thing), type):
            things += _attributes(thing) if thing.__module__ == module else []
        elif type(thing) is FunctionType:
            things += [thing.__closure__, thing.__defaults__]
            if not thing.__code__.co_filename.startswith(_LIBRARIES):
                things += map(thing.__globals__.get, thing.__code__.co_names)
        elif not issubclass(type(thing), ModuleType | FrameType):
            things += gc.get_referents(thing)


def _attributes(owner: object) -> list[Any]:
    attributes = getattr(owner, "__dict__", {})
    return [value for name, value in attributes.items() if not name.startswith("__")]


def _reseed_bits(bits: np.random.BitGenerator, seed: int) -> None:
    bits.state = _first_state(type(bits), seed)


@lru_cache(4096)
def _first_state(kind: Any, seed: int) -> Any:
    return kind(seed).state
