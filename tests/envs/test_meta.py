import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from dialogym import MetaEpisode, VectorMetaEpisode
from dialogym.errors import DialogueOver, InputError

ENVS = [
    ("CoffeeOrder-v0", {}),
    ("CoffeeOrder-v0", {"action_mode": "factored"}),
    ("Negotiation-v0", {"user": "pu4"}),
]
DRINKS = ["latte", "cappuccino", "americano"]


def drinker(drink):
    return {"usual": {"drink": drink}, "loyalty": 1}


def drinks_of_an_episode(env, **reset):
    env.reset(**reset)
    drinks, over = [], False
    while not over:
        for action in range(4):
            observation = env.step(action)[0]
        drinks.append(DRINKS[observation[:6].argmax()])
        over = env.step(4)[2]
    return drinks


@pytest.mark.filterwarnings("error", "ignore:.*different from the unwrapped version")
@pytest.mark.parametrize(("env_id", "arguments"), ENVS)
def test_gymnasiums_checker_passes(env_id, arguments):
    users = ["pu1", "pu5"] if env_id == "Negotiation-v0" else ["regular", "undecided"]
    check_env(MetaEpisode(gym.make(env_id, **arguments), 3, users))


@pytest.mark.parametrize(
    "users", [list(map(drinker, DRINKS)), lambda rng: drinker(rng.choice(DRINKS))]
)
def test_a_user_is_drawn_for_each_episode_and_stays(users):
    env = MetaEpisode(gym.make("CoffeeOrder-v0"), 3, users)

    def episodes(seed):
        return [drinks_of_an_episode(env, seed=None if later else seed) for later in range(12)]

    played = episodes(0)
    assert {tuple(drinks) for drinks in played} == {(drink,) * 3 for drink in DRINKS}
    assert episodes(0) == played != episodes(1)
    for drink in DRINKS:
        assert drinks_of_an_episode(env, seed=0, options={"customer": drinker(drink)})[0] == drink


def test_an_episode_is_the_plain_envs_dialogues_end_to_end():
    env, plain = MetaEpisode(gym.make("CoffeeOrder-v0"), 2), gym.make("CoffeeOrder-v0")
    width = plain.observation_space.shape[0]
    observation, info = env.reset(seed=4)
    np.testing.assert_array_equal(observation[:width], plain.reset(seed=4)[0])
    assert observation[width:].tolist() == [0] * (312 + width) + [1, 0, 0, 0]
    keys = info.keys()
    for turn, action in enumerate([0, 1, 2, 3, 4] + [7] * 20, 1):
        observation, reward, terminated, truncated, info = env.step(action)
        expected, expected_reward, *_ = plain.step(action)
        assert (reward, terminated, truncated) == (expected_reward, turn == 25, False)
        assert (info["dialogue"], info["dialogue_ended"]) == (turn > 5, turn in (5, 25))
        assert info.keys() == keys
        if turn == 5:
            expected = plain.reset()[0]
            assert observation[-4:] == pytest.approx([1, np.tanh(1.15 / 2), 1, 0.5])
        elif turn < 25:
            assert observation[env.layout["action"]].nonzero()[0].tolist() == [action]
            assert not observation[-4:-1].any()
        np.testing.assert_array_equal(observation[:width], expected)
        assert observation in env.observation_space
    with pytest.raises(DialogueOver):
        env.step(0)


def test_the_tip_of_a_dialogue_is_shown_throughout_the_next():
    customer = {"usual": {"drink": "tea"}, "loyalty": 1, "tips": [1.5, 0]}
    game = gym.make("CoffeeOrder-v0", menu={"drink": ["tea", "milk"]}, tips=True, customer=customer)
    env = MetaEpisode(game, 3)
    env.reset(seed=0)
    shown = [env.step(action)[0] for action in (0, 1, 0)]
    tips = [row[env.layout["previous"]][game.unwrapped.layout["tip"]].item() for row in shown]
    assert tips == [0, 1.5, 1.5]
    assert all(row in env.observation_space for row in shown)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
@pytest.mark.parametrize(("env_id", "arguments"), ENVS)
def test_each_lane_of_the_vector_wrapper_equals_the_scalar_one(env_id, arguments, mode):
    ours = VectorMetaEpisode(gym.make_vec(env_id, 3, autoreset_mode=mode, **arguments), 2)
    theirs = gym.vector.SyncVectorEnv(
        [lambda: MetaEpisode(gym.make(env_id, **arguments), 2)] * 3, autoreset_mode=mode
    )
    np.testing.assert_array_equal(ours.reset(seed=5)[0], theirs.reset(seed=5)[0])
    ours.action_space.seed(0)
    episodes = 0
    for _ in range(90):
        actions = ours.action_space.sample()
        (*arrays, info), (*expected, expected_info) = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(arrays, expected)
        assert info.keys() == expected_info.keys()
        for key in ("dialogue", "dialogue_ended", "is_success"):
            np.testing.assert_array_equal(info[key], expected_info[key])
        episodes += (over := arrays[2]).sum()
        if over.any() and mode == "SameStep":
            finals = [np.stack(source["final_obs"][over]) for source in (info, expected_info)]
            np.testing.assert_array_equal(*finals)
        if over.any() and mode == "Disabled":
            openings = [env.reset(options={"reset_mask": over})[0] for env in (ours, theirs)]
            np.testing.assert_array_equal(*openings)
    assert episodes >= 6


def test_each_lane_draws_a_user_for_each_episode_unless_it_is_given_one():
    native = gym.make_vec("CoffeeOrder-v0", 4, autoreset_mode="SameStep")
    envs = VectorMetaEpisode(native, 2, list(map(drinker, DRINKS)))

    def drinks(episodes, **reset):
        envs.reset(**reset)
        steps = [envs.step(np.full(4, turn % 5))[0] for turn in range(10 * episodes)]
        return np.array(steps)[::5, :, :6].argmax(axis=-1).reshape(episodes, 2, 4)

    played = drinks(12, seed=0)
    assert (played[:, 0] == played[:, 1]).all()
    assert all(set(lane) == {0, 1, 2} for lane in played[:, 0].T)
    assert (drinks(12, seed=0) == played).all()
    assert (drinks(12, seed=1) != played).any()
    given = drinks(2, options={"customer": drinker("mocha"), "_customer": np.arange(4) == 1})
    assert (given == 3).nonzero()[2].tolist() == [1, 1]


def test_a_copy_made_in_mid_episode_goes_on_alike():
    env = MetaEpisode(gym.make("Negotiation-v0"), 2, ["pu1", "pu4", "pu5"])
    env.reset(seed=0)
    env.step(2)
    copy = pickle.loads(pickle.dumps(env))
    np.testing.assert_equal([copy.step(3), copy.reset()], [env.step(3), env.reset()])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda env: MetaEpisode(env, 0), "dialogues must be"),
        (lambda env: MetaEpisode(env, 2, []), "users must be"),
        (lambda env: MetaEpisode(env, 2, "pu1"), "users must be"),
        (lambda env: MetaEpisode(env, 2, ["pu9"]).reset(), "user must be"),
        (lambda env: MetaEpisode("Negotiation-v0", 2), "env must be a game from gym.make"),
        (lambda env: VectorMetaEpisode(env, 2), "env must be a game from gym.make_vec"),
    ],
)
def test_wrong_arguments_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make(gym.make("Negotiation-v0"))
