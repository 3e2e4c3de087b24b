from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from dialogym import load_track
from dialogym.envs.memory import Observer
from dialogym.errors import BudgetSpent
from dialogym.transfer.sb3.task_sampler import SourceEpisodes, TaskSampler

END = 2


def sources_with(budgets):
    split = load_track("negotiation-cold").split(targets=1)
    users = split.sources[: len(budgets)]
    return replace(split, sources=users, source_dialogues=np.array(budgets)).open_sources()


def episodes_until_spent(sampler):
    """The source of each dialogue of each finished episode."""
    observer = Observer(sampler.env.single_observation_space, sampler.num_envs)
    env, finished = SourceEpisodes(sampler, observer), []
    running = [[] for _ in range(env.num_envs)]
    env.reset()
    try:
        for _ in count():
            for lane, user in enumerate(sampler.env.users.tolist()):
                running[lane].append(user)
            over = env.step(np.full(env.num_envs, END))[2]
            for lane in np.flatnonzero(over):
                finished.append(running[lane])
                running[lane] = []
            env.reset(options={"reset_mask": over})
    except BudgetSpent as error:
        return finished, str(error)


def test_uneven_budgets_are_spent_in_blocks_with_one_source_each():
    sources = sources_with([7, 0, 1, 3])
    episodes, cause = episodes_until_spent(TaskSampler(sources, 8, 3, 1000, 0))
    assert sorted(episodes) == [[0], [0, 0, 0], [0, 0, 0], [2], [3, 3, 3]]
    assert cause == "the sources have no more dialogues to give"
    assert not sources.remaining.any()


def test_many_lanes_leave_little_unspent_and_overdraw_nobody():
    budgets = np.random.default_rng(0).integers(1, 30, 100)
    sources = sources_with(budgets)
    sampler = TaskSampler(sources, 16, 10, 10_000, 0)
    episodes, cause = episodes_until_spent(sampler)
    assert sampler.num_envs == 16
    assert all(len(set(episode)) == 1 for episode in episodes)
    assert cause == "the sources have no more dialogues to give"
    assert sources.remaining.sum() < 0.1 * budgets.sum()
    assert sampler.progress == pytest.approx(1, abs=0.05)


def test_it_stops_at_its_steps():
    sources = sources_with([100] * 4)
    sampler = TaskSampler(sources, 2, 5, 51, 0)
    assert episodes_until_spent(sampler)[1] == "all 51 steps have been taken"
    assert sources.remaining.sum() == 350
