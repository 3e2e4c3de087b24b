"""The choice of threads, on made-up machines whose steps take known times."""

import gymnasium as gym
import numba
import numpy as np
import pytest

from dialogym.envs.engine import lanes
from dialogym.envs.engine.threads import ThreadChoice


def relative_times(machine, most=2, steps=20_000):
    """After each step, the time so far ÷ that of one thread, whose steps take about 1."""
    choice, work = ThreadChoice(most), np.random.default_rng(0).uniform(0.7, 1.3, steps)
    times = []
    for step, amount in enumerate(work):
        times.append(amount * (1 if choice.threads == 1 else machine(choice.threads, step)))
        choice.note(times[-1])
    return np.cumsum(times) / np.cumsum(work)


@pytest.mark.parametrize("most", [2, 16])
@pytest.mark.parametrize("slowdown", [1, 1.1, 1.3, 2, 4])
def test_where_threads_lose_the_default_is_never_a_twentieth_behind(slowdown, most):
    times = relative_times(lambda threads, step: slowdown, most)
    assert times.max() < 1.05
    assert times[-1] < 1.015


def test_a_rare_long_stall_counts_in_full():
    assert relative_times(lambda threads, step: 0.5 if step % 20 else 30)[-1] < 1.015


def test_where_threads_gain_most_of_the_gain_is_had():
    assert relative_times(lambda threads, step: 1 / threads)[-1] < 0.55


def test_fewer_are_tried_where_all_are_too_many():
    assert relative_times(lambda threads, step: 2 if threads > 4 else 0.4, most=16)[-1] < 0.5


def test_it_follows_a_machine_that_gets_busy_and_then_quiet():
    times = relative_times(lambda threads, step: 3 if 5000 < step < 15_000 else 0.5)
    assert times[-1] < 0.82  # The best choice at every step would give 0.75.


@pytest.mark.parametrize("env_id", ["CoffeeOrder-v0", "Negotiation-v0"])
def test_changing_threads_in_mid_dialogue_changes_nothing(env_id, monkeypatch):
    used, in_parallel = set(), lanes.in_parallel
    monkeypatch.setattr(lanes, "in_parallel", lambda work, n: (used.add(n), in_parallel(work, n)))
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 2)
    monkeypatch.setattr(ThreadChoice, "SPELL_ALONE", 3)
    monkeypatch.setattr(ThreadChoice, "SPELL_TOGETHER", 2)
    default, alone = gym.make_vec(env_id, 4096), gym.make_vec(env_id, 4096, threads=1)
    default.reset(seed=0), alone.reset(seed=0)
    for actions in np.random.default_rng(0).integers(5, size=(12, 4096)):
        np.testing.assert_equal(default.step(actions), alone.step(actions))
    assert used == {1, 2}
