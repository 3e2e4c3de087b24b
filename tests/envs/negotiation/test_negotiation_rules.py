import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from dialogym.envs.negotiation.kernels import Action
from dialogym.envs.negotiation.rules import Move, NegotiationOutcome

POLICIES = [
    lambda seen: np.full(len(seen), Action.ACCEPT),
    lambda seen: np.full(len(seen), Action.NEXT_BEST),
    lambda seen: np.full(len(seen), Action.INSIST),
    lambda seen: np.where(seen[:, 1] > 0.5, Action.ACCEPT, Action.REPEAT),
]
# From a separate implementation of the same rules, over 400,000 dialogues.
EXPECTED = {
    "pu1": [0.349, 1.141, 0.402, 1.184],
    "pu4": [0.200, 0.552, 0.681, 0.911],
    "pu5": [0.352, 0, 0, 1.185],
    "pu6": [0.350, 1.301, 1.300, 1.184],
    "pu7": [0.198, 0, 0, 0.665],
}


def first_dialogues(user, policy, lanes=40_000):
    """Each lane's first score and outcome."""
    env = gym.make_vec("Negotiation-v0", lanes, user=user)
    seen, _ = env.reset(seed=0)
    scores, outcomes = np.zeros(lanes), np.zeros(lanes, int)
    while (going := outcomes == 0).any():
        seen, rewards, _, truncated, info = env.step(policy(seen))
        assert not truncated.any()
        scores[going], outcomes[going] = rewards[going], info["outcome"][going]
    return scores, outcomes


def opened_by(side, **arguments):
    env = gym.make("Negotiation-v0", **arguments).unwrapped
    seen, _ = env.reset(seed=0)
    while env.layout.read(seen).other_opened != (side == "user"):
        seen, _ = env.reset()
    return env, seen


@pytest.mark.parametrize("user", EXPECTED)
def test_scores_of_fixed_policies(user):
    means = [first_dialogues(user, policy)[0].mean() for policy in POLICIES]
    assert means == pytest.approx(EXPECTED[user], abs=0.015)


def test_mishearing_and_recognition_scores_have_their_distributions():
    user = {"kind": "always-best", "error_rate": 0.2, "score_right": 2, "score_wrong": -3}
    env = gym.make_vec("Negotiation-v0", 20_000, user=user)
    seen, _ = env.reset(seed=0)
    opened = seen[:, 3] == 1
    outcomes = env.step(np.zeros(20_000, int))[4]["outcome"]
    assert opened.mean() == pytest.approx(0.5, abs=0.015)
    assert (outcomes[~opened] == NegotiationOutcome.NOTHING_OFFERED).all()
    assert (outcomes[opened] == NegotiationOutcome.MISUNDERSTOOD).mean() == pytest.approx(
        0.2, abs=0.015
    )
    for outcome, centre in [(NegotiationOutcome.AGREED, 2), (NegotiationOutcome.MISUNDERSTOOD, -3)]:
        logits = special.logit(seen[outcomes == outcome, 1])
        assert stats.kstest(logits, stats.norm(centre, 0.2).cdf).pvalue > 0.001


def test_fifty_utterances_end_a_dialogue_with_nothing():
    env, _ = opened_by("system", user="pu5")
    for _ in range(24):
        assert env.step(Action.INSIST)[1:4] == (0, False, False)
    info = {"is_success": False, "outcome": NegotiationOutcome.TOO_LONG, "turns": 25}
    assert env.step(Action.INSIST)[1:] == (0, True, False, info)


def test_a_one_turn_user_hangs_up_even_when_asked_to_repeat():
    env, _ = opened_by("user", user="pu7")
    assert env.step(Action.REPEAT)[4]["outcome"] == NegotiationOutcome.USER_ENDED
    env, _ = opened_by("system", user="pu7")
    assert env.layout.read(env.step(Action.REPEAT)[0]).heard is not None


@pytest.mark.parametrize("slots", [2, 4, 64])
def test_the_tracker_follows_the_systems_proposals_in_a_loop(slots):
    env, seen = opened_by("system", user="pu5", slots=slots)
    assert seen[:3].tolist() == [1, 0, 0]
    for turn in range(1, 8):
        seen = env.step(Action.NEXT_BEST)[0]
        view = env.layout.read(seen)
        assert view.costs == sorted(view.costs)
        assert sorted(view.slots) == list(range(slots))
        assert (view.offered, sum(view.times_heard)) == ((turn - 1) % slots, turn)
        cost = view.costs[turn % slots] - view.costs[view.heard]
        assert seen[:3] == pytest.approx([cost, view.score, 1 - 1 / (turn + 1)], abs=1e-6)
    assert env.layout.read(env.step(Action.INSIST)[0]).offered == view.offered


def test_nothing_shows_who_the_user_is_before_it_speaks():
    firsts = [opened_by("system", user=user)[1] for user in ("pu1", "pu4", "pu7", "alex-like")]
    assert all(np.array_equal(first, firsts[0]) for first in firsts)


@pytest.mark.parametrize("dearest_first", [False, True])
def test_the_deterministic_user_goes_through_its_slots(dearest_first):
    user = {"acceptance": 0, "dearest_first": dearest_first}
    env = pettingzoo.make("aec", "dialogym/Negotiation-v0", players=[user, user]).unwrapped
    env.reset(seed=0)
    moves = []
    for _ in range(10):
        moves.append(env.user_move())
        env.step(moves[-1])
    ranks = [move - Move.PROPOSE for move in moves[::2]]
    assert ranks == ([3, 2, 1, 0, 3] if dearest_first else [0, 1, 2, 3, 0])


def test_a_user_who_hangs_up_early_waits_for_one_refusal_at_most():
    user = {"acceptance": 0, "hangs_up_early": True}
    for opener, turns in ("user", 1), ("system", 2):
        env, _ = opened_by(opener, user=user)
        outcomes = [env.step(Action.NEXT_BEST)[4]["outcome"] for _ in range(turns)]
        assert outcomes == [NegotiationOutcome.ONGOING] * (turns - 1) + [
            NegotiationOutcome.USER_ENDED
        ]


@given(st.integers(0, 2**32), st.lists(st.sampled_from([1, 3, 4, 5, 6]), max_size=8))
def test_returns_match_the_formula_worked_from_the_record(seed, moves):
    players = [{"cooperation": 0.25, "patience": 0.8}, {"cooperation": 0.5, "error_rate": 0.6}]
    env = pettingzoo.make("aec", "dialogym/Negotiation-v0", players=players).unwrapped
    env.reset(seed=seed)
    for move in [*moves, Move.PROPOSE, Move.ACCEPT]:
        env.step(move)
    game = env.record(["a", "b"], [True, True])
    offer = game.utterances[-2]
    meant = {offer.player: offer.slot, 1 - offer.player: offer.heard}
    gains = [(offer.slot == offer.heard) - game.costs[side][meant[side]] for side in (0, 1)]
    turns = [sum(said.player == side for said in game.utterances) for side in (0, 1)]
    assert list(env.rewards.values()) == pytest.approx(
        [
            (gains[0] + 0.25 * gains[1]) * 0.8 ** (turns[0] - 1),
            (gains[1] + 0.5 * gains[0]) * 0.9 ** (turns[1] - 1),
        ]
    )


def test_a_user_in_python_can_do_what_a_compiled_one_does():
    class Agreeable:
        def act(self, view, rng):
            if view.heard is None or view.asked_to_repeat:
                return Move.PROPOSE
            return Move.ACCEPT

    for policy in POLICIES:
        scripted, compiled = (first_dialogues(user, policy, 50) for user in (Agreeable(), "pu6"))
        assert np.array_equal(scripted, compiled)


def test_a_python_users_wrong_move_is_refused():
    class Confused:
        def act(self, view, rng):
            return 99

    with pytest.raises(ValueError, match=r"Confused must be a whole number from 0 to 6; got 99"):
        first_dialogues(Confused(), POLICIES[1], 3)


def test_the_transcript_tells_what_was_misheard():
    env, _ = opened_by("user", user={"kind": "always-best", "error_rate": 1}, render_mode="ansi")
    env.step(Action.REPEAT)
    env.step(Action.ACCEPT)
    lines = env.render().splitlines()
    assert [line.split(":")[0] for line in lines] == ["User", "System", "User", "System"]
    assert "misheard as" in lines[0]
