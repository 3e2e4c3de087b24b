from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from dialogym.envs.coffee.menu import Menu
from dialogym.envs.coffee.rules import CoffeeOutcome

MENU = Menu()
PAY, USUAL = 4, [4, 0, 0, 0]
LOYAL = {"usual": MENU.order(USUAL), "loyalty": 1}


def offer(values):
    return int(MENU.flatten([MENU.offer, *values]))


def make(customer=LOYAL, **arguments):
    env = gym.make("CoffeeOrder-v0", customer=customer, **arguments).unwrapped
    env.reset(seed=0)
    return env


def in_lanes(actions, lanes=40_000, **arguments):
    """The env, and the return, last observation and last info of these actions in each lane."""
    env = gym.make_vec("CoffeeOrder-v0", lanes, **arguments)
    env.reset(seed=0)
    steps = [env.step(np.full(lanes, action)) for action in actions]
    return env, sum(step[1] for step in steps), steps[-1][0], steps[-1][4]


def orders(env, count):
    """The time of day and the order of so many dialogues."""
    found = []
    for _ in range(count):
        seen = env.step(env.action_space.n - 1)[0]
        found.append((int(env.layout.time(seen)), *env.layout.settled(seen).tolist()))
        env.reset()
    return np.array(found)


def test_asking_for_everything_returns_exactly_1_15():
    _, returns, _, info = in_lanes(range(5), 100, customer="undecided")
    assert returns == pytest.approx(1.15)
    assert info["is_success"].all()
    assert (info["turns"] == 5).all()
    assert (info["effort"] == 4).all()


def test_offering_a_regular_the_usual_returns_1_8125():
    assert in_lanes([offer(USUAL), PAY])[1].mean() == pytest.approx(1.8125, abs=0.012)


def test_actions_are_numbered_as_documented():
    assert make().action_space == gym.spaces.Discrete(312)
    assert make(action_mode="factored").action_space.nvec.tolist() == [10, 6, 2, 3, 8]
    assert MENU.factored[[0, 4, 5, 11, 23, 24, 25, 311]].tolist() == [
        [0, 0, 0, 0, 0],
        [4, 0, 0, 0, 0],
        [5, 0, 0, 0, 0],
        [6, 0, 0, 0, 0],
        [8, 0, 0, 0, 7],
        [9, 0, 0, 0, 0],
        [9, 0, 0, 0, 1],
        [9, 5, 1, 2, 7],
    ]
    assert MENU.flatten(MENU.factored).tolist() == list(range(312))


def plain_turn(settled, head, values):
    """The reward table in plain Python: the gain, the effort, and whether it puzzles."""
    named = {9: range(4)}.get(head, [] if head == PAY else [head % 5])
    if settled & set(named) or (head == PAY and len(settled) < 4):
        return -0.2, 0, True
    settled.update(named)
    if head <= PAY:
        return (1, 0, False) if head == PAY else (0.1, 1, False)
    wrong = sum(values[slot] != USUAL[slot] for slot in named)
    return 0.3 * (len(named) - wrong) - 0.2 * wrong, wrong, False


@given(st.lists(st.integers(0, 23) | st.integers(0, 311), max_size=19))
def test_both_action_modes_follow_a_plain_version_of_the_rules(actions):
    flat, factored = make(), make(action_mode="factored")
    settled, effort = set(), 0
    for action in actions:
        head, *values = MENU.factored[action].tolist()
        gain, said, puzzled = plain_turn(settled, head, values)
        effort += said
        assert flat.action_masks()[action] == factored.action_masks()[head] == (not puzzled)
        seen, reward, paid, _, info = flat.step(action)
        assert np.array_equal(factored.step([head, *values])[0], seen)
        assert (reward, info["effort"]) == (pytest.approx(gain - 0.05), effort)
        assert seen[:19].nonzero()[0].tolist() == [[4, 6, 8, 11][slot] for slot in sorted(settled)]
        assert paid == (gain == 1)
        if paid:
            break


@pytest.mark.parametrize(("last", "ending"), [(PAY, (True, False)), (0, (False, True))])
def test_payment_on_the_last_turn_is_a_success_and_anything_else_a_truncation(last, ending):
    actions = [offer(USUAL), *[0] * 18, last]
    env, lanes = gym.make("CoffeeOrder-v0"), gym.make_vec("CoffeeOrder-v0")
    env.reset()
    lanes.reset()
    for action in actions:
        _, _, *flags, info = env.step(action)
        in_lane = lanes.step([action])
    assert tuple(flags) == (in_lane[2][0], in_lane[3][0]) == ending
    assert info["is_success"] == (last == PAY)


def test_nothing_shows_the_order_before_it_is_said():
    envs = [make(customer) for customer in (LOYAL, "undecided", {"usual": {"size": "venti"}})]
    for step in (lambda env: env.reset(), lambda env: env.step(PAY)):
        results = [(repr(step(env)), env.text(), env.action_masks().tolist()) for env in envs]
        assert results[0] == results[1] == results[2]


def test_a_slot_left_out_of_the_usual_is_drawn_afresh():
    found = orders(make({"usual": {"drink": "mocha"}, "loyalty": 1}), 100)
    assert set(found[:, 1]) == {3}
    assert set(found[:, 4]) == set(range(8))


def test_history_counts_paid_orders_until_a_seed_or_a_new_customer():
    env = make(history=True)

    def history_after(dialogues, **reset):
        for _ in range(dialogues):
            env.step(offer([0, 0, 0, 0]))
            env.step(PAY)
            seen, _ = env.reset(**reset)
        return seen[env.layout["shares"]].nonzero()[0].tolist(), seen[-1]

    assert history_after(3) == ([4, 6, 8, 11], 0.75)
    assert history_after(1, seed=1) == ([], 0)
    assert history_after(1) == ([4, 6, 8, 11], 0.5)
    assert history_after(1, options={"customer": "regular"}) == ([], 0)


def test_drift_redraws_the_usual_at_its_rate():
    found = orders(make(drift=0.1), 3000)
    assert found[0, 1:].tolist() == USUAL
    assert (found[1:] != found[:-1]).any(axis=1).mean() == pytest.approx(0.1, abs=0.02)


def test_context_shows_the_time_on_which_the_usual_depends():
    customer = {**LOYAL, "by_time": {"evening": {"drink": "mocha"}}}
    found = Counter(map(tuple, orders(make(customer, context=True), 600)[:, :2].tolist()))
    assert found == pytest.approx({(0, 4): 200, (1, 4): 200, (2, 3): 200}, abs=45)


def test_noise_mishears_stated_values_and_scores_them():
    env, returns, seen, info = in_lanes(range(5), customer=LOYAL, error_rate=0.2)
    right = env.layout.settled(seen) == USUAL
    logits = special.logit(seen[:, env.layout["scores"]])
    assert right.mean(axis=0) == pytest.approx(0.8, abs=0.01)
    assert [logits[right].mean(), logits[~right].mean(), logits[right].std()] == pytest.approx(
        [1, -1, 1], abs=0.02
    )
    assert np.array_equal(info["is_success"], right.all(axis=1))
    assert (info["outcome"][~right.all(axis=1)] == CoffeeOutcome.WRONG_ORDER).all()
    assert returns == pytest.approx(np.where(info["is_success"], 1.15, -0.85))


def test_under_noise_asking_again_costs_the_turn_alone():
    env = make(error_rate=0.2)
    assert [env.step(0)[1] for _ in range(2)] == pytest.approx([0.05, -0.05])


def test_a_terse_customer_says_a_bare_no():
    env = make(terse=True)
    seen, reward, *_, info = env.step(offer([4, 0, 0, 1]))
    assert (reward, seen[:19].sum(), info["effort"]) == (pytest.approx(-0.25), 0, 0)
    assert env.step(offer(USUAL))[1] == pytest.approx(1.15)


def test_recorded_customers_replay_or_recall_similar_occasions():
    times = [f"2026-03-{day:02}T{hour:02}:00" for day in range(1, 15) for hour in (8, 19)]
    record = {"orders": [{"drink": "coffee"}, {"drink": "tea"}] * 14, "times": times}
    shop = {"menu": {"drink": ["coffee", "tea"]}, "context": True}
    assert orders(make(record, **shop), 30).tolist() == [[0, 0], [2, 1]] * 15
    recalled = orders(make({**record, "model": "knn"}, **shop), 400)
    assert 0.4 < (recalled[:, 0] == 2).mean() < 0.6
    assert ((recalled[:, 0] == 2) == (recalled[:, 1] == 1)).mean() > 0.6


def test_a_customer_in_python_is_checked_against_the_menu():
    class Fixed:
        def __init__(self, drink):
            self.drink = drink

        def order(self, menu, time, rng):
            return {**menu.order(USUAL), "drink": self.drink}

    assert orders(make(Fixed("latte")), 2).tolist() == [[0, 0, 0, 0, 0]] * 2
    with pytest.raises(ValueError, match="order of Fixed: drink must be one of latte"):
        make(Fixed("tea"))


def test_both_sides_are_put_into_words():
    env = make(render_mode="ansi")
    env.step(offer([0, 0, 0, 0]))
    assert "macchiato" in env.text().lower()
    env.step(PAY)
    lines = env.render().splitlines()
    assert [line.split(":")[0] for line in lines] == ["Customer", "Barista"] * 2 + ["Customer"]
    assert "tall hot latte to 12 alder street" in lines[1].lower()
    assert len({env.reset() and env.text() for _ in range(40)}) == 4
