"""One turn of a live dialogue: choosing a reply, and SARSA's update of the reply before."""

from typing import NamedTuple

import numpy as np

from dialogym.agents.petal.phrasebook import Candidates
from dialogym.agents.petal.qfunction import (
    RUNAWAY,
    Activations,
    Person,
    Rates,
    Script,
    Weights,
    ascend,
    attend,
    dot,
    liking,
    steepness,
    value,
)
from dialogym.arrays import Array, Record
from dialogym.jit import kernel, rule

# The share of its error that a step of W, w_p or p_u may remove. The gradient grows with the
# length of a dialogue and of the menu's values, so no plain rate is safe on every menu.
MAX_CORRECTED = 0.3


class Counter(NamedTuple):
    """Dialogues side by side, a lane each, and room to work in."""

    models: Weights  # a stack
    talk: Array  # LINE, by lane; the customer's lines stand at even places
    open: Array  # by lane, turn and slot
    room: Array  # `Phrasebook.room`
    spoken: Array  # the words that occur in a candidate
    word_values: Array  # each word's part in a general value
    best: Array  # the action of the highest Q
    error: Array  # one number


class LiveTurn(NamedTuple):
    """What happens next, in rows that are carried out in their order."""

    lane: Array
    turn: Array  # how many replies have been given
    reward: Array  # of the latest reply
    heard: Array  # the line of the customer's answer; −1 if that ended the dialogue
    open: Array  # by slot, after that answer
    actions: Array  # factored; filled in where the first entry is −1


class Seating(NamedTuple):
    """For each lane, the model that serves it and its customer's p_u."""

    model_of: Array
    preferences: Array


class Backup(NamedTuple):
    """How the next turn counts towards a reply's value.

    SARSA takes Q of the next reply. An old dialogue's replies are no longer the policy's, so
    `off_policy` takes the highest Q. Its overestimates would feed on each other without a ceiling.
    """

    discount: float
    off_policy: bool = False
    ceiling: float = np.inf


@rule
def _quick_value(
    word_values: Array, weights: Weights, person: Person, script: Script, reply: Record
) -> float:
    """`value`, from the worth of each word."""
    total: float = weights.personal[0] * liking(person, script, reply)
    for word in script.tokens[reply.start : reply.split]:
        total += word_values[word]
    return total


@rule
def _best(
    word_values: Array, weights: Weights, person: Person, script: Script, replies: Array
) -> tuple[int, float]:
    best, highest = 0, -np.inf
    for index, reply in enumerate(replies):
        found = _quick_value(word_values, weights, person, script, reply)
        if found > highest:
            best, highest = index, found
    return best, highest


@rule
def _add_words(tokens: Array, line: Record, piece: Record) -> None:
    """A bag is binary, so a word that two values share is added once."""
    for word in tokens[piece.start : piece.split]:
        known = False
        for other in tokens[line.start : line.split]:
            known |= other == word
        tokens[line.split] = word
        line.split += not known


@rule
def _put_order(
    line: Record, room: int, tokens: Array, candidates: Candidates, order: Array
) -> None:
    line.start, line.split, line.weight = room, room, 1
    _add_words(tokens, line, candidates.frame[0])
    for slot, place in enumerate(order):
        _add_words(tokens, line, candidates.pieces[candidates.edges[slot] + place])
    for slot, place in enumerate(order):
        tokens[line.split + slot] = candidates.edges[slot] + place
    line.stop = line.split + len(order)


@rule
def _say(
    talk: Array, at: int, room: int, tokens: Array, candidates: Candidates, action: Array
) -> None:
    head, slots = action[0], len(action) - 1
    if head <= slots:
        talk[at] = candidates.plain[head]
    elif head <= 2 * slots:
        slot = head - slots - 1
        talk[at] = candidates.plain[slots + 1 + candidates.edges[slot] + action[1 + slot]]
    else:
        _put_order(talk[at], room, tokens, candidates, action[1:])


@rule
def _choose(
    word_values: Array,
    weights: Weights,
    person: Person,
    script: Script,
    candidates: Candidates,
    draft: Record,
    room: int,
    action: Array,
) -> float:
    """The highest Q, and its `action`. Q is a sum, so the best order is found slot by slot."""
    slots, edges = len(action) - 1, candidates.edges
    for slot in range(slots):
        pieces = candidates.pieces[edges[slot] : edges[slot + 1]]
        action[1 + slot] = _best(word_values, weights, person, script, pieces)[0]
    _put_order(draft, room, script.tokens, candidates, action[1:])
    flat, highest = _best(word_values, weights, person, script, candidates.plain)
    whole = _quick_value(word_values, weights, person, script, draft)
    if whole > highest:
        action[0] = 2 * slots + 1
    elif flat <= slots:
        action[0] = flat
    else:
        choice = flat - slots - 1
        slot = script.set_of[choice]
        action[0], action[1 + slot] = slots + 1 + slot, choice - edges[slot]
    return max(whole, highest)


@rule
def _shortened(
    rates: Rates,
    activations: Activations,
    weights: Weights,
    person: Person,
    script: Script,
    reply: Record,
) -> Rates:
    named = reply.stop - reply.split
    return Rates(
        rates.projection,
        min(rates.general, MAX_CORRECTED / steepness(activations, weights, script, reply)),
        min(rates.personal, MAX_CORRECTED / liking(person, script, reply) ** 2),
        min(rates.preference, MAX_CORRECTED / (named * weights.personal[0] ** 2)),
    )


@kernel
def take_turns(
    activations: Activations,
    counter: Counter,
    script: Script,
    candidates: Candidates,
    seating: Seating,
    move: LiveTurn,
    backup: Backup,
    rates: Rates,
    learning: bool,
) -> bool:
    """Carry out a move. False if the values have run away."""
    models, word_values, error = counter.models, counter.word_values, counter.error
    for row, lane in enumerate(move.lane):
        model, talk, turn = seating.model_of[lane], counter.talk[lane], move.turn[row]
        weights = Weights(models.projection[model], models.general[model], models.personal[model])
        preferences, at, target = seating.preferences[lane], 2 * turn, move.reward[row]

        if move.heard[row] >= 0:
            for slot, is_open in enumerate(move.open[row]):
                counter.open[lane, turn, slot] = is_open
            person = Person(preferences, counter.open[lane, turn])
            action, room = move.actions[row], counter.room[lane, turn]
            talk[at] = script.lines[move.heard[row]]
            highest = 0.0
            if action[0] < 0 or turn > 0:
                attend(activations, weights, script, talk[: at + 1])
            if action[0] < 0 or (backup.off_policy and turn > 0):
                for word in counter.spoken:
                    word_values[word] = dot(weights.projection[word], activations.query)
                chosen = action if action[0] < 0 else counter.best
                highest = _choose(
                    word_values, weights, person, script, candidates, talk[at + 1], room, chosen
                )
            _say(talk, at + 1, room, script.tokens, candidates, action)
            if not backup.off_policy and turn > 0:
                highest = value(activations, weights, person, script, talk[at + 1])
            target += backup.discount * min(highest, backup.ceiling)
            if not abs(target) < RUNAWAY:
                return False

        if learning and turn > 0:
            person = Person(preferences, counter.open[lane, turn - 1])
            history, reply = talk[: at - 1], talk[at - 1]
            attend(activations, weights, script, history)
            error[0] = target - value(activations, weights, person, script, reply)
            if not abs(error[0]) < RUNAWAY:
                return False
            safe = _shortened(rates, activations, weights, person, script, reply)
            ascend(activations, weights, person, script, history, talk[at - 1 : at], error, safe)
    return True
