"""The paper's section 4: a few policies that represent the database, found by clustering."""

from collections.abc import Sequence

import numpy as np

from dialogym import checks
from dialogym.agents.negotiation.fitted_q import TRACKER
from dialogym.arrays import Array
from dialogym.transfer.clustered.database import Source, pool

SAMPLED_STATES = 20_000
POOLED_DIALOGUES = 1200


def sample_policies(
    sources: Sequence[Source], rng: np.random.Generator, states: int = SAMPLED_STATES
) -> Array:
    """Each policy's action in each state of Ω, a uniform sample of all the sources' states."""
    sizes = np.array([len(source.samples) for source in sources])
    shares = rng.multinomial(checks.integer("states", states, 1), sizes / sizes.sum())
    drawn = [np.empty((0, TRACKER), np.float32)]
    for source, share in zip(sources, shares, strict=True):
        drawn.append(source.samples["state"][rng.choice(len(source.samples), share)])
    omega = np.concatenate(drawn)
    return np.array([source.system.policy(omega) for source in sources], np.int8)


def pd_distances(policies: Array) -> Array:
    """Equation 5 for every pair: the square root of the number of states where they differ."""
    # An action has three bits. With a machine word for each bit, 64 states are compared at once.
    padded = np.pad(policies, [(0, 0), (0, -policies.shape[1] % 64)])
    words = np.packbits([padded & 1, padded & 2, padded & 4], axis=-1).view(np.uint64)
    differing = np.zeros((len(policies), len(policies)))
    for row in range(len(policies)):
        differ = np.bitwise_or.reduce(words[:, :row] ^ words[:, row, None])
        differing[row, :row] = np.bitwise_count(differ).sum(axis=1)
    distances: Array = np.sqrt(differing + differing.T)
    return distances


def medoids(
    distances: Array, clusters: int, rng: np.random.Generator, sampled_sets: int = 0
) -> list[int]:
    """The sources that minimise J (equation 6), and at most one for each distinct policy.

    FasterPAM finds them. With `sampled_sets`, the best of that many random sets is taken instead,
    as in the paper.
    """
    import kmedoids

    distinct = _distinct(distances)
    if len(distinct) <= checks.integer("clusters", clusters, 1):
        return distinct
    if checks.integer("sampled_sets", sampled_sets, 0):
        sets = (rng.choice(distinct, clusters, replace=False) for _ in range(sampled_sets))
        best = min(sets, key=lambda chosen: distances[chosen].min(axis=0).sum())
    else:
        seed = int(rng.integers(1 << 31))
        best = kmedoids.fasterpam(
            distances, clusters, init="build", random_state=seed, n_cpu=1
        ).medoids
    return sorted(best.tolist())


def mean_clusters(distances: Array, clusters: int, rng: np.random.Generator) -> list[list[int]]:
    """The members of each cluster, by k-means on the one-hot policy vectors.

    Those vectors lie √2 × PD-distance apart, and k-means depends only on distances. So it runs on
    points with the same distances, which need one dimension for each source instead of 5 × |Ω|.
    """
    from scipy.linalg import lapack
    from sklearn.cluster import KMeans

    count = min(checks.integer("clusters", clusters, 1), len(_distinct(distances)))
    # Such points are the Cholesky factor of the Gram matrix, with the first vector as the origin.
    squared = distances**2
    factor, pivots, rank, _ = lapack.dpstrf(squared[:1] + squared[:, :1] - squared, lower=True)
    points = np.tril(factor)[np.argsort(pivots), : max(rank, 1)]
    model = KMeans(count, n_init=10, random_state=int(rng.integers(1 << 31)))
    labels = model.fit_predict(points)
    return [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]


def by_medoids(
    sources: Sequence[Source], rng: np.random.Generator, clusters: int = 5, sampled_sets: int = 0
) -> list[Source]:
    """Pick representative sources by k-medoids on their policies (the paper's KMEDOIDS).

    Args:
        sources: The database.
        rng: Draws the states in which policies are compared.
        clusters: The greatest number of sources to return.
        sampled_sets: If positive, take the best of this many random sets instead of FasterPAM's.
    """
    distances = pd_distances(sample_policies(sources, rng))
    return [sources[index] for index in medoids(distances, clusters, rng, sampled_sets)]


def by_means(
    sources: Sequence[Source],
    rng: np.random.Generator,
    clusters: int = 5,
    dialogues: int = POOLED_DIALOGUES,
) -> list[Source]:
    """Fit a new policy to each k-means cluster's dialogues (the paper's KMEANS)."""
    groups = mean_clusters(pd_distances(sample_policies(sources, rng)), clusters, rng)
    return [pool([sources[index] for index in group], dialogues, rng) for group in groups]


def _distinct(distances: Array) -> list[int]:
    """The first source with each policy."""
    firsts: list[int] = np.unique((distances == 0).argmax(axis=1)).tolist()
    return firsts
