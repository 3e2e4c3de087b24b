"""`gru`: recurrent PPO on `Track-v0`, in one file that uses only dialogym's public names.

To start a method of your own, copy this file and run `dialogym bench TRACK --method FILE:Gru`.

As in RL² (Duan et al., 2016), an episode is all the dialogues with one user, and the policy adapts
through its recurrent state alone. Three choices let PPO (Schulman et al., 2017) learn in minutes:

- The state changes once a dialogue, from how the previous one ended. Within a dialogue, the game's
  observation already holds what matters.
- Each *option*, a menu value or a time slot, has a small state of its own, and all options share
  the same weights. What is learned about one drink then holds for all of them.
- An auxiliary loss predicts which options the user will name, and the policy sees that prediction.

The settings were chosen on seeds from 1000 up.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor, nn

from dialogym import InputError, Task, load_track, policy_method

RULED_OUT = -1e4  # the logit of an action that makes no sense
STRAGGLERS = 0.2  # A rollout does not wait for this share of its episodes to end.


@dataclass(frozen=True)
class GruSettings:
    """The settings of `gru`.

    Attributes:
        steps: The training budget, in env steps.
        track: The name or file of the track to train on. By default, the one that is scored.
        users: Episodes in each rollout.
        batch_users: Episodes in each gradient step.
        learning_rate: It falls to 0 over the second half of training.
        discount: Per dialogue. By default 1 with tips, where exploring pays later, and else 0.
        entropy_weight: It falls to 0 over the whole of training.
        option_width, width: The sizes of each option's state, and of the user's.
    """

    steps: int = 4_000_000
    track: str = ""
    users: int = 256
    batch_users: int = 16
    epochs: int = 1
    learning_rate: float = 0.01
    discount: float | None = None
    gae_lambda: float = 0.5
    clip: float = 0.2
    entropy_weight: float = 0.05
    value_weight: float = 0.5
    prediction_weight: float = 1.0
    option_width: int = 8
    width: int = 48

    def __post_init__(self) -> None:
        for name in ("steps", "users", "batch_users", "epochs", "option_width", "width"):
            if not (isinstance(count := getattr(self, name), int) and count > 0):
                raise InputError(f"{name} must be a whole number of at least 1; got {count!r}")


# What the network needs to know about each game


class Features(NamedTuple):
    """A batch of the game's observations, split by what they are about."""

    general: Tensor  # (batch, feature)
    options: Tensor  # (batch, option, feature). The first feature is 1 if the user has named it.
    names: Tensor  # (batch, option): which option stands in each place


class CoffeeOptionsView:
    """The options are the menu's values, in a group for each slot."""

    action_mode = "factored"

    def __init__(self, layout: Any) -> None:
        self.menu, self.groups = layout.menu, list(layout.menu.sizes)
        self.discount = 1.0 if layout.tips else 0.0
        self._chance = torch.cat([torch.full((size,), 1 / size) for size in self.groups])

    def split(self, game: Tensor) -> Features:
        settled, general = game.tensor_split([sum(self.groups)], dim=1)
        options = torch.stack([settled, self._chance.expand_as(settled)], dim=2)
        return Features(general, options, torch.arange(settled.shape[1]).expand_as(settled))

    def used(self, actions: Tensor) -> Tensor:
        """Which parts of each action have an effect: the act, and the values that it suggests."""
        act = actions[:, :1]
        suggested = act == self.menu.suggest(torch.arange(len(self.groups)))
        return torch.cat([act >= 0, suggested | (act == self.menu.offer)], dim=1)


class NegotiationOptionsView:
    """The options are the time slots, in one group. An observation lists them cheapest first."""

    action_mode, discount = "free", 0.0

    def __init__(self, layout: Any) -> None:
        self.groups = [layout.slots]

    def split(self, game: Tensor) -> Features:
        (slots,) = self.groups
        general, blocks = game.tensor_split([-6 * slots], dim=1)
        costs, names, heard, offered, times_heard, times_offered = blocks.chunk(6, dim=1)
        options = [times_heard > 0, 4 * costs - 2, heard, offered, times_offered > 0]
        return Features(general, torch.stack(options, dim=2), (names * (slots - 1)).round().long())

    def used(self, actions: Tensor) -> Tensor:
        return actions >= 0


VIEWS: dict[str, Any] = {"coffee": CoffeeOptionsView, "negotiation": NegotiationOptionsView}


# The network


class MinimalGru(nn.Module):
    """A GRU whose gate reads only the input (minGRU), so that a time step is one interpolation."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width = width
        self.gate, self.candidate = nn.Linear(width, width), nn.Linear(width, width)
        self.gate.bias.data = torch.linspace(-4, 0, width)  # from long memories to short ones

    def forward(self, inputs: Tensor, state: Tensor) -> Tensor:
        """The state after each time step. Time is the first axis."""
        gates, candidates, states = self.gate(inputs).sigmoid(), self.candidate(inputs), []
        for gate, candidate in zip(gates, candidates, strict=True):
            state = torch.lerp(state, candidate, gate)
            states.append(state)
        return torch.stack(states)


class RecurrentNetwork(nn.Module):
    """The actor and the critic. In both games, the logits are the acts' and then the options'."""

    def __init__(self, env: Any, view: Any, settings: GruSettings) -> None:
        super().__init__()
        self.view, self.layout = view, env.layout
        self.observation_space = env.single_observation_space
        self.action_space = space = env.single_action_space
        self.parts = space.nvec.tolist() if space.shape else [int(space.n)]
        self.acts = acts = sum(self.parts) - sum(view.groups)
        example = view.split(torch.zeros(1, self.layout["game"].stop))
        general, option = example.general.shape[1], example.options.shape[2]
        small, width, groups = settings.option_width, settings.width, len(view.groups)
        # The memory
        self.read_ending = nn.Linear(general + acts + 2, small)
        self.read_option = nn.Linear(option, small, bias=False)
        self.option_gru = MinimalGru(small)
        self.read_user = nn.Linear(general + acts + 2 + groups * small, width)
        self.user_gru = MinimalGru(width)
        # The prediction
        context = width + general + 1
        self.expect = nn.Sequential(nn.Linear(context, width), nn.ReLU(), nn.Linear(width, small))
        # The decision
        self.describe = nn.Linear(small + option + 1, 2 * small - 1)
        self.decide = nn.Sequential(
            nn.Linear(context + acts + groups * 2 * small, width),
            nn.ReLU(),
            nn.Linear(width, width),
            nn.ReLU(),
        )
        self.heads = nn.Linear(width, acts + 2 * small + 2)
        self.heads.weight.data *= 0.1  # It begins by choosing almost uniformly.
        self.heads.bias.data *= 0

    def blank_state(self, users: int) -> list[Tensor]:
        """The options' states and the user's, before the first dialogue."""
        shape = users, sum(self.view.groups), self.option_gru.width
        return [torch.zeros(shape), torch.zeros(users, self.user_gru.width)]

    def remember(self, openings: Tensor, state: Sequence[Tensor]) -> tuple[Tensor, Tensor]:
        """The state in each dialogue, from first observations by (dialogue, user, feature)."""
        shape = openings.shape[:2]
        part = {name: openings.flatten(0, 1)[:, place] for name, place in self.layout.items()}
        previous, act = self.view.split(part["previous"]), part["action"][:, : self.acts]
        ending = torch.cat([previous.general, act, 4 * part["reward"] - 2, part["progress"]], dim=1)
        options = reordered(previous.options, previous.names.argsort(stable=True))
        events = (3 * self.read_option(options) + self.read_ending(ending)[:, None]).relu()
        option_states = self.option_gru(events.unflatten(0, shape), state[0])
        overview = self.read_user(torch.cat([ending, self.pool(option_states.flatten(0, 1))], 1))
        return option_states, self.user_gru(overview.relu().unflatten(0, shape), state[1])

    def forward(self, observations: Tensor, masks: Tensor, state: Sequence[Tensor]) -> Any:
        """The actions' logits, the value's two terms, and the options' predicted log-shares."""
        now = self.view.split(observations[:, self.layout["game"]])
        remembered = reordered(state[0], now.names)
        progress = 4 * observations[:, self.layout["progress"]] - 2
        context = torch.cat([state[1], now.general, progress], dim=1)
        scores = (remembered * self.expect(context)[:, None]).sum(dim=2)
        by_group = torch.split(scores, self.view.groups, dim=1)
        expected = torch.cat([group.log_softmax(dim=1) for group in by_group], dim=1)

        belief = expected.detach()[..., None]
        options = self.describe(torch.cat([remembered, now.options, 4 * belief.exp()], dim=2))
        options = torch.cat([options.relu(), 2 + belief.clamp(min=-5)], dim=2)
        hidden = self.decide(torch.cat([context, masks[:, : self.acts], self.pool(options)], dim=1))
        acts, query, value_terms = self.heads(hidden).tensor_split([self.acts, -2], dim=1)
        logits = torch.cat([acts, (options * query[:, None]).sum(dim=2)], dim=1)
        return logits.masked_fill(masks == 0, RULED_OUT), value_terms, expected

    def pool(self, options: Tensor) -> Tensor:
        """Each feature's largest value in each group of options."""
        by_group = torch.split(options, self.view.groups, dim=1)
        return torch.cat([group.amax(dim=1) for group in by_group], dim=1)

    @torch.no_grad()
    def step(self, observations: Tensor, masks: Tensor, state: Sequence[Tensor]) -> Any:
        """`forward` for one turn of many users. It first updates `state` where dialogues begin."""
        first = observations[:, self.layout["first"].start] > 0
        if first.any():
            after = self.remember(observations[first][None], [part[first] for part in state])
            state[0][first], state[1][first] = after[0][0], after[1][0]
        return self(observations, masks, state)

    def log_probs(self, logits: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
        """Each action's log-probability and the entropy, over the parts that have an effect."""
        parts = [part.log_softmax(dim=1) for part in torch.split(logits, self.parts, dim=1)]
        taken = torch.cat([part.gather(1, actions[:, [at]]) for at, part in enumerate(parts)], 1)
        entropies = torch.stack([-(part.exp() * part).sum(dim=1) for part in parts], dim=1)
        used = self.view.used(actions)
        return (taken * used).sum(dim=1), (entropies * used).sum(dim=1)

    def predict(self, observations: Any, state: Any, action_masks: Any, **_: Any) -> Any:
        """The likeliest actions and the next state, as `policy_method` takes them."""
        states = self.blank_state(len(observations))
        for part, given in zip(states, state or (), strict=False):
            part.copy_(torch.tensor(given).view_as(part))
        with single_threaded():
            logits, _, _ = self.step(torch.tensor(observations), torch.tensor(action_masks), states)
        actions = []
        for part in torch.split(logits, self.parts, dim=1):
            # Options with the same history, such as all untried drinks, count as one choice.
            alike = ((part[:, None] - part[..., None]).abs() < 1e-4).sum(dim=2)
            actions.append((part + alike.log()).argmax(dim=1))
        chosen = torch.stack(actions, dim=1).view(-1, *self.action_space.shape)
        return chosen.numpy(), tuple(part.flatten(1).numpy() for part in states)


def reordered(options: Tensor, order: Tensor) -> Tensor:
    """Each row's options in that row's `order`."""
    rows = order + order.shape[1] * torch.arange(len(order))[:, None]
    return options.flatten(0, 1).index_select(0, rows.ravel()).view_as(options)


# PPO


class Rollout(NamedTuple):
    """One episode in each lane of the vector env. Every field begins with the axes (step, lane)."""

    observations: Tensor
    masks: Tensor
    actions: Tensor
    logits: Tensor
    value_terms: Tensor
    rewards: Tensor
    dialogue: Tensor  # its number in the episode
    dialogue_ended: Tensor
    valid: Tensor  # The step belongs to a finished dialogue of the lane's episode.


def collect(env: Any, network: RecurrentNetwork) -> tuple[Rollout, Tensor]:
    """A rollout, and the observations before and after its dialogues, by (dialogue, lane)."""
    observations = torch.tensor(env.reset(seed=int(torch.randint(1 << 62, ())))[0])
    state, playing = network.blank_state(env.num_envs), torch.ones(env.num_envs, dtype=torch.bool)
    steps = []
    while playing.sum() > STRAGGLERS * env.num_envs:
        masks = torch.tensor(env.action_masks())
        logits, value_terms, _ = network.step(observations, masks, state)
        noisy = logits - torch.empty_like(logits).exponential_().log()  # the Gumbel-max trick
        parts = torch.split(noisy, network.parts, dim=1)
        actions = torch.stack([part.argmax(dim=1) for part in parts], dim=1)
        after, rewards, over, _, info = env.step(actions.view(env.action_space.shape).numpy())
        results = rewards.astype(np.float32), info["dialogue"], info["dialogue_ended"]
        choice = observations, masks, actions, logits, value_terms
        steps.append((*choice, *map(torch.tensor, results), playing))
        observations, playing = torch.from_numpy(after), playing & ~torch.tensor(over)
    rollout = Rollout(*map(torch.stack, zip(*steps, strict=True)))

    step, lane = (rollout.dialogue_ended & rollout.valid).nonzero().T
    finished = lane.bincount(minlength=env.num_envs)
    openings = torch.zeros(int(finished.max()) + 1, *observations.shape)
    following = torch.cat([rollout.observations[1:], observations[None]])[step, lane]
    openings[0] = rollout.observations[0]
    openings[rollout.dialogue[step, lane] + 1, lane] = following
    return rollout._replace(valid=rollout.valid & (rollout.dialogue < finished)), openings


def value_of(terms: Tensor, dialogues_left: Tensor, discount: float) -> Tensor:
    """The value of this dialogue, plus that of a typical later one for each that is left."""
    if discount < 1:
        dialogues_left = discount * (1 - discount**dialogues_left) / (1 - discount)
    return 1 + terms[..., 0] + dialogues_left * (1 + terms[..., 1])


def advantages_of(
    rollout: Rollout, values: Tensor, deciding: Tensor, discount: float, gae_lambda: float
) -> Tensor:
    """Generalised advantage estimates. Only turns with a choice count, and only their values."""
    values = torch.cat([values * rollout.valid, torch.zeros_like(values[:1])])
    discounts = torch.where(rollout.dialogue_ended, discount, 1.0)
    advantages = (rollout.rewards + discounts * values[1:] - values[:-1]) * rollout.valid
    decays = discounts * torch.where(deciding.roll(-1, dims=0), gae_lambda, 1.0)
    for step in reversed(range(len(advantages) - 1)):
        advantages[step] += decays[step] * advantages[step + 1]
    return advantages


def train(env: Any, network: RecurrentNetwork, settings: GruSettings) -> None:
    discount = network.view.discount if settings.discount is None else settings.discount
    optimizer = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), fused=True)
    steps = 0
    while steps < settings.steps:
        remaining = 1 - steps / settings.steps
        optimizer.param_groups[0]["lr"] = settings.learning_rate * min(1, 2 * remaining)
        rollout, openings = collect(env, network)
        steps += rollout.valid.numel()
        deciding = rollout.valid & (rollout.masks[..., : network.acts].sum(dim=2) > 1)
        last = (rollout.dialogue * rollout.valid).amax(dim=0)
        dialogues_left = (last - rollout.dialogue).clamp(min=0)
        values = value_of(rollout.value_terms, dialogues_left, discount)
        advantages = advantages_of(rollout, values, deciding, discount, settings.gae_lambda)
        returns, scale = values + advantages, advantages[deciding].std(correction=0) + 1e-6

        orders = [torch.randperm(env.num_envs) for _ in range(settings.epochs)]
        for lanes in torch.split(torch.cat(orders), settings.batch_users):
            step, user = deciding[:, lanes].nonzero().T
            lane = lanes[user]
            turns = Rollout(*(field[step, lane] for field in rollout))
            states = network.remember(openings[:-1, lanes], network.blank_state(len(lanes)))
            rows = turns.dialogue * len(lanes) + user
            state = [part.flatten(0, 1).index_select(0, rows) for part in states]
            logits, value_terms, expected = network(turns.observations, turns.masks, state)

            log_probs, entropy = network.log_probs(logits, turns.actions)
            ratio = (log_probs - network.log_probs(turns.logits, turns.actions)[0]).exp()
            clipped = ratio.clamp(1 - settings.clip, 1 + settings.clip)
            advantage = (advantages[step, lane] - advantages[step, lane].mean()) / scale
            policy_loss = -torch.min(ratio * advantage, clipped * advantage).mean()
            value = value_of(value_terms, dialogues_left[step, lane], discount)
            value_loss = ((value - returns[step, lane]) / scale).square().mean()
            ending = openings[turns.dialogue + 1, lane, network.layout["previous"]]
            named = network.view.split(ending).options[..., 0]
            prediction_loss = -(expected * named).sum(dim=1).mean()

            loss = policy_loss - settings.entropy_weight * remaining * entropy.mean()
            loss += settings.value_weight * value_loss
            loss += settings.prediction_weight * prediction_loss
            optimizer.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            optimizer.step()


@contextmanager
def single_threaded() -> Iterator[None]:
    """So small a network is fastest on one thread, and its results then repeat exactly."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


# The method


class Gru:
    """Recurrent PPO that is trained on `Track-v0`. Its settings are those of `GruSettings`."""

    games = tuple(VIEWS)
    file_settings = text_settings = ("track",)

    def __init__(self, task: Task, seed: int, **settings: Any) -> None:
        self.task, self.seed, self.settings = task, seed, GruSettings(**settings)
        self.action_mode = VIEWS[task.game].action_mode
        try:
            self.track = load_track(self.settings.track or task.track)
        except InputError as error:
            raise InputError(
                f"name the track to train on, as in gru,track=FILE: {error}"
            ) from error
        self.pretraining = f"on {self.settings.steps:,} steps of Track-v0 for {self.track.name}"

    def pretrain(self, sources: Any) -> None:
        """The sources stay unused, since `Track-v0` draws as many users as training needs."""
        arguments = {"track": self.track, "summary": False, "action_mode": self.action_mode}
        env: Any = gym.make_vec("dialogym:Track-v0", self.settings.users, **arguments)
        with torch.random.fork_rng(devices=[]), single_threaded():
            torch.manual_seed(self.seed)
            view = VIEWS[self.track.game](env.game_layout)
            self.network = RecurrentNetwork(env, view, self.settings)
            train(env, self.network, self.settings)

    def new_agents(self, seeds: Sequence[int]) -> Any:
        method = policy_method(self.network, action_mode=self.action_mode)
        return method(self.task, self.seed).new_agents(seeds)
