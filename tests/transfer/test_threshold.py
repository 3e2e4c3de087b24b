import numpy as np
import pytest

from dialogym import load_track
from dialogym.agents.negotiation.threshold import Threshold
from dialogym.envs.negotiation.kernels import Action
from dialogym.errors import InputError
from dialogym.transfer.orchestrator import Evaluator


@pytest.fixture(scope="module")
def split():
    return load_track("negotiation-cold").split(seed=1000)


def scores(split, forget=False, **settings):
    return Evaluator(split, Threshold, settings).meet(forget=forget).dialogues["score"]


def test_it_follows_its_rule_with_the_costs_that_it_sees(split):
    taken = set()

    class Watched(Threshold):
        def act(self, turn):
            actions = super().act(turn)
            for seen, action in zip(
                turn.observation[turn.active], actions[turn.active], strict=True
            ):
                view = layout.read(seen)
                coming = view.costs[0 if view.offered is None else (view.offered + 1) % 4]
                if view.heard is None:
                    case = "no offer"
                elif view.score < 0.5:
                    case = "doubtful"
                elif view.costs[view.heard] - coming > 0.3:
                    case = "dear and early" if view.turn <= 2 else "dear and late"
                else:
                    case = "cheap"
                taken.add((case, action))
            return actions

    layout = split.task("flat").layout
    Evaluator(split, Watched, {"margin": 0.3, "turns": 2}).meet(range(60))
    assert taken == {
        ("no offer", Action.NEXT_BEST),
        ("doubtful", Action.REPEAT),
        ("dear and early", Action.NEXT_BEST),
        ("dear and late", Action.ACCEPT),
        ("cheap", Action.ACCEPT),
    }


def test_it_keeps_nothing_and_each_of_its_thresholds_pays(split):
    tuned = scores(split)
    assert np.array_equal(tuned, scores(split, forget=True))
    for settings in {"score": 0}, {"margin": 0}, {"turns": 0}:
        assert tuned.mean() > scores(split, **settings).mean()


def test_a_bad_setting_is_refused(split):
    with pytest.raises(InputError, match="margin must be a finite number from 0 to 1"):
        Threshold(split.task("flat"), 0, margin=-1)
