import numpy as np
from scipy import stats

from dialogym.streams import Dice


def test_draws_are_even_and_unrelated_across_neighbouring_seeds_and_rolls():
    dice = Dice(range(20_000))
    first, second = (dice.roll(np.arange(20_000), 2) for _ in range(2))
    assert stats.kstest(first.ravel(), "uniform").pvalue > 0.001
    columns = np.column_stack([first[1:], first[:-1], second[1:], second[:-1]])
    assert np.abs(np.corrcoef(columns.T) - np.eye(8)).max() < 0.03


def test_a_lane_is_untouched_by_what_others_draw():
    alone, among_others = Dice([7]), Dice([1, 7])
    among_others.roll(np.array([True, False]))
    assert alone.roll(np.array([0]))[0, 0] == among_others.roll(np.array([0, 1]))[1, 0]
