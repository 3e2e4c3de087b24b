"""What is measured, and against which peer."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from dialogym.benchmarks.speed import runners
from dialogym.envs.coffee.customers import Customer
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.games import IDS

LANES = (1, 16, 256, 4096, 65_536)
SB3_ENVS = 64
ENVPOOL_LANES = 4096
RECORDED_VISITS = 100
TAXI, CARTPOLE, OPEN_SPIEL = "Taxi-v4", "CartPole-v1 vector", "OpenSpiel negotiation"


class SpeedCase(NamedTuple):
    """`series` is what stays the same as `lanes` grow. Only our own cases have a `peer`."""

    series: str
    build: Callable[[], runners.Runner]
    lanes: int | None = None
    peer: str | None = None

    @property
    def name(self) -> str:
        return named(self.series, self.lanes)


def named(series: str, lanes: int | None) -> str:
    return series if lanes is None else f"{series} {lanes}"


def cases(lanes: Sequence[int] = LANES) -> Iterator[SpeedCase]:
    """Those whose libraries are installed, each peer just before the cases that it is for."""
    yield SpeedCase(TAXI, partial(runners.scalar, TAXI))
    for game, env_id in IDS.items():
        yield SpeedCase(f"{game} scalar", partial(runners.scalar, env_id), peer=TAXI)
        yield SpeedCase(
            f"{game} scalar kNN", partial(runners.scalar, env_id, **_knn(game)), peer=TAXI
        )
    if has_open_spiel := find_spec("pyspiel"):
        yield SpeedCase(OPEN_SPIEL, runners.open_spiel_negotiation)
    for game, env_id in IDS.items():
        peer = OPEN_SPIEL if has_open_spiel else TAXI
        yield SpeedCase(f"{game} PettingZoo", partial(runners.two_player, env_id), peer=peer)
    if find_spec("stable_baselines3"):
        yield from _sb3_cases()
    if find_spec("envpool"):
        yield SpeedCase("EnvPool Taxi", partial(runners.envpool_taxi, ENVPOOL_LANES), ENVPOOL_LANES)
    for count in lanes:
        yield from _vector_cases(count)


def _sb3_cases() -> Iterator[SpeedCase]:
    for game, env_id in IDS.items():
        build = partial(runners.sb3, env_id, SB3_ENVS)
        yield (dummy := SpeedCase(f"{game} DummyVecEnv", partial(build, False), SB3_ENVS))
        yield (own := SpeedCase(f"{game} SB3", partial(build, True), SB3_ENVS, dummy.name))
        yield SpeedCase(f"{game} SB3 kNN", partial(build, True, **_knn(game)), SB3_ENVS, own.name)


def _vector_cases(lanes: int) -> Iterator[SpeedCase]:
    yield (cartpole := SpeedCase(CARTPOLE, partial(runners.vector, "CartPole-v1", lanes), lanes))
    for game, env_id in IDS.items():
        build = partial(runners.vector, env_id, lanes)
        yield (own := SpeedCase(f"{game} vector", build, lanes, cartpole.name))
        yield SpeedCase(f"{game} vector kNN", partial(build, **_knn(game)), lanes, own.name)
        yield SpeedCase(f"{game} memory limit", partial(runners.memory_limit, env_id, lanes), lanes)


def _knn(game: str) -> dict[str, Any]:
    """The env's argument for a synthetic human model."""
    if game == "negotiation":
        return {"user": "alex-like"}
    menu, rng = Menu(), np.random.default_rng(0)
    orders = rng.integers(menu.sizes, size=(RECORDED_VISITS, len(menu)))
    times = np.sort(rng.integers(365 * 24 * 60, size=RECORDED_VISITS)).astype("M8[m]")
    return {"customer": Customer.recorded(menu, orders, times, "knn")}
