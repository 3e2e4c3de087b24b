"""A dialogue in writing."""

import warnings

from dialogym.envs.engine.lanes import Lanes


def wants_transcript(render_mode: str | None) -> bool:
    """An unknown mode is only a warning, since libraries ask for "rgb_array" on their own."""
    if render_mode not in (None, "ansi"):
        message = f"the only render_mode is 'ansi', so {render_mode!r} renders nothing"
        warnings.warn(message, stacklevel=2)
    return render_mode == "ansi"


class Transcript:
    """The current dialogue of one lane. Call `follow` after everything that the lane does."""

    def __init__(self, lanes: Lanes, lane: int = 0) -> None:
        self._lanes, self._lane = lanes, lane
        self.lines: list[str] = []

    def follow(self) -> None:
        if self._lanes.state.lanes[self._lane]["turns"] == 0:
            self.lines = []
        for number, speaker, words in self._lanes.latest(self._lane):
            if number >= len(self.lines):
                self.lines.append(f"{speaker}: {words}")

    def __str__(self) -> str:
        return "\n".join(self.lines)
