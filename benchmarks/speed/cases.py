"""What is measured, and against which peer."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from dialogym.benchmarks.speed import runners
from dialogym.envs.coffee.customers import Customer
from dialogym.envs.coffee.game import COFFEE
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.engine.threads import thread_count
from dialogym.envs.games import GAMES, NATIVE_IDS
from dialogym.envs.negotiation.game import NEGOTIATION

LANES = (1, 16, 256, 4096, 65_536)
SB3_ENVS = 64
ENVPOOL_LANES = 4096
TRACK, TRACK_LANES = "coffee-mixed", 1024
SESSION_TRACK = "language-drift"
RECORDED_VISITS = 100
LEADERBOARD_TARGETS = 50
TAXI = "Taxi-v4" if "Taxi-v4" in gym.registry else "Taxi-v3"
CARTPOLE, OPEN_SPIEL = "CartPole-v1 vector", "OpenSpiel negotiation"


def _recorded_customer() -> Customer:
    menu, rng = Menu(), np.random.default_rng(0)
    orders = rng.integers(menu.sizes, size=(RECORDED_VISITS, len(menu)))
    times = np.sort(rng.integers(365 * 24 * 60, size=RECORDED_VISITS)).astype("M8[m]")
    return Customer.recorded(menu, orders, times, "knn")


# Each env's argument for a synthetic human model.
KNN_USERS: dict[str, dict[str, Any]] = {
    COFFEE.env_id: {"customer": _recorded_customer()},
    NEGOTIATION.env_id: {"user": "alex-like"},
}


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
    for game, env_id in NATIVE_IDS.items():
        yield SpeedCase(f"{game} scalar", partial(runners.scalar, env_id), peer=TAXI)
        knn = partial(runners.scalar, env_id, **KNN_USERS[env_id])
        yield SpeedCase(f"{game} scalar kNN", knn, peer=TAXI)
    yield from _leaderboard_cases()
    if has_open_spiel := find_spec("pyspiel"):
        yield SpeedCase(OPEN_SPIEL, runners.open_spiel_negotiation)
    for game, env_id in NATIVE_IDS.items():
        peer = OPEN_SPIEL if has_open_spiel else TAXI
        yield SpeedCase(f"{game} PettingZoo", partial(runners.two_player, env_id), peer=peer)
    if find_spec("stable_baselines3"):
        yield from _sb3_cases()
    if find_spec("envpool"):
        yield SpeedCase("EnvPool Taxi", partial(runners.envpool_taxi, ENVPOOL_LANES), ENVPOOL_LANES)
    yield from _training_cases()
    for count in lanes:
        yield from _vector_cases(count)


def _leaderboard_cases() -> Iterator[SpeedCase]:
    for name in NATIVE_IDS:
        game = GAMES[name]
        yield (bare := SpeedCase(f"{name} bare loop", partial(runners.bare_loop, game.env_id)))
        build = partial(runners.on_the_leaderboard, game.track, LEADERBOARD_TARGETS)
        yield SpeedCase(f"{name} per-user agent", build, peer=bare.name)


def _training_cases() -> Iterator[SpeedCase]:
    cartpole = partial(runners.vector, "CartPole-v1", TRACK_LANES)
    yield (peer := SpeedCase(f"CartPole-v1, {TRACK_LANES} lanes", cartpole))
    build = partial(runners.track, TRACK, TRACK_LANES)
    yield SpeedCase(f"Track-v0, {TRACK_LANES} lanes", build, peer=peer.name)
    yield SpeedCase("Session", partial(runners.session, SESSION_TRACK))


def _sb3_cases() -> Iterator[SpeedCase]:
    for game, env_id in NATIVE_IDS.items():
        build = partial(runners.sb3, env_id, SB3_ENVS)
        yield (dummy := SpeedCase(f"{game} DummyVecEnv", partial(build, False), SB3_ENVS))
        yield (ours := SpeedCase(f"{game} SB3", partial(build, True), SB3_ENVS, dummy.name))
        yield SpeedCase(
            f"{game} SB3 kNN", partial(build, True, **KNN_USERS[env_id]), SB3_ENVS, ours.name
        )


def _vector_cases(lanes: int) -> Iterator[SpeedCase]:
    yield (cartpole := SpeedCase(CARTPOLE, partial(runners.vector, "CartPole-v1", lanes), lanes))
    for game, env_id in NATIVE_IDS.items():
        build = partial(runners.vector, env_id, lanes, threads=1)
        yield (ours := SpeedCase(f"{game} vector", build, lanes, cartpole.name))
        if thread_count(lanes, None) > 1:
            threaded = partial(build, threads=None)
            yield SpeedCase(f"{game} vector default threads", threaded, lanes, ours.name)
        yield SpeedCase(f"{game} vector kNN", partial(build, **KNN_USERS[env_id]), lanes, ours.name)
        yield SpeedCase(f"{game} memory limit", partial(runners.memory_limit, env_id, lanes), lanes)
