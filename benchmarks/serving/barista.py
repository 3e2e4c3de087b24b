"""A trained method, and its file."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any

import numpy as np

from dialogym import checks, files
from dialogym.agents.adapters import single_agent
from dialogym.agents.protocol import Budgets, Task
from dialogym.arrays import Array
from dialogym.benchmarks.run.specs import parse_methods
from dialogym.benchmarks.serving.opponents import track_of
from dialogym.benchmarks.serving.visit import CustomerVisit
from dialogym.benchmarks.tracks.track import Track
from dialogym.envs.coffee.game import COFFEE
from dialogym.envs.coffee.menu import Menu
from dialogym.errors import InputError
from dialogym.transfer.orchestrator import Evaluator

KIND, VERSION = "barista", 1
# A file names one of these, and never any other code. Those that `pretrain` can give what they have
# `learned`, and `restore` it.
SERVING = ("bayes", "counts", "petal")

MenuLike = Mapping[str, Sequence[str]]


class TrainedBarista:
    """A coffee method that has learned from a track. `train` or `load` makes one.

    It keeps nothing about the customers that it serves, so one can serve any number at once.
    """

    def __init__(
        self, arrays: dict[str, Array], header: dict[str, Any], menu: MenuLike | None = None
    ) -> None:
        self._arrays, self._header = arrays, header
        self.method = checks.choice("method", header["method"], SERVING)
        learned_on = Menu(header["menu"])
        self._menu = learned_on if menu is None else _with_same_slots(learned_on, menu)
        self._rules = {**header["rules"], "menu": self._menu}
        lanes = COFFEE.lanes(1, self._rules, "factored")
        task = Task(
            game=COFFEE.name,
            action_mode="factored",
            observation_space=lanes.observation_space,
            action_space=lanes.action_space,
            budgets=Budgets(**header["budgets"]),
            layout=lanes.layout,
            menu=lanes.menu,
            rules=header["rules"],
        )
        self._method = parse_methods([self.method])[0].load()(task, 0, **header["settings"])
        if hasattr(self._method, "pretrain"):
            self._method.restore(arrays, {"menu": header["menu"], **header["learned"]})

    @classmethod
    def train(
        cls, track: Track | files.PathLike, method: str = "bayes", seed: int = 0
    ) -> "TrainedBarista":
        """Learn from a track's sources, and from its targets too where they are recorded.

        Args:
            method: With any settings, as for `bench`: "counts,decay=0.9".
        """
        checks.choice("a method that can be saved", str(method).split(",")[0].strip(), SERVING)
        spec, *others = parse_methods([method])
        if others:
            raise checks.validation_error("method", "only one", method)
        track = track_of(COFFEE.name, track)
        for rule in ("tips", "remarks"):
            if track.rules.get(rule):
                raise InputError(f"{track.name} has {rule}, which only simulated customers give")
        spec = spec.with_defaults(track.methods.get(spec.base_name, {}))
        split = track.split(checks.integer("seed", seed, 0))
        if track.population.replayed:  # Nothing is scored here, so nobody need be held back.
            split = replace(
                split,
                sources=[*split.sources, *split.targets],
                source_dialogues=np.concatenate([split.source_dialogues, split.learning]),
                identity=None,
            )
        evaluator = Evaluator(split, spec.load(), spec.settings)
        evaluator.pretrain()
        trained, task = evaluator.method, split.task("factored")
        arrays, learned = trained.learned() if hasattr(trained, "pretrain") else ({}, {})
        header = {
            "method": spec.base_name,
            "settings": dict(spec.settings),
            "menu": dict(task.menu),
            # What `reply` is told counts as heard rightly.
            "rules": {name: rule for name, rule in task.rules.items() if name != "error_rate"},
            "budgets": asdict(task.budgets),
            "learned": learned,
        }
        return cls(arrays, header)

    def save(self, path: files.PathLike) -> None:
        """Write a `.npz` without pickle. It holds no customer's id or history."""
        files.save_arrays(path, KIND, VERSION, self._arrays, barista=self._header)

    @classmethod
    def load(cls, path: files.PathLike, menu: MenuLike | None = None) -> "TrainedBarista":
        """`menu` is today's, if values have come or gone since the training."""
        arrays, header = files.load_arrays(path, KIND, VERSION)
        try:
            return cls(arrays, header["barista"], menu)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: a damaged dialogym-{KIND} file ({error})") from error

    @property
    def menu(self) -> dict[str, list[str]]:
        return {slot: list(values) for slot, values in self._menu.items()}

    def visit(
        self,
        orders: Sequence[Mapping[str, str]] = (),
        times: Sequence[str | datetime] | None = None,
        now: str | datetime | None = None,
    ) -> CustomerVisit:
        """Begin to take an order from the customer who has made these `orders`, oldest first.

        `times` are theirs and `now` is this visit's, by default the computer's. Both are on the
        shop's clock, and matter only if the track had `context`.
        """
        agent = single_agent(self._method, 0)
        return CustomerVisit(agent, self._rules, orders, times, now or datetime.now())


def _with_same_slots(learned_on: Menu, values: MenuLike) -> Menu:
    if set(menu := Menu(values)) != set(learned_on):
        allowed = f"one with the slots of the training, {checks.listed(learned_on)}"
        raise checks.validation_error("menu", allowed, list(menu))
    return Menu({slot: menu[slot] for slot in learned_on})
