"""A shop's customers in the env and on the leaderboard."""

import json
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

from dialogym.benchmarks.run.leaderboard import bench
from dialogym.benchmarks.shop import Shop
from dialogym.errors import InputError

HISTORY = """Time,Customer,Drink,Milk
2025-01-01,early,Latte,Oat
2025-01-02,early,Latte,Oat
2025-02-01,ann,Tea,Soy
2025-02-02,ann,Tea,Soy
2025-02-03,ann,Tea,Oat
2025-02-04,bob,Latte,Oat
"""


def orders_of(shop, id, model, dialogues):
    """What a barista who asks for everything hears, with the time of day."""
    customer = json.loads(json.dumps(shop.customer(id, model)))
    env = gym.make("CoffeeOrder-v0", menu=shop.menu, customer=customer, context=True)
    menu, layout = env.unwrapped.menu, env.unwrapped.layout
    for dialogue in range(dialogues):
        env.reset(seed=None if dialogue else 0)
        for slot in range(len(menu)):
            observation = env.step(menu.ask(slot))[0]
        assert env.step(menu.pay)[4]["is_success"]
        order = menu.order(layout.settled(observation[None])[0])
        yield int(layout.time(observation[None])[0]), *order.values()


def test_a_replay_orders_as_recorded_and_starts_over(read):
    heard = [order[1:] for order in orders_of(read(HISTORY)[0], "ann", "replay", 4)]
    assert heard == [("Tea", "Soy"), ("Tea", "Soy"), ("Tea", "Oat"), ("Tea", "Soy")]


def test_a_knn_customer_orders_as_on_similar_occasions(read):
    mondays = np.datetime64("2025-01-06") + 7 * np.arange(20)
    drinks = {"08:00": "Latte", "19:00": "Tea"}
    rows = [f"{day} {at},kim,{drink},Oat\n" for day in mondays for at, drink in drinks.items()]
    rows += [f"{day + 5} 08:00,kim,Cocoa,Oat\n" for day in mondays]
    heard = Counter(orders_of(read(HISTORY + "".join(rows))[0], "kim", "knn", 150))
    assert set(heard) == {(0, "Latte", "Oat"), (0, "Cocoa", "Oat"), (2, "Tea", "Oat")}
    assert min(heard.values()) > 30


def test_wrong_ids_models_and_tracks_are_named(read):
    shop, _ = read(HISTORY, sources=1)
    with pytest.raises(InputError, match="one of early, ann, bob; got 7"):
        shop.customer(7)
    with pytest.raises(InputError, match="one of replay, knn"):
        shop.customer("ann", "kmeans")
    with pytest.raises(InputError, match="no shop's track"):
        Shop.load("coffee-paper")


def test_the_leaderboard_replays_each_order_once(read):
    shop, _ = read(HISTORY, sources=1, rewards="paper")
    rows = {row["method"]: row for row in bench([shop.track], ["last-order"], seeds=1).rows()}
    # Two values are asked for; then the last order is right, and half right; then two are asked.
    assert rows["last-order"]["effort"] == (2 + 0 + 1 + 2) / 4
    assert rows["last-order"]["score"] == pytest.approx((1.05 + 1.5 + 1.0 + 1.05) / 4)
    assert rows["popular"]["effort"] == (2 + 2 + 1 + 0) / 4
    assert not rows["popular"]["synthetic"]


@pytest.mark.parametrize("sizes", [[3], [20, 15, 10], [60, 50, 40]], ids=str)
def test_menus_of_one_slot_and_of_very_many_orders(read, sizes):
    slots = [f"slot{slot}" for slot in range(len(sizes))]
    rows = [
        ",".join([f"{2000 + visit}-01-01", str(id), *(f"v{id % size}" for size in sizes)])
        for visit in range(3)
        for id in range(60)
    ]
    content = "\n".join([",".join(["Time", "Customer", *slots]), *rows])
    shop, summary = read(content, slots=slots, sources=30)
    assert list(summary.values.values()) == sizes
    efforts = {
        r["method"]: r["effort"] for r in bench([shop.track], ["last-order"], seeds=1).rows()
    }
    assert efforts["last-order"] == pytest.approx(len(sizes) / 3)
