import dataclasses
from functools import cache

import gymnasium as gym
import numpy as np
import pytest
from scipy.special import expit, ndtr

from dialogym import load_track, make_track
from dialogym.agents.coffee.counts import Counts
from dialogym.agents.coffee.simple_rules import AskAll
from dialogym.agents.coffee.tries import TipBook
from dialogym.envs.coffee.menu import Menu
from dialogym.transfer.bayes.coffee.method import CoffeeBayes
from dialogym.transfer.bayes.coffee.tip_model import fit_tip_model
from dialogym.transfer.orchestrator import Evaluator
from dialogym.transfer.references.coffee import Oracle

VISITS, SEED = 30, 1000


@cache
def replicate(number):
    return load_track("coffee-discovery").split(SEED, number)


def score(split, method, **settings):
    evaluator = Evaluator(split, method, settings, informed=method is Oracle)
    evaluator.pretrain()
    return evaluator.meet().dialogues["score"].mean()


def play(split, rule):
    """Ask once. Then suggest `rule(visit, tips seen or NaN)`, or the usual where that is −1."""
    count = len(split.targets)
    env = gym.make_vec("CoffeeOrder-v0", count, customer=split.targets, **split.rules)
    seen, total = np.full((count, 60), np.nan), 0
    for visit in range(VISITS):
        env.reset(seed=None if visit else SEED)
        action = np.zeros(count, int)
        if visit:
            drinks = rule(visit, seen)
            action = 2 + np.where(drinks < 0, np.nanargmax(seen, axis=1), drinks)
        total += env.step(action)[1].mean()
        observation, reward, *_ = env.step(np.ones(count, int))
        seen[np.arange(count), env.layout.settled(observation)[:, 0]] = observation[:, -1]
        total += reward.mean()
    return total / VISITS


def offer_the_usual(split):
    return lambda visit, seen: np.full(len(seen), -1)


def try_at_random(split):
    def rule(visit, seen):
        drinks = (np.isnan(seen) + rng.random(seen.shape)).argmax(axis=1)
        return np.where((visit < 15) & (np.nanmax(seen, axis=1) < 1.4), drinks, -1)

    rng = np.random.default_rng(0)
    return rule


def gaussian(split, foresight=1):
    """The tips themselves as Gaussian, with their true mean and covariance."""
    population, rng = load_track("coffee-discovery").population, np.random.default_rng(0)
    drinks = population.drinks(split.seeds, Menu(split.rules["menu"]))
    tips = 2 * expit(rng.normal(rng.normal(size=(50_000, 4)) @ drinks.T - 4, 0.5))
    means = np.tile(tips.mean(axis=0), (len(split.targets), 1))
    covariances = np.tile(np.cov(tips.T), (len(means), 1, 1))
    known = np.zeros(means.shape, bool)

    def rule(visit, seen):
        lanes, drinks = np.nonzero(~np.isnan(seen) & ~known)
        known[lanes, drinks], rows = True, covariances[lanes, drinks]
        gain = rows / covariances[lanes, drinks, drinks, None]
        means[lanes] += gain * (seen - means)[lanes, drinks, None]
        covariances[lanes] -= gain[:, :, None] * rows[:, None]
        lead = means - np.nanmax(seen, axis=1, keepdims=True)
        spread = np.sqrt(np.einsum("nii->ni", covariances).clip(1e-12))
        z = lead / spread
        improvement = lead * ndtr(z) + spread * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
        value = np.where(known, -np.inf, lead + foresight * (VISITS - visit - 1) * improvement)
        return np.where(0.6 * value.max(axis=1) > 0.4 * 0.5, value.argmax(axis=1), -1)

    return rule


def greedy_gaussian(split):
    return gaussian(split, foresight=0)


# The figures are those of a separate implementation, which fixed the track's numbers.
@pytest.mark.parametrize(
    ("rule", "figure"),
    [
        (offer_the_usual, 1.330),
        (try_at_random, 1.518),
        pytest.param(greedy_gaussian, 1.330, marks=pytest.mark.slow),
        # That one may have valued a try in another way. Here it scores 1.737.
        pytest.param(gaussian, 1.702, marks=pytest.mark.slow),
    ],
)
def test_simple_rules_reach_their_known_figures(rule, figure):
    scores = [play(replicate(number), rule(replicate(number))) for number in range(5)]
    assert np.mean(scores) == pytest.approx(figure, abs=0.04)


@pytest.mark.parametrize(("method", "figure"), [(AskAll, 1.136), (Oracle, 2.074)])
def test_the_references_reach_their_known_figures(method, figure):
    scores = [score(replicate(number), method) for number in range(5)]
    assert np.mean(scores) == pytest.approx(figure, abs=0.04)


def fewer(split, sources, targets):
    return dataclasses.replace(
        split,
        sources=split.sources[:sources],
        source_dialogues=split.source_dialogues[:sources],
        targets=split.targets[:targets],
        learning=split.learning[:targets],
    )


def test_bayes_gains_by_valuing_what_a_try_teaches():
    split = fewer(replicate(0), 120, 120)
    low, high = score(split, AskAll), score(split, Oracle)
    bayes, greedy, counts = (
        (score(split, method, **settings) - low) / (high - low)
        for method, settings in [(CoffeeBayes, {}), (CoffeeBayes, {"greedy": True}), (Counts, {})]
    )
    assert bayes > 0.6
    assert bayes > max(greedy, counts) + 0.15
    assert counts > 0.3  # Offering the usual has 0.21.


@pytest.mark.parametrize(
    "rules",
    [
        {"terse": True},
        *(pytest.param(rules, marks=pytest.mark.slow) for rules in [{}, {"error_rate": 0.1}]),
    ],
)
def test_tries_go_with_other_slots_and_rules(rules):
    def split(openness):
        population = {"type": "tippers", "loyalty": 0.9, "offset": -1, "openness": openness}
        budgets = {"sources": 60, "source_dialogues": 12, "targets": 100, "learning": 20}
        track = {"population": population, "budgets": budgets, "rules": {"tips": True, **rules}}
        return make_track({"name": "t", "game": "coffee", **track}).split(SEED)

    willing, closed = split(0.8), split(0.0)
    oracle, bayes, counts = (score(willing, method) for method in (Oracle, CoffeeBayes, Counts))
    stuck = score(closed, CoffeeBayes)
    assert oracle > bayes > counts > stuck + 0.1
    assert stuck > score(closed, Oracle) - 0.15


@pytest.mark.parametrize("shape", [expit, np.exp, lambda liking: np.floor(liking).clip(0)])
def test_the_model_foresees_unseen_tips_of_any_shape(shape):
    rng = np.random.default_rng(SEED)
    liking = rng.normal(size=(500, 2)) @ rng.normal(size=(2, 20)) + rng.normal(0, 0.3, (500, 20))
    book = TipBook(500, Menu({"drink": list("abcdefghijklmnopqrst")}))
    hidden = rng.random(liking.shape) < 0.5
    book.tips[:] = np.where(hidden, np.nan, shape(liking))
    foreseen = fit_tip_model(book, 0).gains(book.tips, np.zeros(500), np.zeros(500))
    unseen = np.ma.array(shape(liking), mask=~hidden)
    chosen = unseen[np.arange(500), np.where(hidden, foreseen, -np.inf).argmax(axis=1)]
    # With so many tips of 0, ranks would be mostly ties. What counts is the drink that is chosen.
    assert chosen.mean() > (unseen.mean() + unseen.max(axis=1).mean()) / 2
