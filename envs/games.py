"""The games by name."""

from collections.abc import Mapping
from typing import Any

from dialogym import checks
from dialogym.envs.coffee.lanes import CoffeeLanes
from dialogym.envs.engine.lanes import Lanes
from dialogym.envs.negotiation.lanes import NegotiationLanes

IDS = {"coffee": "CoffeeOrder-v0", "negotiation": "Negotiation-v0"}


def make_lanes(game: str, count: int, rules: Mapping[str, Any], action_mode: str = "flat") -> Lanes:
    """Lanes on one thread. `rules` are the env's arguments; negotiation has one action mode."""
    if checks.choice("game", game, IDS) == "coffee":
        return CoffeeLanes(count, action_mode=action_mode, threads=1, **rules)
    return NegotiationLanes(count, threads=1, **rules)
