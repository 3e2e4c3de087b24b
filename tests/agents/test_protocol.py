"""A turn or a step that an agent keeps is right when it is read later, or raises."""

import numpy as np
import pettingzoo
import pytest

from dialogym import Evaluator, InputError, Seat, UserSeat, load_track


class Keeper:
    """Asks for each slot and then for payment, and keeps all that it is given."""

    def __init__(self, task=None, seed=None, reads=False):
        self.reads, self.turns, self.steps, self.read = reads, [], [], []

    def new_agent(self, seed):
        return self

    def act(self, turn):
        self.turns.append(turn)
        return np.full(np.shape(turn.first), (len(self.turns) - 1) % 5)[()]

    def observe(self, step):
        self.steps.append(step)
        if self.reads:
            self.read.append((step.next_text, step.next_mask.copy()))


class BatchedKeeper(Keeper):
    def new_agents(self, seeds):
        return self


def on_the_leaderboard(keeper, reads):
    evaluator = Evaluator(load_track("coffee-cold").split(targets=1), keeper, {"reads": reads})
    evaluator.meet()
    return evaluator.method


def in_a_seat(keeper, reads):
    env, agent = pettingzoo.make("aec", "dialogym/CoffeeOrder-v0"), keeper(reads=reads)
    seats = {"barista_0": Seat(env, "barista_0", agent), "customer_0": UserSeat(env, "customer_0")}
    env.reset(seed=0)
    for name in env.agent_iter():
        env.step(seats[name].act())
    return agent


ROUTES = [(on_the_leaderboard, Keeper), (on_the_leaderboard, BatchedKeeper), (in_a_seat, Keeper)]


@pytest.mark.parametrize(("play", "keeper"), ROUTES)
def test_what_was_never_read_raises_later(play, keeper):
    agent = play(keeper, reads=False)
    for kept, parts in [(agent.turns, "text mask"), (agent.steps, "next_text next_mask")]:
        for part in parts.split():
            for place in (0, -1):
                with pytest.raises(InputError, match="has moved on"):
                    getattr(kept[place], part)


@pytest.mark.parametrize(("play", "keeper"), ROUTES)
def test_what_was_read_in_time_stays_as_it_was(play, keeper):
    agent = play(keeper, reads=True)
    assert len({str(text) for text, _ in agent.read}) >= 5
    for step, (text, mask) in zip(agent.steps, agent.read, strict=True):
        assert step.next_text == text
        assert (step.next_mask == mask).all()
