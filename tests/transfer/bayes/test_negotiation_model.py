"""The compiled inference and planning, against plain enumeration and exact values."""

from itertools import product

import numpy as np
import pytest
from scipy.stats import norm

from dialogym.envs.negotiation.kernels import Action
from dialogym.transfer.bayes.negotiation.belief import UserPrior, first_beliefs
from dialogym.transfer.bayes.negotiation.exchanges import EXCHANGE, Event
from dialogym.transfer.bayes.negotiation.planner import action_values
from dialogym.transfer.bayes.negotiation.pooling import group_alike
from dialogym.transfer.bayes.negotiation.recognition import (
    RECOGNITION_MODEL,
    RIGHT,
    UNINFORMED,
    WRONG,
)
from dialogym.transfer.bayes.negotiation.reply_model import (
    ANY_STAGE,
    TABLE,
    WHICH_OFFER,
    WHICH_REPLY,
    Relation,
    SystemAct,
    UserReply,
)
from dialogym.transfer.bayes.negotiation.update import update

SURE = 1e12  # so many pseudo-counts that a few dialogues change nothing
COSTS = np.array([0.1, 0.3, 0.6, 0.8])


def model(error_rate, centre):
    times = SURE * np.array([error_rate, 1 - error_rate])
    return np.array([(1, (-centre, centre), (0, 0), times)], RECOGNITION_MODEL)


def told(prior, slots, *offers):
    """The beliefs after (action, slot heard, logit) exchanges, the first being the opening."""
    exchanges = np.zeros(len(offers), EXCHANGE)
    exchanges["action"], exchanges["heard"], exchanges["logit"] = zip(*offers, strict=True)
    exchanges["event"], exchanges["begins"][0] = Event.OFFER, True
    beliefs = first_beliefs(prior, 1, slots)
    update(beliefs, prior, exchanges)
    return beliefs


def random_rows(rng):
    """A row of chances for each act, alike for slots that were offered earlier or never."""
    rows = np.zeros(TABLE[1:])
    for part in (WHICH_OFFER, WHICH_REPLY):
        rows[:, part] = rng.dirichlet(np.ones(rows[:, part].shape[1]), len(rows))
    for act in (SystemAct.PROPOSE, SystemAct.INSIST):
        rows[act + Relation.EARLIER] = rows[act]
    return rows


def chance_of_offer(row, before, after, tried, slots):
    others = set(range(tried, slots)) - {before}
    mine = set(range(tried)) - {before}
    named = [{before} - {None} or others or mine, mine or others, others or mine]
    return row[UserReply.OFFER] * sum(row[i] * (after in s) / len(s) for i, s in enumerate(named))


@pytest.mark.parametrize("slots", [2, 3, 5])
def test_the_belief_about_the_offer_is_that_of_enumerating_all_offers(slots):
    rng = np.random.default_rng(slots)
    rows, error_rate, centre = random_rows(rng), 0.3, 0.15
    prior = UserPrior(
        SURE * np.tile(rows, (1, TABLE[0], 1, 1)), np.ones(1), model(0.3, centre), 0.9
    )
    actions = [Action.REPEAT, Action.NEXT_BEST, Action.REPEAT, Action.INSIST, Action.NEXT_BEST]
    acts = [
        SystemAct.REPEAT,
        SystemAct.PROPOSE,
        SystemAct.REPEAT,
        SystemAct.INSIST,
        SystemAct.PROPOSE,
    ]
    proposed, tried = [-1, 0, -1, 0, 1], [0, 1, 1, 1, 2]
    heard, logits = rng.integers(slots, size=5), rng.normal(0, 0.2, 5)
    right = (1 - error_rate) * norm.pdf(logits, centre, 0.2)
    wrong = error_rate / (slots - 1) * norm.pdf(logits, -centre, 0.2)
    expected = np.zeros(slots)
    for said in product(range(slots), repeat=5):
        chance = np.where(said == heard, right, wrong).prod()
        for turn, (before, after) in enumerate(zip((None, *said), said, strict=False)):
            row = rows[acts[turn] + Relation.CURRENT * (before == proposed[turn])]
            chance *= chance_of_offer(row, before, after, tried[turn], slots)
        expected[said[-1]] += chance
    beliefs = told(prior, slots, *zip(actions, heard, logits, strict=True))
    assert beliefs.current[0] == pytest.approx(expected / expected.sum())


def test_kinds_are_weighed_by_bayes_rule():
    rng = np.random.default_rng(0)
    tables, weights = [random_rows(rng) for _ in range(3)], np.array([0.5, 0.3, 0.2])
    kinds = SURE * np.array([np.tile(rows, (TABLE[0], 1, 1)) for rows in tables])
    prior = UserPrior(kinds, weights, model(0.2, 3), 0.9)
    beliefs = told(prior, 4, (Action.REPEAT, 2, 3), (Action.NEXT_BEST, 0, 3))
    expected = weights * [
        chance_of_offer(rows[SystemAct.REPEAT], None, 2, 0, 4)
        * chance_of_offer(rows[SystemAct.PROPOSE], 2, 0, 1, 4)
        for rows in tables
    ]
    assert beliefs.weights[0] == pytest.approx(expected / expected.sum())


def stubborn(agrees=0.0):
    """Stays with an offer that costs it 0.25, or agrees to a proposal that costs it 0.5."""
    kinds = np.zeros((1, *TABLE))
    kinds[..., [UserReply.SAME, UserReply.OFFER]] = SURE
    kinds[:, :, SystemAct.PROPOSE :, UserReply.OFFER] = SURE * (1 - agrees)
    kinds[:, :, SystemAct.PROPOSE :, UserReply.AGREE + 2] = SURE * agrees
    kinds[:, :, SystemAct.ACCEPT] = 0
    kinds[:, :, SystemAct.ACCEPT, UserReply.AGREE + 1] = SURE
    return kinds


def values(prior, *offers, horizon=4):
    return action_values(told(prior, 4, *offers), prior, np.arange(1), COSTS[None], horizon)[0]


def test_values_after_a_clear_hearing_are_exact():
    prior = UserPrior(stubborn(), np.ones(1), model(0.3, 3), 0.9)
    found, gain = values(prior, (Action.REPEAT, 2, 3)), 2 - COSTS[2] - 0.25
    again = 0.9 * 0.7 * gain / (1 - 0.9 * 0.3)
    assert found == pytest.approx([gain, again, 0, again, again])


def test_values_after_a_mishearing_are_exact():
    prior = UserPrior(stubborn(), np.ones(1), model(0.3, 3), 0.9)
    found, gain = values(prior, (Action.REPEAT, 2, -3)), 2 - COSTS[[0, 1, 3]].mean() - 0.25
    assert found[Action.ACCEPT] == pytest.approx(-COSTS[2] - 0.25)
    assert found[Action.REPEAT] == pytest.approx(0.9 * 0.7 * gain / (1 - 0.9 * 0.3))


def test_a_long_horizon_finds_the_value_of_insisting_for_ever():
    prior = UserPrior(stubborn(agrees=0.5), np.ones(1), model(0.3, 3), 0.9)
    found = values(prior, (Action.REPEAT, 3, 3), horizon=25)
    assert found[Action.NEXT_BEST] == pytest.approx(0.5 * (2 - COSTS[0] - 0.5) / (1 - 0.9 * 0.5))


def test_on_the_last_turn_asking_again_has_no_value():
    prior = UserPrior(stubborn(), np.ones(1), model(0.3, 3), 1.0)
    assert values(prior, *[(Action.REPEAT, 2, 3)] * 24)[Action.REPEAT] > 0
    assert values(prior, *[(Action.REPEAT, 2, 3)] * 25)[Action.REPEAT] == 0


def test_a_new_recognition_model_is_learned_from_accepted_hearings():
    rng, prior = np.random.default_rng(0), UserPrior(stubborn(), np.ones(1), UNINFORMED, 0.9)
    wrong = rng.random(200) < 0.25
    logits = np.where(wrong, 0.5, 1.5) + rng.normal(0, 0.2, 200)
    exchanges = np.zeros((200, 2), EXCHANGE)
    exchanges["begins"], exchanges["action"] = (True, False), (Action.REPEAT, Action.ACCEPT)
    exchanges["logit"][:, 0], exchanges["event"][:, 0] = logits, Event.OFFER
    exchanges["event"][:, 1] = np.where(wrong, Event.MISUNDERSTOOD, Event.AGREED)
    exchanges["reward"][:, 1] = np.where(wrong, -0.25, 1.75)
    beliefs = first_beliefs(prior, 1, 4)
    update(beliefs, prior, exchanges.ravel())
    learned = beliefs.recognition[0, 0]
    assert learned["centre"][WRONG] == pytest.approx(logits[wrong].mean(), abs=1e-3)
    assert learned["centre"][RIGHT] == pytest.approx(logits[~wrong].mean(), abs=1e-3)
    assert learned["times"] == pytest.approx([1 + wrong.sum(), 2 + (~wrong).sum()])
    assert beliefs.counts[0, ANY_STAGE, SystemAct.ACCEPT, UserReply.AGREE + 1] == pytest.approx(200)


@pytest.mark.parametrize("groups", [1, 4])
def test_sources_are_grouped_as_they_were_drawn(groups):
    rng = np.random.default_rng(0)
    truth, chances = rng.integers(groups, size=60), rng.dirichlet(np.ones(8), (groups, 3))
    counts = np.zeros((60, ANY_STAGE, *TABLE[1:]))
    counts[:, :3, SystemAct.PROPOSE, WHICH_REPLY] = rng.multinomial(40, chances[truth])
    labels = group_alike(counts, np.arange(60) % 20)
    assert np.array_equal(labels[:, None] == labels, truth[:, None] == truth)
