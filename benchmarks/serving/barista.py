"""A trained method, and its file."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from dialogym import checks, files
from dialogym.agents.adapters import single_agent
from dialogym.agents.protocol import Budgets, Saves, Task, offers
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
# A file names one of these, and never any other code.
SERVING = ("bayes", "counts", "petal", "attention")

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
        if offers(self._method, Saves):
            self._method.restore(arrays, {"menu": header["menu"], **header["learned"]})

    @classmethod
    def train(
        cls,
        track: Track | files.PathLike,
        method: str = "bayes",
        seed: int = 0,
        as_scored: bool = False,
    ) -> "TrainedBarista":
        """Train a method on a coffee track. On a shop's, it learns from every order.

        Args:
            track: A track, its name or its file.
            method: The method's name, with any settings as for `bench`: "counts,decay=0.9".
            seed: The root of the training's randomness.
            as_scored: Learn only from the sources, which gives the model that `bench` scored.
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
        seed = checks.integer("seed", seed, 0)
        split = track.split(seed) if as_scored else track.split_for_serving(seed)
        evaluator = Evaluator(split, spec.load(), spec.settings)
        evaluator.pretrain()
        trained, task = evaluator.method, split.task("factored")
        arrays, learned = trained.learned() if offers(trained, Saves) else ({}, {})
        header = {
            "method": spec.base_name,
            "settings": dict(spec.settings),
            "menu": dict(task.menu),
            # Values that are passed to `reply` are never misheard.
            "rules": {name: rule for name, rule in task.rules.items() if name != "error_rate"},
            "budgets": asdict(task.budgets),
            "learned": learned,
        }
        return cls(arrays, header)

    def save(self, path: files.PathLike) -> None:
        """Write a `.npz` without pickle. It is as private as the shop's export."""
        files.save_arrays(path, KIND, VERSION, self._arrays, barista=self._header)

    @classmethod
    def load(cls, path: files.PathLike, menu: MenuLike | None = None) -> "TrainedBarista":
        """Read a saved barista.

        Args:
            path: A file that `save` or `dialogym train` wrote.
            menu: Today's menu, if values have been added or removed since the training.
        """
        arrays, header = files.load_arrays(path, KIND, VERSION)
        try:
            return cls(arrays, header["barista"], menu)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: a damaged dialogym-{KIND} file ({error})") from error

    @property
    def menu(self) -> dict[str, list[str]]:
        """The values of each slot."""
        return {slot: list(values) for slot, values in self._menu.items()}

    def visit(
        self,
        orders: Sequence[Mapping[str, str]] = (),
        times: Sequence[str | datetime] | None = None,
        now: str | datetime | None = None,
        seed: int = 0,
    ) -> CustomerVisit:
        """Begin to take a customer's order.

        Args:
            orders: The customer's past orders, oldest first.
            times: When they were made, on the shop's clock. Times matter only with `context`.
            now: The time of this visit. By default it is the computer's.
            seed: Chooses the words in which replies reach a method that reads words, as `petal`
                does. The game has four wordings for each reply.
        """
        now = datetime.now() if now is None else now
        return CustomerVisit(single_agent(self._method, 0), self._rules, orders, times, now, seed)


def _with_same_slots(learned_on: Menu, values: MenuLike) -> Menu:
    if set(menu := Menu(values)) != set(learned_on):
        allowed = f"one with the slots of the training, {checks.listed(learned_on)}"
        raise checks.validation_error("menu", allowed, list(menu))
    return Menu({slot: menu[slot] for slot in learned_on})
