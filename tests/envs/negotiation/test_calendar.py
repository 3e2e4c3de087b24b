"""Users with usual costs, and the system that can propose any slot."""

import hashlib
import warnings

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env
from scipy import stats

from dialogym import load_track, make_track
from dialogym.agents.seats import Seat, UserSeat
from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.lanes import NegotiationLanes
from dialogym.envs.negotiation.rules import USER, Kind, Move
from dialogym.envs.negotiation.seat import SYSTEM
from dialogym.envs.negotiation.users import HANDCRAFTED
from dialogym.errors import InputError

WEEK = [(7 * slot % 20 + 0.5) / 20 for slot in range(20)]
REGULAR = {"usual_costs": WEEK, "acceptance": 0.25}
FREE = {"slots": 20, "action_mode": "free"}


def play(env, dialogues, seed=7):
    """All that a system sees which acts at random, but never gives up."""
    env, rng = env.unwrapped, np.random.RandomState(0)  # a stream frozen across NumPy versions
    for dialogue in range(dialogues):
        seen, info = env.reset(seed=None if dialogue else seed)
        yield seen, 0.0, info, env.action_masks(), env.text()
        while not info["outcome"]:
            action = rng.choice([0, 1, rng.randint(Move.PROPOSE, env.action_space.n)])
            seen, reward, _, _, info = env.step(action)
            yield seen, reward, info, env.action_masks(), env.text()


def dealt(user, lanes=4000, slots=20):
    """Both sides' costs in the first dialogue of many lanes."""
    game = NegotiationLanes(lanes, slots)
    game.seat(user)
    game.seed(slice(None), np.arange(lanes))
    game.begin()
    return game.state.slots["cost"]


@pytest.mark.parametrize(
    ("arguments", "golden"),
    [
        (FREE, "1616bbf3fb3d"),
        ({"user": REGULAR, "slots": 20}, "8a2eb46c9ab6"),
        ({"user": REGULAR, **FREE}, "152e233e6f78"),
        (
            {"user": {"model": "alex-like", "usual_costs": WEEK[:4]}, "action_mode": "free"},
            "e59f63477832",
        ),
    ],
)
def test_golden_trajectories(arguments, golden):
    """A `-v0` never changes. A failure here asks for a new version, not for a new digest."""
    digest = hashlib.sha256()
    for seen, reward, info, mask, text in play(gym.make("Negotiation-v0", **arguments), 60):
        # Rounded, since exp and log may differ in their last bit between processors.
        numbers = np.round(np.array([*seen, reward, *info.values(), *mask], float) * 1e4)
        digest.update(f"{numbers.astype(int).tolist()}{text}".encode())
    assert digest.hexdigest()[:12] == golden


@pytest.mark.parametrize("loyalty", [0, 0.3, 0.8, 1])
def test_each_slot_has_its_usual_cost_or_else_a_fresh_one(loyalty):
    costs, fresh = dealt({"usual_costs": WEEK, "loyalty": loyalty}), dealt("pu1")
    usual = costs[:, USER] == np.float32(WEEK)
    assert np.array_equal(costs[:, 1 - USER], fresh[:, 1 - USER])
    assert np.array_equal(costs[:, USER][~usual], fresh[:, USER][~usual])
    assert usual.mean(axis=0) == pytest.approx(loyalty, abs=0.03)
    assert usual.sum(axis=1).var() == pytest.approx(20 * loyalty * (1 - loyalty), rel=0.1)
    if loyalty < 1:
        assert stats.kstest(costs[:, USER][~usual], "uniform").pvalue > 1e-4


def test_each_lane_has_its_own_users_week():
    weeks = [WEEK, WEEK[::-1]]
    costs = dealt(["pu1", *({"usual_costs": week, "loyalty": 1} for week in weeks)], 3)
    assert np.array_equal(costs[1:, USER], np.float32(weeks))
    assert np.array_equal(costs[0], dealt("pu1", 1)[0])


def test_a_python_user_can_have_a_week():
    class Regular:
        usual_costs, loyalty = np.array(WEEK), 1

        def act(self, view, rng):
            return Move.PROPOSE

    assert (dealt(Regular(), 5)[:, USER] == np.float32(WEEK)).all()


def test_two_players_keep_their_own_weeks():
    players = [{"usual_costs": week, "loyalty": 1} for week in (WEEK, WEEK[::-1])]
    env = pettingzoo.make("aec", "dialogym/Negotiation-v0", players=players, slots=20).unwrapped
    env.reset(seed=0)
    env.step(Move.END)
    costs = env.record(["a", "b"], [True, True]).costs
    assert np.array(costs) == pytest.approx(np.array([WEEK, WEEK[::-1]]))


def test_users_who_differ_only_in_what_they_have_not_shown_look_the_same():
    """Neither ever offers or accepts one of the slots whose costs they do not share."""
    shown = {"kind": "always-best", "loyalty": 1, "error_rate": 0}
    weeks = WEEK, [WEEK[0], *WEEK[:0:-1]]
    envs = [gym.make("Negotiation-v0", user=shown | {"usual_costs": w}, **FREE) for w in weeks]
    np.testing.assert_equal(*(list(play(env, 40)) for env in envs))
    firsts = [
        gym.make_vec("Negotiation-v0", 50, user=user, **FREE).reset(seed=0)[0]
        for user in ("pu1", REGULAR, REGULAR | {"loyalty": 0.1})
    ]
    silent = firsts[0][:, 3] == 0
    assert silent.any()
    assert all(np.array_equal(first[silent], firsts[0][silent]) for first in firsts)


def test_free_actions_can_do_all_that_the_papers_do():
    flat, free = (
        gym.make("Negotiation-v0", user=REGULAR, slots=20, action_mode=mode).unwrapped
        for mode in ("flat", "free")
    )
    rng = np.random.default_rng(0)
    for seed in range(50):
        (seen, info), _ = flat.reset(seed=seed), free.reset(seed=seed)
        while not info["outcome"]:
            action, last = rng.integers(len(Action)), flat.layout.read(seen).offered
            ranks = {Action.NEXT_BEST: 0 if last is None else last + 1, Action.INSIST: last or 0}
            move = Move.PROPOSE + ranks[action] if action in ranks else action
            seen, *_, info = step = flat.step(action)
            np.testing.assert_equal(free.step(move), step)


def test_the_vector_env_equals_the_scalar_one():
    arguments = {"user": REGULAR, **FREE}
    native = gym.make_vec("Negotiation-v0", 4, **arguments)
    looped = gym.make_vec("Negotiation-v0", 4, "sync", **arguments)
    np.testing.assert_equal(native.reset(seed=3)[0], looped.reset(seed=3)[0])
    for actions in np.random.default_rng(0).integers(23, size=(60, 4)):
        np.testing.assert_equal(native.step(actions)[:4], looped.step(actions)[:4])
        np.testing.assert_equal(native.action_masks(), np.array(looped.call("action_masks")))


def test_a_free_agent_in_a_seat_meets_the_same_dialogues():
    class Dearest:
        def act(self, turn):
            assert turn.mask.shape == (23,)
            return 22 - round(1 / (1 - turn.observation[2]))

    game = pettingzoo.make("aec", "dialogym/Negotiation-v0", players=[SYSTEM, REGULAR], slots=20)
    seats = {
        "player_0": Seat(game, "player_0", Dearest(), "free"),
        "player_1": UserSeat(game, "player_1"),
    }
    env = gym.make("Negotiation-v0", user=REGULAR, **FREE)
    for seed in range(10):
        game.reset(seed=seed)
        while not game.terminations["player_0"]:
            game.step(seats[game.agent_selection].act())
        _, info = env.reset(seed=seed)
        while not info["outcome"]:
            _, reward, _, _, info = env.step(21 - info["turns"])
        assert game.rewards["player_0"] == reward > 0


def test_gymnasiums_checker_gives_no_warning():
    with warnings.catch_warnings(action="error"):
        check_env(gym.make("Negotiation-v0", user=REGULAR, **FREE).unwrapped)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"user": REGULAR}, "usual_costs must be a list of 4 costs, one for each slot"),
        ({"user": {"usual_costs": []}}, "usual_costs must be a list with a cost for each slot"),
        ({"user": {"usual_costs": "0123"}}, "usual_costs must be a list"),
        ({"user": {"usual_costs": [0, 0, 2, 0]}}, r"usual_costs\[2\] must be .* from 0 to 1"),
        ({"user": {"usual_costs": [0, np.nan, 0, 0]}}, r"usual_costs\[1\] must be a finite"),
        ({"user": {"usual_costs": WEEK[:4], "loyalty": 2}}, "loyalty must be"),
        ({"user": {"loyalty": 0.5}}, "loyalty is only for a user with usual_costs"),
        ({"action_mode": "factored"}, "action_mode must be one of flat, free"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        gym.make("Negotiation-v0", **arguments)


def test_every_kind_has_habits_and_any_other_fails():
    for kind in HANDCRAFTED:
        dealt({"kind": kind}, 20)
    lanes = NegotiationLanes(20, 20)
    lanes.seat("pu1")
    lanes.state.traits["kind"][:, USER] = max(Kind) + 1
    lanes.seed(slice(None), np.arange(20))
    with pytest.raises(NotImplementedError, match="no compiled habits"):
        lanes.begin()


def test_the_track_keeps_its_users():
    [first] = load_track("negotiation-calendar").split(targets=1).targets
    assert (first.acceptance, first.usual_costs[-1]) == pytest.approx((0.2473, 0.0500), abs=1e-4)


@pytest.mark.parametrize("acceptance", [[0.4, 0.1], [0.1, 2], [0.1], 0.3])
def test_a_bad_range_of_acceptance_is_refused(acceptance):
    population = {"type": "calendars", "acceptance": acceptance}
    with pytest.raises(InputError, match=r"population\.acceptance"):
        make_track({"name": "t", "game": "negotiation", "population": population})
