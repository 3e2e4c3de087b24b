import numpy as np
import pytest
import torch
from gymnasium import spaces
from sb3_contrib import RecurrentPPO
from sb3_contrib.common.maskable.distributions import make_masked_proba_distribution
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3 import DQN

from dialogym.agents.policies import Predictor
from dialogym.agents.protocol import Turn
from dialogym.agents.sb3 import make_vec_env
from dialogym.agents.sb3.distribution import PaddedCategorical
from dialogym.agents.sb3.fine_tuning import QNetwork
from dialogym.agents.sb3.recurrent import FusedLstmPolicy


@pytest.mark.parametrize("starts", [[], [(0, 0), (2, 0)], [(0, 0), (1, 3)]])
def test_the_fused_lstm_equals_the_original(starts):
    torch.manual_seed(0)
    flags = torch.zeros(3, 5)
    for place in starts:
        flags[place] = 1
    given = (
        torch.randn(15, 4),
        tuple(torch.randn(2, 2, 3, 6)),
        flags.ravel(),
        torch.nn.LSTM(4, 6, 2),
    )
    expected = RecurrentActorCriticPolicy._process_sequence(*given)
    torch.testing.assert_close(FusedLstmPolicy._process_sequence(*given), expected)


@pytest.mark.parametrize("masked", [False, True])
@pytest.mark.parametrize("space", [spaces.Discrete(5), spaces.MultiDiscrete([4, 1, 7])])
def test_the_padded_distribution_equals_sb3s(space, masked):
    torch.manual_seed(0)
    logits = torch.randn(6, spaces.flatdim(space), requires_grad=True)
    mask = (torch.rand(logits.shape) < 0.7).numpy().astype(np.int8) if masked else None
    if masked:
        mask[:, [0, 4, -1]] = 1
    ours, theirs = PaddedCategorical(space), make_masked_proba_distribution(space)
    for one in ours, theirs:
        one.proba_distribution(logits).apply_masking(mask)
    actions = ours.sample()
    assert theirs.log_prob(actions).min() > -20

    def results(one):
        figures = torch.stack([one.log_prob(actions), one.entropy()])
        return one.mode(), figures, torch.autograd.grad(figures.sum(), logits)

    torch.testing.assert_close(results(ours), results(theirs))


def test_the_padded_distribution_samples_each_part_with_its_chances():
    torch.manual_seed(0)
    chances = torch.tensor([0.2, 0.8, 0.1, 0.3, 0.6])
    distribution = PaddedCategorical(spaces.MultiDiscrete([2, 3]))
    first, second = distribution.proba_distribution(chances.log().expand(20_000, 5)).sample().T
    together = torch.bincount(3 * first + second) / 20_000
    torch.testing.assert_close(
        together, torch.outer(*chances.split([2, 3])).ravel(), atol=0.02, rtol=0
    )


def test_the_numpy_network_equals_torchs():
    env = make_vec_env("Negotiation-v0", 4)
    policy = DQN("MlpPolicy", env, buffer_size=10, seed=0).policy
    network, observations = QNetwork(policy), env.reset()
    values = [network.head @ network.features(observation) for observation in observations]
    expected = policy.q_net(torch.as_tensor(observations)).detach().numpy()
    np.testing.assert_allclose(values, expected, atol=1e-6)


def test_a_recurrent_state_spans_learning_dialogues_and_is_put_back_for_each_test():
    settings = {"policy_kwargs": {"lstm_hidden_size": 16}, "seed": 0}
    policy = RecurrentPPO("MlpLstmPolicy", make_vec_env("CoffeeOrder-v0"), **settings).policy
    turns = np.random.default_rng(0).normal(size=(12, 1, *policy.observation_space.shape))
    agent = Predictor(policy.predict, policy.action_space, 1)

    def play(dialogue, learning):
        flags = np.array([learning]), np.array([True]), None
        return [
            agent.act(Turn(observation, np.array([place == 0]), *flags)).item()
            for place, observation in enumerate(dialogue)
        ]

    state, expected = None, []
    for observation in turns:
        action, state = policy.predict(observation, state, deterministic=True)
        expected.append(action.item())
    assert play(turns[:4], True) + play(turns[4:8], True) == expected[:8]
    assert play(turns[8:], False) == play(turns[8:], False) == expected[8:]
    agent = Predictor(policy.predict, policy.action_space, 1, spans_dialogues=False)
    assert play(turns[:4], True) == play(turns[:4], True) == expected[:4]
    assert play(turns[4:], True) != expected[4:]
