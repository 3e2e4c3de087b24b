"""A specialist for each source user: Fitted-Q in batches of dialogues (section 5.2)."""

from collections.abc import Iterator, Sequence

import numpy as np

from dialogym.agents.negotiation.explorer import Explorer, exploration
from dialogym.agents.negotiation.fitted_q import FittedQ, join
from dialogym.arrays import Array
from dialogym.transfer.clustered.database import Source, SourceDatabase
from dialogym.transfer.sources import Sources

BATCHES = 6
LANES_EACH = 50
USERS_AT_ONCE = 40  # Few enough that their lanes stay in the processor's cache.


def source_database(sources: Sources, seed: int) -> SourceDatabase:
    """Train a Fitted-Q specialist for each source user, and return them with their samples.

    Args:
        sources: The source users. All their remaining dialogues are spent.
        seed: The seed of exploration.
    """
    seeds = np.random.default_rng(seed).integers(1 << 31, size=len(sources)).tolist()
    return SourceDatabase(train_specialists(sources, seeds))


def train_specialists(sources: Sources, seeds: Sequence[int]) -> Iterator[Source]:
    """The first batch is played at random, and later ones ε-greedily with the latest fit."""
    for start in range(0, len(sources), USERS_AT_ONCE):
        users = np.arange(start, min(start + USERS_AT_ONCE, len(sources)))
        owners, places = np.divmod(np.arange(len(users) * LANES_EACH), LANES_EACH)
        explorer = Explorer(np.asarray(seeds)[users][owners] * LANES_EACH + places)
        budgets = sources.remaining[users]
        samples = [join() for _ in users]
        for batch in range(BATCHES):
            each_lane = _share(_share(budgets, BATCHES, batch)[owners], LANES_EACH, places)
            sources.play(explorer, each_lane, users[owners])
            samples = list(map(join, samples, explorer.take(LANES_EACH)))
            systems = [FittedQ.fit(collected) for collected in samples]
            explorer.follow(systems, owners, exploration(batch + 2))
        yield from map(Source, systems, samples)


def _share(total: Array, parts: int, part: Array | int) -> Array:
    """One part of a total that is split as evenly as whole numbers allow."""
    return np.asarray(total // parts + (part < total % parts))
