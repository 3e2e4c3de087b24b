"""sb3-contrib's LSTM policy, with the same results in less time."""

from typing import Any

import torch
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from torch import nn


class FusedLstmPolicy(RecurrentActorCriticPolicy):
    """Runs each batch of sequences through the LSTM in one call.

    The original steps through time in Python whenever an episode starts anywhere in the batch. But
    its buffer cuts sequences at those starts, so it is enough to clear their states beforehand.
    """

    def _get_constructor_parameters(self) -> dict[str, Any]:
        """The original leaves out the LSTM's, so a policy saved alone could not be loaded."""
        return super()._get_constructor_parameters() | {
            "lstm_hidden_size": self.lstm_actor.hidden_size,
            "n_lstm_layers": self.lstm_actor.num_layers,
            "shared_lstm": self.shared_lstm,
            "enable_critic_lstm": self.enable_critic_lstm,
            "lstm_kwargs": self.lstm_kwargs,
        }

    @staticmethod
    def _process_sequence(
        features: torch.Tensor,
        lstm_states: tuple[torch.Tensor, torch.Tensor],
        episode_starts: torch.Tensor,
        lstm: nn.LSTM,
    ) -> tuple[torch.Tensor, torch.Tensor]:
        hidden, cell = lstm_states
        starts = episode_starts.reshape(hidden.shape[1], -1)
        kept = 1 - starts[:, :1]
        later = nn.functional.pad(starts[:, 1:], (1, 0))
        return RecurrentActorCriticPolicy._process_sequence(
            features, (kept * hidden, kept * cell), later, lstm
        )
