import math
from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from dialogym import load_track
from dialogym.agents.negotiation.fitted_q import FittedQ
from dialogym.errors import InputError
from dialogym.transfer.clustered import methods
from dialogym.transfer.clustered.adaptation import Adaptation, Schedule
from dialogym.transfer.clustered.database import Source, SourceDatabase, pool
from dialogym.transfer.clustered.representatives import (
    by_means,
    by_medoids,
    mean_clusters,
    medoids,
    pd_distances,
    sample_policies,
)
from dialogym.transfer.clustered.selection import UCB1, select_instances
from dialogym.transfer.clustered.specialists import source_database
from dialogym.transfer.failures import MethodFailed
from dialogym.transfer.orchestrator import Evaluator
from dialogym.transfer.references.negotiation import Frozen, Specialist

SEED = 1000


@pytest.fixture(scope="module")
def split():
    return load_track("negotiation-paper").split(SEED, targets=100)


@pytest.fixture(scope="module")
def database(split):
    return split.open_sources().shared(source_database)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def phases(split, factory, informed=False, **settings):
    """The mean score of each 25 dialogues: the bandit's, six batches, and the test."""
    evaluator = Evaluator(split, factory, settings, informed)
    evaluator.pretrain()
    return evaluator.meet().dialogues["score"].reshape(-1, 8, 25).mean(axis=(0, 2))


def test_ucb1_follows_a_plain_version(rng):
    scores = rng.normal([0.2, 1.0, 0.6], 0.3, (200, 3))
    bandit, seen = UCB1(np.array([[2, 0, 1]])), [[], [], []]
    for number, row in enumerate(scores):
        if number < 3:
            arm = [2, 0, 1][number]
        else:
            arm = np.argmax([np.mean(s) + math.sqrt(2 * math.log(number) / len(s)) for s in seen])
        assert bandit.choose()[0] == arm
        bandit.update(np.array([arm]), row[[arm]])
        seen[arm].append(row[arm])
    assert bandit.best()[0] == np.argmax(list(map(len, seen))) == 1


def test_an_untried_arm_is_never_the_best():
    bandit = UCB1(np.array([[2, 0, 1]]))
    bandit.update(bandit.choose(), np.array([-1.0]))
    assert bandit.best()[0] == 2


def test_instance_selection_agrees_with_scipy(database):
    source, target = database[0].samples, database[1].samples[:40]
    near = cdist(source["state"], target["state"]) <= 0.3
    novel = ~(near & (source["action"][:, None] == target["action"])).any(axis=1)
    assert 0 < novel.sum() < len(source)
    assert np.array_equal(select_instances(source, target, 0.3), source[novel])


def test_pd_distance_and_k_means_agree_with_the_one_hot_vectors(database, rng):
    policies = sample_policies(database[:40], rng, 1500)
    one_hot = np.eye(5)[policies].reshape(40, -1)
    distances = pd_distances(policies)
    assert distances == pytest.approx(cdist(one_hot, one_hot) / math.sqrt(2))
    # By their cost, since two partitions can be all but equally good.
    clusters = [one_hot[members] for members in mean_clusters(distances, 3, rng)]
    inertia = sum(((cluster - cluster.mean(axis=0)) ** 2).sum() for cluster in clusters)
    assert sum(map(len, clusters)) == 40
    assert inertia <= 1.01 * KMeans(3, n_init=30, random_state=0).fit(one_hot).inertia_


@pytest.mark.parametrize("sampled_sets", [0, 1500])
def test_medoids_come_near_the_lowest_cost_of_all_sets(database, rng, sampled_sets):
    distances = pd_distances(sample_policies(database[:12], rng, 1000))

    def cost(chosen):
        return distances[list(chosen)].min(axis=0).sum()

    lowest = min(map(cost, combinations(range(12), 3)))
    assert cost(medoids(distances, 3, rng, sampled_sets)) <= 1.01 * lowest


@pytest.mark.parametrize("represent", [by_medoids, by_means])
@pytest.mark.parametrize("distinct", [1, 2])
def test_more_clusters_than_distinct_sources(database, rng, represent, distinct):
    assert len(represent(database[:distinct] * 4, rng, clusters=5)) == distinct


def test_a_specialist_spends_its_budget_and_pooling_takes_whole_dialogues(database, rng):
    assert {int(source.samples["ended"].sum()) for source in database} == {1200}
    assert pool(database, 1200, rng).samples["ended"].sum() == 1200
    assert pool(database, 7, rng).samples["ended"].sum() == 7


def test_the_database_grows_and_comes_back_from_its_file(split, database, rng, tmp_path):
    grown = SourceDatabase(database[:6])
    agent = Adaptation(by_medoids(grown, rng, 3), seeds=[1, 2])
    split.open_sources().play(agent, 60, users=[50, 51])
    grown += agent.sources()
    grown.save(tmp_path / "sources.npz")
    loaded = SourceDatabase.load(tmp_path / "sources.npz")
    assert [int(source.samples["ended"].sum()) for source in loaded] == [1200] * 6 + [60] * 2
    for one, other in zip(loaded, grown, strict=True):
        assert np.array_equal(one.system.weights, other.system.weights)
        assert np.array_equal(one.samples, other.samples)
    database[0].system.save(tmp_path / "system.npz")
    with pytest.raises(InputError, match="not in the format dialogym-source-database"):
        SourceDatabase.load(tmp_path / "system.npz")


def test_the_bandit_finds_the_useful_source_and_the_parts_can_be_swapped(split, database):
    hangs_up = Source(FittedQ(np.eye(5, 7, -2) * [1, 0, 0, 0, 0, 0, 0]), database[1].samples)
    offered = []

    def keep_all(source, target, radius):
        offered.append(source)
        return source

    agent = Adaptation([hangs_up, database[0]], [1], Schedule(bandit=20), select=keep_all)
    split.open_sources().play(agent, 21, users=[0])
    assert len(offered) == 1
    assert offered[0] is database[0].samples


def test_every_method_learns_and_transfer_helps_at_the_start(split):
    frozen, scratch = phases(split, Frozen), phases(split, methods.Scratch)
    assert scratch[0] < 0.6 < frozen.mean() + 0.05 < scratch[-1]
    assert phases(split, Specialist, informed=True).mean() > frozen.mean() + 0.08
    for factory in methods.KMedoids, methods.KMeans, methods.Agglo, methods.AllSources:
        scores = phases(split, factory)
        assert scores[0] > scratch[0] + 0.3
        assert scores[-1] > max(scores[0], frozen.mean()) + 0.05


def test_without_exploration_there_is_no_dip(split):
    assert phases(split, methods.KMedoidsGreedy)[1] > phases(split, methods.KMedoids)[1] + 0.1


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"k": 3}, "no 'k'; it takes clusters"), ({"clusters": 0}, "clusters must be a whole number")],
)
def test_a_wrong_setting_is_named(split, settings, message):
    with pytest.raises(MethodFailed, match=message):
        Evaluator(split, methods.KMedoids, settings)
