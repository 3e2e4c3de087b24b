"""SB3's distributions over discrete actions, with the same results in less time."""

from typing import Any, Self

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.distributions import MultiCategoricalDistribution

_NEVER = -1e8  # as in sb3-contrib: −∞ would make the entropy NaN


class PaddedCategorical(MultiCategoricalDistribution):
    """All parts of an action in one tensor, where SB3 builds a torch distribution for each.

    It serves masked policies too, and has no weights, so a model is saved and loaded without it.
    """

    def __init__(self, space: "spaces.Discrete[Any] | spaces.MultiDiscrete[Any]") -> None:
        sizes = np.ravel(space.nvec if isinstance(space, spaces.MultiDiscrete) else space.n)
        super().__init__(sizes.tolist())
        self._shape = space.shape or ()
        values = np.arange(sizes.max())
        real = values < sizes[:, None]
        columns = ((sizes.cumsum() - sizes)[:, None] + values) * real
        # Parts and values come before the batch, along which torch then vectorises.
        self._columns = torch.as_tensor(columns.ravel())
        self._padding = torch.as_tensor(np.where(real, 0, _NEVER)[..., None], dtype=torch.float32)

    def proba_distribution(self, action_logits: torch.Tensor) -> Self:
        self._logits = action_logits
        self.apply_masking(None)
        return self

    def apply_masking(self, masks: Any) -> None:
        logits = self._logits
        if masks is not None:
            allowed = torch.as_tensor(masks, dtype=torch.bool).reshape(logits.shape)
            logits = logits.masked_fill(~allowed, _NEVER)
        padded = logits.T.index_select(0, self._columns).view(*self._padding.shape[:2], -1)
        self._log_probs = (padded + self._padding).log_softmax(1)

    def log_prob(self, actions: torch.Tensor) -> torch.Tensor:
        taken = actions.long().reshape(len(actions), -1).T[:, None]
        return self._log_probs.gather(1, taken).sum((0, 1))

    def entropy(self) -> torch.Tensor:
        return -(self._log_probs.softmax(1) * self._log_probs).sum((0, 1))

    def sample(self) -> torch.Tensor:
        """By the Gumbel-max trick."""
        return self._largest(
            self._log_probs - torch.empty_like(self._log_probs).exponential_().log()
        )

    def mode(self) -> torch.Tensor:
        return self._largest(self._log_probs)

    def _largest(self, scores: torch.Tensor) -> torch.Tensor:
        return scores.max(1).indices.T.reshape(-1, *self._shape)
