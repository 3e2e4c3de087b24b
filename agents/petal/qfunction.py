"""PETAL's belief state and Q-function, and their gradient (Mo et al., AAAI 2018).

    Q(H, A) = a W bᵀ + w_p Σⱼ p_u(cⱼ) δ(Cⱼ, H)

`a` is the reply's bag of words projected by M. The belief `b` joins four such projections: the
user's earlier utterances, its latest, the agent's earlier replies and its latest. The sum runs
over the choices cⱼ that the reply names, and δ is 1 while the user has made no choice from set Cⱼ.

A history is an array of lines that alternate, and end with the user's.
"""

from typing import NamedTuple

import numpy as np

from dialogym.agents.petal.vectors import add_of, dot_of
from dialogym.arrays import Array, Record
from dialogym.errors import DialogymError
from dialogym.jit import kernel, rule

SIZE = 50  # d
MEMORY = 0.8  # ξ
REMEMBERED = 80  # Lines. Older ones would weigh less than 0.0002, and make long dialogues slow.
RUNAWAY = 1e3  # No value of a sound model comes near it.

# One utterance: tokens[start:split] are its words, each counted `weight` times, and
# tokens[split:stop] are the choices that it names.
LINE = np.dtype([("start", "i4"), ("split", "i4"), ("stop", "i4"), ("weight", "f4")], align=True)
# By a line's age: the quarter of the belief that holds it, and its weight there.
_AGES = np.arange(REMEMBERED)
_QUARTER = 2 * (_AGES % 2) + (_AGES < 2)
_FADE = MEMORY ** np.maximum(_AGES // 2 - 1, 0)

dot, add = dot_of(SIZE), add_of(SIZE)
_dot_beliefs, _add_belief = dot_of(4 * SIZE), add_of(4 * SIZE)


class Diverged(DialogymError):
    """Learning made the values grow without bound."""

    def __init__(self, rate: float, preference_rate: float = 0) -> None:
        self.args = rate, preference_rate

    def __str__(self) -> str:
        rate, preference_rate = self.args
        besides = f" (preference_rate {preference_rate:g})" if preference_rate else ""
        return f"PETAL diverged at the learning rate {rate:g}{besides}: choose a lower one"


class Weights(NamedTuple):
    """The parameters that users share. A stack of models has one more axis in front."""

    projection: Array  # M, (words, d)
    general: Array  # W, (d, 4d)
    personal: Array  # w_p, (1,)

    @classmethod
    def untrained(cls, vectors: Array, personal: bool) -> "Weights":
        general = np.zeros((SIZE, 4 * SIZE), np.float32)
        return cls(vectors.astype(np.float32), general, np.array([0.1 * personal], np.float32))

    def copy(self) -> "Weights":
        return Weights(*(part.copy() for part in self))

    def stacked(self, count: int) -> "Weights":
        return Weights(*(np.repeat(part[None], count, axis=0) for part in self))

    def at(self, index: int | Array) -> "Weights":
        """One model of a stack, as a view; or copies of several."""
        return Weights(*(part[index] for part in self))

    def pull(self, prior: "Weights", share: float) -> None:
        """Go `share` of the way to `prior`: the proximal step of an L2 penalty on the distance."""
        for part, goal in zip(self, prior, strict=True):
            part *= 1 - share
            part += share * goal


class Rates(NamedTuple):
    """Learning rates. The paper has one for all."""

    projection: float
    general: float
    personal: float
    preference: float  # 0 where p_u is counted instead


class Script(NamedTuple):
    """Utterances as numbers."""

    lines: Array  # of LINE
    tokens: Array
    set_of: Array  # the choice set of each choice


class Activations(NamedTuple):
    """What `attend` makes of a history, and room to work in."""

    belief: Array  # b
    query: Array  # W bᵀ, so that a reply's general value is a · query
    reply: Array
    gradient: Array  # the gradient at b


class Person(NamedTuple):
    """The user, at one moment of a dialogue."""

    preferences: Array  # p_u, for each choice
    open: Array  # δ, for each choice set


def new_activations() -> Activations:
    return Activations(*(np.zeros(size * SIZE, np.float32) for size in (4, 1, 1, 4)))


@rule
def clear(vector: Array) -> None:
    for index in range(len(vector)):
        vector[index] = 0


@rule
def _quarter(age: int) -> slice:
    return slice(_QUARTER[age] * SIZE, (_QUARTER[age] + 1) * SIZE)


@rule
def _project(total: Array, scale: float, projection: Array, tokens: Array, line: Record) -> None:
    for word in tokens[line.start : line.split]:
        add(total, scale * line.weight, projection[word])


@rule
def _spread(change: Array, scale: float, projection: Array, tokens: Array, line: Record) -> None:
    for word in tokens[line.start : line.split]:
        add(projection[word], scale * line.weight, change)


@kernel
def attend(activations: Activations, weights: Weights, script: Script, history: Array) -> None:
    clear(activations.belief)
    for age in range(min(len(history), REMEMBERED)):
        quarter, line = activations.belief[_quarter(age)], history[-1 - age]
        _project(quarter, _FADE[age], weights.projection, script.tokens, line)
    for row in range(SIZE):
        activations.query[row] = _dot_beliefs(weights.general[row], activations.belief)


@rule
def liking(person: Person, script: Script, reply: Record) -> float:
    """Σⱼ p_u(cⱼ) δ(Cⱼ, H)."""
    total = 0.0
    for choice in script.tokens[reply.split : reply.stop]:
        total += person.preferences[choice] * person.open[script.set_of[choice]]
    return total


@rule
def value(
    activations: Activations, weights: Weights, person: Person, script: Script, reply: Record
) -> float:
    """Q of a reply, after the history last attended to."""
    general = 0.0
    for word in script.tokens[reply.start : reply.split]:
        general += dot(weights.projection[word], activations.query)
    return float(reply.weight * general + weights.personal[0] * liking(person, script, reply))


@rule
def steepness(activations: Activations, weights: Weights, script: Script, reply: Record) -> float:
    """The squared length of Q's gradient at W."""
    clear(activations.reply)
    _project(activations.reply, 1.0, weights.projection, script.tokens, reply)
    return dot(activations.reply, activations.reply) * _dot_beliefs(
        activations.belief, activations.belief
    )


@kernel
def ascend(
    activations: Activations,
    weights: Weights,
    person: Person,
    script: Script,
    history: Array,
    replies: Array,
    pushes: Array,
    rates: Rates,
) -> None:
    """One step up the gradient of Σ push · Q(H, reply), for the history last attended to."""
    projection, general, personal = weights
    clear(activations.reply)
    liked = 0.0
    for index, reply in enumerate(replies):
        _project(activations.reply, pushes[index], projection, script.tokens, reply)
        liked += pushes[index] * liking(person, script, reply)

    for index, reply in enumerate(replies):
        _spread(
            activations.query, rates.projection * pushes[index], projection, script.tokens, reply
        )
        for choice in script.tokens[reply.split : reply.stop]:
            if person.open[script.set_of[choice]]:
                person.preferences[choice] += rates.preference * pushes[index] * personal[0]
    personal[0] += rates.personal * liked

    clear(activations.gradient)
    for row in range(SIZE):
        _add_belief(activations.gradient, activations.reply[row], general[row])
        _add_belief(general[row], rates.general * activations.reply[row], activations.belief)
    for age in range(min(len(history), REMEMBERED)):
        quarter, line = activations.gradient[_quarter(age)], history[-1 - age]
        _spread(quarter, rates.projection * _FADE[age], projection, script.tokens, line)
