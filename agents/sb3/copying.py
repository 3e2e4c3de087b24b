"""A policy that can learn, once for all values, to suggest what a user has chosen before."""

from typing import Any

import torch
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import MlpExtractor
from torch import nn

# Adam moves every weight at the same pace, and these few have much further to go than the rest.
GAIN = 50.0


class CopyingPolicy(ActorCriticPolicy):
    """For observations that end in `views` × `values` shares, of the last `values` logits' choices.

    The shares go round the network: each is added to its own value's logit, times a weight for its
    view that starts at 0. A plain network would have to learn that link for each value apart.
    """

    def __init__(self, *arguments: Any, views: int, values: int, **settings: Any) -> None:
        self._shares = views, values
        super().__init__(*arguments, **settings)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        views, values = self._shares
        return super()._get_constructor_parameters() | {"views": views, "values": values}

    def _build_mlp_extractor(self) -> None:
        views, values = self._shares
        seen = self.features_dim - views * values
        self.mlp_extractor = _Bypass(seen, self.net_arch, self.activation_fn, self.device)

    def _build(self, lr_schedule: Any) -> None:
        super()._build(lr_schedule)
        assert isinstance(self.action_net, nn.Linear)
        self.action_net = head = _CopyingHead(self.action_net, *self._shares)
        self.optimizer.add_param_group({"params": [head.trust]})


class _Bypass(MlpExtractor):
    """Reads the first `seen` features, and hands the actor the others as they are."""

    def __init__(self, seen: int, *arguments: Any) -> None:
        super().__init__(seen, *arguments)
        self._seen = seen

    def forward_actor(self, features: torch.Tensor) -> torch.Tensor:
        latent = super().forward_actor(features[:, : self._seen])
        return torch.cat([latent, features[:, self._seen :]], dim=1)

    def forward_critic(self, features: torch.Tensor) -> torch.Tensor:
        return super().forward_critic(features[:, : self._seen])


class _CopyingHead(nn.Module):
    def __init__(self, linear: nn.Linear, views: int, values: int) -> None:
        super().__init__()
        self.linear, self._values = linear, values
        self.trust = nn.Parameter(torch.zeros(views))

    def forward(self, latent: torch.Tensor) -> torch.Tensor:
        hidden, shares = latent.tensor_split([self.linear.in_features], dim=1)
        copied = GAIN * self.trust @ shares.reshape(len(shares), -1, self._values)
        acts = self.linear.out_features - self._values
        logits: torch.Tensor = self.linear(hidden) + nn.functional.pad(copied, (acts, 0))
        return logits
