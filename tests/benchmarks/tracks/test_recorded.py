"""Recorded people: the tuning split, the cut in time, privacy, and any game's records."""

import json

import pytest

from dialogym import InputError, load_track, make_track
from dialogym.benchmarks.tracks.loading import is_changed_copy

STREETS = [f"{number} Elm Street" for number in range(12)]


def shop(**population):
    """Twelve customers, each with an address of their own and an order on each of four days."""
    history = {
        "type": "history",
        "sources": 7,
        "customers": [f"card {number}" for number in range(12)],
        "visits": [4] * 12,
        "times": [f"2025-03-0{day}T09:00" for day in (1, 2, 3, 4)] * 12,
        "orders": {"address": [number for number in range(12) for _ in range(4)]},
    }
    content = {"name": "shop", "game": "coffee", "menu": {"address": STREETS}}
    return make_track(content | {"population": history | population})


def listed(sources=7, budgets=None, **marks):
    customers = [{"orders": [{"address": street}], **marks} for street in STREETS]
    population = {"type": "listed", "sources": customers[:sources], "targets": customers[7:]}
    content = {"name": "listed", "game": "coffee", "menu": {"address": STREETS}}
    return make_track(content | {"population": population, "budgets": budgets})


def who(customers):
    return [int(customer.orders[0, 0]) for customer in customers]


@pytest.mark.parametrize("make", [shop, listed])
def test_tuning_never_meets_a_scored_person(make):
    track = make()
    assert who(track.split(999).targets) == [7, 8, 9, 10, 11]
    for seed in (1000, 4321):
        split = track.split(seed)
        assert set(who(split.sources)) == {0, 2, 4, 6}
        assert set(who(split.targets)) == {1, 3, 5}
        assert track.people(seed) == (4, 3)
    assert who(track.split(1000, targets=2).targets) == [1, 3]


def test_tuning_keeps_repeated_people_on_one_side():
    split = listed(budgets={"sources": 21, "targets": 10}).split(1000)
    assert (len(split.sources), len(split.targets)) == (21, 10)
    assert not set(who(split.sources)) & set(who(split.targets))


def test_tuning_needs_two_sources():
    with pytest.raises(InputError, match="needs two"):
        listed(sources=1).split(1000)


def test_listed_recorded_customers_are_synthetic_only_if_they_say_so():
    assert (listed().synthetic, listed().recorded) == (False, True)
    assert listed(synthetic=True).synthetic


@pytest.mark.parametrize("make", [shop, listed])
def test_settings_hold_no_value_but_depend_on_them(make):
    track = make()
    assert "Elm" not in json.dumps(track.settings)
    assert "card" not in json.dumps(track.settings)
    reordered = track.model_copy(update={"menu": {"address": STREETS[::-1]}})
    assert reordered.settings != track.settings


def test_a_cut_keeps_sources_before_it_and_targets_after_it():
    days = [1, 2, 3, 4] * 6 + [3, 3, 4, 4] + [1, 1, 2, 2] + [1, 2, 2, 3] * 4
    track = shop(cut="2025-03-03", times=[f"2025-03-0{day}T00:00" for day in days])
    split = track.split()
    assert (who(split.sources), who(split.targets)) == ([0, 1, 2, 3, 4, 5], [8, 9, 10, 11])
    assert (split.source_dialogues.tolist(), split.learning.tolist()) == ([2] * 6, [1] * 4)
    # 1 March 2025 was a Saturday.
    assert {day for user in split.sources for day in user.visits["weekday"]} == {5, 6}
    assert {day for user in split.targets for day in user.visits["weekday"]} == {0}
    assert track.population.target_ids == ["card 8", "card 9", "card 10", "card 11"]
    assert track.split_for_serving().source_dialogues.tolist() == [4] * 12


@pytest.mark.parametrize("cut", ["2025-03-01", "2025-03-05", "2025-13-01", "March"])
def test_a_cut_that_leaves_a_side_empty_or_is_no_time_is_refused(cut):
    with pytest.raises(InputError, match=r"population\.cut"):
        shop(cut=cut)


def test_a_changed_copy_of_a_built_in_track_is_recognised():
    track = load_track("coffee-cold")
    assert not is_changed_copy(track)
    assert is_changed_copy(track.model_copy(update={"rules": {"terse": True}}))
    assert not is_changed_copy(track.model_copy(update={"name": "mine", "rules": {"terse": True}}))
