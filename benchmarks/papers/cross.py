"""Every specialist against every user: the negotiation paper's Tables 2 and 3."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from dialogym import checks
from dialogym.benchmarks.estimates import estimate
from dialogym.envs.engine.lanes import EVERY
from dialogym.envs.negotiation.game import NEGOTIATION
from dialogym.envs.negotiation.users import PRESETS, STAND_INS, User, parse_user
from dialogym.seeds import Role, Seeds
from dialogym.transfer.clustered.database import Source
from dialogym.transfer.clustered.specialists import source_database
from dialogym.transfer.references.negotiation import Greedy
from dialogym.transfer.rollouts import rollout
from dialogym.transfer.task_split import TaskSplit

TEST_DIALOGUES = 1000
TRAINING_DIALOGUES = {"handcrafted": 6 * 200, "knn": 6 * 500}


class Cross(NamedTuple):
    """A row for each user and specialist, and the first seed's specialists by user name."""

    rows: list[dict[str, Any]]
    specialists: dict[str, Source]


def user_pool(table: str, harsh: bool = False) -> dict[str, User]:
    """A table's users. `harsh` sets `dearest_first` and `hangs_up_early` for deterministic ones."""
    if checks.choice("table", table, TRAINING_DIALOGUES) == "knn":
        return {name: parse_user(name) for name in STAND_INS}
    return {
        name: dataclasses.replace(user, dearest_first=harsh, hangs_up_early=harsh)
        if user.kind == "deterministic"
        else user
        for name, user in PRESETS.items()
    }


def cross(
    users: Mapping[str, Any],
    dialogues: int = TRAINING_DIALOGUES["handcrafted"],
    seeds: int = 10,
    seed: int = 0,
    progress: Callable[[int, int], None] | None = None,
) -> Cross:
    """Train a negotiation specialist with each user, and test every specialist with every user.

    Args:
        users: The users by name, each in any form that `Negotiation-v0` takes.
        dialogues: Training dialogues for each specialist.
        seeds: The number of replicates.
        seed: The root of all randomness.
        progress: Called with (done, total) after each replicate.

    Returns:
        `rows`, with the `user`, the `system` and its mean `score` in a 95% interval from `low` to
        `high`; and `specialists`, the first replicate's policies with their samples.
    """
    names, parsed = list(users), [parse_user(user) for user in users.values()]
    slots = next((user.model.slots for user in parsed if user.model), 4)
    scores = np.empty((len(names), len(names), checks.integer("seeds", seeds, 1)))
    budgets = np.full(len(names), checks.integer("dialogues", dialogues, 1))
    for replicate in range(seeds):
        streams = Seeds(checks.integer("seed", seed, 0), replicate)
        split = TaskSplit(
            "negotiation", {"slots": slots}, streams, parsed, budgets, parsed, budgets
        )
        database = split.open_sources().shared(source_database)
        if replicate == 0:
            specialists = dict(zip(names, database, strict=True))
        for user in range(len(names)):
            for system, source in enumerate(database):
                scores[user, system, replicate] = _test(split, user, source)
        if progress:
            progress(replicate + 1, seeds)
    rows = []
    for user, system in np.ndindex(len(names), len(names)):
        score, low, high = estimate(scores[user, system])
        figures = {"score": score, "low": low, "high": high, "seeds": seeds}
        synthetic = parsed[user].synthetic or parsed[system].synthetic
        rows.append(
            {"user": names[user], "system": names[system], **figures, "synthetic": synthetic}
        )
    return Cross(rows, specialists)


def _test(split: TaskSplit, user: int, source: Source) -> float:
    """A policy's mean score in one user's test dialogues, which are played in parallel lanes."""
    lanes = NEGOTIATION.lanes(TEST_DIALOGUES, split.rules)
    lanes.seat(split.targets[user])
    lanes.seed(EVERY, split.seeds.streams(Role.TARGET_DIALOGUES, [user]))
    lanes.skip_to(EVERY, np.arange(TEST_DIALOGUES))
    agent = Greedy([source.system], np.zeros(TEST_DIALOGUES, np.int64))
    return float(rollout(lanes, agent, np.ones(TEST_DIALOGUES, bool), learning=False).mean())
