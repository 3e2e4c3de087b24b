"""The kernels against the paper's equations in plain NumPy, and against finite differences."""

import numpy as np
import pytest
from scipy.special import log_softmax

from dialogym.agents.petal import logged
from dialogym.agents.petal.logged import TURN, Loss
from dialogym.agents.petal.qfunction import LINE, SIZE, Rates, Script, Weights

WORDS = 12
SET_OF = np.array([0, 0, 1, 1, 2])
# Words and choices. The user names choice 2 in its second line, which closes set 1.
LINES = [
    ([0, 1, 2], []),
    ([0, 3], [0]),
    ([4, 5], [2]),
    ([0, 6, 7], []),
    ([1, 8], []),
    ([3, 9], []),
    ([2, 4], []),
    ([0, 3, 10], [1, 3, 4]),
    ([5], [4]),
    ([6, 11], [0]),
    ([], []),
]
NEGATIVES = np.array([[1, 3]])


@pytest.fixture
def script():
    tokens, lines = [], []
    for number, (words, choices) in enumerate(LINES):
        start = len(tokens)
        tokens += words + choices
        lines.append((start, start + len(words), len(tokens), 0.5 + number / 10))
    return Script(np.array(lines, LINE), np.array(tokens, np.int32), SET_OF)


@pytest.fixture
def parameters():
    """M, W, w_p and p_u, so small that no step is shortened."""
    rng = np.random.default_rng(0)
    shapes = {(WORDS, SIZE): 0.04, (SIZE, 4 * SIZE): 0.15, (1,): 1, (1, len(SET_OF)): 1}
    return [rng.normal(0, scale, shape).astype(np.float32) for shape, scale in shapes.items()]


def plain_q(parameters, at, reply):
    """Q of the line `reply`, said after the first `at` lines."""
    projection, general, personal, preferences = parameters
    said = [
        (0.5 + number / 10) * projection[words].sum(axis=0)
        for number, (words, _) in enumerate(LINES)
    ]

    def remembered(vectors):
        return sum((0.8**age * one for age, one in enumerate(vectors[::-1])), np.zeros(SIZE))

    user, agent = said[0:at:2], said[1:at:2]
    parts = [user[:-1], user[-1:], agent[:-1], agent[-1:]]
    belief = np.concatenate([remembered(part) for part in parts])
    closed = {SET_OF[choice] for _, choices in LINES[0:at:2] for choice in choices}
    liked = sum(preferences[0, c] for c in LINES[reply][1] if SET_OF[c] not in closed)
    return said[reply] @ general @ belief + personal[0] * liked


def turn(reply, reward=0.0, last=False):
    return np.array([(0, reply, 0, reward, last)], TURN)


@pytest.mark.parametrize("reply", [1, 3, 7, 9])
def test_values_are_those_of_the_papers_equations(script, parameters, reply):
    found = logged.reply_values(
        Weights(*parameters[:3]), parameters[3], script, turn(reply), NEGATIVES
    )
    expected = [plain_q(parameters, reply, line) for line in (reply, *NEGATIVES[0])]
    assert found[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("last", [False, True])
@pytest.mark.parametrize("ranking", [0.0, 0.7])
@pytest.mark.parametrize("part", range(4), ids=["M", "W", "w_p", "p_u"])
def test_every_gradient_agrees_with_finite_differences(script, parameters, part, ranking, last):
    exact = [array.astype(float) for array in parameters]
    ahead = max(plain_q(exact, 9, line) for line in (9, *NEGATIVES[0]))
    target = 1.3 + 0.9 * ahead * (not last)  # held fixed, as in any TD method

    def loss():
        values = np.array([plain_q(exact, 7, line) for line in (7, *NEGATIVES[0])])
        return (target - values[0]) ** 2 / 2 - ranking * log_softmax(2 * values)[0]

    stepped = [array.copy() for array in parameters]
    arguments = (
        script,
        turn(7, 1.3, last),
        NEGATIVES,
        Loss(0.9, ranking, 2.0),
        Rates(1.0, 1.0, 1.0, 1.0),
    )
    assert logged.train_on_turns(Weights(*stepped[:3]), stepped[3], *arguments)
    gradient = (parameters[part] - stepped[part]).ravel()

    entries, slopes = exact[part].ravel(), {}
    for index in np.random.default_rng(1).permutation(len(entries))[:40]:
        entries[index] += 1e-5
        above = loss()
        entries[index] -= 2e-5
        slopes[index] = (above - loss()) / 2e-5
        entries[index] += 1e-5
    assert max(map(abs, slopes.values())) > 1e-3
    assert gradient[list(slopes)] == pytest.approx(list(slopes.values()), rel=1e-3, abs=1e-5)


def test_the_max_counts_for_no_more_than_the_ceiling(script, parameters):
    def after(turns, loss):
        weights = Weights(*parameters[:3]).copy()
        rates = Rates(0.1, 0.1, 0.1, 0.0)
        logged.train_on_turns(weights, parameters[3], script, turns, NEGATIVES, loss, rates)
        return weights.general

    capped = after(turn(7, reward=1.0), Loss(0.5, ceiling=-50.0))
    assert np.array_equal(capped, after(turn(7, reward=-24.0, last=True), Loss(0.5)))


@pytest.mark.parametrize("part", range(2), ids=["M", "W"])
def test_a_step_lessens_the_error_when_the_weights_have_grown(script, parameters, part):
    parameters[part] *= 30
    before, weights = plain_q(parameters, 7, 7), Weights(*parameters[:3])
    rates = Rates(0.1, 0.1, 0.0, 0.0)
    logged.train_on_turns(
        weights, parameters[3], script, turn(7, before + 1, True), NEGATIVES, Loss(0.9), rates
    )
    assert abs(before + 1 - plain_q(parameters, 7, 7)) < 0.95
