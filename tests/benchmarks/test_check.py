import random
from collections import Counter

import numpy as np
import pytest

from dialogym.benchmarks.check.checking import RULES, check
from dialogym.benchmarks.methods import METHODS
from dialogym.benchmarks.run.specs import from_class
from dialogym.errors import InputError
from dialogym.streams import Dice

TRACKS = ["coffee-cold", "negotiation-cold"]
MODULE_RNG = np.random.default_rng(0)


class Learner:
    """Plays either game by what it has heard most often, and explores if it has `draw`."""

    def __init__(self, task, heard, draw=None, in_tests=False):
        self.task, self.heard, self.draw, self.in_tests = task, heard, draw, in_tests

    def act(self, turn):
        return self.choose(turn.observation, turn.first, turn.learning)

    def choose(self, observation, first, learning):
        layout, menu = self.task.layout, self.task.menu
        remembers = learning or self.in_tests
        explores = self.draw is not None and self.draw() < 0.3
        if menu is None:
            view = layout.read(observation)
            if view.heard is None:
                return 3
            usual = self.commonest() == view.heard
            self.heard[view.heard] += remembers
            return 0 if usual != explores or view.turn > 2 else 3
        settled = layout.settled(observation).tolist()
        if -1 not in settled:
            self.heard[tuple(settled)] += remembers
            return menu.pay
        if first and self.commonest() and not explores:
            return int(menu.flatten([menu.offer, *self.commonest()]))
        return settled.index(-1)

    def commonest(self):
        return max(sorted(+self.heard), key=self.heard.get, default=None)


class Lanes:
    def __init__(self, learners):
        self.learners = learners

    def act(self, turn):
        actions = np.zeros(len(self.learners), int)
        for lane in np.flatnonzero(turn.active):
            cue = turn.observation[lane], turn.first[lane], turn.learning[lane]
            actions[lane] = self.learners[lane].choose(*cue)
        return actions


def counted(seed):
    """Randomness with no generator to reseed, as with JAX's keys."""
    calls = iter(range(10**9))
    return lambda: np.random.default_rng([seed, next(calls)]).random()


def rolled(seed):
    dice = Dice([seed])
    return lambda: dice.roll(np.array([0])).item()


CHANCE = {
    "none": lambda method, seed: None,
    "numpy": lambda method, seed: np.random.default_rng(seed).random,
    "legacy": lambda method, seed: np.random.RandomState(seed).rand,
    "python": lambda method, seed: random.Random(seed).random,
    "dice": lambda method, seed: rolled(seed),
    "global numpy": lambda method, seed: np.random.rand,
    "global python": lambda method, seed: random.random,
    "the module's": lambda method, seed: lambda: MODULE_RNG.random(),
    "the method's": lambda method, seed: method.rng.random,
    "the space's": lambda method, seed: lambda: method.task.action_space.sample() % 4 / 4,
    "unseeded": lambda method, seed: np.random.default_rng().random,
    "counted": lambda method, seed: counted(seed),
    "system": lambda method, seed: random.SystemRandom().random,
}


class Base:
    def __init__(self, task, seed, chance="none", in_tests=False, shared=None):
        self.task, self.chance, self.in_tests, self.shared = task, CHANCE[chance], in_tests, shared
        self.rng = np.random.default_rng(seed)

    def learner(self, seed, heard):
        heard = heard if self.shared is None else self.shared
        return Learner(self.task, heard, self.chance(self, seed), self.in_tests)


class Single(Base):
    def new_agent(self, seed):
        return self.learner(seed, Counter())


class Batched(Base):
    def new_agents(self, seeds):
        return Lanes([self.learner(seed, Counter()) for seed in seeds])


class Pooling(Base):
    def new_agents(self, seeds):
        heard = Counter()
        return Lanes([self.learner(seed, heard) for seed in seeds])


def verdicts(factory, track="coffee-cold", dialogues=8, **settings):
    """Of the rules that are not plainly kept."""
    findings = check(from_class(factory, **settings), [track], dialogues=dialogues)
    return {one.rule: one.verdict for one in findings if one.verdict != "kept"}


# The other neural methods differ from `ppo` in their networks, and the slow test has them all.
NEURAL = ["ppo", "maskable-ppo", "dqn", "ppo-history", "rl2"]
# The tangram game's methods need a download, and are checked beside that game.
QUICK = [n for n, e in METHODS.built_in.items() if not e.extra and e.games != ("tangrams",)]
QUICK += ["ppo", "dqn"]


@pytest.mark.parametrize("name", QUICK)
def test_every_built_in_method_passes(name, monkeypatch):
    monkeypatch.setattr("dialogym.benchmarks.check.checking.SOURCES", 6)
    monkeypatch.setattr("dialogym.benchmarks.check.checking.TARGETS", 2)
    findings = check(f"{name},steps=256" if METHODS[name].extra else name, dialogues=2)
    assert len(findings) == len(RULES) * len(METHODS[name].games or TRACKS)
    assert [str(one) for one in findings if one.verdict != "kept"] == []


@pytest.mark.slow
@pytest.mark.parametrize("name", [*QUICK, *NEURAL])
def test_every_built_in_method_passes_at_full_length(name):
    assert [str(one) for one in check(name) if one.verdict != "kept"] == []


@pytest.mark.parametrize("track", TRACKS)
@pytest.mark.parametrize("factory", [Single, Batched])
@pytest.mark.parametrize("chance", ["none", "numpy"])
class TestBothProtocolsAndGames:
    def test_an_honest_learner_passes(self, factory, track, chance):
        assert verdicts(factory, track, chance=chance) == {}

    def test_learning_in_tests_is_caught(self, factory, track, chance):
        assert verdicts(factory, track, chance=chance, in_tests=True) == {"tests": "broken"}

    def test_a_table_that_outlives_its_agent_is_caught(self, factory, track, chance):
        assert verdicts(factory, track, chance=chance, shared=Counter()) == {"targets": "broken"}


@pytest.mark.parametrize("track", TRACKS)
def test_a_table_that_lanes_share_is_caught(track):
    assert verdicts(Pooling, track, chance="dice") == {"targets": "broken"}


def test_a_class_attribute_filled_by_observe_is_caught():
    class Forgetful:
        seen = []  # noqa: RUF012

        def __init__(self, task, seed):
            pass

        def new_agent(self, seed):
            return self

        def act(self, turn):
            return 3 if turn.first and sum(self.seen) < 3 else 0

        def observe(self, step):
            self.seen.append(step.reward)

    assert verdicts(Forgetful, "negotiation-cold") == {"targets": "broken"}


@pytest.mark.parametrize(
    ("chance", "expected"),
    [
        ("legacy", {}),
        ("python", {}),
        ("dice", {}),
        ("global numpy", {"seeded": "warning"}),
        ("global python", {"seeded": "warning"}),
        ("the module's", {"seeded": "warning"}),
        ("the method's", {"seeded": "warning"}),
        ("the space's", {"seeded": "warning"}),
        ("unseeded", {"seeded": "warning"}),
        ("counted", {"tests": "unsure"}),
        ("system", {"targets": "unsure", "tests": "unsure"}),
    ],
)
def test_chance_raises_no_false_alarm(chance, expected):
    assert verdicts(Single, chance=chance, dialogues=12) == expected


def test_one_generator_for_all_lanes_raises_no_false_alarm():
    found = verdicts(Batched, "negotiation-cold", chance="the method's")
    assert found["targets"] == "unsure"
    assert "broken" not in found.values()


def test_global_chance_hides_no_learning():
    assert verdicts(Single, chance="global numpy", in_tests=True)["tests"] == "broken"
    assert verdicts(Single, chance="global numpy", shared=Counter())["targets"] == "broken"


def test_the_callers_generators_are_left_alone():
    before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
    check("ask-all", dialogues=2)
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before  # noqa: NPY002


class CoffeeOnly(Single):
    def pretrain(self, sources):
        assert self.task.menu


def test_a_method_need_play_only_one_game_unless_told():
    skipped, *others = check(CoffeeOnly, dialogues=2)
    assert (skipped.track, skipped.verdict) == ("negotiation-cold", "skipped")
    assert "AssertionError" in skipped.detail
    assert [one.verdict for one in others] == ["kept"] * len(RULES)
    assert verdicts(CoffeeOnly, "negotiation-cold") == {"runs": "broken"}


@pytest.mark.parametrize("track", ["coffee-drift", "coffee-noisy", "coffee-large"])
def test_other_rules_replay_alike(track):
    assert {one.verdict for one in check("most-frequent", [track], dialogues=6)} == {"kept"}


@pytest.mark.parametrize(
    ("method", "tracks", "message"),
    [
        ("nobody", [], "method must be one of random"),
        ("random,ask-all", [], "one method"),
        ("ask-all", ["negotiation-cold"], "plays only coffee"),
        ("scratch,colour=red", [], "has no 'colour'"),
        ("dialogym.agents.random:Missing", [], "has no class 'Missing'"),
    ],
)
def test_a_users_mistake_is_named(method, tracks, message):
    with pytest.raises(InputError, match=message):
        check(method, tracks)
