import pettingzoo
import pytest

from dialogym.agents.seats import UserSeat
from dialogym.benchmarks.serving.opponents import Opponent, track_of
from dialogym.benchmarks.tracks.loading import make_track
from dialogym.envs.negotiation.seat import SYSTEM
from dialogym.errors import InputError


def small(game, sources=2, source_dialogues=10):
    budgets = {"sources": sources, "source_dialogues": source_dialogues}
    return make_track({"name": "small", "game": game, "budgets": budgets})


def returns(env, seats, name, dialogues):
    totals = []
    for number in range(dialogues):
        env.reset(seed=None if number else 0)
        totals.append(0)
        for player in env.agent_iter():
            totals[-1] += env.last()[1] * (player == name)
            env.step(seats[player].act())
    return totals


def test_an_agent_adapts_for_as_long_as_its_seat_is_kept():
    opponent = Opponent("last-order", small("coffee"))
    usual = {"drink": "mocha", "temperature": "hot", "size": "tall", "address": "7 Birch Lane"}
    customer = {"usual": usual, "loyalty": 1}
    env = pettingzoo.make("aec", "dialogym/CoffeeOrder-v0", customer=customer, **opponent.rules)
    for _ in range(2):
        seats = {"barista_0": opponent.seat(env, "barista_0")}
        seats["customer_0"] = UserSeat(env, "customer_0")
        assert returns(env, seats, "barista_0", 3) == pytest.approx([1.15, 2.1, 2.1])


def test_what_it_learned_from_the_sources_serves_in_the_second_seat():
    env = pettingzoo.make("aec", "dialogym/Negotiation-v0", players=["pu6", SYSTEM])
    means = {}
    for method in ("frozen", "random"):
        opponent = Opponent(method, small("negotiation", 20, 300))
        seats = {"player_0": UserSeat(env, "player_0"), "player_1": opponent.seat(env, "player_1")}
        means[method] = sum(returns(env, seats, "player_1", 200)) / 200
    assert means["frozen"] > 1.1 > 0.9 > means["random"]


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("oracle", "must be told who the user is"),
        ("frozen", "plays only negotiation"),
        ("random,ask-all", "only one method"),
        ("randm", "must be one of random"),
    ],
)
def test_a_method_that_cannot_play_is_refused(method, message):
    with pytest.raises(InputError, match=message):
        Opponent(method, small("coffee"))


def test_a_track_of_the_other_game_is_refused():
    with pytest.raises(InputError, match="is of the game coffee, not of negotiation"):
        track_of("negotiation", "coffee-cold")
