"""How quickly does a dialogue agent adapt to a person it has never met?

Importing this package registers the environments with Gymnasium and PettingZoo. The public names
are listed in `__init__.pyi`. Each is imported when it is first used, which keeps the import fast.
"""

from importlib import import_module

import gymnasium
import lazy_loader

__version__ = "0.3.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

import_module("dialogym.envs.games")
gymnasium.register(
    "Track-v0",
    "dialogym.benchmarks.training.env:TrackEnv",
    vector_entry_point="dialogym.benchmarks.training.env:TrackVectorEnv",
)
