"""No seed gives a training user who is a target of `--seed 0`."""

import numpy as np
import pytest

from dialogym import InputError, load_track, make_track
from dialogym.benchmarks.tracks.built_in import BUILT_IN
from dialogym.benchmarks.training.users import TrainingUsers

PLAYERS = ["alex-like", "nico-like", "merwan-like", "will-like"]


def training_users(track, count=64):
    users = TrainingUsers(track)
    return [user for seed in (0, 1, 2, 1000, 2**64) for user in users.draw(seed, count)[0]]


def targets(track, count=64):
    return [user for seed in range(track.seeds) for user in track.split(0, seed, count).targets]


def traits(user):
    fields = vars(user).items()
    return repr(
        [(key, np.array(value, object).tolist()) for key, value in fields if key != "model"]
    )


def negotiators(seeds=1, **population):
    content = {"name": "few", "game": "negotiation", "seeds": seeds, "population": population}
    return make_track(content)


@pytest.mark.parametrize(
    "name", ["coffee-paper", "coffee-mixed", "coffee-discovery", "negotiation-knn"]
)
def test_drawn_users_differ_from_every_target(name):
    track = load_track(name)
    drawn = set(map(traits, training_users(track)))
    assert len(drawn) > 100
    assert drawn.isdisjoint(map(traits, targets(track)))


def test_every_built_in_track_gives_the_same_user_for_the_same_seed():
    for name in BUILT_IN:
        users = TrainingUsers(name)
        drawn = [traits(users.draw(seed, 1)[0][0]) for seed in (7, 7, 8, 9)]
        assert drawn[0] == drawn[1]
        assert len(set(drawn)) > 1


def test_what_a_track_keeps_for_its_targets_is_never_shown():
    assert {user.wordings for user in training_users("coffee-remarks", 4)} == {"sources"}
    track = negotiators(type="handcrafted", kinds=["random"], target_kinds=["one-turn"])
    assert {user.kind for user in training_users(track)} == {"random"}


def test_a_listed_source_who_is_also_a_target_is_left_out():
    track = negotiators(type="listed", sources=["pu4", "pu5", "pu6"], targets=["pu5"])
    assert {user.kind for user in training_users(track)} == {"random", "always-accept"}
    with pytest.raises(InputError, match="also a target"):
        training_users(negotiators(type="listed", sources=["pu5"], targets=["pu5", "pu6"]))


@pytest.mark.parametrize(
    "population",
    [
        {"players": PLAYERS, "held_out": 1},
        {"sources": PLAYERS, "targets": PLAYERS[:2], "vary": False},
    ],
)
def test_a_players_model_that_is_scored_is_left_out(population):
    track = negotiators(2, type="models", **population)
    scored, trained = (
        {user.model.name for user in users} for users in (targets(track), training_users(track))
    )
    assert len(scored) + len(trained) == len(scored | trained) == len(PLAYERS)


def test_recorded_people_are_only_the_sources(riddles):
    users, dialogues = TrainingUsers(riddles()).draw(1000, 50)
    first_words = [user[0] for user in users]
    assert set(zip(first_words, dialogues, strict=True)) == {("ab", 2), ("cd", 3)}


def test_a_splits_sources_are_others_of_the_same_replicate():
    split = TrainingUsers("coffee-discovery").split(3, 100, with_sources=True)
    assert set(map(traits, split.sources)).isdisjoint(map(traits, split.targets))
    other = TrainingUsers("coffee-discovery").split(4, 100)

    def likeness(users):
        return np.corrcoef(np.log([user.tips for user in users]).T).ravel()

    assert np.corrcoef(likeness(split.sources), likeness(split.targets))[0, 1] > 0.8
    assert np.corrcoef(likeness(split.sources), likeness(other.targets))[0, 1] < 0.4
