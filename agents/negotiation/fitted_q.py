"""Linear least-squares Fitted-Q for the negotiation game (Carrara et al., sections 2 and 5.2)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from dialogym import checks, files
from dialogym.agents.protocol import Turn
from dialogym.arrays import Array
from dialogym.errors import InputError
from dialogym.jit import numeric, rule

ACTIONS, FEATURES, TRACKER = 5, 7, 3
FORMAT = ("fitted-q", 1)
SAMPLE = np.dtype(
    [
        ("state", "f4", TRACKER),  # cost, srs and up
        ("next_state", "f4", TRACKER),
        ("reward", "f4"),
        ("action", "i1"),
        ("ended", "?"),
    ],
    align=True,
)


def make_samples(
    observations: ArrayLike,
    actions: ArrayLike,
    rewards: ArrayLike,
    next_observations: ArrayLike,
    ended: ArrayLike,
) -> Array:
    """Transitions of `Negotiation-v0` as `SAMPLE` records."""
    actions = np.asarray(actions)
    if not np.isin(actions, range(ACTIONS)).all():
        raise checks.validation_error("actions", f"whole numbers from 0 to {ACTIONS - 1}", actions)
    samples = np.zeros(len(actions), SAMPLE)
    samples["state"] = np.asarray(observations)[:, :TRACKER]
    samples["next_state"] = np.asarray(next_observations)[:, :TRACKER]
    samples["action"], samples["reward"], samples["ended"] = actions, rewards, ended
    return samples


def join(*batches: Array) -> Array:
    """Concatenate batches of samples, as raw bytes, which NumPy copies far faster than records."""
    raw = [np.ascontiguousarray(batch, SAMPLE).view(np.uint8) for batch in batches]
    return np.concatenate([np.empty(0, np.uint8), *raw]).view(SAMPLE)


@dataclass(frozen=True, eq=False)
class FittedQ:
    """A negotiation policy (the paper's "system"): greedy on a linear Q-function.

    Args:
        weights: A 5 × 7 float64 array, with a row for each action and a column for each feature.
    """

    weights: Array

    def __post_init__(self) -> None:
        shaped = self.weights.shape == (ACTIONS, FEATURES) and self.weights.dtype == np.float64
        if not (shaped and np.isfinite(self.weights).all()):
            raise InputError(f"weights must be {ACTIONS} × {FEATURES} finite float64 numbers")

    @classmethod
    def fit(
        cls,
        samples: Array,
        discount: float = 0.9,
        tolerance: float = 1e-3,
        iterations: int = 200,
        ridge: float = 1.0,
    ) -> "FittedQ":
        """Fit a policy by iterating equation 4 from zero. An unsampled action keeps the value 0.

        Args:
            samples: Transitions, from this module's `make_samples`.
            discount: The discount factor γ.
            tolerance: δ. Fitting stops once the weights move no further than this.
            iterations: The greatest number of iterations.
            ridge: λ, added to the diagonal of the covariance matrix.
        """
        if getattr(samples, "dtype", None) != SAMPLE or samples.ndim != 1:
            raise checks.validation_error("samples", "an array from make_samples", samples)
        samples = np.ascontiguousarray(samples)
        # Actions share no features, so the covariance matrix has a 7 × 7 block for each.
        blocks, rewards = _regression(samples, checks.number("ridge", ridge, 1e-9))
        weights = _iterate(
            samples,
            np.linalg.inv(blocks),
            rewards,
            checks.probability("discount", discount),
            checks.number("tolerance", tolerance, 0),
            checks.integer("iterations", iterations, 1),
        )
        return cls(weights)

    def values(self, observations: ArrayLike) -> Array:
        """Q of each action, for one observation or many. Only `cost`, `srs` and `up` are read."""
        cost, srs, up = np.moveaxis(np.asarray(observations, np.float64)[..., :TRACKER], -1, 0)
        terms = np.broadcast_arrays(*features.py_func(cost, srs, up))  # type: ignore[attr-defined]
        values: Array = np.stack(terms, axis=-1) @ self.weights.T
        return values

    def policy(self, observations: ArrayLike) -> Array:
        """The greedy action, for one observation or many."""
        actions: Array = self.values(observations).argmax(axis=-1)
        return actions

    def act(self, turn: Turn) -> Array:
        """The greedy action for a turn, so that a policy is also an agent, batched or not."""
        return self.policy(turn.observation)

    def save(self, path: files.PathLike) -> None:
        """Write the weights to `path`, as an `.npz` file without pickle."""
        files.save_arrays(path, *FORMAT, {"weights": self.weights})

    @classmethod
    def load(cls, path: files.PathLike) -> "FittedQ":
        """Read the policy that `save` wrote to `path`."""
        weights = files.load_arrays(path, *FORMAT, "weights")[0]["weights"]
        try:
            return cls(weights)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error


@rule
def features(cost: float, srs: float, up: float) -> tuple[float, ...]:
    return 1.0, cost, srs, up, cost * srs, cost * up, srs * up


@rule
def state_features(state: Array) -> tuple[float, ...]:
    return features(np.float64(state[0]), np.float64(state[1]), np.float64(state[2]))


@rule
def value(weights: Array, action: int, terms: tuple[float, ...]) -> float:
    w = weights[action]
    first = w[0] + w[1] * terms[1] + w[2] * terms[2] + w[3] * terms[3]
    return float(first + w[4] * terms[4] + w[5] * terms[5] + w[6] * terms[6])


@numeric
def _iterate(
    samples: Array, inverses: Array, rewards: Array, discount: float, tolerance: float, limit: int
) -> Array:
    columns, edges = _continuing_by_action(samples)
    weights, future = np.zeros((ACTIONS, FEATURES)), np.zeros((ACTIONS, FEATURES))
    for _ in range(limit):
        for action in range(ACTIONS):
            _sum_future(columns, edges[action], edges[action + 1], weights, future[action])
        moved = 0.0
        for action in range(ACTIONS):
            for row in range(FEATURES):
                weight = 0.0
                for term in range(FEATURES):
                    target = rewards[action, term] + discount * future[action, term]
                    weight += inverses[action, row, term] * target
                moved += (weight - weights[action, row]) ** 2
                weights[action, row] = weight
        if moved <= tolerance**2:
            break
    return weights


@numeric
def _regression(samples: Array, ridge: float) -> tuple[Array, Array]:
    """For each action, its block of the covariance matrix and the sum of φ r."""
    blocks, rewards = np.zeros((ACTIONS, FEATURES, FEATURES)), np.zeros((ACTIONS, FEATURES))
    terms = np.empty(FEATURES)
    for sample in samples:
        if not 0 <= sample.action < ACTIONS:
            raise ValueError("a sample's action must be from 0 to 4")
        for row, term in enumerate(state_features(sample.state)):
            terms[row] = term
        for row in range(FEATURES):
            rewards[sample.action, row] += terms[row] * sample.reward
            for column in range(FEATURES):
                blocks[sample.action, row, column] += terms[row] * terms[column]
    for action in range(ACTIONS):
        for row in range(FEATURES):
            blocks[action, row, row] += ridge
    return blocks, rewards


@numeric
def _continuing_by_action(samples: Array) -> tuple[Array, Array]:
    """The states and next states of non-terminal samples, as columns, and each action's span."""
    edges = np.zeros(ACTIONS + 1, np.int64)
    for sample in samples:
        for later in range(ACTIONS + 1):
            edges[later] += later > sample.action and not sample.ended
    columns, free = np.empty((2 * TRACKER, edges[-1])), edges.copy()
    for sample in samples:
        if not sample.ended:
            for entry in range(TRACKER):
                columns[entry, free[sample.action]] = sample.state[entry]
                columns[TRACKER + entry, free[sample.action]] = sample.next_state[entry]
            free[sample.action] += 1
    return columns, edges


@numeric
def _sum_future(columns: Array, start: int, stop: int, weights: Array, total: Array) -> None:
    """The sum of φ(s) × max Q(s′) over a span of samples, written so that it runs in SIMD lanes."""
    cost, srs, up = columns[0][start:], columns[1][start:], columns[2][start:]
    next_cost, next_srs, next_up = columns[3][start:], columns[4][start:], columns[5][start:]
    t0 = t1 = t2 = t3 = t4 = t5 = t6 = 0.0
    for i in range(stop - start):
        later = features(next_cost[i], next_srs[i], next_up[i])
        best = value(weights, 0, later)
        for action in range(1, ACTIONS):
            best = max(best, value(weights, action, later))
        f = features(cost[i], srs[i], up[i])
        t0, t1, t2, t3 = t0 + best, t1 + best * f[1], t2 + best * f[2], t3 + best * f[3]
        t4, t5, t6 = t4 + best * f[4], t5 + best * f[5], t6 + best * f[6]
    for term, subtotal in enumerate((t0, t1, t2, t3, t4, t5, t6)):
        total[term] = subtotal
