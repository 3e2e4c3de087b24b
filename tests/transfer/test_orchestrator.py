import copy
import pickle

import numpy as np
import pytest

from dialogym.agents.adapters import AsSingle
from dialogym.agents.random import Random
from dialogym.envs.coffee.menu import Menu
from dialogym.errors import BudgetSpent
from dialogym.seeds import Seeds
from dialogym.transfer.failures import MethodFailed
from dialogym.transfer.orchestrator import Evaluator
from dialogym.transfer.task_split import TaskSplit

ASK_ALL = 1.15


def split(game="negotiation", replicate=0, learning=(4, 4, 4), test=2):
    users = ["pu1", "pu4", "pu1"] if game == "negotiation" else ["regular", "undecided", "regular"]
    budgets = np.full(3, 5), users, np.array(learning)
    return TaskSplit(game, {}, Seeds(0, replicate), users, *budgets, test, identity=f"t{replicate}")


def meet(factory, split, **arguments):
    evaluator = Evaluator(split, factory)
    evaluator.pretrain()
    return evaluator.meet(**arguments)


class Recorder:
    """Asks for everything, and keeps all that it is given."""

    def __init__(self, task=None, seed=None):
        self.task, self.agents, self.turns, self.steps = task, [], [], []

    def new_agent(self, seed):
        self.agents.append(Recorder())
        return self.agents[-1]

    def act(self, turn):
        self.turns.append((turn.first, turn.learning, turn.text))
        return int(turn.mask.argmax())

    def observe(self, step):
        self.steps.append(step)


def test_each_target_gets_a_fresh_agent_that_observes_only_while_learning():
    evaluator = Evaluator(split("coffee"), Recorder)
    played = evaluator.meet().dialogues
    assert played["score"] == pytest.approx(np.full(18, ASK_ALL))
    assert evaluator.task.menu == Menu()
    assert len(evaluator.method.agents) == 3
    for agent in evaluator.method.agents:
        assert [learning for first, learning, _ in agent.turns if first] == [True] * 4 + [False] * 2
        assert all(text for *_, text in agent.turns)
        assert [step.terminated for step in agent.steps] == ([False] * 4 + [True]) * 4
        assert sum(step.reward for step in agent.steps) == pytest.approx(4 * ASK_ALL)


def test_forgetting_gives_every_dialogue_a_fresh_agent():
    evaluator = Evaluator(split("coffee"), Recorder)
    evaluator.meet(forget=True)
    assert [len(agent.turns) for agent in evaluator.method.agents] == [5] * 18


@pytest.mark.parametrize("game", ["negotiation", "coffee"])
def test_both_protocols_give_the_same_dialogues_whoever_else_plays(game):
    class OneByOne:
        def __init__(self, task, seed):
            self.batched = Random(task, seed)

        def new_agent(self, seed):
            return AsSingle(self.batched.new_agents([seed]))

    uneven = split(game, learning=(6, 2, 4), test=0)
    together = meet(Random, uneven).dialogues
    assert np.bincount(together["target"]).tolist() == [6, 2, 4]
    assert np.array_equal(meet(OneByOne, uneven).dialogues, together)
    assert np.array_equal(meet(Random, uneven, targets=[2]).dialogues, together[-4:])


def test_no_two_users_or_replicates_share_a_dialogue():
    openings = []
    for one in split(), split(replicate=1):
        lanes, sources = one.open_targets(range(3), "flat"), one.open_sources()
        for _ in range(5):
            openings += list(lanes.begin())
            for source in sources:
                openings.append(source.reset()[0])
                source.step(2)
    assert len({opening[5:9].tobytes() for opening in openings}) == 60


def test_a_dialogue_counts_at_its_first_step_and_cannot_be_redrawn():
    sources = split().open_sources()
    first = sources[0].reset(seed=1)[0]
    assert np.array_equal(sources[0].reset(seed=2)[0], first)
    assert sources.remaining.tolist() == [5, 5, 5]
    for _ in range(5):
        sources[0].step(1)
        sources[0].reset()
    with pytest.raises(BudgetSpent, match="source 0 has only 5"):
        sources[0].step(1)
    assert sources.remaining.tolist() == [0, 5, 5]


def test_all_routes_to_the_sources_draw_on_one_budget():
    one = split()
    sources = one.open_sources()
    sources.play(Random(one.task("flat"), 0).new_agents([1, 2]), 2, users=[0, 2])
    lanes = sources.vector([0, 0, 1])
    seen, _ = lanes.reset()
    assert not np.array_equal(seen[0], seen[1])
    for _ in range(2):
        lanes.step([2, 2, 2])
    assert sources.remaining.tolist() == [1, 4, 3]
    with pytest.raises(BudgetSpent):
        lanes.step([2, 2, 2])
    assert sources.remaining.tolist() == [1, 4, 3]


def test_a_source_cannot_be_copied_or_given_another_user():
    sources = split().open_sources()
    for thing in sources, sources[0], sources.vector():
        for clone in copy.copy, copy.deepcopy, pickle.dumps:
            with pytest.raises(TypeError, match="cannot be copied"):
                clone(thing)
    with pytest.raises(ValueError, match="options has no 'user'"):
        sources[0].reset(options={"user": "pu6"})


def test_shared_work_is_done_once_and_charged_to_each_method():
    calls = []

    def work(sources, seed):
        calls.append(seed)
        sources[1].reset()
        return sources[1].step(2)[1]

    for _ in range(2):
        sources = split().open_sources()
        assert sources.shared(work) == 0
        assert sources.remaining.tolist() == [5, 4, 5]
    assert len(calls) == 1


def test_running_into_the_budget_just_ends_pretraining():
    class Greedy(Random):
        def pretrain(self, sources):
            while True:
                sources[0].reset()
                sources[0].step(2)

    assert len(meet(Greedy, split()).dialogues) == 18


def test_a_failure_names_the_user_and_the_dialogue():
    class Faulty(Random):
        dialogues = 0

        def new_agents(self, seeds):
            return self

        def act(self, turn):
            self.dialogues += 1
            return [2, 2, 5 if self.dialogues == 4 else 2]

    with pytest.raises(MethodFailed, match=r"with target user 2, in dialogue 4: .* got 5"):
        meet(Faulty, split())
