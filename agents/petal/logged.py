"""Learning from dialogues that are over, and judging replies within them."""

from typing import NamedTuple

import numpy as np

from dialogym.agents.petal.qfunction import (
    LINE,
    RUNAWAY,
    Activations,
    Person,
    Rates,
    Script,
    Weights,
    ascend,
    attend,
    dot,
    new_activations,
    steepness,
    value,
)
from dialogym.arrays import Array, Record
from dialogym.jit import kernel

USUAL_BELIEF = 4  # The squared length of four projections of unit length.

# One reply of the agent. `first` and `reply` are lines of a script, in which each dialogue's stand
# together and begin with the user's. `taste` is a row of the table of preferences.
TURN = np.dtype(
    [("first", "i8"), ("reply", "i8"), ("taste", "i8"), ("reward", "f8"), ("last", "?")], align=True
)


class Loss(NamedTuple):
    """½ (r + γ max Q′ − Q)², plus `ranking` times the cross-entropy of softmax(sharpness · Q).

    The max counts for no more than `ceiling`. Nothing in a log lowers the value of a reply that
    was never given, so without it the overestimates feed on each other.
    """

    discount: float
    ranking: float = 0.0
    sharpness: float = 1.0
    ceiling: float = np.inf


class _Workspace(NamedTuple):
    """Room to work in. The logged reply stands first, and then its negatives."""

    activations: Activations
    open: Array
    replies: Array
    values: Array
    pushes: Array


def train_on_turns(
    weights: Weights,
    tastes: Array,
    script: Script,
    turns: Array,
    negatives: Array,
    loss: Loss,
    rates: Rates,
) -> bool:
    """Take a gradient step for each turn. False if the values have run away.

    The max and the softmax run over the logged reply and the turn's row of `negatives`: lines.
    """
    return _train_on_turns(
        _workspace(script, negatives), weights, tastes, script, turns, negatives, loss, rates
    )


def reply_values(
    weights: Weights, tastes: Array, script: Script, turns: Array, negatives: Array
) -> Array:
    """For each turn, Q of the logged reply and then of each negative."""
    workspace = _workspace(script, negatives)
    values = np.empty((len(turns), len(workspace.values)))
    _reply_values(workspace, weights, tastes, script, turns, negatives, values)
    return values


def _workspace(script: Script, negatives: Array) -> _Workspace:
    sets, count = script.set_of.max(initial=-1) + 1, 1 + negatives.shape[1]
    return _Workspace(
        new_activations(), np.ones(sets, bool), np.zeros(count, LINE), *np.zeros((2, count))
    )


@kernel
def _weigh(
    workspace: _Workspace,
    weights: Weights,
    tastes: Array,
    script: Script,
    turn: Record,
    ahead: np.int64,  # A plain 0 or 1 would be compiled for each.
    negatives: Array,
) -> None:
    """Value the logged reply `ahead` turns on, and the negatives in its place."""
    reply = turn.reply + 2 * ahead
    history = script.lines[turn.first : reply]
    attend(workspace.activations, weights, script, history)
    for index in range(len(workspace.open)):
        workspace.open[index] = True
    for heard in range(0, len(history), 2):
        for choice in script.tokens[history[heard].split : history[heard].stop]:
            workspace.open[script.set_of[choice]] = False
    person = Person(tastes[turn.taste], workspace.open)
    for index in range(1 + len(negatives)):
        workspace.replies[index] = script.lines[negatives[index - 1] if index else reply]
        workspace.values[index] = value(
            workspace.activations, weights, person, script, workspace.replies[index]
        )


@kernel
def _train_on_turns(
    workspace: _Workspace,
    weights: Weights,
    tastes: Array,
    script: Script,
    turns: Array,
    negatives: Array,
    loss: Loss,
    rates: Rates,
) -> bool:
    values, pushes = workspace.values, workspace.pushes
    moved = len(values) if loss.ranking else 1
    for row, turn in enumerate(turns):
        target = turn.reward
        if not turn.last:
            _weigh(workspace, weights, tastes, script, turn, np.int64(1), negatives[row])
            target += loss.discount * min(max(values), loss.ceiling)
        _weigh(workspace, weights, tastes, script, turn, np.int64(0), negatives[row][: moved - 1])
        if not abs(target - values[0]) < RUNAWAY:
            return False
        best, total = max(values[:moved]), 0.0
        for index in range(moved):
            pushes[index] = np.exp(loss.sharpness * (values[index] - best))
            total += pushes[index]
        for index in range(moved):
            pushes[index] = loss.ranking * loss.sharpness * ((index == 0) - pushes[index] / total)
        pushes[0] += target - values[0]
        person = Person(tastes[turn.taste], workspace.open)
        history = script.lines[turn.first : turn.reply]
        # Gradients grow with the dialogue and with the weights, and steps must not.
        at_projection = max(dot(workspace.activations.query, workspace.activations.query), 1)
        at_general = max(
            steepness(workspace.activations, weights, script, workspace.replies[0]) / USUAL_BELIEF,
            1,
        )
        shortened = rates.projection / at_projection, rates.general / at_general
        safe = Rates(*shortened, rates.personal, rates.preference)
        ascend(
            workspace.activations,
            weights,
            person,
            script,
            history,
            workspace.replies[:moved],
            pushes,
            safe,
        )
    return True


@kernel
def _reply_values(
    workspace: _Workspace,
    weights: Weights,
    tastes: Array,
    script: Script,
    turns: Array,
    negatives: Array,
    values: Array,
) -> None:
    for row, turn in enumerate(turns):
        _weigh(workspace, weights, tastes, script, turn, np.int64(0), negatives[row])
        for index, found in enumerate(workspace.values):
            values[row, index] = found
