import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3.common import env_util
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.monitor import load_results
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

from dialogym.agents.sb3 import NativeVecEnv, make_vec_env
from dialogym.envs.meta import MetaEpisode
from dialogym.errors import DialogueOver, InputError

ENVS = [
    ("CoffeeOrder-v0", {}),
    ("CoffeeOrder-v0", {"action_mode": "factored", "history": True, "drift": 0.2}),
    ("CoffeeOrder-v0", {"context": True, "error_rate": 0.2, "render_mode": "ansi"}),
    ("Negotiation-v0", {}),
    ("Negotiation-v0", {"user": "alex-like"}),
    ("Negotiation-v0", {"user": "pu4", "slots": 9, "render_mode": "ansi"}),
]

pytestmark = pytest.mark.filterwarnings("ignore:.*render_mode='rgb_array'")


def sb3s_own(env_id, count, seed, **arguments):
    return env_util.make_vec_env(env_id, count, seed, env_kwargs=arguments)


def assert_same_steps(ours, theirs, steps):
    """Mostly sensible actions, so that dialogues end in every way. Returns the last infos."""
    np.testing.assert_array_equal(ours.reset(), theirs.reset())
    assert ours.reset_infos == theirs.reset_infos
    space, ends = ours.action_space, []
    space.seed(0)
    for _ in range(steps):
        masks = get_action_masks(ours)
        np.testing.assert_array_equal(masks, get_action_masks(theirs))
        sensible = [space.sample() if space.shape else space.sample(mask) for mask in masks[1:]]
        actions = np.array([space.sample(), *sensible])
        (*arrays, infos), (*expected, expected_infos) = ours.step(actions), theirs.step(actions)
        for array, wanted in zip(arrays, expected, strict=True):
            np.testing.assert_array_equal(array, wanted, strict=True)
        for info, wanted in zip(infos, expected_infos, strict=True):
            assert info.keys() == wanted.keys()
            if "episode" in info:
                ends.append(info)
                own, other = info.pop("episode"), wanted.pop("episode")
                assert (own["r"], own["l"]) == pytest.approx((other["r"], other["l"]), abs=1e-6)
                last = info.pop("terminal_observation"), wanted.pop("terminal_observation")
                np.testing.assert_array_equal(*last)
            assert info == wanted
            assert list(map(type, info.values())) == [type(wanted[key]) for key in info]
    return ends


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("env_id", "arguments"), ENVS)
def test_sb3s_checker_passes_without_warnings(env_id, arguments):
    env = gym.make(env_id, **arguments)
    assert isinstance(env.observation_space, gym.spaces.Box)
    check_env(env, skip_render_check=False)
    check_env(MetaEpisode(env, 3))


@pytest.mark.parametrize(("env_id", "arguments"), ENVS)
def test_it_equals_sb3s_own_vec_env_of_the_scalar_env(env_id, arguments):
    ours, theirs = make_vec_env(env_id, 5, 7, **arguments), sb3s_own(env_id, 5, 7, **arguments)
    ends = assert_same_steps(ours, theirs, 70)
    assert {info["is_success"] for info in ends} == {True, False}
    assert any(info["TimeLimit.truncated"] for info in ends) == (env_id == "CoffeeOrder-v0")
    assert ours.env_method("text", indices=[1, 3]) == theirs.env_method("text", indices=[1, 3])
    if "render_mode" in arguments:
        assert list(ours.render()) == theirs.env_method("render")


@pytest.mark.parametrize(
    "options", [{"user": "pu5"}, [{"user": "pu5"}, {}, {"user": {"kind": "random"}}]]
)
def test_set_options_changes_users_for_good(options):
    ours, theirs = make_vec_env("Negotiation-v0", 3, 0), sb3s_own("Negotiation-v0", 3, 0)
    for _ in range(2):  # The second time there is no seed to hide a reset too many.
        for env in (ours, theirs):
            env.set_options(options)
        assert assert_same_steps(ours, theirs, 20)
        assert assert_same_steps(ours, theirs, 20)


@pytest.mark.parametrize("env_id", ["CoffeeOrder-v0", "Negotiation-v0"])
def test_max_episode_steps_cuts_dialogues_as_gymnasium_does(env_id):
    ours, theirs = (make(env_id, 5, 0, max_episode_steps=2) for make in (make_vec_env, sb3s_own))
    assert any(info["TimeLimit.truncated"] for info in assert_same_steps(ours, theirs, 30))


def test_monitor_dir_holds_what_sb3s_own_would(tmp_path):
    ours = make_vec_env("Negotiation-v0", 3, 0, monitor_dir=tmp_path / "ours")
    theirs = env_util.make_vec_env("Negotiation-v0", 3, 0, monitor_dir=str(tmp_path / "theirs"))
    ends = assert_same_steps(ours, theirs, 20)
    ours.close(), theirs.close()
    logs = [load_results(tmp_path / name).round(6) for name in ("ours", "theirs")]
    episodes, expected = (sorted(zip(log["l"], log["r"], strict=True)) for log in logs)
    assert len(episodes) == len(ends)
    assert episodes == expected


def test_a_method_from_get_attr_answers_for_its_own_env():
    ours, theirs = make_vec_env("CoffeeOrder-v0", 3, 0), sb3s_own("CoffeeOrder-v0", 3, 0)
    assert_same_steps(ours, theirs, 3)
    for name in ("action_masks", "text"):
        for own, other in zip(ours.get_attr(name), theirs.get_attr(name), strict=True):
            np.testing.assert_array_equal(own(), other(), strict=True)


def test_each_env_may_have_a_user_of_its_own():
    env = make_vec_env("dialogym:Negotiation-v0", 2, 0, env_kwargs={"user": ["pu5", "pu6"]})
    env.reset()
    assert env.step(np.array([3, 3]))[2].tolist() == [False, True]


def test_payment_on_the_last_turn_is_a_success_and_no_timeout():
    env = make_vec_env("CoffeeOrder-v0", 2, 0)
    opening = env.reset()
    for action in [0] * 16 + [1, 2, 3]:
        env.step(np.array([action, action]))
    observations, _, dones, (paid, late) = env.step(np.array([4, 0]))
    assert dones.all()
    assert (paid["is_success"], paid["TimeLimit.truncated"]) == (True, False)
    assert (late["is_success"], late["TimeLimit.truncated"]) == (False, True)
    np.testing.assert_array_equal(observations, opening)
    assert late["terminal_observation"][env.get_attr("layout")[0]["turn"]] == 1


def test_infos_are_never_shared():
    env = make_vec_env("CoffeeOrder-v0", 2, 0)
    env.reset()
    first, second = env.step(np.zeros(2, int))[3]
    first["mine"] = 1
    env.reset()
    assert not any("mine" in info for info in [second, *env.step(np.zeros(2, int))[3]])


def test_masks_reach_sb3_through_its_wrappers_and_from_other_processes():
    ours = VecNormalize(make_vec_env("CoffeeOrder-v0", 2, 0))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
        theirs = SubprocVecEnv([lambda: gym.make("dialogym:CoffeeOrder-v0")] * 2, "fork")
    try:
        for env in (ours, theirs):
            assert is_masking_supported(env)
            env.reset()
            env.step(np.array([0, 1]))
        masks = get_action_masks(theirs)
    finally:
        theirs.close()
    assert masks[:, :5].tolist() == [[0, 1, 1, 1, 0], [1, 0, 1, 1, 0]]
    np.testing.assert_array_equal(get_action_masks(ours), masks)


def test_a_pickled_copy_goes_on_alike():
    env, actions = make_vec_env("Negotiation-v0", 3, 0), np.array([1, 3, 0])
    env.reset()
    env.step(actions)
    copy = pickle.loads(pickle.dumps(env))
    np.testing.assert_array_equal(copy.step(actions)[0], env.step(actions)[0])


@pytest.mark.parametrize("render_mode", [None, "ansi"])
def test_mistakes_in_use_are_named(render_mode):
    env = make_vec_env("Negotiation-v0", 2, render_mode=render_mode)
    with pytest.raises(DialogueOver):
        env.step(np.array([0, 0]))
    env.reset()
    with pytest.raises(InputError, match="action of lane 1"):
        env.step(np.array([0, 5]))
    with pytest.raises(AttributeError, match="set_options"):
        env.set_attr("user", "pu2")
    assert not env.has_attr("user")
    assert env.step(np.array([2, 2]))[2].all()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: make_vec_env("CartPole-v1"), "one of Track-v0, CoffeeOrder-v0, Negotiation-v0"),
        (lambda: make_vec_env("Negotiation-v0", 0), "n_envs must be"),
        (lambda: make_vec_env("Negotiation-v0", seed=-1), "seed must be"),
        (lambda: make_vec_env("Negotiation-v0", user="pu9"), "user must be"),
        (lambda: make_vec_env("Negotiation-v0", max_episode_steps=0), "max_episode_steps must"),
        (lambda: make_vec_env("Negotiation-v0", monitor_dir=__file__), "cannot write"),
        (lambda: make_vec_env("Negotiation-v0", vec_env_cls=SubprocVecEnv), "vec_env_cls needs"),
        (lambda: NativeVecEnv(gym.make_vec("Negotiation-v0", 2)), "must be Disabled"),
    ],
)
def test_wrong_arguments_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
