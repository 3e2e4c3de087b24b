import json

import gymnasium as gym
import pytest
from gymnasium.utils.env_checker import check_env

from dialogym import InputError, TextDialogue

MORE = 12
TRIALS = [
    {"figure": "C", "messages": ["a kneeling person", "facing left"]},
    {"figure": "H", "messages": ["a tall house"]},
    {"figure": "C", "messages": ["kneeling"]},
]


def make(trials=TRIALS, **arguments):
    return gym.make("dialogym:Tangrams-v0", speaker={"trials": trials}, **arguments).unwrapped


def test_gymnasiums_checker_passes():
    check_env(gym.make("dialogym:Tangrams-v0").unwrapped)


def test_a_dialogue_follows_the_rules():
    env = make(render_mode="ansi")
    env.reset(options={"trial": 0})
    assert [env.step(action)[1:3] for action in (MORE, MORE)] == [(-0.1, False)] * 2
    observation, reward, terminated, _, info = env.step(2)
    assert (reward, terminated) == (1, True)
    assert info == {"is_success": True, "figure": 2, "repetition": 1}
    assert observation[2:].argmax() == 2
    assert env.render().splitlines()[::2] == [
        "Speaker: a kneeling person",
        "Speaker: facing left",
        "Speaker: That is all I can say about it.",
        "Speaker: Yes, it was C.",
    ]
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)


def test_a_wrong_pick_and_a_fifth_request_are_misses():
    env = make()
    env.reset(options={"trial": 2})
    assert env.step(0)[1:] == (0, True, False, {"is_success": False, "figure": 2, "repetition": 2})
    env.reset(options={"trial": 1})
    steps = [env.step(MORE) for _ in range(5)]
    assert [step[2] for step in steps] == [False] * 4 + [True]
    assert (steps[-1][1], steps[-1][4]["is_success"], env.text()) == (-0.1, False, "No, it was H.")


def test_nothing_depends_on_the_figure_before_the_pick():
    def shown(figure):
        earlier = [{"figure": "A", "messages": ["earlier"]}]
        env = make([*earlier, {"figure": figure, "messages": ["one", "two"]}], render_mode="ansi")
        results = [env.reset(options={"trial": 1})]
        seen = []
        for _ in range(5):
            observation, *rest = results[-1]
            seen += [observation.tolist(), rest, env.action_masks().tolist(), env.render()]
            seen.append(env.text_interface.instructions(observation))
            results.append(env.step(MORE))
        return json.dumps(seen)

    assert len({shown(figure) for figure in "ABCDEFGHIJKL"}) == 1


def test_figures_are_interleaved_but_each_keeps_its_order():
    env, orders = make(), set()
    for seed in range(30):
        env.reset(seed=seed)
        order = [env.text()]
        for _ in range(2):
            env.reset()
            order.append(env.text())
        assert order.index("a kneeling person") < order.index("kneeling")
        orders.add(tuple(order))
    assert len(orders) == 3


@pytest.mark.parametrize(
    ("trials", "cause"),
    [
        ([], "speaker must be"),
        ([{"figure": "M", "messages": ["x"]}], r"trials\[0\].figure"),
        ([{"figure": "A", "messages": "x"}], r"trials\[0\].messages"),
        ([{"figure": "A", "messages": []}], r"trials\[0\].messages"),
    ],
)
def test_a_bad_speaker_is_refused_with_its_cause(trials, cause):
    with pytest.raises(InputError, match=cause):
        make(trials)


@pytest.mark.parametrize(
    ("reply", "picked"),
    [
        *[(reply, True) for reply in ("C", "c.", "**C**", "Figure C", "I think it's C.")],
        ("I pick figure C because of the knee", True),
        ('{"name": "pick", "arguments": {"figure": "C"}}', True),
        ("<think>Maybe H.</think>C", True),
        *[(reply, False) for reply in ("Tell me more.", "Can you say more?")],
        *[(reply, None) for reply in ("A or C", "Not C.", "A bird", "an L shape", "M", "")],
        ("Last time it was C.", None),
    ],
)
def test_a_reply_is_read_rightly_or_refused(reply, picked):
    env = TextDialogue(make(TRIALS[:1]))
    env.reset(seed=0)
    words, reward, terminated, *_ = env.step(reply)
    assert (reward, terminated) == ((1, True) if picked else (-0.1, False))
    assert ("not understood" in words) == (picked is None)
