import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from dialogym import InputError, load_track, make_track
from dialogym.agents.sb3 import make_vec_env
from dialogym.benchmarks.tracks.built_in import BUILT_IN
from dialogym.errors import DialogueOver

TEA_DRINKER = {"usual": {"drink": "tea"}, "loyalty": 1, "tips": [1.5, 0]}
TEA_HOUSE = {
    "name": "tea",
    "game": "coffee",
    "menu": {"drink": ["tea", "milk"]},
    "rules": {"tips": True},
    "population": {"type": "listed", "sources": [TEA_DRINKER], "targets": ["regular"]},
    "budgets": {"learning": 2},
}
ASK, PAY = [0, 0], [1, 0]


def shortened(name, learning=3):
    track = load_track(name)
    return track.model_copy(
        update={"budgets": track.budgets.model_copy(update={"learning": learning})}
    )


@pytest.mark.parametrize("name", [name for name in BUILT_IN if not name.startswith("language")])
def test_gymnasiums_checker_passes_and_an_episode_has_the_tracks_dialogues(name):
    env = gym.make("dialogym:Track-v0", track=shortened(name))
    with warnings.catch_warnings(action="error"):
        check_env(env.unwrapped, skip_render_check=name != "coffee-mixed")
    env.reset(seed=0)
    env.action_space.seed(0)
    dialogues, terminated = 0, False
    while not terminated:
        observation, _, terminated, truncated, info = env.step(env.action_space.sample())
        assert observation in env.observation_space
        assert (info["dialogue"], truncated) == (dialogues, False)
        dialogues += info["dialogue_ended"]
    assert dialogues == 3
    with pytest.raises(DialogueOver, match="reset"):
        env.step(env.action_space.sample())


@pytest.mark.parametrize(
    ("name", "mode"),
    [("coffee-mixed", "factored"), ("negotiation-cold", "flat"), ("negotiation-calendar", "free")],
)
def test_the_default_action_mode_is_one_in_which_a_policy_can_do_well(name, mode):
    assert gym.make("Track-v0", track=name).unwrapped.action_mode == mode


def test_the_parts_of_an_observation_and_the_words_around_a_dialogues_end():
    env = gym.make("Track-v0", track=make_track(TEA_HOUSE), render_mode="ansi").unwrapped

    def parts(observation):
        return {name: observation[place].tolist() for name, place in env.layout.items()}

    opening = parts(env.reset(seed=0)[0])
    assert [name for name, part in opening.items() if any(part)] == ["game", "first"]
    asked = parts(env.step(ASK)[0])
    assert (asked["action"], asked["first"]) == ([1, 0, 0, 0, 1, 0], [0])
    assert asked["reward"] == pytest.approx([np.tanh(0.05 / 2)])
    assert env.action_masks().tolist() == [0, 1, 0, 0, 1, 1]
    observation, reward, terminated, _, info = env.step(PAY)
    paid = parts(observation)
    assert (reward, terminated, info["is_success"]) == (pytest.approx(2.45), False, True)
    assert (paid["game"], paid["first"]) == (opening["game"], [1])
    assert paid["action"] == [0, 1, 0, 0, 1, 0]
    assert paid["reward"] + paid["progress"] == pytest.approx([np.tanh(2.45 / 2), 1 / 11])
    assert paid["previous"][env.game_layout["tip"]] == [1.5]
    farewell, greeting = env.text().split("\n")
    assert "1.5" in farewell
    assert env.render().endswith(f"{farewell}\n\nCustomer: {greeting}")
    later = parts(env.step(ASK)[0])
    assert (later["previous"], later["summary"]) == (paid["previous"], paid["summary"])
    assert any(later["summary"])
    assert "\n" not in env.text()
    assert parts(env.reset()[0]) == opening
    assert len(env.render().splitlines()) == 1


def test_without_the_summary_the_rest_is_the_same():
    full, bare = (gym.make("Track-v0", summary=summary) for summary in (True, False))
    width = full.unwrapped.layout["summary"].start
    assert np.array_equal(full.reset(seed=1)[0][:width], bare.reset(seed=1)[0])
    for action in [0, 1, 2, 3, 4] * 2:
        observations = [env.step([action, 0, 0, 0, 0])[0] for env in (full, bare)]
        assert np.array_equal(observations[0][:width], observations[1])


def episodes(mode, seed=0, lanes=3):
    """The observations of each of the first episodes, asking for every slot and then paying."""
    envs = gym.make_vec("Track-v0", lanes, track=shortened("coffee-cold"), autoreset_mode=mode)
    observations, played = envs.reset(seed=seed)[0], []
    for _ in range(4):
        rows = [observations]
        for turn in range(15):
            observations, _, over, _, info = envs.step(np.tile([turn % 5, 0, 0, 0, 0], (lanes, 1)))
            rows.append(info.get("final_obs", observations))
        assert over.all()
        if mode == "NextStep":
            observations, rewards, over, _, _ = envs.step(envs.action_space.sample())
            assert not np.any([rewards, over])
        elif mode == "Disabled":
            observations, _ = envs.reset(options={"reset_mask": over})
        played.append(rows)
    return np.array(played)


def test_all_autoreset_modes_give_the_same_episodes_each_with_a_new_user():
    played = episodes("Disabled")
    assert np.array_equal(played, episodes("NextStep"))
    assert np.array_equal(played, episodes("SameStep"))
    assert not np.array_equal(played, episodes("Disabled", seed=1))
    assert (played[:, 0] == played[0, 0, 0]).all()  # Nothing is left of the user before.
    usuals = np.median(played[:, [4, 9, 14], :, :19], axis=1).reshape(-1, 19)
    assert len(np.unique(usuals, axis=0)) >= 10


@pytest.mark.parametrize("composite", [False, True])
def test_a_plain_games_recorded_sources_each_play_all_their_dialogues(riddles, composite):
    track = riddles(composite=composite)
    check_env(gym.make("Track-v0", track=track).unwrapped)
    envs = gym.make_vec("Track-v0", 2, track=track, autoreset_mode="SameStep")
    envs.reset(seed=0)
    heard, finished = envs.texts(), set()
    for _ in range(20):
        observations, _, over, _, _ = envs.step(envs.action_space.sample())
        assert observations in envs.observation_space
        for lane, text in enumerate(envs.texts()):
            if over[lane]:
                finished.add(heard[lane])
            heard[lane] = text if over[lane] else f"{heard[lane]} {text}"
    assert finished == {"ab That was 2.\nabc", "cd That was 2.\ncde That was 3.\ncdefg"}
    with pytest.raises(InputError, match="recorded people"):
        envs.reset(options={"user": ["a"]})


def test_the_sb3_adapter_reports_whole_episodes():
    envs = make_vec_env("Track-v0", 2, seed=0, track=shortened("coffee-mixed"))
    envs.reset()
    for turn in range(15):
        observations, _, dones, infos = envs.step(np.tile([turn % 5, 0, 0, 0, 0], (2, 1)))
        assert dones.tolist() == [turn == 14] * 2
    assert (infos[1]["episode"]["r"], infos[1]["episode"]["l"]) == (pytest.approx(3 * 1.15), 15)
    assert infos[1]["terminal_observation"].shape == observations[1].shape
    assert envs.env_method("action_masks")[0][:5].tolist() == [1, 1, 1, 1, 0]


def test_a_copy_made_in_mid_episode_goes_on_alike():
    env = gym.make("Track-v0", track=shortened("negotiation-calendar"))
    env.reset(seed=0)
    env.step(2)
    copy = pickle.loads(pickle.dumps(env))
    np.testing.assert_equal([copy.step(3), copy.reset()], [env.step(3), env.reset()])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"track": "coffee"}, "track must be one of"),
        ({"summary": "no"}, "summary must be"),
        ({"action_mode": "free"}, "action_mode must be"),
        ({"action_mode": "text"}, "action_mode must be"),
        ({"track": "coffee-large", "action_mode": "flat"}, "action_mode on this track"),
    ],
)
def test_wrong_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        gym.make("Track-v0", **arguments)
