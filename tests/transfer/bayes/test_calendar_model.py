"""The belief about costs against plain simulation, and the methods that plan on it."""

import numpy as np
import pettingzoo
import pytest

from dialogym import load_track, make_track
from dialogym.benchmarks.serving.opponents import Opponent
from dialogym.envs.negotiation.rules import Move
from dialogym.envs.negotiation.seat import SYSTEM
from dialogym.envs.negotiation.users import HANDCRAFTED
from dialogym.transfer.bayes.method import Bayes
from dialogym.transfer.bayes.negotiation.calendar.belief import (
    BINS,
    EDGES,
    LOYALTIES,
    MIDDLES,
    WIDTHS,
    CalendarPrior,
)
from dialogym.transfer.bayes.negotiation.calendar.planner import move_values
from dialogym.transfer.bayes.negotiation.calendar.update import update
from dialogym.transfer.bayes.negotiation.exchanges import EXCHANGE, Event
from dialogym.transfer.bayes.negotiation.recognition import RECOGNITION_MODEL
from dialogym.transfer.orchestrator import Evaluator
from dialogym.transfer.references.calendar import EvenCosts, UsualCosts

SLOTS, ACCEPTABLE, LOYALTY = 6, 2, 0.8
CALENDAR = {"calendar": True}
SEED = 1000


def exchange(**fields):
    one = np.zeros(1, EXCHANGE)
    for name, value in fields.items():
        one[name] = value
    return one


def offer(slot, **fields):
    return exchange(event=Event.OFFER, heard_slot=slot, logit=5, **fields)


SILENCE = exchange(begins=True, event=Event.NOTHING)


@pytest.fixture
def world():
    """A belief about a user who is never misheard, and usual and today's costs drawn from it."""
    rng, draws = np.random.default_rng(0), 200_000
    clear = np.array([(1, (-5, 5), (1e-4, 1e-4), (1, 1e6))], RECOGNITION_MODEL)
    loyalty = 1.0 * np.isclose(LOYALTIES, LOYALTY)
    beliefs = CalendarPrior(loyalty, np.eye(SLOTS + 1)[ACCEPTABLE], clear, 0.9).beliefs(1)
    odds = WIDTHS * np.exp(np.outer(np.linspace(-3, 3, SLOTS), MIDDLES))
    beliefs.usual[0] = odds / odds.sum(axis=1, keepdims=True)
    bins = np.stack([rng.choice(BINS, draws, p=own) for own in beliefs.usual[0]], axis=1)
    usual = rng.uniform(EDGES[bins], EDGES[bins + 1])
    today = np.where(rng.random(usual.shape) < LOYALTY, usual, rng.random(usual.shape))
    return beliefs, usual, today, today.argsort(axis=1).argsort(axis=1)


def test_an_offer_moves_todays_costs_and_then_the_usual_ones(world):
    beliefs, usual, today, ranks = world
    fits = ranks[:, 3] == 0
    update(beliefs, offer(3, begins=True, action=Move.REPEAT))
    assert beliefs.today[0].sum(axis=1) @ MIDDLES == pytest.approx(today[fits].mean(0), abs=0.015)
    update(beliefs, SILENCE)
    assert beliefs.usual[0] @ MIDDLES == pytest.approx(usual[fits].mean(0), abs=0.015)
    assert usual[:, 3].mean() - usual[fits, 3].mean() > 0.2


def test_a_refusal_makes_a_slot_dearer(world):
    beliefs, _, today, ranks = world
    update(beliefs, SILENCE)
    update(beliefs, exchange(action=Move.PROPOSE, offered_slot=1, event=Event.HUNG_UP))
    expected = today[ranks[:, 1] >= ACCEPTABLE, 1].mean()
    assert beliefs.today[0, 1].sum(axis=0) @ MIDDLES == pytest.approx(expected, abs=0.01)


def test_a_reward_gives_a_cost_away(world):
    beliefs, usual, today, _ = world
    update(beliefs, SILENCE)
    agreed = {"event": Event.AGREED, "own_cost": 0.2, "reward": 2 - 0.2 - 0.3}
    update(beliefs, exchange(action=Move.PROPOSE, offered_slot=2, **agreed))
    update(beliefs, SILENCE)
    expected = usual[abs(today[:, 2] - 0.3) < 0.01, 2].mean()
    assert beliefs.usual[0, 2] @ MIDDLES == pytest.approx(expected, abs=0.015)


def test_the_value_of_a_last_move_is_its_mean_return(world):
    beliefs, _, today, ranks = world
    update(beliefs, offer(3, begins=True, action=Move.REPEAT))
    beliefs.progress["turns"] = 24
    own, fits = np.linspace(0.1, 0.6, SLOTS), ranks[:, 3] == 0
    [values] = move_values(beliefs, np.arange(1), own[None], np.arange(SLOTS)[None], 4)
    returns = ((ranks < ACCEPTABLE) * (2 - own - today))[fits].mean(axis=0)
    assert values[Move.PROPOSE :] == pytest.approx(returns, abs=0.05)
    assert values[: Move.PROPOSE] == pytest.approx([returns[3], 0, 0], abs=0.015)


def small(population, slots=20, **budgets):
    budgets = {"sources": 20, "source_dialogues": 60, "targets": 60, "learning": 40} | budgets
    rest = {"rules": {"slots": slots}, "population": population, "budgets": budgets}
    return make_track({"name": "t", "game": "negotiation", "methods": {"bayes": CALENDAR}, **rest})


def trained(split, method, settings=None):
    evaluator = Evaluator(split, method, settings, informed=method is UsualCosts)
    evaluator.pretrain()
    return evaluator


@pytest.mark.parametrize(("loyalty", "acceptable"), [(0.9, 3), (0.5, 8)])
def test_the_sources_teach_loyalty_and_acceptance(loyalty, acceptable):
    track = small({"type": "calendars", "loyalty": loyalty, "acceptance": [acceptable / 20] * 2})
    prior = trained(track.split(SEED), Bayes, CALENDAR).method.prior
    assert prior.loyalty @ LOYALTIES == pytest.approx(loyalty, abs=0.12)
    assert prior.acceptable @ np.arange(21) == pytest.approx(acceptable, abs=1.2)


def normalized(split):
    """That of `bayes` with its memory, and without."""
    low, high = (trained(split, one).meet().dialogues["score"] for one in (EvenCosts, UsualCosts))
    bayes = trained(split, Bayes, CALENDAR)
    assert high.mean() - low.mean() > 0.1
    scores = (bayes.meet(forget=forget).dialogues["score"] for forget in (False, True))
    return [(score - low).mean() / (high - low).mean() for score in scores]


def test_the_lead_of_bayes_is_memory():
    remembering, forgetting = normalized(small({"type": "calendars"}).split(SEED))
    assert 0.65 < remembering < 1
    assert abs(forgetting) < remembering / 4


@pytest.mark.slow
def test_bayes_on_the_whole_track():
    remembering, forgetting = normalized(load_track("negotiation-calendar").split(SEED))
    assert 0.72 < remembering < 1
    assert abs(forgetting) < remembering / 4


@pytest.mark.parametrize("slots", [2, 4, 64])
def test_users_whom_the_model_does_not_fit_leave_the_belief_sound(slots):
    class Erratic:
        def act(self, view, rng):
            return int(rng.choice([Move.REPEAT, Move.PROPOSE + rng.integers(slots)]))

    users = [*({"kind": kind} for kind in HANDCRAFTED), {"acceptance": 0}, Erratic()]
    listed = {"type": "listed", "sources": users, "targets": users}
    track = small(listed, slots, sources=7, source_dialogues=5, targets=7, learning=4, test=1)
    evaluator = trained(track.split(SEED), Bayes, CALENDAR)
    agent = evaluator.method.new_agents(range(7))
    evaluator.method.new_agents = lambda seeds: agent
    evaluator.meet()
    beliefs = agent.beliefs
    assert beliefs.usual.sum(axis=2) == pytest.approx(1)
    assert beliefs.today.sum(axis=(2, 3)) == pytest.approx(1)
    assert min(beliefs.usual.min(), beliefs.today.min()) >= 0


def test_a_player_who_asks_to_repeat_hears_the_proposal_again():
    opponent = Opponent("bayes", small({"type": "calendars"}))
    game = pettingzoo.make("aec", "dialogym/Negotiation-v0", players=[{}, SYSTEM], slots=20)
    seat, proposals = opponent.seat(game, "player_1"), []
    game.reset(seed=0)
    while len(proposals) < 3:
        if game.agent_selection == "player_0":
            game.step(Move.REPEAT)
        else:
            proposals.append(seat.act())
            game.step(proposals[-1])
    assert proposals == [proposals[0]] * 3
    assert proposals[0] >= Move.PROPOSE
