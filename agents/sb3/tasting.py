"""A policy that can learn, once for all drinks, when to try one and which."""

import torch
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import nn

from dialogym.agents.coffee.tasting import CUSTOMER_FEATURES, DRINK_FEATURES

WIDTH, DRINK_WIDTH = 48, 16
RULED_OUT = -1e4


class TastingPolicy(ActorCriticPolicy):
    """For the rows of `TipSurvey.features`. No weight belongs to any one drink."""

    mlp_extractor: "_Heads"  # type: ignore[assignment]

    def _build_mlp_extractor(self) -> None:
        self.mlp_extractor = _Heads()

    def _build(self, lr_schedule: Schedule) -> None:
        super()._build(lr_schedule)
        self.action_net = nn.Identity()
        for last in (self.mlp_extractor.whether[-1], self.mlp_extractor.which):
            self.init_weights(last, gain=0.01)  # It begins by choosing uniformly.


class _Heads(nn.Module):
    """Gives the actor's logits themselves, and the critic's last hidden layer."""

    latent_dim_pi, latent_dim_vf = 1, WIDTH

    def __init__(self) -> None:
        super().__init__()
        self.whether = nn.Sequential(*_hidden_layers(), nn.Linear(WIDTH, 2))
        self.customer = nn.Linear(CUSTOMER_FEATURES, DRINK_WIDTH)
        self.drink = nn.Linear(DRINK_FEATURES, DRINK_WIDTH, bias=False)
        self.which = nn.Linear(DRINK_WIDTH, 1, bias=False)
        self.critic = nn.Sequential(*_hidden_layers())

    def forward(self, rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        return self.forward_actor(rows), self.forward_critic(rows)

    def forward_actor(self, rows: torch.Tensor) -> torch.Tensor:
        customer = rows[:, :CUSTOMER_FEATURES]
        drinks = rows[:, CUSTOMER_FEATURES:].reshape(len(rows), -1, DRINK_FEATURES)
        hidden = self.drink(drinks).add_(self.customer(customer)[:, None]).relu_()
        which = self.which(hidden)[..., 0] + RULED_OUT * drinks[..., 0]
        return torch.cat([self.whether(customer), which], dim=1)

    def forward_critic(self, rows: torch.Tensor) -> torch.Tensor:
        """Times the share of the visits left, so that it need only learn what one is worth."""
        hidden: torch.Tensor = self.critic(rows[:, :CUSTOMER_FEATURES])
        return hidden * rows[:, :1]


def _hidden_layers() -> list[nn.Module]:
    return [nn.Linear(CUSTOMER_FEATURES, WIDTH), nn.Tanh(), nn.Linear(WIDTH, WIDTH), nn.Tanh()]
