"""Both games keep the rules of Gymnasium, in the scalar API and in the vector one."""

import copy
import multiprocessing
import pickle
import random
import warnings

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode

import dialogym  # noqa: F401
from dialogym.envs.negotiation.rules import NegotiationOutcome
from dialogym.errors import DialogueOver

TEA = {"茶": ["緑茶", "紅茶", "烏龍茶"], "milk": ["None", "oat milk"]}
ORDERS = [{"茶": tea, "milk": "None"} for tea in ["緑茶", "紅茶", "緑茶", "烏龍茶", "緑茶", "紅茶"]]


class Stubborn:
    def act(self, view, rng):
        return 0 if view.heard == 0 else 3 + int(rng.integers(2))


class Whimsical:
    def order(self, menu, time, rng):
        return {slot: values[rng.integers(len(values))] for slot, values in menu.items()}


ARGUMENTS = [
    *(("Negotiation-v0", {"user": f"pu{number}"}) for number in (1, 4, 5, 6, 7)),
    ("Negotiation-v0", {"user": "nico-like"}),
    ("Negotiation-v0", {"user": Stubborn()}),
    ("Negotiation-v0", {"user": {"dearest_first": True, "hangs_up_early": True}, "slots": 2}),
    ("Negotiation-v0", {"user": {"kind": "random", "acceptance": 0.5}, "slots": 64}),
    ("Negotiation-v0", {"render_mode": "ansi"}),
    ("CoffeeOrder-v0", {}),
    ("CoffeeOrder-v0", {"customer": "undecided", "action_mode": "factored", "render_mode": "ansi"}),
    ("CoffeeOrder-v0", {"menu": {"only": ["one"]}, "history": True}),
    ("CoffeeOrder-v0", {"menu": TEA, "customer": Whimsical(), "history": True}),
    ("CoffeeOrder-v0", {"menu": TEA, "customer": {"orders": ORDERS}}),
    ("CoffeeOrder-v0", {"menu": TEA, "customer": {"orders": ORDERS, "model": "knn"}}),
    ("CoffeeOrder-v0", {"menu": TEA, "drift": 0.3, "context": True, "history": True}),
    ("CoffeeOrder-v0", {"menu": TEA, "error_rate": 0.2, "terse": True, "action_mode": "factored"}),
]
every_game = pytest.mark.parametrize(("env_id", "arguments"), ARGUMENTS)
both_games = pytest.mark.parametrize("env_id", ["Negotiation-v0", "CoffeeOrder-v0"])


def play(env, steps, seed=0):
    """What comes of random actions, with a new dialogue whenever one ends."""
    space, results = copy.deepcopy(env.action_space), []
    space.seed(seed)
    for _ in range(steps):
        results.append(env.step(space.sample()))
        if not isinstance(env, gym.vector.VectorEnv) and any(results[-1][2:4]):
            results.append(env.reset())
    return results


def same(one, other):
    return data_equivalence(plain(tuple(one)), plain(tuple(other)), exact=True)


def plain(result):
    """SyncVectorEnv gives outcomes as objects, with None where there is none."""
    if isinstance(result, tuple):
        return tuple(map(plain, result))
    if isinstance(result, dict) and "_outcome" in result:
        return result | {"outcome": np.array([int(one or 0) for one in result["outcome"]])}
    return result


@every_game
def test_check_env_gives_no_warning(env_id, arguments):
    with warnings.catch_warnings(action="error"):
        check_env(gym.make(env_id, **arguments).unwrapped)


@every_game
def test_native_vector_env_equals_sync_bit_for_bit(env_id, arguments):
    native = gym.make_vec(env_id, 5, **arguments)
    sync = gym.make_vec(env_id, 5, vectorization_mode="sync", **arguments)
    assert not isinstance(native, gym.vector.SyncVectorEnv)
    assert native.metadata["autoreset_mode"] == AutoresetMode.NEXT_STEP
    assert (native.observation_space, native.action_space) == (
        sync.observation_space,
        sync.action_space,
    )
    for seed in (3, None, [9, None, 8, None, 2**64 - 1]):
        assert same(native.reset(seed=seed), sync.reset(seed=seed))
        results = play(native, 45)
        assert same(results, play(sync, 45))
        assert all(result[0] in native.observation_space for result in results)
    assert np.array_equal(native.action_masks(), sync.call("action_masks"))
    assert tuple(native.texts()) == sync.call("text")
    if "render_mode" in arguments:
        assert native.render() == sync.render()


@both_games
def test_without_autoreset_it_equals_sync_too(env_id):
    mode = {"autoreset_mode": AutoresetMode.DISABLED}
    native = gym.make_vec(env_id, 4, **mode)
    sync = gym.make_vec(env_id, 4, vectorization_mode="sync", vector_kwargs=mode)
    assert same(native.reset(seed=1), sync.reset(seed=1))
    for seed in range(30):
        (result,) = play(native, 1, seed)
        assert same([result], play(sync, 1, seed))
        if (ended := result[2] | result[3]).any():
            with pytest.raises(DialogueOver, match="reset_mask"):
                play(native, 1)
            resets = [env.reset(options={"reset_mask": ended}) for env in (native, sync)]
            assert same(*resets)


@every_game
def test_with_same_step_autoreset_it_equals_sync_too(env_id, arguments):
    mode = {"autoreset_mode": AutoresetMode.SAME_STEP}
    native = gym.make_vec(env_id, 4, **mode, **arguments)
    sync = gym.make_vec(env_id, 4, vectorization_mode="sync", vector_kwargs=mode, **arguments)
    assert same(native.reset(seed=1), sync.reset(seed=1))
    endings = 0
    for ours, theirs in zip(play(native, 45), play(sync, 45), strict=True):
        if (ended := ours[2] | ours[3]).any():
            endings += 1
            finals = [np.stack(result[4].pop("final_obs")[ended]) for result in (ours, theirs)]
            assert np.array_equal(*finals)
            infos = [result[4].pop("final_info") for result in (ours, theirs)]
            assert same(*([{key: info[key][ended] for key in info}] for info in infos))
        assert same(ours, theirs)
    assert endings >= 2


def test_each_lane_can_have_its_own_user():
    users = ["pu1", {"kind": "one-turn"}, "alex-like", Stubborn(), "will-like"]
    native = gym.make_vec("Negotiation-v0", 5, user=users)
    sync = gym.vector.SyncVectorEnv([lambda u=u: gym.make("Negotiation-v0", user=u) for u in users])
    assert same(native.reset(seed=0), sync.reset(seed=0))
    assert same(play(native, 60), play(sync, 60))
    with pytest.raises(ValueError, match="a list of 3"):
        gym.make_vec("Negotiation-v0", 3, user=users)


def test_outcomes_are_integers_together_and_members_one_by_one():
    env = gym.make_vec("Negotiation-v0", 3, user="pu5")
    env.reset(seed=0)
    info = env.step(np.array([2, 3, 2]))[4]
    ended, ongoing = NegotiationOutcome.SYSTEM_ENDED, NegotiationOutcome.ONGOING
    for outcomes in info["outcome"], pickle.loads(pickle.dumps(info))["outcome"]:
        assert outcomes.dtype == np.int64
        assert outcomes[0] is outcomes[outcomes != ongoing][1] is outcomes.tolist()[2] is ended
        assert [one.name for one in outcomes] == ["SYSTEM_ENDED", "ONGOING", "SYSTEM_ENDED"]
        assert type(outcomes == ended) is np.ndarray
        assert type((outcomes == ended).sum()) is type(outcomes.max()) is np.int64
        assert np.stack([outcomes] * 2).tolist() == [[ended, ongoing, ended]] * 2


@both_games
def test_an_unknown_render_mode_is_a_warning_and_renders_nothing(env_id):
    aec = f"dialogym/{env_id}"
    for make in gym.make, gym.make_vec, lambda _, **kw: pettingzoo.make("aec", aec, **kw):
        with pytest.warns(UserWarning, match="'rgb_array'") as warned:
            env = make(env_id, render_mode="rgb_array")
        env.reset()
        assert (len(warned), env.render_mode, env.unwrapped.render()) == (1, None, None)


def test_the_step_that_resets_a_lane_is_no_transition():
    env = gym.make_vec("Negotiation-v0", 8, user="pu6")
    env.reset(seed=0)
    assert env.step(np.full(8, 3))[2].all()
    _, rewards, terminated, truncated, info = env.step(np.full(8, 2))
    assert not np.any([rewards, terminated, truncated, info["turns"]])


@pytest.mark.parametrize(
    ("env_id", "arguments"),
    [("Negotiation-v0", {"user": "alex-like"}), ("CoffeeOrder-v0", {"history": True})],
)
def test_threads_change_nothing_also_after_a_fork(env_id, arguments):
    alone = run_lanes(env_id, arguments, 1)
    assert same(run_lanes(env_id, arguments, 3), alone)
    with warnings.catch_warnings(action="ignore"), multiprocessing.get_context("fork").Pool(1) as p:
        assert same(p.apply_async(run_lanes, (env_id, arguments, 2)).get(120), alone)


def run_lanes(env_id, arguments, threads):
    env = gym.make_vec(env_id, 100, threads=threads, **arguments)
    env.reset(seed=0)
    return play(env, 25)


@both_games
def test_envs_work_in_spawned_processes(env_id):
    spawned = gym.make_vec(f"dialogym:{env_id}", 1, "async", {"context": "spawn"})
    native = gym.make_vec(env_id, 1)
    try:
        assert same(spawned.reset(seed=4), native.reset(seed=4))
        assert same(play(spawned, 30), play(native, 30))
    finally:
        spawned.close()


@both_games
@pytest.mark.parametrize("make", [gym.make, lambda env_id: gym.make_vec(env_id, 3)])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_made_mid_dialogue_goes_on_alike(env_id, make, clone):
    env = make(env_id)
    env.reset(seed=5)
    play(env, 3)
    assert same(play(clone(env), 40), play(env, 40))


@every_game
def test_info_keeps_its_keys_and_nothing_is_shared_between_calls(env_id, arguments):
    env = gym.make(env_id, **arguments)
    results = [env.reset(seed=0), *play(env, 40)]
    keys = {"is_success", "outcome", "turns"} | ({"effort"} if "Coffee" in env_id else set())
    assert all(result[-1].keys() == keys for result in results)
    assert len({id(result[-1]) for result in results}) == len(results)
    assert not any(np.shares_memory(results[0][0], result[0]) for result in results[1:])


@every_game
def test_masks_can_be_reached_and_sampled_from(env_id, arguments):
    env = gym.make(env_id, **arguments)
    env.reset(seed=0)
    mask, space = env.get_wrapper_attr("action_masks")(), env.action_space
    assert mask.dtype == np.int8
    if space.shape:
        assert space.sample(tuple(np.split(mask, space.nvec.cumsum()[:-1]))) in space
    else:
        assert mask[space.sample(mask)]


@both_games
def test_global_random_state_is_left_alone(env_id):
    def state():
        return pickle.dumps((random.getstate(), np.random.get_state()))  # noqa: NPY002

    before = state()
    for env in gym.make(env_id, render_mode="ansi"), gym.make_vec(env_id, 2):
        env.reset()
        play(env, 30)
    assert state() == before


def test_unseeded_envs_differ():
    firsts = [gym.make("Negotiation-v0").reset()[0] for _ in range(2)]
    assert not np.array_equal(*firsts)


@pytest.mark.parametrize("make", [gym.make, lambda env_id, **kw: gym.make_vec(env_id, 2, **kw)])
@pytest.mark.parametrize(
    ("env_id", "chosen"),
    [("Negotiation-v0", {"user": "pu5"}), ("CoffeeOrder-v0", {"customer": "undecided"})],
)
def test_a_chosen_user_outlives_a_bare_reset(make, env_id, chosen):
    changed, built, default = make(env_id), make(env_id, **chosen), make(env_id)
    changed.reset(seed=0, options=chosen)
    built.reset(seed=0)
    default.reset(seed=0)
    results = play(changed, 200)
    assert same(results, play(built, 200))
    assert not same(results, play(default, 200))


@both_games
def test_a_dialogue_does_not_depend_on_earlier_ones(env_id):
    busy, idle = gym.make(env_id), gym.make(env_id)
    for env in busy, idle:
        env.reset(seed=2)
    for _ in range(5):
        busy.step(3)
        assert same(busy.reset(), idle.reset())
    assert same(play(busy, 30), play(idle, 30))


@both_games
@pytest.mark.parametrize("action", [-1, 312, 2**70, 1.0, float("nan"), None, "1", [1], [[1], 2]])
def test_an_action_outside_the_space_is_refused_and_changes_nothing(env_id, action):
    for make, wrong in [
        (lambda: gym.make(env_id).unwrapped, action),
        (lambda: gym.make_vec(env_id, 2), [0, action]),
    ]:
        env, untouched = make(), make()
        env.reset(seed=0)
        untouched.reset(seed=0)
        with pytest.raises(ValueError, match=r"action.* must be .*(5|4|311|312)"):
            env.step(wrong)
        assert same(play(env, 5), play(untouched, 5))


@pytest.mark.parametrize("action", [[10, 0, 0, 0, 0], [9, 0, 2, 0, 0], [0, 0, 0, 0, -1], [0, 0], 3])
def test_a_factored_action_outside_the_space_is_refused(action):
    env = gym.make("CoffeeOrder-v0", action_mode="factored").unwrapped
    env.reset()
    with pytest.raises(ValueError, match=r"below \[10, 6, 2, 3, 8\]"):
        env.step(action)


def test_stepping_without_a_dialogue_is_a_clear_error():
    env = gym.make("Negotiation-v0").unwrapped
    for unready in env, gym.make_vec("Negotiation-v0", 1):
        with pytest.raises(DialogueOver, match="call reset"):
            unready.step([0])
    env.reset()
    env.step(2)
    with pytest.raises(DialogueOver, match="call reset"):
        env.step(2)


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
@pytest.mark.parametrize(
    ("env_id", "arguments", "message"),
    [
        ("Negotiation-v0", {"user": "pu9"}, "user must be one of pu1.*'pu9'"),
        ("Negotiation-v0", {"user": {"kind": "shy"}}, "kind must be one of deterministic"),
        ("Negotiation-v0", {"user": {"error_rate": 1.5}}, "error_rate .* from 0 to 1; got 1.5"),
        ("Negotiation-v0", {"user": {"patience": float("nan")}}, "patience .* got nan"),
        ("Negotiation-v0", {"user": {"errorrate": 0}}, "no 'errorrate'; it takes .*error_rate"),
        ("Negotiation-v0", {"user": {"kind": "knn"}}, "needs a model"),
        ("Negotiation-v0", {"user": "nobody.json"}, "cannot read nobody.json"),
        ("Negotiation-v0", {"user": "alex-like", "slots": 5}, "with 4 slots, but this game has 5"),
        ("Negotiation-v0", {"slots": 1}, "slots .* from 2 to 64"),
        ("Negotiation-v0", {"slots": 65}, "slots .* from 2 to 64"),
        ("CoffeeOrder-v0", {"customer": "me"}, "customer must be one of regular, undecided"),
        ("CoffeeOrder-v0", {"customer": {"loyalty": 1.5}}, "loyalty .* from 0 to 1"),
        ("CoffeeOrder-v0", {"customer": {"usual": {"drink": "tea"}}}, "drink .* latte.*'tea'"),
        ("CoffeeOrder-v0", {"customer": {"usual": {"milk": "oat"}}}, "no 'milk'; it takes drink"),
        ("CoffeeOrder-v0", {"menu": {"drink": []}}, "'drink' must be a list of 1 to"),
        ("CoffeeOrder-v0", {"menu": {"drink": ["tea", "tea"]}}, "'drink' lists 'tea' twice"),
        ("CoffeeOrder-v0", {"menu": {s: list("abcdefghij") for s in "vwxyz"}}, "factored"),
        ("CoffeeOrder-v0", {"action_mode": "tree"}, "action_mode must be one of flat, factored"),
        ("CoffeeOrder-v0", {"drift": -0.1}, "drift .* from 0 to 1"),
        ("CoffeeOrder-v0", {"terse": "no"}, "terse must be True or False"),
    ],
)
def test_a_wrong_argument_is_named(make, env_id, arguments, message):
    with pytest.raises(ValueError, match=message):
        make(env_id, **arguments)
