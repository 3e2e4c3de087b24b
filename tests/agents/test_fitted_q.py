import gymnasium as gym
import numpy as np
import pytest

from dialogym.agents.negotiation.explorer import exploration
from dialogym.agents.negotiation.fitted_q import FittedQ, make_samples
from dialogym.errors import InputError


def transitions(policy, steps=12, seed=0):
    env = gym.make_vec("Negotiation-v0", 500, user="pu1")
    seen, _ = env.reset(seed=seed)
    rows, ended = [], np.zeros(500, bool)
    for _ in range(steps):
        actions, real = policy(seen), ~ended
        after, rewards, ended, _, _ = env.step(actions)
        rows.append([part[real] for part in (seen, actions, rewards, after, ended)])
        seen = after
    return make_samples(*map(np.concatenate, zip(*rows, strict=True)))


@pytest.fixture(scope="module")
def samples():
    rng = np.random.default_rng(0)
    return transitions(lambda seen: rng.integers(5, size=len(seen)))


def equation_4(samples, discount, tolerance, iterations, ridge):
    """In plain NumPy, with one long feature vector as in the paper."""

    def phi(states, actions):
        cost, srs, up = states.astype(float).T
        terms = np.column_stack([cost**0, cost, srs, up, cost * srs, cost * up, srs * up])
        return (np.eye(5)[actions][..., None] * terms[:, None]).reshape(-1, 35)

    now = phi(samples["state"], samples["action"])
    later = np.array([phi(samples["next_state"], np.full(len(now), action)) for action in range(5)])
    inverse, theta = np.linalg.inv(now.T @ now + ridge * np.eye(35)), np.zeros(35)
    for _ in range(iterations):
        targets = samples["reward"] + discount * ~samples["ended"] * (later @ theta).max(axis=0)
        theta, before = inverse @ now.T @ targets, theta
        if np.linalg.norm(theta - before) <= tolerance:
            break
    return theta.reshape(5, 7)


@pytest.mark.parametrize("settings", [(0.9, 1e-3, 200, 1.0), (0.5, 0.0, 3, 10.0)])
def test_it_agrees_with_plain_numpy(samples, settings):
    expected = equation_4(samples, *settings)
    assert FittedQ.fit(samples, *settings).weights == pytest.approx(expected, abs=1e-8)


def test_it_learns_from_random_play(samples):
    def score(played):
        return played["reward"][played["ended"]].mean()

    assert score(samples) < 0.6
    assert score(transitions(FittedQ.fit(samples).policy, seed=1000)) > 1.15


def test_an_action_that_never_occurs_keeps_the_value_0(samples):
    weights = FittedQ.fit(samples[samples["action"] != 1]).weights
    assert weights.any(axis=1).tolist() == [True, False, False, True, True]  # Ending is worth 0.
    assert not FittedQ.fit(samples[:0]).weights.any()


def test_save_and_load(samples, tmp_path):
    system, path = FittedQ.fit(samples), tmp_path / "system.npz"
    system.save(path)
    assert np.array_equal(FittedQ.load(path).weights, system.weights)
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(InputError, match=r"system\.npz: damaged"):
        FittedQ.load(path)


def test_exploration_falls_as_in_the_paper():
    assert [exploration(batch) for batch in (1, 2, 6)] == pytest.approx([0.25, 0.043, 0.01], 0.01)
