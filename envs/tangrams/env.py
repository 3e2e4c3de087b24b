"""`Tangrams-v0`."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from dialogym import checks
from dialogym.arrays import Array
from dialogym.envs.tangrams import speakers
from dialogym.envs.tangrams.speakers import COST_OF_MORE, FIGURES, MAX_REQUESTS, MORE, RecordedTrial
from dialogym.envs.tangrams.words import TangramsText
from dialogym.errors import DialogueOver

NOTHING_MORE = "That is all I can say about it."
REQUESTS, OUT_OF_WORDS, RIGHT_FIGURE = 0, 1, slice(2, 2 + len(FIGURES))


class TangramsEnv(gym.Env[Array, Any]):
    """A recorded speaker describes one of twelve figures, and the agent picks it.

    An episode is one trial, and the speaker's words are in `text()`. Each reset begins the next
    trial. A seed, or a new `options["speaker"]`, starts again with the figures in a new order.
    `options["trial"]` plays the trial at that place in the speaker's list.

    - Actions: 0 to 11 pick the figures A to L. 12 asks for the speaker's next message.
    - Observations: the share of the five requests that has been used; 1 if the last request found
      no further message; and the right figure, one-hot, once the episode is over.
    - Rewards: 1 for the right pick, 0 for a wrong one, and −0.1 for each request.
    - Episode end: after a pick, or after the fifth request, which is a miss. Only the last `info`
      has the right `figure` and its `repetition`. Before that they are −1 and 0.

    Args:
        speaker: `{"trials": [{"figure": "A", "messages": ["like a swan"]}, ...]}`. By default, a
            synthetic speaker.
        examples: Other people's descriptions by figure, which a text agent's instructions quote.
        render_mode: "ansi" renders the dialogue as text.
    """

    metadata = {"render_modes": ["ansi"], "render_fps": 1}  # noqa: RUF012
    _order: Sequence[RecordedTrial]
    _place: int

    def __init__(
        self,
        speaker: Mapping[str, Any] | None = None,
        examples: Mapping[str, list[str]] | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.action_space = spaces.Discrete(MORE + 1)
        self.observation_space = spaces.Box(0, 1, (RIGHT_FIGURE.stop,), np.float32)
        self.render_mode = render_mode
        self.text_interface = TangramsText(examples or {})
        self._meet(speakers.invented_speaker() if speaker is None else speaker)
        self._lines: list[tuple[str, str]] = []
        self._over = True

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        options = options or {}
        checks.known_keys("options", options, ["speaker", "trial"])
        super().reset(seed=seed)
        if options.get("speaker", self._speaker) is not self._speaker:
            self._meet(options["speaker"])
        if "trial" in options:
            self._order = self._trials
            self._place = checks.integer("trial", options["trial"], 0) % len(self._trials)
        elif seed is not None or self._place + 1 >= len(self._order):
            self._order, self._place = speakers.interleave(self._trials, self.np_random), 0
        else:
            self._place += 1
        self._requests, self._over, self._right = 0, False, False
        self._lines = [("Speaker", self.trial["messages"][0])]
        return self._observation(), self._info()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if self._over:
            raise DialogueOver
        if not self.action_space.contains(action):
            raise checks.validation_error("action", f"a whole number from 0 to {MORE}", action)
        figure, messages = self.trial["figure"], self.trial["messages"]
        if action == MORE:
            self._requests += 1
            self._over, reward = self._requests == MAX_REQUESTS, -COST_OF_MORE
        else:
            self._over, self._right = True, FIGURES[action] == figure
            reward = float(self._right)
        if self._over:
            reply = f"Yes, it was {figure}." if self._right else f"No, it was {figure}."
        elif self._requests < len(messages):
            reply = messages[self._requests]
        else:
            reply = NOTHING_MORE
        self._lines += [("Listener", self.text_interface.write(action, None)), ("Speaker", reply)]
        return self._observation(), reward, self._over, False, self._info()

    def text(self) -> str:
        """The speaker's last words."""
        return self._lines[-1][1] if self._lines else ""

    def action_masks(self) -> Array:
        """Every action is always allowed. A mask must not show whether more was recorded."""
        return np.ones(MORE + 1, np.int8)

    def render(self) -> Any:
        lines = (f"{speaker}: {words}" for speaker, words in self._lines)
        return "\n".join(lines) if self.render_mode == "ansi" else None

    @property
    def trial(self) -> RecordedTrial:
        """The trial under way. It holds the answer, so it is for informed references alone."""
        return self._order[self._place]

    def _meet(self, speaker: Mapping[str, Any]) -> None:
        self._trials, self._speaker = speakers.trials_of(speaker), speaker
        self._order, self._place = [], 0

    def _observation(self) -> Array:
        observation = np.zeros(RIGHT_FIGURE.stop, np.float32)
        observation[REQUESTS] = self._requests / MAX_REQUESTS
        observation[OUT_OF_WORDS] = self._requests >= len(self.trial["messages"])
        if self._over:
            observation[RIGHT_FIGURE][FIGURES.index(self.trial["figure"])] = 1
        return observation

    def _info(self) -> dict[str, Any]:
        if not self._over:  # The repetition, too, would narrow the figure down.
            return {"is_success": False, "figure": -1, "repetition": 0}
        played = [FIGURES.index(trial["figure"]) for trial in self._order[: self._place + 1]]
        figure = played[-1]
        return {"is_success": self._right, "figure": figure, "repetition": played.count(figure)}
