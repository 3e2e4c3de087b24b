"""A shop's track, with its customers by their ids."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from dialogym import checks, files
from dialogym.benchmarks.tracks.loading import load_track
from dialogym.benchmarks.tracks.track import Track
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.populations.history import History
from dialogym.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Shop:
    """A shop's orders. `import_orders` or `load` makes one.

    Args:
        track: The shop's track, for `bench`. `menu` and `customer(id)` are for `gym.make`.
    """

    track: Track

    def __post_init__(self) -> None:
        _ = self._history

    def __repr__(self) -> str:
        return f"<Shop of {len(self._history.customers):,} customers>"

    @classmethod
    def load(cls, path: files.PathLike) -> "Shop":
        """Read the track file at `path`."""
        return cls(load_track(path))

    def save(self, path: files.PathLike) -> None:
        """Write the track file, which is as private as the export. The track is named after it."""
        check_track_path(path)
        content = {key: getattr(self.track, key) for key in _SAVED}
        population = self._history.model_dump(by_alias=True, exclude_none=True)
        files.save_json(path, "track", 1, {**content, "population": population})

    @property
    def menu(self) -> dict[str, list[str]]:
        """The values of each slot."""
        return {slot: list(values) for slot, values in self._menu.items()}

    @property
    def customers(self) -> list[str]:
        """Every id, including those of customers who are neither sources nor targets."""
        return list(self._history.customers)

    @property
    def sources(self) -> list[str]:
        """The ids of the customers from whom methods learn."""
        return self._history.source_ids

    @property
    def targets(self) -> list[str]:
        """The ids of the customers on whom methods are scored."""
        return self._history.target_ids

    def customer(self, id: str, model: str = "replay") -> dict[str, Any]:
        """A customer as plain JSON, for `gym.make("CoffeeOrder-v0", menu=shop.menu, customer=...)`.

        Args:
            id: One of `customers`.
            model: "replay" orders as recorded, oldest first, and then starts over. "knn" orders as
                on one of its 5 most similar occasions, by time of day, weekday and previous order.
        """
        checks.choice("model", model, ("replay", "knn"))
        if not isinstance(id, str) or id not in self._places:
            raise checks.validation_error("id", f"text, one of {checks.listed(self._places)}", id)
        orders, times = self._history.record(self._places[id])
        customer = {
            "model": model,
            "orders": [self._menu.order(places) for places in orders.tolist()],
            "times": times.astype(str).tolist(),
        }
        return customer | {"synthetic": True} if self.track.synthetic else customer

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


_SAVED = ("description", "made", "game", "seeds", "rules", "methods", "menu")


def check_track_path(path: files.PathLike) -> None:
    if Path(path).suffix.lower() != ".json":
        raise checks.validation_error("a shop's track file", "named like shop.json", str(path))
