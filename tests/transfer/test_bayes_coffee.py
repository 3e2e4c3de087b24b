import dataclasses
import itertools
from functools import cache

import numpy as np
import pytest

from dialogym import load_track
from dialogym.agents.adapters import single_agent
from dialogym.agents.coffee.simple_rules import AskAll, LastOrder, MostFrequent
from dialogym.agents.seats import Seat
from dialogym.benchmarks.estimates import estimate
from dialogym.envs.coffee.customers import Customer, parse_customer
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.rules import NONE
from dialogym.envs.coffee.two_player.env import BARISTA, TwoPlayerCoffeeOrder
from dialogym.seeds import Seeds
from dialogym.transfer.bayes.coffee.method import CoffeeBayes
from dialogym.transfer.bayes.coffee.posterior import Posterior
from dialogym.transfer.bayes.coffee.prior import CUSTOMER_TYPE, uninformed_prior
from dialogym.transfer.bayes.coffee.tastes import Tastes, fit_tastes
from dialogym.transfer.orchestrator import Evaluator
from dialogym.transfer.references.coffee import Popular
from dialogym.transfer.task_split import TaskSplit

LANE = np.zeros(1, np.int64)


def menu_of(sizes):
    return {f"slot {at}": [f"v{value}" for value in range(size)] for at, size in enumerate(sizes)}


def every_order(sizes):
    return np.array(list(itertools.product(*map(range, sizes))))


def trained(split, method=CoffeeBayes):
    evaluator = Evaluator(split, method)
    evaluator.pretrain()
    return evaluator


@cache
def on_track(name):
    """`bayes` with some of the track's users: more where they differ most or it leads least."""
    users = 300 if name in ("cold", "mixed") else 100
    split = load_track(f"coffee-{name}").split(1000, targets=users)
    few = {"sources": split.sources[:users], "source_dialogues": split.source_dialogues[:users]}
    return trained(dataclasses.replace(split, **few))


@cache
def by_target(evaluator):
    dialogues = evaluator.meet().dialogues
    return np.bincount(dialogues["target"], dialogues["score"]) / np.bincount(dialogues["target"])


def lead(evaluator, method):
    return estimate(by_target(evaluator) - by_target(trained(evaluator.split, method)))


def shop(sizes, sources, targets, **rules):
    menu = menu_of(sizes)
    sides = [[Customer.recorded(Menu(menu), one) for one in side] for side in (sources, targets)]
    counts = [np.array([len(one) for one in side]) for side in (sources, targets)]
    rules = {"menu": menu, **rules}
    return TaskSplit("coffee", rules, Seeds(0, 0), sides[0], counts[0], sides[1], counts[1])


def prior_with(sizes, kinds):
    menu, kinds = Menu(menu_of(sizes)), np.array(kinds, CUSTOMER_TYPE)
    shares = np.full(len(kinds), 1 / len(kinds))
    return uninformed_prior(menu, False)._replace(temperaments=kinds, shares=shares)


def planned_on(posterior, sizes, time):
    """The chance of every order, by the belief that the planner is given."""
    (patterns,), (weights,), (odds,) = posterior.beliefs(np.array([time]))
    orders = every_order(sizes)[:, None]
    free = odds[orders + posterior.prior.usuals.menu.offsets]
    return np.where(patterns == NONE, free, patterns == orders).prod(axis=2) @ weights


def test_the_filter_equals_a_forward_pass_over_every_usual():
    sizes, rng = (3, 2, 2), np.random.default_rng(0)
    habits = [(0.3, 0.2), (0.8, 0.05), (0.0, 0.01)]
    prior, orders = prior_with(sizes, [(*one, 0, 0, False) for one in habits]), every_order(sizes)
    odds = np.vstack([rng.dirichlet([1] * size, 2).T for size in sizes])
    usuals = Tastes(prior.usuals.menu, np.array([0.3, 0.7]), odds, orders)
    posterior, chances = Posterior(prior._replace(usuals=usuals), 1), usuals.chance(orders)
    loyalty, change = np.array(habits).T[:, :, None]
    forward = np.tile(chances, (len(habits), 1))
    for order in [3, 3, 7, 3, 0, 7, 7, 11, 7, 3]:
        posterior.update(LANE, orders[[order]], LANE)
        forward *= loyalty * (np.arange(12) == order) + (1 - loyalty) / 12
        forward = (1 - change) * forward + change * forward.sum(axis=1, keepdims=True) * chances
        assert posterior.fits[0] == pytest.approx(np.log(forward.sum(axis=1)))
        next_order = loyalty * forward + (1 - loyalty) * forward.sum(axis=1, keepdims=True) / 12
        exact = next_order.sum(axis=0) / forward.sum()
        whole, _, new_usual, _, whim = (part[0] for part in posterior.forecast(LANE))
        seen = (posterior.orders[0] == orders[:, None]).all(axis=2)
        assert seen @ whole + new_usual * chances + whim / 12 == pytest.approx(exact)
        planned = planned_on(posterior, sizes, 0)
        for values in orders.T:  # The planner's belief is simpler, but right about each slot.
            assert np.bincount(values, planned) == pytest.approx(np.bincount(values, exact))


def test_the_filter_equals_a_sum_over_every_usual_for_each_time_of_day():
    sizes, orders = (3, 2), every_order((3, 2))
    prior = prior_with(sizes, [(0.7, 0, 0, 0, True)])._replace(by_time=np.array([True, False]))
    posterior = Posterior(prior, 1)
    usuals = np.array([2 * one[:3] + one[3] for one in every_order((3, 3, 3, 2))])
    forward = np.full(len(usuals), 1 / len(usuals))
    for order, time in [(1, 0), (3, 1), (1, 0), (4, 2), (0, 1), (5, 2), (3, 1)]:
        next_order = 0.7 * np.bincount(usuals[:, time], forward) / forward.sum() + 0.3 / 6
        assert planned_on(posterior, sizes, time) == pytest.approx(next_order, abs=0.004)
        posterior.update(LANE, orders[[order]], np.array([time]))
        forward *= 0.7 * (usuals[:, time] == order) + 0.3 / 6
        assert posterior.fits[0, 0] == pytest.approx(np.log(forward.sum()))


def test_every_customer_type_gives_the_next_order_a_total_chance_of_1():
    sizes, orders = (3, 2), every_order((3, 2))
    prior = uninformed_prior(Menu(menu_of(sizes)), True)._replace(by_time=np.array([True, False]))
    posterior, lanes = Posterior(prior, 6), np.arange(6)
    for order, time in [(1, 0), (3, 1), (1, 0), (4, 2)]:
        posterior.update(lanes, orders[[order] * 6], np.full(6, time))
    before = posterior.fits.copy()
    posterior.update(lanes, orders, np.full(6, 1))
    assert np.exp(posterior.fits - before).sum(axis=0) == pytest.approx(1)


def test_tastes_find_groups_where_there_are_some_and_none_elsewhere():
    menu, rng, orders = Menu(menu_of((6, 6))), np.random.default_rng(0), every_order((6, 6))
    anyone = rng.integers(6, size=(300, 2))
    grouped = anyone % 2 + 2 * rng.integers(3, size=(300, 1))
    flat, lumpy = (
        fit_tastes(menu, one, np.ones(300), np.arange(300), 0).chance(orders)
        for one in (anyone, grouped)
    )
    assert flat == pytest.approx(1 / 36, rel=0.3)
    assert lumpy[orders[:, 0] // 2 == orders[:, 1] // 2].sum() > 0.85


@pytest.mark.parametrize(
    ("track", "loyalty", "change", "timed"),
    [("mixed", 0.5, 0, 0), ("drift", 0.8, 0.05, 0), ("context", 0.8, 0, 1), ("noisy", 0.8, 0, 0)],
)
def test_the_prior_recovers_the_population(track, loyalty, change, timed):
    prior = on_track(track).method.prior
    assert prior.shares @ prior.temperaments["loyalty"] == pytest.approx(loyalty, abs=0.06)
    assert prior.shares @ prior.temperaments["change"] == pytest.approx(change, abs=0.025)
    assert prior.shares @ prior.temperaments["timed"] == pytest.approx(timed, abs=0.05)
    if timed:
        assert prior.by_time.tolist() == [True, False, False, True]


@pytest.mark.parametrize("track", ["cold", "mixed", "drift", "context", "noisy", "terse", "large"])
def test_it_is_better_than_remembering(track):
    rival = LastOrder if track == "drift" else MostFrequent
    gap = lead(on_track(track), rival)
    assert (gap.mean if track == "noisy" else gap.low) > 0  # There, 100 targets are too few.


def test_a_customer_without_habits_costs_little():
    evaluator = on_track("mixed")
    undecided = [parse_customer("undecided", Menu(), False)] * len(evaluator.split.targets)
    split = dataclasses.replace(evaluator.split, targets=undecided)
    stranger = Evaluator(split, lambda task, seed: evaluator.method)
    assert by_target(stranger).mean() > 1.15 - 0.03


def favourites(rng, sizes, visits):
    few = rng.integers(sizes, size=(3, len(sizes)))
    return few[rng.choice(3, visits, p=rng.dirichlet([0.5] * 3))]


def slot_by_slot(rng, sizes, visits):
    odds = [rng.dirichlet([1 / size] * size) for size in sizes]
    return np.column_stack([rng.choice(len(own), visits, p=own) for own in odds])


@pytest.mark.parametrize(
    ("habit", "sizes"),
    [(favourites, (9, 3, 4)), (favourites, (1500,)), (slot_by_slot, (9, 3, 4, 3))],
)
def test_it_learns_habits_that_no_track_has_from_histories_of_any_length(habit, sizes):
    rng = np.random.default_rng(0)
    sides = [[habit(rng, sizes, visits) for visits in rng.integers(1, 40, n)] for n in (60, 300)]
    evaluator = trained(shop(sizes, *sides))
    assert lead(evaluator, MostFrequent).low > 0
    assert lead(evaluator, AskAll).low > 0


def test_after_hundreds_of_orders_it_still_follows_a_new_usual():
    whims = np.random.default_rng(0).integers(9, size=(300, 3))
    usual = np.where(np.arange(300) < 280, 0, 1)[:, None]
    orders = np.where(np.arange(300)[:, None] % 5 == 2, whims, usual)
    efforts = trained(shop((9, 9, 9), [orders[:40]], [orders])).meet().dialogues["effort"]
    assert not efforts[[278, 279, 288, 289, 298, 299]].any()


@pytest.mark.parametrize("method", [CoffeeBayes, Popular])
@pytest.mark.parametrize(
    ("sizes", "rules"),
    [
        ((1,), {}),
        ((1, 2), {"terse": True, "context": True, "error_rate": 0.3}),
        ((3, 3), {"error_rate": 1.0}),
        ((50,) * 64, {}),
        ((3,) * 25, {"terse": True}),
    ],
)
def test_odd_games_and_a_lone_source_are_played_to_the_end(method, sizes, rules):
    orders = np.random.default_rng(0).integers(sizes, size=(2, len(sizes)))[[0, 0, 1, 0]]
    dialogues = trained(shop(sizes, [orders[:1]], [orders], **rules), method).meet().dialogues
    hopeless = rules.get("error_rate") == 1 or len(sizes) == 25
    assert np.isfinite(dialogues["score"]).all()
    assert hopeless or dialogues["success"].all()


@pytest.mark.slow
@pytest.mark.parametrize("track", ["mixed", "drift", "context", "noisy", "terse"])
def test_on_whole_tracks_it_is_clearly_better_than_both_ways_of_remembering(track):
    evaluator = trained(load_track(f"coffee-{track}").split(1000))
    assert min(lead(evaluator, rival).low for rival in (LastOrder, MostFrequent)) > 0


@pytest.mark.parametrize(
    ("track", "change"), [("cold", 0), ("drift", 0.05), ("context", 0), ("terse", 0)]
)
def test_the_learned_prior_is_about_as_good_as_the_true_one(track, change):
    evaluator = on_track(track)
    told = Evaluator(evaluator.split, CoffeeBayes)
    truth = prior_with((6, 2, 3, 8), [(0.8, change, 0, 0, track == "context")])
    told.method.prior = truth._replace(by_time=np.array([True, False, False, True]))
    assert by_target(evaluator).mean() == pytest.approx(by_target(told).mean(), abs=0.005)


def test_it_keeps_the_protocol(cli):
    run = cli("check", "bayes", "--track", "coffee-context", "--dialogues", 8, "--json")
    assert run.status == 0
    assert {row["verdict"] for row in run.rows} == {"kept"}


@pytest.mark.parametrize("rules", [{}, {"terse": True}, {"error_rate": 0.2}])
def test_a_person_may_decline_volunteer_leave_or_think_again(rules):
    split = shop((2, 3), [every_order((2, 3))], [every_order((2, 3))], **rules)
    game = TwoPlayerCoffeeOrder(action_mode="factored", **split.rules)
    agent = single_agent(trained(split).method, 0)
    barista, rng, paid = Seat(game, BARISTA, agent, "factored"), np.random.default_rng(0), 0
    for dialogue in range(40):
        game.reset(seed=dialogue)
        for name in game.agent_iter():
            if name == BARISTA:
                paid += game.terminations[name] and game.infos[name]["is_success"]
                game.step(barista.act())
            elif game.terminations[name] or game.truncations[name]:
                game.step(None)
            else:
                assert not game.request().puzzling
                if "slot 0" in game.request().open:
                    game.want({"slot 0": f"v{rng.integers(2)}"})
                game.step(rng.choice(4, p=[0.4, 0.15, 0.4, 0.05]))
    assert paid > 20
