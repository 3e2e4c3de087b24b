from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

from dialogym.agents.summaries import FADING, PastDialogues, PastOffers, PastOrders, PastReplies
from dialogym.envs.memory import Observer
from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.rules import Move
from dialogym.transfer.sb3.task_sampler import SourceDialogues

ASK_ALL_AND_PAY = range(5)


def remembering(env_id, memory, dialogues, lanes=1, **arguments):
    native = gym.make_vec(env_id, lanes, autoreset_mode="Disabled", **arguments)
    sampler = SimpleNamespace(env=native, meet=lambda lanes: dialogues, count_step=lambda: None)
    observer = Observer(native.single_observation_space, lanes, memory(native.layout, lanes))
    return SourceDialogues(sampler, observer)


def test_past_orders_agree_with_the_games_own_history():
    env = remembering("CoffeeOrder-v0", PastOrders, 100, lanes=3, history=True)
    layout = env.unwrapped.layout
    env.reset(seed=0)
    for actions in [ASK_ALL_AND_PAY] * 6 + [[0] * 20]:  # The last is never paid for.
        for action in actions:
            env.step(np.full(3, action))
        shown = env.reset()[0]
    shares = shown[:, layout["shares"]] * shown[:, layout["orders"]]
    assert shown[:, -38:-19] == pytest.approx(shares)
    row = shown[:, layout["orders"].stop :]
    assert row[:, 0] == pytest.approx(6 / 7)
    assert row[:, 1] == pytest.approx(shares[:, :6].max(axis=1))
    assert shown in env.observation_space


def test_recent_orders_and_those_of_this_time_of_day_are_kept_apart_and_then_forgotten():
    customer = {
        "orders": [{"drink": drink} for drink in ("tea", "wine", "tea")],
        "times": ["2024-01-01T08:00", "2024-01-01T20:00", "2024-01-02T08:00"],
    }
    menu = {"drink": ["tea", "wine"]}
    env = remembering("CoffeeOrder-v0", PastOrders, 3, menu=menu, customer=customer, context=True)
    rows = [env.reset(seed=0)[0][0, -6:]]
    for _ in range(3):
        assert env.step([0])[0][0, -6:].tolist() == rows[-1].tolist()
        env.step([1])
        rows.append(env.reset()[0][0, -6:])
    recent = np.array([FADING, 1]) / (FADING + 2)
    assert rows[2] == pytest.approx([1 / 3, 1 / 3, *recent, 1 / 2, 0])
    assert not rows[3].any()


def test_with_tips_past_orders_show_the_drinks_had_and_the_best_tipped():
    customer = {"usual": {"drink": "tea"}, "loyalty": 1, "openness": 1, "tips": [1, 0.5, 2]}
    menu = {"drink": ["tea", "milk", "wine"]}
    env = remembering("CoffeeOrder-v0", PastOrders, 9, menu=menu, customer=customer, tips=True)
    for suggestion in 2, 3:
        env.reset()
        env.step([suggestion])
        shown = env.step([1])[0]
    assert shown[0, -6:] == pytest.approx([1, 1, 0, np.tanh(1), 0, 0])


def test_past_replies_tell_users_apart_once_a_dialogue_has_ended():
    users = [{"kind": kind} for kind in ("always-accept", "always-best")]
    env = remembering("Negotiation-v0", lambda _, lanes: PastReplies(lanes), 9, 2, user=users)
    env.reset(seed=0)
    shown, _, ended, *_ = env.step(np.full(2, Action.NEXT_BEST))
    assert ended.tolist() == [True, False]
    assert shown[0, -10:-5].tolist() == [0.5, 0, 0.5, 0, 0]
    assert not shown[1, -20:].any()
    env.reset(options={"reset_mask": ended})
    shown = env.step(np.full(2, Action.END))[0]
    assert shown[:, -10:-5].tolist() == [[0.5, 0, 0.5, 0, 0], [0.5, 0.5, 0, 0, 0]]
    assert shown[1, -4:].sum() >= 0.5


def test_past_offers_follow_a_slot_wherever_it_stands_among_the_systems_own():
    user = {"kind": "always-best", "error_rate": 0, "usual_costs": [0.9, 0.8, 0, 0.7], "loyalty": 1}
    env = remembering("Negotiation-v0", PastOffers, 99, user=user, action_mode="free")
    shown, ranks = env.reset(seed=0)[0], set()

    def rank_of(slot):
        return env.unwrapped.layout.read(shown[0, :-32]).slots.index(slot)

    for _ in range(9):
        ranks.add(rank_of(2))
        env.step([Move.PROPOSE + rank_of(0)])
        assert env.step([Move.END])[2].all()
        shown = env.reset()[0]
    offered, taken, refused = shown[0, -12:].reshape(3, 4)[:, [rank_of(slot) for slot in range(4)]]
    assert len(ranks) > 1
    assert offered == pytest.approx([0, 0, 0.9, 0])
    assert refused == pytest.approx([0.9, 0, 0, 0])
    assert not taken.any()


def test_past_dialogues_hold_means_of_all_and_of_the_recent():
    def memory(layout, lanes):
        return PastDialogues(layout.space(), gym.spaces.Discrete(5), lanes)

    env = remembering("Negotiation-v0", memory, 9, user={"kind": "always-accept"})
    env.reset(seed=0)
    reward = env.step([Action.NEXT_BEST])[1].item()
    env.reset()
    shown = env.step([Action.END])[0]
    overall, recent = shown[0, 29:].reshape(2, -1)[:, :8]
    agreed = np.array([1, np.tanh(reward / 2), 0, 0, 0, 1, 0])
    assert overall == pytest.approx([2 / 3, *agreed / 3])
    assert recent == pytest.approx(np.array([1 + FADING, *FADING * agreed]) / (2 + FADING))
    assert shown in env.observation_space
