"""Each built-in track draws the users that its description promises."""

from collections import Counter
from functools import cache

import numpy as np
import pytest
from scipy import stats

from dialogym import load_track
from dialogym.benchmarks.tracks.built_in import BUILT_IN
from dialogym.envs.coffee.menu import Menu
from dialogym.envs.negotiation.users import HANDCRAFTED, STAND_INS
from dialogym.fingerprint import digest

WIDE = (500, 40, 500, 40, 0, "learning", 5)
# Sources and their dialogues; targets, learning and test dialogues; which are scored; seeds. Rules.
TRACKS = {
    "negotiation-paper": ((100, 1200, 500, 175, 25, "learning", 10), {}),
    "negotiation-knn": ((100, 1200, 500, 175, 25, "learning", 10), {}),
    "negotiation-cold": ((100, 1200, 500, 25, 0, "learning", 10), {}),
    "negotiation-calendar": ((100, 200, 500, 40, 0, "learning", 5), {"slots": 20}),
    "coffee-paper": ((11, 16_000, 5, 20, 300, "test", 5), {}),
    "coffee-cold": ((11, 16_000, 500, 10, 0, "learning", 5), {}),
    "coffee-mixed": (WIDE, {}),
    "coffee-drift": (WIDE, {"drift": 0.05}),
    "coffee-context": (WIDE, {"context": True}),
    "coffee-noisy": (WIDE, {"error_rate": 0.2}),
    "coffee-terse": (WIDE, {"terse": True}),
    "coffee-large": (WIDE, {}),
    "coffee-discovery": ((500, 40, 500, 30, 0, "learning", 5), {"tips": True}),
    "coffee-remarks": (WIDE, {"remarks": True}),
    "language-mixed": ((500, 40, 20, 10, 0, "learning", 1), {}),
    "language-drift": ((500, 40, 20, 16, 0, "learning", 1), {"drift": 0.05}),
    "language-remarks": ((500, 40, 20, 16, 0, "learning", 1), {"remarks": True}),
    "language-calendar": ((100, 200, 20, 12, 0, "learning", 1), {"slots": 20}),
}
RARE = 1e-4


@cache
def split(name):
    return load_track(name).split()


def everyone(name):
    return [*split(name).sources, *split(name).targets]


def usuals(customers):
    """By customer, time of day and slot."""
    return np.array([customer.usual for customer in customers if customer.loyalty])


def is_even(values, low, high):
    within = low <= min(values) and max(values) <= high
    return within and stats.kstest(values, "uniform", (low, high - low)).pvalue > RARE


def are_equally_common(values, kinds):
    counts = Counter(values)
    return set(counts) == set(kinds) and stats.chisquare(list(counts.values())).pvalue > RARE


def test_these_are_all():
    assert set(BUILT_IN) == set(TRACKS)


@pytest.mark.parametrize("name", TRACKS)
def test_budgets_and_rules(name):
    (sources, each, targets, learning, *rest), rules = TRACKS[name]
    track, met = load_track(name), split(name)
    assert (len(met.sources), met.source_dialogues.tolist()) == (sources, [each] * sources)
    assert (len(met.targets), met.learning.tolist()) == (targets, [learning] * targets)
    assert [met.test, track.scored, track.seeds] == rest
    assert {key: value for key, value in met.rules.items() if key != "menu"} == rules
    assert track.population.synthetic


@pytest.mark.parametrize("name", [name for name in TRACKS if name.startswith("negotiation")])
def test_negotiation_users_vary_evenly(name):
    users = everyone(name)
    assert is_even([user.score_right for user in users], 0, 5)
    assert all(user.score_wrong == -user.score_right for user in users)
    assert is_even([user.error_rate for user in users], 0, 0.5)
    assert is_even([user.cooperation for user in users], 0, 1)
    if name == "negotiation-knn":
        labels = [f"{stand_in} (synthetic)" for stand_in in STAND_INS]
        assert are_equally_common([user.label for user in users], labels)
    elif name == "negotiation-calendar":
        assert {(user.kind, user.loyalty) for user in users} == {("deterministic", 0.8)}
        assert is_even([user.acceptance for user in users], 0.1, 0.4)
        assert is_even(np.ravel([user.usual_costs for user in users]), 0, 1)
    else:
        assert are_equally_common([user.kind for user in users], HANDCRAFTED)
        for kind, low in {"deterministic": 0.1, "random": 0.3}.items():
            assert is_even([user.acceptance for user in users if user.kind == kind], low, 0.9)


@pytest.mark.parametrize("name", ["cold", "drift", "context", "noisy", "terse", "large"])
def test_regulars_are_loyal_to_an_evenly_drawn_usual(name):
    targets = split(f"coffee-{name}").targets
    assert {customer.loyalty for customer in targets} == {0.8}
    drawn = usuals(everyone(f"coffee-{name}"))
    for slot, size in enumerate(targets[0].sizes):
        assert are_equally_common(drawn[:, 0, slot].tolist(), range(size))
    changes = (drawn[:, 0] != drawn[:, 1]).mean(axis=0), (drawn[:, 1] != drawn[:, 2]).mean(axis=0)
    expected = [5 / 6, 0, 0, 7 / 8] if name == "context" else np.zeros(drawn.shape[2])
    assert np.allclose(changes, expected, atol=0, rtol=0.06)


@pytest.mark.parametrize("name", ["coffee-paper", "coffee-cold"])
def test_the_papers_sources_are_ten_regulars_and_one_undecided(name):
    assert [customer.loyalty for customer in split(name).sources] == [0.8] * 10 + [0]


def test_the_papers_targets_have_usuals_that_no_source_has():
    track = load_track("coffee-paper")
    for replicate in range(60):  # By chance, one replicate in six would share one.
        met = track.split(0, replicate)
        known = {usual.tobytes() for usual in usuals(met.sources)}
        assert not known & {usual.tobytes() for usual in usuals(met.targets)}


def test_mixed_customers_have_any_loyalty_and_shared_tastes():
    met, track = split("coffee-mixed"), load_track("coffee-mixed")
    assert (track.population.groups, track.population.concentration) == (8, 0.3)
    assert is_even([customer.loyalty for customer in everyone("coffee-mixed")], 0, 1)
    known, new = usuals(met.sources)[:, 0], usuals(met.targets)[:, 0]
    # Two draws from the same Dirichlet(a) odds over n values agree with (a + 1) / (n a + 1).
    sizes = np.array(Menu().sizes)
    expected = np.prod(1.3 / (0.3 * sizes + 1)) / 8 + 7 / 8 / sizes.prod()
    assert 0.5 < (known[:, None] == new).all(axis=2).mean() / expected < 2
    assert stats.chi2_contingency(stats.contingency.crosstab(*new.T[[0, 3]]).count).pvalue < RARE


def test_the_large_menu_is_played_with_factored_actions():
    met = split("coffee-large")
    assert met.targets[0].sizes == (12, 2, 3, 6, 5, 4, 16)
    assert met.action_modes == ("factored",)


def traits(users):
    drawn = ("label", "loyalty", "usual", "acceptance", "error_rate", "score_right", "cooperation")
    return [[np.asarray(getattr(user, name, None)).tolist() for name in drawn] for user in users]


@pytest.mark.parametrize("name", ["negotiation-cold", "coffee-paper"])
def test_users_depend_on_the_seed_and_the_replicate_alone(name):
    track, first = load_track(name), traits(split(name).targets[:3])
    assert traits(track.split(0, 0, targets=3).targets) == first
    others = [track.split(1, 0, 3).targets, track.split(0, 1, 3).targets]
    for users in [*others, split(name).sources[:3]]:
        assert traits(users) != first


def test_published_results_rest_on_these_settings_and_users():
    """A failure means that `make publish` must be run again."""
    full = [name for name in TRACKS if not name.startswith("language")]  # Those have their users.
    drawn = [[load_track(name).settings, traits(everyone(name))] for name in full]
    assert digest(drawn) == "f0b5d7f46f85ced7"
