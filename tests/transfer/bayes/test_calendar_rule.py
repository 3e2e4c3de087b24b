"""One simple rule with three beliefs, on negotiation-calendar. It shares no code with `bayes`."""

import math
import random

import numpy as np
import pytest

from dialogym import load_track
from dialogym.envs.negotiation.observation import Block, Feature
from dialogym.envs.negotiation.rules import Move
from dialogym.transfer.orchestrator import Evaluator

LOYALTY, PATIENCE = 0.8, 0.9
OFFERED_COST = 0.1  # about what one of a user's first offers costs it


class KnowsNothing:
    """Takes the slot that seems cheapest for the two: a clear offer, or one not yet proposed."""

    action_mode = "free"

    def __init__(self, task, seed):
        self.layout = task.layout

    def new_agents(self, seeds):
        self.lanes = np.arange(len(seeds))
        self.estimates = np.full((len(seeds), self.layout.slots), 0.5)
        return self

    def read(self, seen, *blocks):
        return [seen[:, self.layout.block(block)] for block in blocks]

    def slots(self, seen):
        return np.rint(self.read(seen, Block.NAMES)[0] * (self.layout.slots - 1)).astype(int)

    def act(self, turn):
        seen = turn.observation
        own, heard, tried = self.read(seen, Block.COSTS, Block.HEARD, Block.TIMES_OFFERED)
        both = own + np.take_along_axis(self.estimates, self.slots(seen), axis=1)
        both[tried > 0] = np.inf
        good = (own * heard).sum(axis=1) + OFFERED_COST <= both.min(axis=1)
        clear = seen[:, Feature.SRS] > 0.5
        return np.where(clear & good, Move.ACCEPT, Move.PROPOSE + both.argmin(axis=1))


class Estimates(KnowsNothing):
    """Averages what rewards give away and what first offers suggest."""

    def new_agents(self, seeds):
        self.counts = np.full((len(seeds), self.layout.slots), (1 - LOYALTY) / LOYALTY)
        return super().new_agents(seeds)

    def note(self, chosen, seen, marked, costs):
        at = self.lanes[chosen], (self.slots(seen) * marked).sum(axis=1).astype(int)[chosen]
        self.counts[at] += 1
        self.estimates[at] += (costs - self.estimates[at]) / self.counts[at]

    def act(self, turn):
        seen = turn.observation
        heard, times = self.read(seen, Block.HEARD, Block.TIMES_HEARD)
        first = (times.sum(axis=1) < 1.5 / 25) & (seen[:, Feature.SRS] > 0.5) & turn.active
        self.note(first, seen, heard, 1 / (self.layout.slots + 1))
        return super().act(turn)

    def observe(self, step):
        seen, agreed = step.next_observation, step.active & step.info["is_success"]
        own, heard, offered = self.read(seen, Block.COSTS, Block.HEARD, Block.OFFERED)
        slot = np.where((step.action == Move.ACCEPT)[:, None], heard, offered)
        costs = 2 - (own * slot).sum(axis=1) - step.reward / PATIENCE ** (step.info["turns"] - 1)
        self.note(agreed, seen, slot, costs[agreed])


class Told(KnowsNothing):
    def new_informed_agents(self, seeds, privileged):
        self.new_agents(seeds)
        usual = [privileged.split.targets[target].usual_costs for target in privileged.targets]
        self.estimates = LOYALTY * np.array(usual) + (1 - LOYALTY) / 2
        return self


@pytest.fixture(scope="module")
def splits():
    track = load_track("negotiation-calendar")
    return [track.split(replicate=replicate) for replicate in range(track.seeds)]


def score(splits, rule):
    met = (Evaluator(split, rule, informed=rule is Told).meet() for split in splits)
    return np.mean([episodes.dialogues["score"].mean() for episodes in met])


# From a separate implementation of the game, with a rule of this kind.
@pytest.mark.parametrize(("rule", "expected"), [(Estimates, 1.565), (Told, 1.614)])
def test_the_rule_reaches_its_reference_figure(splits, rule, expected):
    assert score(splits, rule) == pytest.approx(expected, abs=0.01)


def dialogue_by_hand(rng):
    """What `KnowsNothing` scores, without the compiled game. Usual costs make no difference."""
    own, theirs = sorted(rng.random() for _ in range(20)), [rng.random() for _ in range(20)]
    wishes = sorted(range(20), key=theirs.__getitem__)
    acceptable = wishes[: math.ceil(20 * rng.uniform(0.1, 0.4))]
    error_rate, centre = rng.uniform(0, 0.5), rng.uniform(0, 5)
    offers = iter([None] * rng.randrange(2) + wishes)
    for turn, said in zip(range(20), offers, strict=False):
        if said is not None:
            wrong = rng.random() < error_rate
            heard = (said + rng.randrange(1, 20)) % 20 if wrong else said
            clear = rng.gauss(-centre if wrong else centre, 0.2) > 0
            if clear and own[heard] + OFFERED_COST <= own[turn] + 0.5:
                return (2 * (not wrong) - own[heard] - theirs[said]) * PATIENCE**turn
        if turn in acceptable:
            return (2 - own[turn] - theirs[turn]) * PATIENCE**turn
    raise AssertionError("every slot was refused")


def test_the_rule_that_knows_nothing_scores_what_a_plain_simulation_does(splits):
    """Both give about 1.486. The separate implementation, with its own rule, gave 1.474."""
    rng = random.Random(0)
    expected = np.mean([dialogue_by_hand(rng) for _ in range(30_000)])
    assert score(splits, KnowsNothing) == pytest.approx(expected, abs=0.007)
