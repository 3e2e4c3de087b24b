"""What terminal play has in common: its settings, the prompt, and the wait for a method."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from dialogym import checks, files
from dialogym.benchmarks.serving.opponents import Opponent
from dialogym.benchmarks.tracks.track import Track
from dialogym.cli import console
from dialogym.errors import InputError

with suppress(ImportError):
    import readline  # noqa: F401  # Importing it gives `input` arrow keys and a history.

T = TypeVar("T")
LONGEST_LINE = 1000
_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


class PlaySetup(NamedTuple):
    """`other` is the method that a user meets, or the user that an agent meets."""

    as_agent: bool
    other: str
    track: Track
    dialogues: int | None
    name: str
    log: Path
    seed: int | None

    def seeds(self) -> Iterator[tuple[int, int | None]]:
        """Each dialogue's number, and the seed for its `reset`."""
        for number in range(1, self.dialogues + 1) if self.dialogues else count(1):
            yield number, self.seed if number == 1 else None

    def user(self) -> Any:
        return files.parse_json(self.other, "--user") if self.other[:1] == "{" else self.other


def pretrained(method: str, track: Track) -> Opponent:
    notice = f"{method} is learning from the source users of {track.name}..."
    console.err.print(notice, style="dim")
    with console.err.status(""):
        return Opponent(method, track)


def show(text: str = "", style: str | None = None) -> None:
    """Print a line. Control characters from a user's file cannot reach the terminal."""
    console.out.print(_CONTROLS.sub("?", text), style=style, soft_wrap=True)


def ask(understand: Callable[[str], T], hint: str) -> T:
    """Prompt until `understand` takes a line. Quitting is an `EOFError`, as end of input is."""
    while True:
        try:
            line = input("> ").strip()
            line.encode()
        except UnicodeError:
            show("That was not text in this terminal's encoding.", "yellow")
            continue
        if line.lower() in ("q", "quit", "exit"):
            raise EOFError
        if line.lower() in ("?", "help"):
            show(hint, "dim")
            continue
        try:
            if len(line) > LONGEST_LINE:
                raise InputError(f"a line may have {LONGEST_LINE:,} characters at most")
            return understand(line)
        except InputError as error:
            show(f"Try again: {error}. (? for help)", "yellow")


def unknown(line: str, words: Iterable[str], advice: str) -> InputError:
    """The refusal of a line, with the likeliest of `words` if it looks like a typo."""
    known = {word.casefold(): word for word in words}
    typed = line.casefold()
    for part in [typed, *typed.split()]:
        if part not in known and (close := get_close_matches(part, known, 1, 0.7)):
            return InputError(f"{checks.shown(part)} may be a typo for {known[close[0]]!r}")
    return InputError(advice)


def summary(returns: float, dialogues: int) -> str:
    mean = f", {returns / dialogues:.2f} on average" if dialogues else ""
    return f"{dialogues} finished, {returns:.2f} in all{mean}."
