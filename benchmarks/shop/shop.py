"""A shop's track, with its customers by their ids."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from dialogym import checks, files
from dialogym.benchmarks.tracks import Track, load_track
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.populations.history import History
from dialogym.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Shop:
    """`track` goes to `bench`; `menu` and `customer(id)` go to `gym.make`."""

    track: Track

    def __post_init__(self) -> None:
        _ = self._history

    def __repr__(self) -> str:
        return f"<Shop of {len(self._history.customers):,} customers>"

    @classmethod
    def load(cls, path: files.PathLike) -> "Shop":
        return cls(load_track(path))

    def save(self, path: files.PathLike) -> None:
        """Write the track file, whose track takes its name from the file's."""
        check_track_path(path)
        content = {key: getattr(self.track, key) for key in _SAVED}
        population = self._history.model_dump(by_alias=True)
        files.save_json(path, "track", 1, {**content, "population": population})

    @property
    def menu(self) -> dict[str, list[str]]:
        return {slot: list(values) for slot, values in self._menu.items()}

    @property
    def customers(self) -> list[str]:
        """Every id, by first visit: the `sources`, then the `targets`."""
        return list(self._history.customers)

    @property
    def sources(self) -> list[str]:
        return self._history.customers[: self.track.sources]

    @property
    def targets(self) -> list[str]:
        return self._history.customers[self.track.sources :]

    def customer(self, id: str, model: str = "replay") -> dict[str, Any]:
        """A customer as plain JSON, for `gym.make("CoffeeOrder-v0", menu=shop.menu, customer=...)`.

        Args:
            model: "replay" orders as recorded, oldest first, and then starts over. "knn" orders as
                on one of its 5 most similar occasions, by time of day, weekday and previous order.
        """
        checks.choice("model", model, ("replay", "knn"))
        if not isinstance(id, str) or id not in self._places:
            raise checks.validation_error("id", f"text, one of {checks.listed(self._places)}", id)
        orders, times = self._history.record(self._places[id])
        return {
            "model": model,
            "orders": [self._menu.order(places) for places in orders.tolist()],
            "times": times.astype(str).tolist(),
        }

    @property
    def _history(self) -> History:
        if not isinstance(self.track.population, History):
            raise InputError(f"{self.track.name} is no shop's track: import-orders makes those")
        return self.track.population

    @cached_property
    def _menu(self) -> Menu:
        return Menu(self.track.menu)

    @cached_property
    def _places(self) -> dict[str, int]:
        return {id: place for place, id in enumerate(self._history.customers)}


_SAVED = ("description", "game", "seeds", "rules", "methods", "menu")


def check_track_path(path: files.PathLike) -> None:
    if Path(path).suffix.lower() != ".json":
        raise checks.validation_error("a shop's track file", "named like shop.json", str(path))
